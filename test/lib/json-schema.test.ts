import { expect, test } from 'vitest';
import { checkSchema } from '../../src/lib/json-schema.js';

test.each([
  ['^\\p{L}+$', 'Ünï', '1'],
  ['^[a-z]+\\_[0-9]$', 'ab_1', 'ab-1'],
])('the pattern %s takes %s and not %s', (pattern, good, bad) => {
  expect([good, bad].map((text) => checkSchema({ pattern }, text).valid)).toEqual([true, false]);
});

test('a problem names the field, and does not repeat its value', () => {
  const schema = { type: 'object', properties: { pin: { type: 'string', maxLength: 4 } } };
  expect(checkSchema(schema, { pin: 'hunter2' })).toEqual({
    valid: false,
    problem: 'pin must NOT have more than 4 characters',
  });
});
