/** The variables that the commands and `createHoldpoint` both go by. */

import { UserError } from '../core/errors.js';
import { LIMITS } from '../core/limits.js';
import { configuredTemporal } from '../temporal/settings.js';
import { optionsFor, type TemporalOptions } from './temporal.js';

const DEFAULT_DRAIN_SECS = 10;

/** A run takes some events to get going. */
const FEWEST_RUN_EVENTS = 30;

/** How long calls in flight get to finish when a runtime closes. */
export function readDrainMs(): number {
  const typed = process.env.HOLDPOINT_DRAIN_SECS?.trim() || String(DEFAULT_DRAIN_SECS);
  if (/^\d{1,5}$/.test(typed)) return Number(typed) * 1000;
  throw new UserError(`HOLDPOINT_DRAIN_SECS is "${typed}". Set it to a whole number of seconds.`);
}

/**
 * After how many events a task's run continues as new. Unless it is told to, a run does not end early
 * where no shared record would keep it.
 */
export function readRunEvents(sharedRecord: boolean): number | undefined {
  const typed = process.env.HOLDPOINT_RUN_EVENTS?.trim();
  if (!typed) return sharedRecord ? LIMITS.runEvents : undefined;
  if (/^\d{1,5}$/.test(typed) && Number(typed) >= FEWEST_RUN_EVENTS) return Number(typed);
  throw new UserError(
    `HOLDPOINT_RUN_EVENTS is "${typed}". Set it to a whole number from ${FEWEST_RUN_EVENTS} to 99999.`,
  );
}

/** The cluster that Temporal's standard variables and profiles select, if any. */
export function temporalFromEnvironment(): TemporalOptions | undefined {
  const target = configuredTemporal();
  return target && { ...optionsFor(target), uiUrl: readUiUrl() };
}

function readUiUrl(): string | undefined {
  const url = process.env.HOLDPOINT_TEMPORAL_UI?.trim();
  if (!url) return undefined;
  if (/^https?:$/.test(URL.parse(url)?.protocol ?? '')) return url.replace(/\/$/, '');
  throw new UserError(
    `HOLDPOINT_TEMPORAL_UI is "${url}". Give a URL, such as http://localhost:8233.`,
  );
}
