import type { FastifyInstance, FastifyRequest, HTTPMethods } from 'fastify';
import { A2A_METHODS, type MethodName } from '../../core/a2a-methods.js';
import { isObject } from '../../core/json.js';
import { TaskError } from '../../tasks/errors.js';
import { type BindingDeps, readVersion } from './dispatch.js';
import { failureOf } from './errors.js';
import { A2A_JSON, acceptCalls, answer, askedVersion, type Envelope } from './http.js';

const CONFIGS = '/tasks/:taskId/pushNotificationConfigs';

/** To the router, `::` is a colon. */
const ROUTES: Record<MethodName, [HTTPMethods | HTTPMethods[], string]> = {
  SendMessage: ['POST', '/message::send'],
  SendStreamingMessage: ['POST', '/message::stream'],
  GetTask: ['GET', '/tasks/:id'],
  ListTasks: ['GET', '/tasks'],
  CancelTask: ['POST', '/tasks/:id(^.+)::cancel'],
  // The specification's text says POST, and its protobuf definition says GET.
  SubscribeToTask: [['POST', 'GET'], '/tasks/:id(^.+)::subscribe'],
  CreateTaskPushNotificationConfig: ['POST', CONFIGS],
  GetTaskPushNotificationConfig: ['GET', `${CONFIGS}/:id`],
  ListTaskPushNotificationConfigs: ['GET', CONFIGS],
  DeleteTaskPushNotificationConfig: ['DELETE', `${CONFIGS}/:id`],
  GetExtendedAgentCard: ['GET', '/extendedAgentCard'],
};

const envelope: Envelope = {
  result: (result) => result,
  error: ({ http, status, message, info }) => ({
    error: { code: http, status, message, details: info ? [info] : [] },
  }),
};

/** The HTTP+JSON binding. */
export async function rest(app: FastifyInstance, deps: BindingDeps): Promise<void> {
  acceptCalls(app, deps);
  app.setErrorHandler((error, request, reply) => {
    const failure = failureOf(error, request.log);
    return reply
      .code(failure.http)
      .headers(failure.headers ?? {})
      .type(mediaTypeFor(request))
      .send(envelope.error(failure));
  });

  for (const method of A2A_METHODS) {
    const [verb, url] = ROUTES[method];
    app.route({
      method: verb,
      url,
      exposeHeadRoute: false,
      handler(request, reply) {
        const version = readVersion(askedVersion(request), ['1.0']) ?? '1.0';
        const call = { method, params: paramsOf(request), version };
        return answer(reply.type(mediaTypeFor(request)), call, { ...deps, envelope });
      },
    });
  }
}

/** A2A has a media type of its own since 1.0.1. A client that names only plain JSON gets that. */
function mediaTypeFor({ headers }: FastifyRequest): string {
  const named = `${headers.accept} ${headers['content-type']}`.toLowerCase();
  return named.includes('application/json') && !named.includes(A2A_JSON)
    ? 'application/json'
    : A2A_JSON;
}

/** The path wins over the body and the query. */
function paramsOf({ method, body = {}, query, params }: FastifyRequest): object {
  if (!isObject(body)) throw new TaskError('invalid', 'The body must be a JSON object.');
  return { ...(method === 'POST' ? body : readQuery(query as object)), ...(params as object) };
}

/** Numbers stay text, as protobuf's JSON allows. Only the one flag needs converting. */
function readQuery(query: object): object {
  const fields = Object.entries(query).map(([name, value]) => {
    const isFlag = /^include_?artifacts$/i.test(name) && /^(true|false)$/i.test(value);
    return [name, isFlag ? value.toLowerCase() === 'true' : value];
  });
  return Object.fromEntries(fields);
}
