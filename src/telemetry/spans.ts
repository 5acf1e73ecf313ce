/**
 * A trace runs from a request to the activities that it sets off. Its context travels in a header
 * of the start or the signal, which workflows/tracing.ts hands on. Spans hold ids, never text.
 */

import {
  type Attributes,
  type Context,
  context,
  propagation,
  SpanKind,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import type { WorkflowClientInterceptor } from '@temporalio/client';
import { defaultPayloadConverter, type Headers } from '@temporalio/common';
import type { ActivityInterceptorsFactory } from '@temporalio/worker';
import type { preHandlerHookHandler } from 'fastify';
import { TRACE_HEADER } from '../core/protocol.js';

const tracer = trace.getTracer('holdpoint');

/** A `preHandler`, because the parsing of a body would lose the context of an earlier hook. */
export const traceRequest: preHandlerHookHandler = (request, reply, done) => {
  const route = request.routeOptions.url;
  const parent = propagation.extract(context.active(), request.headers);
  const attributes = { 'http.request.method': request.method, 'http.route': route };
  const span = tracer.startSpan(
    `${request.method} ${route ?? ''}`,
    { kind: SpanKind.SERVER, attributes },
    parent,
  );
  reply.raw.once('close', () => {
    span.setAttribute('http.response.status_code', reply.statusCode);
    if (reply.statusCode >= 500) span.setStatus({ code: SpanStatusCode.ERROR });
    span.end();
  });
  context.with(trace.setSpan(parent, span), done);
};

export const traceClient: WorkflowClientInterceptor = {
  startWithDetails: (input, next) =>
    send(`start ${input.workflowType}`, input.options.workflowId, (headers) =>
      next({ ...input, headers }),
    ),
  signal: (input, next) =>
    send(`signal ${input.signalName}`, input.workflowExecution.workflowId, (headers) =>
      next({ ...input, headers }),
    ),
};

export const traceActivities: ActivityInterceptorsFactory = ({ info }) => ({
  inbound: {
    execute(input, next) {
      const header = input.headers[TRACE_HEADER];
      const parent = propagation.extract(
        context.active(),
        header ? defaultPayloadConverter.fromPayload(header) : {},
      );
      const attributes = {
        'holdpoint.task.id': info.workflowExecution?.workflowId,
        'holdpoint.attempt': info.attempt,
      };
      return inSpan(info.activityType, { parent, kind: SpanKind.CONSUMER, attributes }, () =>
        next(input),
      );
    },
  },
});

function send<T>(name: string, taskId: string, call: (headers: Headers) => Promise<T>): Promise<T> {
  const attributes = { 'holdpoint.task.id': taskId };
  return inSpan(name, { parent: context.active(), kind: SpanKind.PRODUCER, attributes }, () => {
    const carrier: { traceparent?: string } = {};
    propagation.inject(context.active(), carrier);
    // Headers are not encrypted, so a caller's baggage stays out.
    return call({
      [TRACE_HEADER]: defaultPayloadConverter.toPayload({ traceparent: carrier.traceparent }),
    });
  });
}

function inSpan<T>(
  name: string,
  { parent, ...options }: { parent: Context; kind: SpanKind; attributes: Attributes },
  work: () => Promise<T>,
): Promise<T> {
  return tracer.startActiveSpan(name, options, parent, async (span) => {
    try {
      return await work();
    } catch (error) {
      span.setStatus({ code: SpanStatusCode.ERROR });
      throw error;
    } finally {
      span.end();
    }
  });
}
