import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readText } from '../../src/core/plain-text.js';
import { markdownBlock, markdownLine, oneLine } from '../../src/core/text.js';

const seeded = { seed: 1, numRuns: 500 };
const approval = { kind: 'approval', key: 'pay', decisions: ['approve', 'edit', 'reject'] };
const form = (properties: object) => ({
  kind: 'form',
  key: 'form',
  schema: { type: 'object', properties },
});

test('only a bare yes approves, however it is cased or spaced', () => {
  const space = fc.constantFrom('', ' ', '\r\n', '\t ');
  const yes = fc.mixedCase(fc.constantFrom('yes', 'y', 'approve'));
  fc.assert(
    fc.property(space, yes, fc.constantFrom('', '.'), space, (...pieces) => {
      expect(readText(approval, pieces.join(''))).toEqual({ action: 'approve' });
    }),
    seeded,
  );
  fc.assert(
    fc.property(yes, fc.stringMatching(/^[a-z?!,]+$/), fc.boolean(), (word, other, first) => {
      const text = first ? `${word} ${other}` : `${other} ${word}`;
      expect(readText(approval, text)).toMatchObject({ kind: 'invalid' });
    }),
    seeded,
  );
});

test('a word is no answer if its decision is not allowed', () => {
  expect(readText({ ...approval, decisions: ['edit', 'reject'] }, 'yes')).toEqual({
    kind: 'invalid',
    message: 'That text does not answer "pay". Answer no.',
  });
});

test.each([
  [{ type: 'string' }, '012345', '012345'],
  [{ type: 'string' }, '42', '42'],
  [{ type: 'string' }, '{"field": "x"}', 'x'],
  [{ anyOf: [{ type: 'string' }, { type: 'null' }] }, '42', '42'],
  [{ type: 'number' }, ' 42 ', 42],
  [{ type: 'boolean' }, 'No', false],
  [{ type: 'object' }, '{"city": "Pune"}', { city: 'Pune' }],
])('a form of one field %j reads %j as %j', (field, text, value) => {
  expect(readText(form({ field }), text)).toEqual({ action: 'accept', content: { field: value } });
});

test('a form of several fields takes JSON, and a refusal does not repeat the text', () => {
  const login = form({ user: { type: 'string' }, code: { type: 'string' } });
  expect(readText(login, '{"user":"u","code":"1"}')).toMatchObject({
    content: { user: 'u', code: '1' },
  });
  expect(readText(login, 'hunter2').message).toBe(
    'That text does not answer "form". Answer with a JSON object: {"user": …, "code": …}.',
  );
});

test('a form with no fields takes a yes or a no', () => {
  const answers = ['Yes.', 'no', '{}', 'maybe'].map((text) => readText(form({}), text));
  expect(answers.map(({ action, message }) => action ?? message)).toEqual([
    'accept',
    'decline',
    'accept',
    'That text does not answer "form". Answer yes or no.',
  ]);
});

test('JSON in a text is held to the limit on nesting', () => {
  const deep = `{"a":${'['.repeat(100_000)}${']'.repeat(100_000)}}`;
  expect(readText(form({ a: {}, b: {} }), deep)).toMatchObject({ kind: 'invalid' });
});

test('text cannot break out of its line or its Markdown', () => {
  const text = fc.string({ unit: fc.constantFrom('`', '```', '\n', ' ', 'a', '🌍', '](x)') });
  fc.assert(
    fc.property(text, (text) => {
      expect([...oneLine(text, 5)].length).toBeLessThanOrEqual(5);
      expect(oneLine(text, 5).isWellFormed()).toBe(true);
      expect(markdownLine(text, 20)).toMatch(/^`[^`\n]+`$/);
      expect(text).not.toContain(markdownBlock(text).split('\n')[0]);
    }),
    seeded,
  );
});

test('JSON in plain text cannot bring in a __proto__ key', () => {
  const text = '{"a": 1, "b": {"__proto__": {"admin": true}}}';
  expect(readText(form({ a: {}, b: {} }), text)).toMatchObject({ kind: 'invalid' });
});
