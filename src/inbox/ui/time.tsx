import { Clock } from 'lucide-react';
import { type ReactNode, useSyncExternalStore } from 'react';

const URGENT_MS = 5 * 60_000;

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
] as const;

const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
const BRIEF = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });

export function Moment({ at, brief }: { at: string; brief?: boolean }): ReactNode {
  return (
    <time dateTime={at} title={at}>
      {(brief ? BRIEF : MOMENT).format(new Date(at))}
    </time>
  );
}

export function Ago({ at }: { at: string }): ReactNode {
  const text = useSyncExternalStore(everySecond, () => {
    const elapsed = Date.now() - Date.parse(at);
    return elapsed < 60_000 ? 'just now' : `${duration(elapsed)} ago`;
  });
  return (
    <time dateTime={at} title={MOMENT.format(new Date(at))}>
      {text}
    </time>
  );
}

/** By this device's clock, so it only informs: the gateway's clock decides. */
export function TimeLeft({ until }: { until: string }): ReactNode {
  const second = useSyncExternalStore(everySecond, () => Math.floor(Date.now() / 1000));
  const left = Date.parse(until) - second * 1000;
  return (
    <span className="time-left" data-urgent={left < URGENT_MS}>
      <Clock /> {left < 1000 ? 'Time is up' : `${length(left)} left`}
    </span>
  );
}

/** A length of time in two units, since "2 d" for 71 hours, or "3 d" for 61, would mislead. */
export function length(ms: number): string {
  const [, step] = UNITS[UNITS.findIndex(([, size]) => ms >= size) + 1] ?? UNITS[3];
  const rounded = Math.round(ms / step) * step;
  const [, size] = UNITS.find(([, size]) => rounded >= size) ?? UNITS[3];
  return rounded % size === 0
    ? duration(rounded)
    : `${duration(rounded)} ${duration(rounded % size)}`;
}

function duration(ms: number): string {
  const [unit, size] = UNITS.find(([, size]) => ms >= size) ?? UNITS[3];
  return `${Math.floor(ms / size)} ${unit}`;
}

function everySecond(listener: () => void): () => void {
  const timer = setInterval(listener, 1000);
  return () => clearInterval(timer);
}
