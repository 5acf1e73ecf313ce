import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { SealedCookie } from '../../src/gateway/inbox/sealed-cookie.js';
import { changesBetween, withValue } from '../../src/inbox/form/changes.js';
import { problemsOf } from '../../src/inbox/form/validator.js';
import { spellOutInvisible } from '../../src/inbox/text/invisible.js';
import { checkSchema } from '../../src/lib/json-schema.js';
import { Keyring } from '../../src/lib/keyring.js';

const RUNS = { seed: 5, numRuns: 300 };
const json = fc.json({ maxDepth: 3 }).map((text) => JSON.parse(text));

test.each([
  ['a\u202eb\u2066c', 'a[U+202E]b[U+2066]c'],
  ['pay\u200b\u{e0041}\u{e0042}\u{e0043}\u{e0044}', 'pay[U+200B U+E0041 U+E0042 and 2 more]'],
  ['a\rb\u0000\u3164\ud800', 'a[U+000D]b[U+0000 U+3164 U+D800]'],
  ['a\u200db\ufe0f', 'a[U+200D]b[U+FE0F]'],
  ['❤\ufe0f\ufe0f', '❤\ufe0f[U+FE0F]'],
])('%j is shown as %j', (text, expected) => {
  expect(spellOutInvisible(text)).toBe(expected);
});

test.each(['a\tb\r\nc\n', 'שלום, é, 漢字', '👩🏽‍💻 ❤️‍🔥'])('%j is shown as it is', (text) => {
  expect(spellOutInvisible(text)).toBe(text);
});

test('the listed changes are all that tells an edit from the original', () => {
  const object = fc.dictionary(fc.constantFrom('a', 'b', '0', 'toString', '__proto__'), json);
  const property = fc.property(object, object, (before, after) => {
    const copy = JSON.stringify(before);
    const rebuilt = changesBetween(before, after).reduce(
      (value, change) => withValue(value, change.path, change.after),
      before,
    );
    expect(JSON.parse(JSON.stringify(rebuilt))).toEqual(JSON.parse(JSON.stringify(after)));
    expect(JSON.stringify(before)).toBe(copy);
  });
  fc.assert(property, RUNS);
});

const SCHEMA = {
  type: 'object',
  additionalProperties: false,
  required: ['a'],
  $defs: { size: { type: 'integer', minimum: 1 } },
  properties: {
    a: { $ref: '#/$defs/size' },
    ab: { anyOf: [{ type: 'string', maxLength: 3 }, { type: 'null' }] },
    'c/d': { type: 'array', items: { type: 'object', required: ['e'] } },
  },
};

test('a problem stands at its field, once, and never repeats the value', () => {
  expect(problemsOf(SCHEMA, { a: -42, ab: 'hunter2', 'c/d': [{}], c: 1 })).toEqual([
    { path: ['a'], message: 'Must be at least 1.' },
    { path: ['ab'], message: 'Not one of the values that are allowed.' },
    { path: ['c/d', '0', 'e'], message: 'Required.' },
    { path: ['c'], message: 'Not allowed.' },
  ]);
});

test('the page finds a problem exactly where the gateway does', () => {
  const value = fc.oneof(fc.integer({ min: -1, max: 3 }), json);
  const property = fc.property(
    fc.dictionary(fc.constantFrom('a', 'a', 'ab', 'c/d', 'z'), value),
    (answer) => {
      expect(problemsOf(SCHEMA, answer).length === 0).toBe(checkSchema(SCHEMA, answer).valid);
    },
  );
  fc.assert(property, RUNS);
});

test('a cookie opens only for its agent and purpose, and only until it expires', () => {
  const keyring = new Keyring('a made-up key for this test');
  const cookieOf = (name: string, purpose: string) =>
    new SealedCookie(
      { keyring, config: { name, network: {} } },
      { purpose, lifetimeSecs: 60, sameSite: 'lax' },
    );
  function written(cookie, value: string) {
    const header = vi.fn();
    cookie.write({ request: { headers: {} }, header }, value);
    return header.mock.calls[0][1].split(';')[0].split('=');
  }
  const session = cookieOf('a', 'session');
  const [name, sealed] = written(session, 'mine');
  for (const other of [cookieOf('b', 'session'), cookieOf('a', 'sign-in')]) {
    expect(session.read({ cookie: `${name}=${written(other, 'theirs')[1]}` })).toBeUndefined();
  }
  expect(session.read({ cookie: `${name}=${sealed}` })).toBe('mine');
  vi.setSystemTime(Date.now() + 60_000);
  onTestFinished(() => void vi.useRealTimers());
  expect(session.read({ cookie: `${name}=${sealed}` })).toBeUndefined();
});
