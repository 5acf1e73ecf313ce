/** Every piece of `murmur.yaml` in the manual fits the editors' schema, and a whole one loads. */

import { createRequire } from 'node:module';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { checkSchema } from '../../src/lib/json-schema.js';
import { blocksOf, PAGES, proseOf } from '../manual/pages.js';
import { load, write } from './support.js';

const schema = createRequire(import.meta.url)('holdpoint/murmur.schema.json');
const partSchema = { ...schema, anyOf: [{}], required: [] };

const pieces = PAGES.flatMap((page) =>
  blocksOf(page)
    .filter(({ language }) => language === 'yaml')
    .map(({ text }) => ({ page, text, keys: Object.keys(parse(text) ?? {}) }))
    .filter(({ keys }) => keys.some((key) => key in schema.properties)),
);

test.each(pieces)('the schema accepts $keys in $page', ({ text }) => {
  expect(checkSchema(partSchema, parse(text)).problem).toBeUndefined();
});

test.each(pieces.filter(({ keys }) => keys.includes('name')))(
  'the manifest in $page loads',
  async ({ page, text }) => {
    for (const [, name] of text.matchAll(/\$\{(\w+)}/g)) process.env[name] = 'made-up-value-7f3a';
    for (const [, path] of text.matchAll(/(?:source|script): \.\/([\w.]+)/g)) write(path, '');
    expect((await load(text)).warnings, page).toEqual([]);
  },
);

test('the reference names every key of the schema', () => {
  const keysIn = (node): string[] =>
    typeof node === 'object' && node
      ? [...Object.keys(node.properties ?? {}), ...Object.values(node).flatMap(keysIn)]
      : [];
  const named = proseOf('docs/manifest.md')
    .match(/`[^`]+`/g)
    .join(' ')
    .split(/\W+/);
  expect([...new Set(keysIn(schema))].filter((key) => !named.includes(key))).toEqual([]);
});
