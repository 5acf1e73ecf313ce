/** The kinds of value in a manifest. Each converts the text that was typed, and words its own error. */

import { z } from 'zod';
import { isObject } from '../../core/json.js';
import { isLoopback } from '../../lib/loopback.js';
import { UNSET } from './variables.js';

/** Left empty, these could drop a restriction unnoticed. Any other empty key counts as absent. */
const NEVER_EMPTY = [
  'agents',
  'allow',
  'approval',
  'authentication',
  'budget',
  'channels',
  'decisions',
  'exclude_requester',
  'quorum',
  'roles',
  'scope',
  'scopes',
  'token',
  'tokens',
  'tools',
  'usd',
];

const TRUTHS = new Map([
  ...['true', 'yes', 'on'].map((word) => [word, true] as const),
  ...['false', 'no', 'off'].map((word) => [word, false] as const),
]);

/** `strict`: none of its keys may be left empty. */
export function section<Shape extends z.ZodRawShape>(shape: Shape, { strict = false } = {}) {
  const known = Object.keys(shape);
  const isAbsent = ([key, value]: [string, unknown]): boolean =>
    value === null && !strict && known.includes(key) && !NEVER_EMPTY.includes(key);
  return z.preprocess(
    (value) =>
      isObject(value)
        ? Object.fromEntries(Object.entries(value).filter((entry) => !isAbsent(entry)))
        : value,
    z.strictObject(shape, `a mapping, with keys such as ${known.slice(0, 3).join(', ')}`),
  );
}

export function list<Item extends z.ZodType>(item: Item) {
  return z.array(item, 'a list, written as [a, b] or with a "- " before each item');
}

export function someOf<Item extends z.ZodType>(item: Item) {
  return list(item).min(1, 'a list of at least one');
}

export function mapOf<Value extends z.ZodType>(value: Value) {
  return z.record(z.string(), value, 'a mapping of names to values');
}

/** Kept to the letter, even if empty. */
export const literal = z.string('text');

export const text = scalar(z.string('text').min(1, 'text that is not empty'), 'unset');

export function matching(pattern: RegExp, wanted: string) {
  return scalar(z.string(wanted).regex(pattern, wanted), 'unset');
}

/** Absent where its variable is not set, so that no stand-in can ever pass for it. */
export const secret = scalar(
  z
    .string('text')
    .regex(/^[ -~]+$/, 'one line of ASCII text that is not empty')
    .refine(
      (value) => !/^\$[A-Z][A-Z\d_]*$|^\$\{/.test(value),
      `written \${NAME} to name a variable`,
    )
    .optional(),
  undefined,
).optional();

export const flag = scalar(z.boolean('true or false'), false, (typed) => readFlag(typed) ?? typed);

export function readFlag(typed: string | undefined): boolean | undefined {
  return TRUTHS.get(typed?.trim().toLowerCase() ?? '');
}

export function integer(min: number, max = 2 ** 31 - 1) {
  const wanted = `a whole number from ${min} to ${max}`;
  return scalar(z.int(wanted).min(min, wanted).max(max, wanted), min, (typed) =>
    /^\+?\d[\d_]*$/.test(typed) ? Number(typed.replaceAll('_', '')) : typed,
  );
}

export function decimal(wanted: string, allows: (value: number) => boolean) {
  return scalar(z.number(wanted).refine(allows, wanted), 1, (typed) =>
    /^\+?(\d[\d_]*\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(typed)
      ? Number(typed.replaceAll('_', ''))
      : typed,
  );
}

export function oneOf<const Values extends readonly [string, ...string[]]>(...values: Values) {
  return scalar(
    z.enum(values, values.length > 1 ? `one of ${values.join(', ')}` : values[0]),
    values[0],
    (typed) => values.find((value) => value.toLowerCase() === typed.toLowerCase()) ?? typed,
  );
}

const ZONE = 'the name of a time zone, such as Europe/Berlin or UTC';

/** Temporal minds letter case. JavaScript may know a zone by an older name, which is not taken over. */
export const timeZone = scalar(z.string(ZONE).refine(zoneNamed, ZONE), 'UTC', (typed) => {
  const known = zoneNamed(typed);
  return known?.toLowerCase() === typed.toLowerCase() ? known : typed;
});

function zoneNamed(name: string): string | undefined {
  if (!/^[a-z]/i.test(name)) return undefined;
  try {
    return new Intl.DateTimeFormat('en', { timeZone: name }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}

export const url = address('a URL that starts with https:// or http://', () => true);

/** For an address that is trusted with keys. */
export const secureUrl = address(
  'an https:// URL, or an http:// one to this machine (localhost, 127.0.0.1 or [::1])',
  ({ protocol, hostname }) => protocol === 'https:' || isLoopback(hostname),
);

function address(wanted: string, allows: (url: URL) => boolean) {
  const parse = (typed: string): URL | null =>
    /^https?:\/\//i.test(typed) ? URL.parse(typed) : null;
  return scalar(
    z
      .string(wanted)
      .refine((typed) => {
        const parsed = parse(typed);
        return parsed !== null && allows(parsed);
      }, wanted)
      .refine(
        (typed) => !parse(typed)?.username && !parse(typed)?.password,
        'a URL with no user or password in it',
      ),
    'https://unset.invalid',
  );
}

/** `standIn` replaces a variable that is not set, in a process that has no use for the value. */
function scalar<Schema extends z.ZodType>(
  schema: Schema,
  standIn: z.input<Schema>,
  convert: (typed: string) => unknown = (typed) => typed,
) {
  return z.preprocess((value) => {
    if (value === UNSET) return standIn;
    return typeof value === 'string' ? convert(value.trim()) : value;
  }, schema);
}
