import { once } from 'node:events';
import { connect } from 'node:net';
import { connect as connectClient } from 'holdpoint/client';
import { expect, test } from 'vitest';
import { startTemporalProxy } from '../a2a/temporal-proxy.js';
import { inOrder } from '../drivers/long-agents.js';
import { roundOf, stateOf } from '../support/a2a.js';
import { createAgent, writeFiles } from '../support/agent.js';
import { callTools } from '../support/calls.js';
import { ask } from '../support/provider/index.js';

const TOOLS = `
import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
appendFileSync('loads.log', 'loaded\\n');
export default {
  name: 'pay',
  description: 'Takes effect, and returns once the file exists.',
  parameters: { type: 'object', properties: { file: { type: 'string' } } },
  async run({ file }) {
    appendFileSync(file + '.log', 'paid\\n');
    while (!existsSync(file)) await sleep(20);
    return 'paid';
  },
};`;

const agent = await createAgent({
  manifest: { artifacts: [{ name: 'shop', runtime: 'tool', source: './tools.mjs' }] },
  files: { 'tools.mjs': TOOLS },
  env: { HOLDPOINT_LOG_LEVEL: 'info' },
});

/** Starts one half with these variables, on top of the agent's. */
async function startWith(role: 'worker' | 'gateway', variables: object) {
  const before = { ...agent.env };
  Object.assign(agent.env, variables);
  const starting = agent.start(role);
  Object.assign(agent.env, before);
  return starting;
}

const gateway = await startWith('gateway', { MODEL_KEY: undefined, HOLDPOINT_DRAIN_SECS: '1' });

test('a gateway starts with no model key, and loads no tool', async () => {
  expect((await fetch(`${gateway.url}/readyz`)).status).toBe(200);
  expect(await agent.lines('loads.log')).toEqual([]);
});

test('a worker that is stopped while its calls wait for a query exits at once, and the next one makes them', async () => {
  const proxy = await startTemporalProxy();
  const first = await startWith('worker', {
    TEMPORAL_ADDRESS: proxy.address,
    HOLDPOINT_DRAIN_SECS: '1000',
  });
  const client = connectClient({ url: gateway.url });
  const refusing = agent.provider.script([
    ({ attempt }) =>
      attempt === 0 ? { error: { status: 400, message: 'No.' } } : { text: 'Done.' },
  ]);
  const failed = await agent.send(refusing.cue);
  const waiting = await agent.send(
    agent.provider.script(inOrder([ask('Which?')], { text: 'Because.' })).cue,
  );

  proxy.unanswered.add('QueryWorkflow');
  const queries = () => proxy.calls.filter((call) => call[':path'].endsWith('/QueryWorkflow'));
  const before = queries().length;
  // A message this long does not ride along with its model call.
  const { cue } = agent.provider.script([{ text: 'Done.' }]);
  const long = await agent.send(`${cue} ${'x'.repeat(40_000)}`, { returnImmediately: true });
  const retried = await client.task(failed.id).retry();
  const asked = client.task(waiting.id);
  const { commentId } = await asked.comment('Why?', { ask: true });
  await expect.poll(() => queries().length).toBeGreaterThanOrEqual(before + 3);

  expect((await first.kill('SIGTERM')).code).toBe(0);
  expect(first.output()).not.toMatch(/could not be read|Failed to query|grace period/);
  const next = await agent.start('worker');
  await agent.reaches(long, 'COMPLETED');
  await agent.reaches(retried, 'COMPLETED');
  await expect
    .poll(async () => (await asked.get()).trail)
    .toContainEqual(expect.objectContaining({ explains: commentId, text: 'Because.' }));
  await next.kill('SIGTERM');
});

test('on SIGTERM a worker finishes its calls; one that outlasts the grace period is put to a person', async () => {
  const pay = async (file: string) => {
    const call = await callTools(agent, [['pay', { file }]], { returnImmediately: true });
    await expect.poll(() => agent.lines(`${file}.log`)).toHaveLength(1);
    return call;
  };
  const patient = await startWith('worker', { HOLDPOINT_DRAIN_SECS: '100' });
  const finished = await pay('finished');
  process.kill(patient.pid, 'SIGTERM');
  await patient.prints(/DRAINING/);
  await writeFiles(agent.dir, { finished: '' });
  expect((await patient.exited).code).toBe(0);

  const hasty = await startWith('worker', { HOLDPOINT_DRAIN_SECS: '1' });
  await agent.reaches(finished.task, 'COMPLETED');
  expect(finished.results()).toMatchObject([{ text: 'paid', isError: false }]);
  const endless = await pay('endless');
  const thinking = agent.provider.script([
    ({ attempt }) => (attempt === 0 ? new Promise(() => {}) : { text: 'Done.' }),
  ]);
  const thought = await agent.send(thinking.cue, { returnImmediately: true });
  await expect.poll(() => thinking.requests).toHaveLength(1);
  expect((await hasty.kill('SIGTERM')).code).toBe(0);

  await agent.start('worker');
  await agent.reaches(thought, 'COMPLETED');
  const doubt = await agent.reaches(endless.task, 'INPUT_REQUIRED');
  expect(roundOf(doubt).requests).toMatchObject([{ reason: 'outcome-unknown' }]);
  expect(stateOf(await agent.reply(doubt, 'no'))).toBe('COMPLETED');
  for (const log of ['finished.log', 'endless.log']) expect(await agent.lines(log)).toHaveLength(1);
});

test('a gateway waits no longer than the grace period for a request that never ends', async () => {
  const socket = connect(Number(new URL(gateway.url).port), '127.0.0.1').on('error', () => {});
  const headers = ['Host: localhost', 'Content-Type: application/json', 'Content-Length: 99'];
  socket.write(['POST / HTTP/1.1', ...headers, 'Expect: 100-continue', '', ''].join('\r\n'));
  await once(socket, 'data');
  expect((await gateway.kill('SIGTERM')).code).toBe(0);
});
