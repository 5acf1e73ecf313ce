import type { FastifyBaseLogger } from 'fastify';
import type { ApiError } from '../../core/api.js';
import { messageOf } from '../../core/errors.js';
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
  const message = messageOf(error);
  if (error instanceof TaskError) {
    return { status: STATUS[error.kind], body: { error: { code: error.kind, message } } };
  }
  const { statusCode: status = 500, headers } = error as Partial<AccessError>;
  if (status < 500 || error instanceof AccessError) {
    return { status, headers, body: { error: { code: CODE[status] ?? 'invalid', message } } };
  }
  log.error({ err: error }, 'A request failed');
  return { status: 500, body: { error: { code: 'internal', message: 'Internal error.' } } };
}
