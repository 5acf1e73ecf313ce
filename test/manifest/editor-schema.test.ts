import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { checkSchema } from '../../src/lib/json-schema.js';
import { runCommand } from '../support/command.js';
import { dir, MANIFEST } from './support.js';

const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const schema = createRequire(import.meta.url)('holdpoint/murmur.schema.json');
const problemOf = (yaml: string) => checkSchema(schema, parse(yaml)).problem;

const examples = readdirSync(new URL('../../examples', import.meta.url), { recursive: true });

test.each(examples.filter((path) => path.endsWith('murmur.yaml')))(
  'the shipped schema accepts examples/%s',
  (path) => {
    expect(problemOf(read(`examples/${path}`))).toBeUndefined();
  },
);

test('it accepts a variable for a number and an unquoted version, and catches mistakes', () => {
  const loose = MANIFEST.replace('52222', `\${PORT}`).replace('"0.1.0"', '1.1');
  expect(problemOf(loose)).toBeUndefined();
  expect(problemOf(`${MANIFEST}x-gate: { roles: [finance] }`)).toBeUndefined();
  expect(problemOf(`${MANIFEST}lifecycle: { input_timeout: 5 }`)).toContain('input_timeout');
  expect(problemOf(`${MANIFEST}lifecycle: { task_acceptance: many }`)).toContain('task_acceptance');
  expect(problemOf(`${MANIFEST}lifecycle: { queue_depth: deep }`)).toContain('queue_depth');
});

test('it takes a list of agents in place of inference, and wants one of the two', () => {
  expect(problemOf('name: desk\nagents: [./billing]')).toBeUndefined();
  expect(problemOf('name: desk\nagents: []')).toContain('agents');
  expect(problemOf('name: desk')).toContain('inference');
});

test.each(['agent', 'inbox', 'gate'])(
  "init's %s template points editors at the schema, which accepts it",
  async (template) => {
    await runCommand(['init', template, '--template', template], { cwd: dir });
    const manifest = readFileSync(join(dir, template, 'murmur.yaml'), 'utf8');
    const [, address] = /^# yaml-language-server: \$schema=(\S+)\n/.exec(manifest);
    expect(JSON.parse(readFileSync(new URL(address), 'utf8'))).toEqual(schema);
    expect(problemOf(manifest)).toBeUndefined();
  },
);
