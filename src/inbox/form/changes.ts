import { canonical, isObject, type Json } from '../../core/json.js';

export type Path = (string | number)[];

export interface Change {
  path: Path;
  /** Absent: there is no such field. */
  before?: Json;
  after?: Json;
}

/** A copy in which only the value at `path` differs. `undefined` removes a field. */
export function withValue(whole: Json | undefined, path: Path, value?: Json): Json | undefined {
  const [step, ...rest] = path;
  if (step === undefined) return value;
  const inner = withValue(memberOf(whole, step), rest, value);
  if (typeof step === 'number') {
    const items = Array.isArray(whole) ? whole : [];
    const length = Math.max(items.length, step + 1);
    return Array.from({ length }, (_, index) => (index === step ? inner : items[index]) ?? null);
  }
  const fields = Object.entries({ ...(isObject(whole) && whole), [step]: inner });
  return Object.fromEntries(
    fields.filter((field): field is [string, Json] => field[1] !== undefined),
  );
}

/** Every difference, each as deep as it can be told. */
export function changesBetween(before?: Json, after?: Json, path: Path = []): Change[] {
  if (canonical(before) === canonical(after)) return [];
  const below = (step: string | number): Change[] =>
    changesBetween(memberOf(before, step), memberOf(after, step), [...path, step]);
  if (isObject(before) && isObject(after))
    return Object.keys({ ...before, ...after }).flatMap(below);
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length) {
    return [...before.keys()].flatMap(below);
  }
  return [{ path, before, after }];
}

export function memberOf(value: Json | undefined, step: string | number): Json | undefined {
  const has = typeof value === 'object' && value !== null && Object.hasOwn(value, step);
  return has ? (value as Record<string, Json>)[step] : undefined;
}
