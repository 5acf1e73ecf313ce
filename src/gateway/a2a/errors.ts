import {
  A2A_ERROR_CODE,
  A2AError,
  RequestMalformedError,
  TaskNotCancelableError,
  TaskNotFoundError,
  toJsonRpcError,
  UnsupportedOperationError,
} from '@a2a-js/sdk/errors';
import { TaskError } from '../../tasks/errors.js';
import { AccessError } from '../auth/errors.js';

/** A JSON-RPC error, and the HTTP status that it travels under. */
export interface RpcFailure {
  status: number;
  error: { code: number; message: string; data?: unknown };
}

export function rpcFailure(status: number, code: number, message: string): RpcFailure {
  return { status, error: { code, message } };
}

/** `undefined` for an error that was not meant for the caller, whose text must not reach them. */
export function toRpcFailure(error: unknown): RpcFailure | undefined {
  if (error instanceof A2AError) return { status: 200, error: toJsonRpcError(error) };
  if (error instanceof AccessError)
    return rpcFailure(error.statusCode, A2A_ERROR_CODE.INVALID_REQUEST, error.message);
  if (!(error instanceof TaskError)) return undefined;
  const { kind, message } = error;
  switch (kind) {
    case 'not-found':
      return toRpcFailure(new TaskNotFoundError(message));
    case 'not-cancelable':
      return toRpcFailure(new TaskNotCancelableError(message));
    case 'closed':
      return toRpcFailure(new UnsupportedOperationError(message));
    case 'invalid':
      return toRpcFailure(new RequestMalformedError(message));
    case 'not-accepting':
      return rpcFailure(200, A2A_ERROR_CODE.METHOD_NOT_FOUND, message);
    case 'forbidden':
      return rpcFailure(403, A2A_ERROR_CODE.INVALID_REQUEST, message);
    case 'unavailable':
      return rpcFailure(503, A2A_ERROR_CODE.INTERNAL_ERROR, message);
  }
}
