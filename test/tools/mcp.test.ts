import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { roundOf, stateOf } from '../support/a2a.js';
import { createAgent, scratchFolder, startAgent, writeFiles } from '../support/agent.js';
import { callTools } from '../support/calls.js';
import { cleanUp } from '../support/cleanup.js';
import { eventsOf, httpDesk, isRunning, ledger, stdioDesk } from '../support/desk.js';
import { NODE_FLAGS } from '../support/node-flags.js';

const server = (name: string, mcp: object, more = {}) => ({
  name: `acme/${name}`,
  runtime: 'tool',
  mcp,
  ...more,
});

function reference(name: string, ...args: string[]) {
  const main = `../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`;
  return {
    command: process.execPath,
    args: [...NODE_FLAGS, join(import.meta.dirname, main), ...args],
  };
}

const files = await scratchFolder();
const agent = await createAgent();
const overHttp = await Promise.all([httpDesk('current', agent.dir), httpDesk('older', agent.dir)]);
for (const { stop } of overHttp) cleanUp(stop);
const desks = {
  'current-stdio': stdioDesk('current'),
  'older-stdio': stdioDesk('older'),
  'current-http': overHttp[0].mcp,
  'older-http': overHttp[1].mcp,
};
await agent.writeManifest({
  artifacts: [
    ...Object.entries(desks).map(([name, mcp]) => server(name, mcp, { tools: ['book', 'pay'] })),
    server('everything', reference('everything', 'stdio')),
    server('files', reference('filesystem', files), { approval: { only: ['write_file'] } }),
  ],
});
await agent.start();

test.each(Object.keys(desks))(
  '%s: two forms and a URL are answered, and each call runs once',
  async (desk) => {
    const { task, results } = await callTools(agent, [
      [`${desk}_book`, { id: desk }],
      [`${desk}_pay`, { id: `${desk} pay` }],
    ]);
    expect(roundOf(task).requests).toMatchObject([
      { kind: 'form', prompt: `Where does ${desk} go?` },
    ]);
    await agent.reply(task, 'Pune');
    const link = await agent.reply(task, 'sure');
    expect(roundOf(link).requests).toMatchObject([
      { kind: 'url', url: 'https://pay.example.com/1' },
    ]);
    expect(stateOf(await agent.reply(task, 'yes'))).toBe('COMPLETED');
    expect(results().map(({ text }) => text)).toEqual([
      JSON.stringify([desk, { city: 'Pune' }, { answer: 'sure' }]),
      'accept',
    ]);
    expect(eventsOf(agent.dir, desk)).toEqual(['began', 'finished']);
  },
);

test('a tool that the manifest does not list is neither offered nor run', async () => {
  const { requests, results } = await callTools(agent, [['quote', { id: 'hidden' }]]);
  expect(requests[0].tools.filter(({ name }) => name.includes('quote'))).toEqual([]);
  expect(results()).toMatchObject([{ isError: true }]);
  expect(eventsOf(agent.dir, 'hidden')).toEqual([]);
});

test('a held call is let go when its task is canceled', async () => {
  const { task } = await callTools(agent, [['older-stdio_book', { id: 'canceled' }]]);
  await agent.cancel(task.id);
  await expect.poll(() => eventsOf(agent.dir, 'canceled')).toContain('abandoned');
});

