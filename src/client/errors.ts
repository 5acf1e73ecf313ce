import type { ApiError } from '../core/api.js';

/** The API's own codes, and two for when no answer of the API's came back. */
export type ErrorCode =
  | ApiError['error']['code']
  /** The connection failed or was cut. Whether the call took effect is unknown. */
  | 'unreachable'
  /** Something answered that is not the operator API, such as a proxy. */
  | 'bad-response';

/** Why a call to an agent failed. The message is fit to show. */
export class HoldpointError extends Error {
  override readonly name = 'HoldpointError';
  readonly code: ErrorCode;
  /** The HTTP status, or 0 if there was none. */
  readonly status: number;

  constructor(code: ErrorCode, status: number, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    this.status = status;
  }

  /** The same call may succeed later, as after a restart of the gateway. */
  get transient(): boolean {
    const passing = ['unreachable', 'unavailable', 'rate-limited'].includes(this.code);
    return passing || [502, 503, 504].includes(this.status);
  }
}

/** The one error with which an input handler stops the wait and does not cancel the task. */
export class LeftWaiting extends Error {
  override readonly name = 'LeftWaiting';

  constructor(message = 'The task was left waiting.') {
    super(message);
  }
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is HoldpointError {
  return error instanceof HoldpointError && codes.includes(error.code);
}
