/** What client commands print. Callers make their text printable. */

import stringWidth from 'fast-string-width';
import { printableJson, printableLine } from '../../client/terminal/printable.js';
import { dim } from '../../client/terminal/style.js';
import { oneLine } from '../../core/text.js';

const GAP = '  ';
const MIN_LAST_COLUMN = 24;

let prompts: Promise<unknown> = Promise.resolve();
let openPrompts = 0;

export function write(text: string, stream: NodeJS.WriteStream = process.stdout): void {
  if (openPrompts === 0) stream.write(text);
  else prompts = prompts.then(() => stream.write(text));
}

export function print(text: string, stream?: NodeJS.WriteStream): void {
  write(`${text}\n`, stream);
}

export function printJson(value: unknown): void {
  print(printableJson(value));
}

/** A word about the command itself, apart from its output. */
export function remark(text: string): void {
  print(`holdpoint: ${text}`, process.stderr);
}

/** A remark that would be stale by the time that an open prompt has closed. */
export function remarkInPassing(text: string): void {
  if (openPrompts === 0) remark(text);
}

/** Runs a prompt after all that was printed before it. What is printed meanwhile follows it. */
export function withScreen<T>(prompt: () => Promise<T>): Promise<T> {
  openPrompts++;
  const done = prompts.then(prompt);
  prompts = done.catch(() => {});
  const caughtUp = async (): Promise<void> => {
    for (let last: unknown; last !== prompts; await last) last = prompts;
    openPrompts--;
  };
  void caughtUp();
  return done;
}

/** Cells are plain text. Empty columns are left out, and with `fit` the last is cut to the screen. */
export function table(heading: string[], rows: string[][], { fit = false } = {}): string {
  const used = (_: string, column: number): boolean => rows.some((row) => row[column]);
  const cells = [heading, ...rows].map((row) => row.filter(used).map(printableLine));
  const widths = (cells[0] ?? [])
    .slice(0, -1)
    .map((_, at) => cells.reduce((max, row) => Math.max(max, stringWidth(row[at] ?? '')), 0));
  const taken = widths.reduce((sum, width) => sum + width + GAP.length, 0);
  const room = Math.max((process.stdout.columns || 160) - taken, MIN_LAST_COLUMN);
  const layOut = (cell: string, column: number): string => {
    const width = widths[column];
    if (width !== undefined) return cell + ' '.repeat(width - stringWidth(cell));
    return fit ? oneLine(cell, room) : cell;
  };
  const [first = '', ...lines] = cells.map((row) => row.map(layOut).join(GAP).trimEnd());
  return [dim(first), ...lines].join('\n');
}
