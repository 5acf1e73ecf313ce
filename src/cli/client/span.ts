import { UserError } from '../../core/errors.js';

/** Both ends are included. */
export interface Span {
  from?: Date;
  to?: Date;
}

const UNIT_SECS = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };
const AGO = /^(\d{1,4}) ?([smhdw])$/i;
const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/i;

/** A time with no offset is in this machine's zone, as the times that commands print are. */
export function readSpan(typed: { from?: string; to?: string }, now: number): Span {
  const [from, to] = (['from', 'to'] as const).map((end) => {
    const text = typed[end]?.trim();
    return text === undefined ? undefined : readTime(text, end, now);
  });
  if (from && to && from > to) throw new UserError('--from is later than --to. Swap them.');
  return { from, to };
}

function readTime(text: string, end: 'from' | 'to', now: number): Date {
  const [, count, unit] = AGO.exec(text) ?? [];
  if (unit) {
    const secs = UNIT_SECS[unit.toLowerCase() as keyof typeof UNIT_SECS];
    return new Date(now - Number(count) * secs * 1000);
  }
  const [, day = '', clock = end === 'to' ? '23:59:59.999' : '00:00', zone = ''] =
    TIME.exec(text) ?? [];
  const time = new Date(`${day}T${clock}${zone.toUpperCase()}`);
  // `Date` would take February 30 for a day in March.
  if (!Number.isNaN(time.getTime()) && new Date(day).toJSON()?.startsWith(day)) return time;
  throw new UserError(
    `--${end} "${text}" is not a time. Give one like 2026-10-13, "2026-10-13 09:00", 2026-10-13T09:00:00Z, or 24h for a day ago.`,
  );
}
