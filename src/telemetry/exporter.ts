import { UserError } from '../core/errors.js';

/** Whether OpenTelemetry's standard variables ask for traces. */
export function tracingIsOn({ env } = process): boolean {
  const endpoint = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT;
  return (
    Boolean(endpoint) && env.OTEL_SDK_DISABLED !== 'true' && env.OTEL_TRACES_EXPORTER !== 'none'
  );
}

/** Loads the SDK and sends spans over OTLP. Returns a function that flushes them and stops. */
export async function exportTraces(serviceName: string): Promise<() => Promise<void>> {
  const { env } = process;
  const protocol =
    env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL || 'http/protobuf';
  if (protocol !== 'http/protobuf' && protocol !== 'http/json') {
    throw new UserError(
      `Traces cannot be sent as ${protocol}. Set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or http/json.`,
    );
  }
  const { OTLPTraceExporter } = await (protocol === 'http/json'
    ? import('@opentelemetry/exporter-trace-otlp-http')
    : import('@opentelemetry/exporter-trace-otlp-proto'));
  const { BatchSpanProcessor, NodeTracerProvider } = await import('@opentelemetry/sdk-trace-node');
  const { detectResources, envDetector, resourceFromAttributes } = await import(
    '@opentelemetry/resources'
  );

  const provider = new NodeTracerProvider({
    resource: resourceFromAttributes({ 'service.name': serviceName }).merge(
      detectResources({ detectors: [envDetector] }),
    ),
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
  });
  provider.register();
  // A collector that is down must not turn a clean stop into a failure.
  return () => provider.shutdown().catch(() => {});
}
