import type { FastifyBaseLogger, FastifyReply, FastifyRequest } from 'fastify';
import type { ApiError } from '../../core/api.js';
import { messageOf } from '../../core/errors.js';
import { formatBytes } from '../../core/limits.js';
import { TaskError, type TaskErrorKind } from '../../tasks/errors.js';
import { AccessError } from '../auth/errors.js';

type Code = ApiError['error']['code'];

const STATUS: Record<TaskErrorKind, number> = {
  invalid: 400,
  forbidden: 403,
  'not-found': 404,
  closed: 409,
  'not-cancelable': 409,
  'not-accepting': 409,
  unavailable: 503,
};

const CODE: Record<number, Code> = {
  401: 'unauthenticated',
  403: 'forbidden',
  404: 'not-found',
  413: 'too-large',
  429: 'rate-limited',
  503: 'unavailable',
};

export interface ApiFailure {
  status: number;
  headers?: Record<string, string>;
  body: ApiError;
}

/** An error that was not meant for the caller is logged, and its text kept from them. */
export function toApiFailure(error: unknown, log: FastifyBaseLogger): ApiFailure {
  const known = knownFailure(error);
  if (!known) log.error({ err: error }, 'A request failed');
  else if (known.status === 503) log.warn({ err: error }, 'A request could not be served');
  return (
    known ?? { status: 500, body: { error: { code: 'internal', message: 'Internal error.' } } }
  );
}

/** The error handler of every route that is not A2A's. */
export function sendFailure(
  error: unknown,
  request: FastifyRequest,
  reply: FastifyReply,
): FastifyReply {
  const { status, headers = {}, body } = toApiFailure(error, request.log);
  if (status === 413) {
    body.error.message = `A request is limited to ${formatBytes(request.routeOptions.bodyLimit)}.`;
  }
  return reply.code(status).headers(headers).send(body);
}

function knownFailure(error: unknown): ApiFailure | undefined {
  const message = messageOf(error);
  if (error instanceof TaskError) {
    return { status: STATUS[error.kind], body: { error: { code: error.kind, message } } };
  }
  const { statusCode: status = 500, headers } = error as Partial<AccessError>;
  if (status >= 500 && !(error instanceof AccessError)) return undefined;
  return { status, headers, body: { error: { code: CODE[status] ?? 'invalid', message } } };
}
