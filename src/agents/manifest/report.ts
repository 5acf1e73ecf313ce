import { closest, distance } from 'fastest-levenshtein';
import { UserError } from '../../core/errors.js';
import type { Field } from './field.js';

const MAX_SHOWN = 50;

interface Note {
  line: number;
  text: string;
}

/** Gathers what is wrong with one manifest or definition. No note repeats a value, which may be a secret. */
export class Report {
  readonly #errors: Note[] = [];
  readonly #warnings: Note[] = [];
  readonly #explained = new Set<string>();

  /** `subject` begins each note: the name of a file, or of what was given in code. */
  constructor(private readonly subject: string) {}

  get failed(): boolean {
    return this.#errors.length > 0;
  }

  get warnings(): string[] {
    return this.#format(this.#warnings);
  }

  locate(line: number): string {
    return line ? `${this.subject}:${line}` : this.subject;
  }

  /** `complaint` follows the field's name. Only the first about a field, or one above it, is kept. */
  refuse(field: Field, complaint: string): void {
    if (this.explains(field)) return;
    this.excuse(field);
    this.refuseLine(field.line, `${field.label} ${complaint}`);
  }

  refuseBoth(first: Field, second: Field): void {
    if (!first.given || !second.given) return;
    this.refuse(second, `cannot go with ${first.place}. Keep one.`);
  }

  refuseLine(line: number, text: string): void {
    this.#errors.push({ line, text });
  }

  /** Silences complaints about a field whose fault has been reported elsewhere. */
  excuse(field: Field): void {
    this.#explained.add(JSON.stringify(field.path));
  }

  explains({ path }: Field): boolean {
    return [...path.keys(), path.length].some((length) =>
      this.#explained.has(JSON.stringify(path.slice(0, length))),
    );
  }

  /** The field is given, or was meant to be: it should not be reported as missing. */
  mentions(field: Field): boolean {
    return field.given || this.explains(field);
  }

  warn(field: Field, remark: string): void {
    this.#warnings.push({ line: field.line, text: `${field.label} ${remark}` });
  }

  toError(): UserError {
    return new UserError(this.#format(this.#errors).join('\n'));
  }

  #format(notes: Note[]): string[] {
    const sorted = notes.toSorted((a, b) => a.line - b.line);
    const all = [...new Set(sorted.map(({ line, text }) => `${this.locate(line)}: ${text}`))];
    if (all.length <= MAX_SHOWN) return all;
    return [...all.slice(0, MAX_SHOWN), `${this.subject}: and ${all.length - MAX_SHOWN} more.`];
  }
}

/** The known word nearest to `word`, and whether it is near enough to be what was meant. */
export function nearest(word: string, known: readonly string[]): { word: string; likely: boolean } {
  const lower = word.toLowerCase();
  // The manifest's word for it, which in code only a compaction has.
  if (word === 'systemPrompt' && known.includes('instructions'))
    return { word: 'instructions', likely: true };
  // A key that lacks only its unit, as `timeout` for `timeout_secs`, may be nearer to another.
  const withUnit = known.find(
    (other) => other.toLowerCase().replace(/_?(secs|bytes)$/, '') === lower,
  );
  if (withUnit) return { word: withUnit, likely: true };
  const lowered = known.map((other) => other.toLowerCase());
  const best = known[lowered.indexOf(closest(lower, lowered))] ?? '';
  if (distance(lower, best.toLowerCase()) <= Math.max(2, best.length / 3))
    return { word: best, likely: true };
  const longer = known.find((other) => lower.length > 2 && other.toLowerCase().includes(lower));
  return { word: longer ?? best, likely: longer !== undefined };
}
