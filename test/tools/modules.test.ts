import { describe, expect, test } from 'vitest';
import { roundOf, stateOf, textOf } from '../support/a2a.js';
import { createAgent, startAgent } from '../support/agent.js';
import { callTools } from '../support/calls.js';
import { rawHistory, temporalClient } from '../support/temporal.js';

const kit = `
import { appendFileSync } from 'node:fs';
import { defineTool, inputRequired, type RunContext } from 'holdpoint';
import { z } from 'zod';

const record = ({ taskId }: RunContext, line: string) => appendFileSync(taskId, line + '\\n');
const tool = (name: string, fields: object) => defineTool({ name, description: name, ...fields });
const wait = (_args: unknown, context: RunContext) => {
  record(context, 'began');
  context.signal.addEventListener('abort', () => record(context, 'aborted'));
  return new Promise(() => {});
};

export default [
  tool('whoami', { run: (_args, { signal, ...context }) => context }),
  tool('double', { parameters: z.object({ n: z.number().default(21) }), run: ({ n }) => n * 2 }),
  tool('fail', { run() { throw new Error('The bank is closed.'); } }),
  tool('careless', { run() { Promise.reject(new Error('forgotten')); return 'fine'; } }),
  tool('slow', { timeoutSecs: 0.5, run: wait }),
  tool('endless', { run: wait }),
  tool('dump', {
    parameters: z.object({ text: z.string(), times: z.number() }),
    run({ text, times }, context) { record(context, 'dumped'); return text.repeat(times); },
  }),
  tool('interview', {
    run(_args, { responses, state, idempotencyKey }) {
      if (responses) return { responses, sameKey: state === idempotencyKey };
      return inputRequired({ state: idempotencyKey, requests: {
        why: { kind: 'question', prompt: 'Why?' },
        where: { kind: 'form', prompt: 'Where?', schema: z.object({ city: z.string() }) },
        pay: { kind: 'url', prompt: 'Pay.', url: 'https://pay.example.com/1' },
      } });
    },
  }),
  tool('unlock', {
    parameters: z.object({ pin: z.string() }),
    ask: { pin: { prompt: 'PIN?', secret: true } },
    approval: { describe: (args) => ({ prompt: 'Unlock with ' + args.pin + '?' }) },
    run({ pin }, context) {
      const schema = { type: 'object', properties: { otp: { type: 'string', writeOnly: true } } };
      if (!context.responses) return inputRequired({ state: pin, requests: { otp: { kind: 'form', prompt: 'Code for ' + pin, schema } } });
      const both = [context.state, context.responses.otp.content.otp].join(' ');
      record(context, both);
      Promise.reject(new Error('stray ' + both));
      throw new Error('refused ' + both);
    },
  }),
];`;

const greeter = (name: string) => `{
  name: '${name}', description: 'Greets.', run: ({ who }) => '${name} greets ' + who,
  parameters: { type: 'object', properties: { who: { type: 'string', default: 'all' } } },
}`;

const module = (name: string, source: string, more = {}) => ({
  name: `acme/${name}`,
  runtime: 'tool',
  source,
  ...more,
});

const agent = await startAgent({
  env: { HOLDPOINT_LOG_LEVEL: 'debug' },
  manifest: {
    artifacts: [
      module('kit', './kit.ts', { max_result_bytes: 256 * 1024 }),
      module('esm', './tools/esm.mjs'),
      module('js', 'tools/plain.js'),
      module('cjs', './tools/common.js'),
      module('package', '@acme/greeter'),
      module('compiled', 'compiled'),
    ],
  },
  files: {
    'kit.ts': kit,
    'tools/esm.mjs': `import { defineTool } from 'holdpoint'; import 'zod'; export default defineTool(${greeter('esm')});`,
    'tools/plain.js': `export default ${greeter('js')};`,
    'tools/common.js': `const { defineTool } = require('holdpoint'); module.exports = defineTool(${greeter('cjs')});`,
    'node_modules/@acme/greeter/package.json': JSON.stringify({
      type: 'module',
      exports: { import: './main.js' },
    }),
    'node_modules/compiled/index.js': `Object.defineProperty(exports, '__esModule', { value: true }); exports.default = ${greeter('compiled')};`,
    'node_modules/@acme/greeter/main.js': `export default [${greeter('package')}];`,
  },
});

const error = (text: string | RegExp) => ({ isError: true, text: expect.stringMatching(text) });

test('tools come from TypeScript, JavaScript and packages, with zod or JSON Schema', async () => {
  const { results, requests } = await callTools(agent, [
    ['double'],
    ['esm', { who: 'you' }],
    ['js'],
    ['cjs'],
    ['package'],
    ['compiled'],
  ]);
  expect(results().map(({ text }) => text)).toEqual([
    '42',
    'esm greets you',
    'js greets all',
    'cjs greets all',
    'package greets all',
    'compiled greets all',
  ]);
  expect(requests[0].tools.find(({ name }) => name === 'double').parameters).toEqual({
    type: 'object',
    properties: { n: { type: 'number', default: 21 } },
  });
});

test('a tool knows the task, its caller and its metadata, and each call has its own key', async () => {
  const metadata = { customer: 'c-77' };
  const { task, results, requests } = await callTools(agent, [['whoami'], ['whoami']], {
    metadata,
  });
  const [first, second] = results().map(({ text }) => JSON.parse(text));
  expect(first).toMatchObject({
    taskId: task.id,
    contextId: task.contextId,
    caller: { id: 'operator' },
    metadata,
  });
  expect(first.idempotencyKey).not.toBe(second.idempotencyKey);
  expect(JSON.stringify(requests[0].body)).not.toContain('c-77');
});

