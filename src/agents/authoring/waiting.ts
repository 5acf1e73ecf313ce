import type { Json } from '../../core/json.js';

/** Parsed data cannot hold a symbol, and every copy of this package gets the same one. */
const MARK: unique symbol = Symbol.for('holdpoint.waiting');

export interface WaitingOptions {
  /** What `run` gets as its context's `state` when it is next called. */
  state?: Json;
  /** What people are shown meanwhile, such as "Build 412 is running". */
  label?: string;
  /** `run` is called again after this time, unless a callback comes first. */
  wakeAfterSecs?: number;
  /** Counted from the call's first wait. Past it the call ends, and its outcome is unknown. */
  timeoutSecs?: number;
}

export interface Waiting extends WaitingOptions {
  readonly [MARK]: true;
}

/**
 * Returned from `run`, lets the call wait without holding anything in a worker. `run` is called again
 * after `wakeAfterSecs`, or when JSON is posted to its context's `callbackUrl`.
 */
export function waiting(options: WaitingOptions = {}): Waiting {
  return { ...options, [MARK]: true };
}

export function isWaiting(value: unknown): value is Waiting {
  return typeof value === 'object' && value !== null && MARK in value;
}
