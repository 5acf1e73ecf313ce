import type { Request, Settled } from './round.js';

/** A response that counted, or an expiry. */
export interface Closure {
  kind: Request['kind'];
  action: Settled['action'];
  waitedMs: number;
}

/** What workflows tell their worker's metrics and log. Nothing is told again on a replay. */
export type MeterSinks = { meter: { requestClosed(closure: Closure): void } };
