import { A2A_ERROR_CODE, VersionNotSupportedError } from '@a2a-js/sdk/errors';
import type { FastifyError, FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { isObject, nestedDeeperThan } from '../../core/json.js';
import { formatBytes, LIMITS } from '../../core/limits.js';
import { oneLine } from '../../core/text.js';
import { type Authenticator, requireScope } from '../auth/authenticator.js';
import { AccessError } from '../auth/errors.js';
import { authenticateWith, identityOf } from '../auth/hook.js';
import type { Departures } from '../departures.js';
import { type RpcFailure, rpcFailure, toRpcFailure } from './errors.js';
import type { Method } from './methods.js';

const { PARSE_ERROR, INVALID_REQUEST, INVALID_PARAMS, METHOD_NOT_FOUND, INTERNAL_ERROR } =
  A2A_ERROR_CODE;

const requestId = z.union([z.string(), z.number(), z.null()]);
const envelope = z.object({
  jsonrpc: z.literal('2.0'),
  id: requestId.optional(),
  method: z.string(),
  params: z.unknown().optional(),
});

/** The JSON-RPC binding, at `POST /`. */
export async function jsonRpc(
  app: FastifyInstance,
  {
    methods,
    authenticator,
    departures,
  }: { methods: Record<string, Method>; authenticator: Authenticator; departures: Departures },
): Promise<void> {
  app.addHook('onRequest', authenticateWith(authenticator));
  app.setErrorHandler((error: FastifyError, request, reply) => {
    if (error instanceof AccessError) reply.headers(error.headers);
    const failure = toRpcFailure(error) ?? transportFailure(error);
    if (!failure) request.log.error({ err: error }, 'A request failed');
    const { status, error: body } = failure ?? rpcFailure(500, INTERNAL_ERROR, 'Internal error.');
    return reply.code(status).send({ jsonrpc: '2.0', id: idOf(request), error: body });
  });

  app.post('/', async (request, reply) => {
    const id = idOf(request);
    const fail = (code: number, message: string): object => ({
      jsonrpc: '2.0',
      id,
      error: { code, message },
    });

    const call = envelope.safeParse(request.body).data;
    if (!call) {
      return fail(
        INVALID_REQUEST,
        'Expected one JSON-RPC request: {"jsonrpc":"2.0","id":…,"method":…}.',
      );
    }
    if (nestedDeeperThan(LIMITS.jsonDepth, request.body)) {
      return fail(INVALID_PARAMS, `JSON may be nested ${LIMITS.jsonDepth} deep at most.`);
    }
    checkVersion(request);
    const method = Object.hasOwn(methods, call.method) ? methods[call.method] : undefined;
    if (!method) {
      const known = Object.keys(methods).join(', ');
      return fail(
        METHOD_NOT_FOUND,
        `There is no method "${oneLine(call.method, 80)}". Try ${known}.`,
      );
    }
    const identity = identityOf(request);
    requireScope(identity, call.method);
    const result = await method(call.params, {
      caller: identity.caller,
      signal: departures.of(reply.raw),
    });
    return { jsonrpc: '2.0', id, result };
  });
}

function idOf({ body }: FastifyRequest): z.infer<typeof requestId> {
  return requestId.safeParse(isObject(body) ? body.id : null).data ?? null;
}

function checkVersion({ headers }: FastifyRequest): void {
  const version = headers['a2a-version'];
  if (version && !/^1\.0(\.\d+)?$/.test(String(version))) {
    throw new VersionNotSupportedError('This agent speaks A2A-Version 1.0.');
  }
}

/** What Fastify refused before the route ran. */
function transportFailure({
  code,
  statusCode = 500,
  message,
}: FastifyError): RpcFailure | undefined {
  switch (code) {
    case 'FST_ERR_CTP_INVALID_JSON_BODY':
    case 'FST_ERR_CTP_EMPTY_JSON_BODY':
      return rpcFailure(200, PARSE_ERROR, 'The body is not valid JSON.');
    case 'FST_ERR_CTP_BODY_TOO_LARGE':
      return rpcFailure(
        413,
        INVALID_REQUEST,
        `A request is limited to ${formatBytes(LIMITS.bodyBytes)}.`,
      );
    case 'FST_ERR_CTP_INVALID_MEDIA_TYPE':
      return rpcFailure(415, INVALID_REQUEST, 'Send the header Content-Type: application/json.');
    default:
      return statusCode < 500 ? rpcFailure(statusCode, INVALID_REQUEST, message) : undefined;
  }
}
