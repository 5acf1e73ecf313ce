import {
  A2A_ERROR_CODE,
  A2AError,
  ContentTypeNotSupportedError,
  RequestMalformedError,
  restStatusFor,
  TaskNotCancelableError,
  TaskNotFoundError,
  toJsonRpcError,
  toRestErrorBody,
  UnsupportedOperationError,
} from '@a2a-js/sdk/errors';
import type { FastifyBaseLogger, FastifyError } from 'fastify';
import { formatBytes, LIMITS } from '../../core/limits.js';
import { TaskError } from '../../tasks/errors.js';
import { AccessError } from '../auth/errors.js';

const { PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, INTERNAL_ERROR } = A2A_ERROR_CODE;

/** An error in the terms of every binding. All of it is fit to show to the caller. */
export interface Failure {
  message: string;
  /** JSON-RPC's. */
  code: number;
  http: number;
  /** gRPC's, by name. */
  status: string;
  /** For the errors that A2A defines. */
  info?: ReturnType<A2AError['toErrorInfo']>;
  headers?: Record<string, string>;
}

const GRPC_STATUSES: Record<number, string> = {
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  413: 'RESOURCE_EXHAUSTED',
  429: 'RESOURCE_EXHAUSTED',
  500: 'INTERNAL',
  501: 'UNIMPLEMENTED',
  503: 'UNAVAILABLE',
};

/** Masks an error that was not meant for the caller, and logs what the caller is not told. */
export function failureOf(error: unknown, log: FastifyBaseLogger): Failure {
  const known = knownFailure(error);
  if (!known) log.error({ err: error }, 'A request failed');
  else if (known.http === 503) log.warn({ err: error }, 'A request could not be served');
  return known ?? failure(500, 'Internal error.');
}

export function failure(http: number, message: string, code?: number): Failure {
  return {
    message,
    code: code ?? (http < 500 ? INVALID_REQUEST : INTERNAL_ERROR),
    http,
    status: GRPC_STATUSES[http] ?? 'INVALID_ARGUMENT',
  };
}

function knownFailure(error: unknown): Failure | undefined {
  if (error instanceof A2AError) return protocolFailure(error);
  if (error instanceof TaskError) return taskFailure(error);
  if (error instanceof AccessError) {
    return { ...failure(error.statusCode, error.message), headers: error.headers };
  }
  return error instanceof Error ? bodyFailure(error as FastifyError) : undefined;
}

function protocolFailure(error: A2AError): Failure {
  const http = restStatusFor(error);
  const { status } = toRestErrorBody(error, http).error;
  const { code, message } = toJsonRpcError(error);
  return { message, code, http, status, info: error.toErrorInfo() };
}

function taskFailure({ kind, message }: TaskError): Failure {
  switch (kind) {
    case 'not-found':
      return protocolFailure(new TaskNotFoundError(message));
    case 'not-cancelable':
      return protocolFailure(new TaskNotCancelableError(message));
    case 'closed':
      return protocolFailure(new UnsupportedOperationError(message));
    case 'invalid':
      return protocolFailure(new RequestMalformedError(message));
    case 'not-accepting':
      return failure(501, message, METHOD_NOT_FOUND);
    case 'forbidden':
      return failure(403, message);
    case 'unavailable':
      return failure(503, message);
  }
}

/** What Fastify refused before the route ran. */
function bodyFailure({ code, statusCode = 500, message }: FastifyError): Failure | undefined {
  switch (code) {
    case 'FST_ERR_CTP_INVALID_JSON_BODY':
      return failure(400, 'The body is not valid JSON.', PARSE_ERROR);
    case 'FST_ERR_CTP_BODY_TOO_LARGE':
      return failure(413, `A request is limited to ${formatBytes(LIMITS.bodyBytes)}.`);
    case 'FST_ERR_CTP_INVALID_MEDIA_TYPE': {
      const advice = 'Send the header Content-Type: application/json.';
      return { ...protocolFailure(new ContentTypeNotSupportedError(advice)), http: 415 };
    }
    default:
      return statusCode < 500 ? failure(statusCode, message) : undefined;
  }
}
