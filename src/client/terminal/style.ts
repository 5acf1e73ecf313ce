import { styleText } from 'node:util';

type Style = (text: string) => string;

/** No colour off a terminal, or with NO_COLOR. */
function style(format: Parameters<typeof styleText>[0]): Style {
  return (text) => styleText(format, text, { stream: process.stdout });
}

export const bold = style('bold');
export const dim = style('dim');
export const red = style('red');
export const green = style('green');
export const yellow = style('yellow');
export const cyan = style('cyan');

export function indent(text: string, prefix = '  '): string {
  return text.replace(/^/gm, prefix);
}

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
] as const;

/** In its largest whole unit, such as `5m`. */
export function duration(milliseconds: number): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? ['s', 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

/** In this machine's time zone, as `2026-10-13 09:05:02`. */
export function localTime(at: string): string {
  const time = new Date(at);
  const shifted = new Date(time.getTime() - time.getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 19).replace('T', ' ');
}
