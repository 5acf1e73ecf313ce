import { type Logger, pino } from 'pino';
import { UserError } from '../core/errors.js';

export type { Logger };

/** JSON lines on stderr, so that stdout holds only what a command prints for people and scripts. */
export function createLogger(): Logger {
  const level = process.env.HOLDPOINT_LOG_LEVEL?.toLowerCase() || 'warn';
  const levels = [...Object.keys(pino.levels.values), 'silent'];
  if (!levels.includes(level)) {
    throw new UserError(
      `HOLDPOINT_LOG_LEVEL is "${level}". Set it to one of ${levels.join(', ')}.`,
    );
  }
  return pino(
    {
      level,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    pino.destination({ dest: 2, sync: true }),
  );
}