describe('the reference servers', () => {
  test('server-everything has a form answered', async () => {
    const { task, results } = await callTools(agent, [['trigger-elicitation-request']]);
    const [{ key, schema }] = roundOf(task).requests;
    expect(schema.required).toEqual(['name']);
    await agent.respond(task, {
      [key]: { action: 'accept', content: { name: 'requester-a', integer: 7 } },
    });
    expect(results()[0].text).toMatch(/Name: requester-a.*Integer: 7/s);
  });

  test.each([false, true])(
    'server-everything has a URL answered, with errorPath %s',
    async (errorPath) => {
      const url = 'https://consent.example.com/1';
      let { task, results } = await callTools(agent, [
        ['trigger-url-elicitation', { url, errorPath }],
      ]);
      if (errorPath) {
        expect(roundOf(task).requests[0].prompt).toContain('prerequisite');
        task = await agent.reply(task, 'yes');
      }
      expect(roundOf(task).requests).toMatchObject([{ kind: 'url', url }]);
      await agent.reply(task, 'yes');
      expect(results()[0].text).toContain('User completed the URL elicitation flow');
    },
  );

  test('server-filesystem writes a file only after approval', async () => {
    const path = join(files, 'notes.txt');
    const write = ['write_file', { path, content: 'approved' }];
    const rejected = await callTools(agent, [write]);
    await agent.reply(rejected.task, 'no');
    const { task, results } = await callTools(agent, [write, ['read_text_file', { path }]]);
    expect(roundOf(task).requests).toMatchObject([{ kind: 'approval', args: write[1] }]);
    expect(existsSync(path)).toBe(false);
    await agent.reply(task, 'yes');
    expect(readFileSync(path, 'utf8')).toBe('approved');
    expect(results()[1].text).toBe('approved');
  });
});

test('with two workers, an answer reaches the one that holds the call open', async () => {
  const pair = await createAgent({ manifest: { artifacts: [server('desk', stdioDesk('older'))] } });
  await Promise.all([pair.start('run'), pair.start('worker')]);
  for (const id of ['one', 'two', 'three']) {
    const { task } = await callTools(pair, [['book', { id }]]);
    await pair.reply(task, 'Pune');
    expect(stateOf(await pair.reply(task, 'sure'))).toBe('COMPLETED');
    expect(eventsOf(pair.dir, id)).toEqual(['began', 'finished']);
  }
});

test('across kill -9, forms resume, a lost call is put to a person, a new tool is gated, and no server is left', async () => {
  const own = await startAgent({
    manifest: {
      artifacts: [
        server('expiring', stdioDesk('current'), { approval: { except: ['book', 'dig-in'] } }),
        server(
          'lasting',
          stdioDesk('current', { STATE_KEY: 'made up, and the same after a restart' }),
          { tools: ['book'] },
        ),
        server('older', stdioDesk('older'), { tools: ['book'] }),
      ],
    },
  });
  const [expiring, lasting, older] = await Promise.all(
    ['expiring', 'lasting', 'older'].map(async (id) => {
      const call = await callTools(own, [[`${id}_book`, { id }]]);
      expect(roundOf(await own.reply(call.task, 'Pune')).requests[0].prompt).toBe('Pay 5?');
      return call;
    }),
  );
  await callTools(own, [['dig-in', { id: 'stubborn' }]]);
  const [{ pid, helper }] = ledger(own.dir, 'stubborn');
  expect([pid, helper].filter(isRunning)).toHaveLength(2);

  await writeFiles(own.dir, { gained: '' });
  await own.restart();
  await expect.poll(() => [pid, helper].filter(isRunning)).toEqual([]);

  for (const { task, results } of [expiring, lasting]) {
    expect(stateOf(await own.reply(task, 'sure'))).toBe('COMPLETED');
    expect(JSON.parse(results()[0].text).slice(1)).toEqual([{ city: 'Pune' }, { answer: 'sure' }]);
  }
  expect(eventsOf(own.dir, 'lasting')).toEqual(['began', 'finished']);
  expect(eventsOf(own.dir, 'expiring')).toEqual(['began', 'began', 'finished']);

  expect(roundOf(await own.reply(older.task, 'sure')).requests).toMatchObject([
    { kind: 'approval', reason: 'outcome-unknown' },
  ]);
  expect(eventsOf(own.dir, 'older').filter((event) => event === 'began')).toHaveLength(1);

  const { task } = await callTools(own, [['refund', { id: 'new' }]]);
  expect(roundOf(task).requests).toMatchObject([{ kind: 'approval', tool: 'refund' }]);
  expect(eventsOf(own.dir, 'new')).toEqual([]);
});
