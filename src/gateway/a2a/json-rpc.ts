import { A2A_ERROR_CODE } from '@a2a-js/sdk/errors';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { A2A_METHODS } from '../../core/a2a-methods.js';
import { isObject } from '../../core/json.js';
import { oneLine } from '../../core/text.js';
import { type BindingDeps, readVersion } from './dispatch.js';
import { type Failure, failure, failureOf } from './errors.js';
import { acceptCalls, answer, askedVersion, type Envelope } from './http.js';
import { LEGACY_METHODS } from './legacy/methods.js';

const { PARSE_ERROR, METHOD_NOT_FOUND } = A2A_ERROR_CODE;

/** JSON-RPC reports its errors under HTTP 200. These are HTTP's own, which proxies act on. */
const HTTP_FAILURES = [401, 403, 413, 415, 429, 500, 503];

const requestId = z.union([z.string(), z.number(), z.null()]);
const rpcRequest = z.object({
  jsonrpc: z.literal('2.0'),
  id: requestId.optional(),
  method: z.string(),
  params: z.unknown().optional(),
});

/** The JSON-RPC binding, at `POST /`. With no `A2A-Version`, the method's name tells the version. */
export async function jsonRpc(app: FastifyInstance, deps: BindingDeps): Promise<void> {
  acceptCalls(app, deps);
  app.setErrorHandler((error, request, reply) => fail(reply, failureOf(error, request.log)));

  app.post('/', async (request, reply) => {
    const call = rpcRequest.safeParse(request.body).data;
    if (!call) return fail(reply, notARequest(request.body));
    const version = readVersion(askedVersion(request), ['1.0', '0.3']);
    const envelope = envelopeFor(request);

    const method = version !== '0.3' && A2A_METHODS.find((name) => name === call.method);
    if (method) {
      return answer(reply, { method, params: call.params, version: '1.0' }, { ...deps, envelope });
    }
    const legacy = version !== '1.0' && LEGACY_METHODS.get(call.method);
    if (!legacy) return fail(reply, noSuchMethod(call.method, version));
    const write = legacy.writer();
    return answer(
      reply,
      { method: legacy.method, params: legacy.read(call.params), version: '0.3' },
      { ...deps, envelope: { ...envelope, result: (result) => envelope.result(write(result)) } },
    );
  });
}

function envelopeFor({ body }: FastifyRequest): Envelope {
  const id = requestId.safeParse(isObject(body) ? body.id : null).data ?? null;
  return {
    result: (result) => ({ jsonrpc: '2.0', id, result }),
    error: ({ code, message, info }) => ({
      jsonrpc: '2.0',
      id,
      error: { code, message, ...(info && { data: [info] }) },
    }),
  };
}

function fail(reply: FastifyReply, failure: Failure): FastifyReply {
  return reply
    .code(HTTP_FAILURES.includes(failure.http) ? failure.http : 200)
    .headers(failure.headers ?? {})
    .send(envelopeFor(reply.request).error(failure));
}

function notARequest(body: unknown): Failure {
  if (body === undefined) return failure(400, 'The body is empty.', PARSE_ERROR);
  return failure(400, 'Expected one JSON-RPC request: {"jsonrpc":"2.0","id":…,"method":…}.');
}

function noSuchMethod(name: string, version = '1.0'): Failure {
  const known = version === '0.3' ? [...LEGACY_METHODS.keys()] : A2A_METHODS;
  const message = `There is no method "${oneLine(name, 80)}" in A2A ${version}. Try ${known.join(', ')}.`;
  return failure(404, message, METHOD_NOT_FOUND);
}