test('bad arguments, an unknown tool, a throw and a timeout are results, and the task goes on', async () => {
  const { task, results } = await callTools(agent, [
    ['double', { n: 'two' }],
    ['esm', { who: 1 }],
    ['absent'],
    ['fail'],
    ['slow'],
  ]);
  expect(results()).toMatchObject([
    error(/n: .*expected number/),
    error(/who must be string/),
    error(/no tool named "absent"/),
    error(/The bank is closed\./),
    error(/timed out after 0\.5 s.*may have taken effect/),
  ]);
  expect(stateOf(task)).toBe('COMPLETED');
  expect(await agent.lines(task.id)).toEqual(['began', 'aborted']);
});

test('a rejection that a tool leaves unhandled is logged, and the worker goes on', async () => {
  const { results } = await callTools(agent, [['careless'], ['double']]);
  expect(results()).toMatchObject([{ text: 'fine' }, { text: '42' }]);
  expect(agent.output()).toMatch(/forgotten.*left a rejection unhandled/);
});

test('a cancel aborts the signal of a running tool', async () => {
  const { task } = await callTools(agent, [['endless']], { returnImmediately: true });
  await expect.poll(() => agent.lines(task.id)).toEqual(['began']);
  expect(stateOf(await agent.cancel(task.id))).toBe('CANCELED');
  await expect.poll(() => agent.lines(task.id)).toEqual(['began', 'aborted']);
});

test('a tool asks in mid-run, and is called again with the answers and its state', async () => {
  const { task, results } = await callTools(agent, [['interview']]);
  expect(roundOf(task).requests).toMatchObject([
    { key: 'why', kind: 'question' },
    { key: 'where', kind: 'form', schema: { required: ['city'] } },
    { key: 'pay', kind: 'url', url: 'https://pay.example.com/1' },
  ]);
  const responses = {
    why: { action: 'respond', text: 'because' },
    where: { action: 'accept', content: { city: 'Pune' } },
    pay: { action: 'decline' },
  };
  await agent.respond(task, responses);
  expect(JSON.parse(results()[0].text)).toEqual({ responses, sameKey: true });
});

describe('large results', () => {
  test('3 MB is cut between characters, the model is told, and the tool runs once', async () => {
    const { task, results } = await callTools(agent, [['dump', { text: '€', times: 1_000_000 }]]);
    expect(stateOf(task)).toBe('COMPLETED');
    const [kept, note] = results()[0].text.split('\n');
    expect(kept === '€'.repeat(Math.floor((256 * 1024) / 3))).toBe(true);
    expect(note).toMatch(/cut.*3000000 bytes.*256 KiB/);
    expect(await agent.lines(task.id)).toEqual(['dumped']);
  });

  test('nine of 256 KiB in one turn arrive whole, each from one run', async () => {
    const dump = ['dump', { text: 'x', times: 256 * 1024 }];
    const { task, results } = await callTools(agent, Array(9).fill(dump));
    expect(stateOf(task)).toBe('COMPLETED');
    expect(results().map(({ text }) => text.length)).toEqual(Array(9).fill(256 * 1024));
    expect(await agent.lines(task.id)).toHaveLength(9);
  });

  test('one that JSON makes six times as long still fits in history', async () => {
    const { task } = await callTools(agent, [['dump', { text: '\u0001', times: 1_000_000 }]]);
    expect(stateOf(task)).toBe('COMPLETED');
  });
});

test('secrets reach run, and are not in the requests to the model, the logs or the history', async () => {
  const [pin, otp] = ['pin-5f3a91c7', 'otp-8d02e6b4'];
  const { task, results, requests } = await callTools(agent, [['unlock']]);
  expect(roundOf(task).requests).toMatchObject([
    { secrets: ['pin'], schema: { properties: { pin: { writeOnly: true } } } },
  ]);
  const approval = await agent.reply(task, pin);
  expect(roundOf(approval).requests).toMatchObject([
    { prompt: 'Unlock with [secret]?', args: { pin: '[secret]' } },
  ]);
  const form = await agent.reply(task, 'yes');
  const done = await agent.respond(form, { otp: { action: 'accept', content: { otp } } });

  expect(textOf(done)).toBe('Done.');
  expect(await agent.lines(task.id)).toEqual([`${pin} ${otp}`]);
  expect(results()).toMatchObject([error(/refused \[secret\] \[secret\]/)]);
  await expect.poll(agent.output).toContain('stray [secret] [secret]');
  const history = await rawHistory(temporalClient(), task.id);
  expect(history).toContain('Code for [secret]');
  const seen = JSON.stringify([requests, approval, form, await agent.get(task.id, 100)]);
  for (const place of [seen, history, agent.output()]) {
    expect([pin, otp].filter((secret) => place.includes(secret))).toEqual([]);
  }
});

test('a module that fails to load stops run with its file and line, and no stack trace', async () => {
  const broken = await createAgent({
    manifest: { artifacts: [module('broken', './broken.ts')] },
    files: { 'broken.ts': "type Key = string;\n\nthrow new Error('BANK_KEY is not set');" },
  });
  const { code, stderr } = await broken.command('run');
  expect(code).toBe(1);
  expect(stderr).toMatch(
    /^[^\n]*murmur\.yaml:\d+: acme\/broken failed to load at broken\.ts:3: BANK_KEY is not set\n$/,
  );
});
