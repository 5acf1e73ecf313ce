import type { Client } from '@temporalio/client';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { Metrics } from './metrics.js';

const TEMPORAL_MS = 2000;

export interface ProbeDeps {
  client: Client;
  metrics: Metrics;
  /** Throws to refuse a scrape. */
  guard?(request: FastifyRequest): Promise<void>;
}

/** Liveness, readiness and metrics. An outage of Temporal makes a process unready, never dead. */
export async function probes(
  app: FastifyInstance,
  { client, metrics, guard }: ProbeDeps,
): Promise<void> {
  let asking: Promise<boolean> | undefined;
  /** The route is open to anyone, so concurrent probes share one call. */
  function temporalAnswers(): Promise<boolean> {
    const { namespace } = client.options;
    asking ??= client
      .withDeadline(Date.now() + TEMPORAL_MS, () =>
        client.workflowService.describeNamespace({ namespace }),
      )
      .then(Boolean, () => false)
      .finally(() => {
        asking = undefined;
      });
    return asking;
  }

  app.get('/healthz', { logLevel: 'warn' }, async () => ({ status: 'ok' }));
  app.get('/readyz', { logLevel: 'warn' }, async (_request, reply) =>
    (await temporalAnswers())
      ? { status: 'ok' }
      : reply.code(503).send({ status: 'Temporal is not answering' }),
  );
  app.get('/metrics', { logLevel: 'warn', onRequest: guard ?? [] }, async (_request, reply) =>
    reply.type(metrics.registry.contentType).send(await metrics.registry.metrics()),
  );
}
