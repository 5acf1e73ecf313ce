import { setTimeout as sleep } from 'node:timers/promises';
import { createParser } from 'eventsource-parser';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startTemporalProxy } from '../a2a/temporal-proxy.js';
import { APPROVE, call, createShop, question } from '../rounds/shop.js';
import { roundOf, stateOf, textOf } from '../support/a2a.js';
import { startAgent } from '../support/agent.js';
import { gate } from '../support/gate.js';
import { callAtGate } from '../support/mcp.js';
import { temporalClient } from '../support/temporal.js';

// All that the agent sends to Temporal is counted. It is encrypted, as a memo's deleted keys then stay.
const proxy = await startTemporalProxy();
const shop = await createShop({
  env: { TEMPORAL_ADDRESS: proxy.address, HOLDPOINT_ENCRYPTION_KEY: 'a-made-up-key-0123456789' },
  manifest: { artifacts: [{ name: 'shop', source: './shop.mjs', approval: { only: ['note'] } }] },
});
await Promise.all([shop.start('worker'), shop.start('gateway')]);
const temporal = temporalClient();

const NOW = { returnImmediately: true };
const heartbeats = () => proxy.sizes.RecordActivityTaskHeartbeat ?? [];

function refuse(method: string, status: number, message: string) {
  Object.assign(proxy.fault, { method, status, message });
  onTestFinished(() => void Object.assign(proxy.fault, { status: undefined }));
}

/** The events of a stream of the operator API, as they come. */
async function listen(path: string) {
  const leave = new AbortController();
  onTestFinished(() => leave.abort());
  const response = await fetch(`${shop.url}/api${path}`, { signal: leave.signal });
  const events = [];
  const parser = createParser({ onEvent: ({ data }) => events.push(JSON.parse(data)) });
  const sink = new WritableStream({ write: (text) => parser.feed(text) });
  response.body
    .pipeThrough(new TextDecoderStream())
    .pipeTo(sink)
    .catch(() => {});
  return events;
}

test('a long reply costs few heartbeats, and bytes in step with its length, and is seen as it grows', async () => {
  const pieces = Array.from({ length: 80 }, (_, at) => `${at} `.padEnd(6000, '.'));
  const [listening, seen] = [gate(), gate()];
  const paced = pieces.flatMap((piece) => [piece, () => sleep(100)]);
  const { cue } = shop.provider.script([{ chunks: [listening.opened, ...paced, seen.opened] }]);
  const [known, startedAt] = [heartbeats().length, Date.now()];
  const task = await shop.send(cue, NOW);
  const events = await listen(`/tasks/${task.id}/events`);
  listening.open();

  const shown = () =>
    events
      .filter(({ type }) => type === 'text')
      .map(({ text }) => text)
      .join('');
  await expect.poll(() => shown().length).toBeGreaterThan(40 * 6000);
  seen.open();
  const whole = textOf(await shop.reaches(task, 'COMPLETED'));
  expect(whole.startsWith(shown())).toBe(true);

  const sent = heartbeats().slice(known);
  expect(sent.reduce((sum, size) => sum + size)).toBeLessThan(6 * whole.length);
  // This bounds a rate, so a slow machine only leaves more room.
  expect(sent.length).toBeLessThan(2 + (Date.now() - startedAt) / 1000);
});

test('answering a round one request at a time leaves history in step with its size', async () => {
  async function historyOf(count: number) {
    const notes = Array.from({ length: count }, (_, at) =>
      call('note', { text: `${at}`.padEnd(6000) }),
    );
    let { task } = await shop.play(notes);
    const { requests } = roundOf(task);
    for (const [at, { key }] of requests.slice(1).entries()) {
      task = await shop.respond(task, { [key]: APPROVE });
      expect(roundOf(task).requests).toEqual([requests[0], ...requests.slice(at + 2)]);
    }
    // One is read from history, and the other from the memo.
    expect((await shop.get(task.id, 0)).status).toEqual(task.status);
    const { workflowExecutionInfo: info } =
      await temporal.workflowService.describeWorkflowExecution({
        namespace: 'default',
        execution: { workflowId: task.id },
      });
    expect(stateOf(await shop.cancel(task.id))).toBe('CANCELED');
    return Number(info.historySizeBytes);
  }
  expect(await historyOf(32)).toBeLessThan(4.5 * (await historyOf(8)));
});

