import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../core/errors.js';
import type { Logger } from '../lib/log.js';

const DEFAULT_DRAIN_SECS = 10;

/** How long calls in flight get to finish when the process stops. */
export function readDrainMs(): number {
  const typed = process.env.HOLDPOINT_DRAIN_SECS?.trim() || String(DEFAULT_DRAIN_SECS);
  if (/^\d{1,5}$/.test(typed)) return Number(typed) * 1000;
  throw new UserError(`HOLDPOINT_DRAIN_SECS is "${typed}". Set it to a whole number of seconds.`);
}

/** Waits for a half to stop, but no longer than `ms`: what is left then ends with the process. */
export async function drain(stopping: Promise<unknown>, ms: number, log: Logger): Promise<void> {
  const stopped = await Promise.race([stopping.then(() => true), sleep(ms, false)]);
  if (!stopped) log.warn('The grace period is over, so calls in flight are cut off');
}