test("a round's changes do not carry over into the next round", async () => {
  const long = (name: string) => question(name.padEnd(2000, '?'));
  const { task } = await shop.play([long('a'), long('b'), long('c')], [long('d'), long('e')]);
  for (const answer of ['1', '2', '3']) await shop.reply(task, answer);
  const keys = async () => roundOf(await shop.get(task.id, 0)).requests.map(({ key }) => key);
  expect(await keys()).toEqual(['question', 'question_2']);
  await shop.reply(task, '4');
  expect(await keys()).toEqual(['question_2']);
});

test('while the provider fails, the operator API and its stream say why', async () => {
  const mended = gate();
  const overloaded = { error: { status: 529, message: 'Overloaded' } };
  const first = gate();
  const { cue } = shop.provider.script([
    ({ attempt }) =>
      attempt === 0
        ? first.opened.then(() => overloaded)
        : mended.opened.then(() => ({ calls: [question('Why?')] })),
  ]);
  const task = await shop.send(cue, NOW);
  const events = await listen(`/tasks/${task.id}/events`);
  first.open();
  const statuses = () => events.flatMap(({ status }) => status ?? []);
  const troubled = { state: 'working', message: expect.stringContaining('Overloaded') };
  await expect.poll(() => statuses().at(-1)).toMatchObject(troubled);
  expect((await (await fetch(`${shop.url}/api/tasks/${task.id}`)).json()).status).toMatchObject(
    troubled,
  );
  mended.open();
  await expect.poll(() => statuses().at(-1).state).toBe('input-required');
});

describe('when Temporal refuses', () => {
  test('further long polls, replies are still judged, and watchers still told', async () => {
    const { task } = await shop.play([question('First?')], [question('Second?')]);
    refuse('GetWorkflowExecutionHistory', 8, 'namespace concurrent poller limit exceeded');
    const events = await listen(`/tasks/${task.id}/events`);
    expect(roundOf(await shop.reply(task, 'One.')).requests).toMatchObject([{ prompt: 'Second?' }]);
    expect(textOf(await shop.reply(task, 'Two.'))).toBe('Done.');
    await expect.poll(() => events.at(-1)?.status?.state).toBe('completed');
  });

  test("to end an MCP call's claim, the client gets its result and no cause to call again", async () => {
    const kiosk = await startAgent({
      env: { TEMPORAL_ADDRESS: proxy.address },
      manifest: {
        artifacts: [{ name: 'till', source: './till.mjs', expose: true }],
        network: { authentication: { credentials: { bot: { token: 'bot-token' } } } },
      },
      files: {
        'till.mjs': `export default { name: 'open_till', description: 'Opens.', run: () => 'It is open.' };`,
      },
    });
    refuse('TerminateWorkflowExecution', 9, 'not now');
    const said = await callAtGate(`${kiosk.url}/mcp`, 'bot-token', 'open_till');
    expect(said).toContain('It is open.');
    await expect.poll(() => kiosk.output()).toContain('may be given again');
  });

  test('to list its workflows, the log has the cause, and the record still has its own changes', async () => {
    refuse('ListWorkflowExecutions', 3, 'invalid query: out of range');
    await expect.poll(() => shop.output()).toContain('out of range');
    const { task } = await shop.play([question('Listed?')]);
    const list = async () => (await fetch(`${shop.url}/api/tasks?idPrefix=${task.id}`)).json();
    await expect.poll(list).toMatchObject({ tasks: [{ status: { state: 'input-required' } }] });
  });
});
