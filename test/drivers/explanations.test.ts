import { expect, test } from 'vitest';
import { roundOf, textOf } from '../support/a2a.js';
import { gate } from '../support/gate.js';
import { rawHistory, temporalClient } from '../support/temporal.js';
import { call, inOrder, longAgents } from './long-agents.js';

const price = { input: 10, output: 0 };
const service = await longAgents({
  payer: {
    inference: { price, system_prompt: 'You pay invoices.' },
    lifecycle: { conversation: 'threaded' },
    budget: { usd: 1 },
  },
});
// Its tasks continue as new all the time.
service.env.HOLDPOINT_RUN_EVENTS = '30';
const worker = await service.start('worker');
await service.start('gateway');
const { provider } = service;
const clerk = service.on('payer');
const finance = service.on('payer', 'finance-lead');
const client = temporalClient();

const CENT = { input: 1000 };
const PAY = { reasoning: 'It is due.', ...call('pay', { amount: 90 }), usage: CENT };
const DONE = { text: 'Done.', usage: CENT };
const BECAUSE = { text: 'Invoice A-17 is due.', usage: CENT };

const askWhy = ({ id }, more = {}, as = 'finance-lead') =>
  service.api(`/tasks/${id}/comments`, { as, body: { text: 'Why so much?', ask: true, ...more } });

async function answerTo({ task, commentId }) {
  const find = async () =>
    (await service.detail({ id: task.taskId })).trail.find(
      ({ explains }) => explains === commentId,
    );
  await expect.poll(find, { timeout: 30_000 }).toBeDefined();
  return find();
}

test('the agent explains in a call with no tools, and its request and conversation stay as they are', async () => {
  const contextId = `ctx-${Date.now()}`;
  await clerk.send(`My salary is private. ${provider.script([DONE]).cue}`, { contextId });
  await expect
    .poll(
      async () =>
        (await clerk.rpc('ListTasks', { contextId, status: 'TASK_STATE_COMPLETED' })).totalSize,
    )
    .toBe(1);
  const chat = provider.script(inOrder([PAY, DONE], BECAUSE));
  const task = await clerk.send(chat.cue, { contextId });

  const asked = await askWhy(task, { key: 'pay', idempotencyKey: 'once' });
  expect(await answerTo(asked)).toMatchObject({ actor: 'agent', key: 'pay', text: BECAUSE.text });
  expect(await askWhy(task, { key: 'pay', idempotencyKey: 'once' })).toMatchObject({
    repeat: true,
  });
  const [turn, explaining] = chat.requests;
  expect(turn.userTexts[0]).toContain('My salary');
  expect(explaining).toMatchObject({
    tools: [],
    system: expect.stringMatching(/^You pay invoices\./),
  });
  expect(explaining.userTexts[0]).toMatch(/"amount":90.*Why so much\?/s);
  expect(explaining.userTexts[0]).not.toContain('My salary');
  expect(roundOf(await clerk.get(task.id))).toEqual(roundOf(task));

  expect(textOf(await finance.reply(task, 'yes'))).toBe('Done.');
  expect(chat.requests).toHaveLength(3);
  expect(JSON.stringify(chat.requests[2].body)).not.toMatch(/Why so much|Invoice A-17/);
  expect((await service.detail(task)).costUsd).toBe(0.03);
  const helper = await rawHistory(client, `${task.id}/explanation/${asked.commentId}`);
  expect(helper).not.toMatch(/Why so much|Invoice A-17/);
  const seenByClerk = await service.api(`/tasks/${task.id}`, { as: 'clerk' });
  expect(JSON.stringify(seenByClerk)).not.toContain('Invoice A-17');
});

test('only an overseer may ask, and only about what is waiting', async () => {
  const task = await clerk.send(provider.script([PAY, DONE]).cue);
  expect((await askWhy(task, {}, 'clerk')).http).toBe(403);
  expect((await askWhy(task, { key: 'other' })).error.message).toContain('Open in rnd_1: "pay"');
  expect((await askWhy(task, { roundId: 'rnd_7' })).http).toBe(409);
  expect((await askWhy(task, { ask: false, key: 'pay' })).http).toBe(400);
  await finance.reply(task, 'yes');
  expect((await askWhy(task)).http).toBe(409);
});

test('a model that fails leaves a comment that says so, and the request still waits', async () => {
  const chat = provider.script(inOrder([PAY, DONE], { stop: 'refusal', usage: CENT }));
  const task = await clerk.send(chat.cue);
  expect(await answerTo(await askWhy(task))).toMatchObject({
    actor: 'holdpoint',
    failed: true,
    text: expect.stringContaining('No explanation could be given. The model refused'),
  });
  expect((await service.detail(task)).costUsd).toBe(0.02);
  expect(textOf(await finance.reply(task, 'yes'))).toBe('Done.');
});

test('a slow explanation holds up no decision, and is kept and counted after the task has ended', async () => {
  const writing = gate();
  const chat = provider.script(
    inOrder([PAY, DONE], { chunks: [writing.opened, 'Late.'], usage: CENT }),
  );
  const task = await clerk.send(chat.cue);
  const asked = await askWhy(task);
  await expect.poll(() => chat.requests.length).toBe(2);
  expect(textOf(await finance.reply(task, 'yes'))).toBe('Done.');
  writing.open();
  expect((await answerTo(asked)).text).toBe('Late.');
  expect((await service.detail(task)).costUsd).toBe(0.03);
});

test('explanations use up the budget, which then pays for only three in a round', async () => {
  const chat = provider.script(inOrder([PAY, DONE], { ...BECAUSE, usage: { input: 100_000 } }));
  const task = await clerk.send(chat.cue);
  const failed = [];
  for (let asks = 0; asks < 4; asks++) failed.push((await answerTo(await askWhy(task))).failed);
  expect(failed).toEqual([undefined, undefined, undefined, true]);
  expect(roundOf(await finance.reply(task, 'yes')).requests).toMatchObject([{ reason: 'budget' }]);
});

test('a conversation that has outgrown the context is shortened for its explanation', async () => {
  const read = call('read', { page: 1, bytes: 30_000 });
  const long = { ...PAY, text: 'word '.repeat(4000) };
  const chat = provider.script(inOrder([read, long], BECAUSE), { window: 10_000 });
  const task = await clerk.send(chat.cue);
  expect((await answerTo(await askWhy(task))).text).toBe(BECAUSE.text);
  expect(chat.requests.at(-1).userTexts[0]).toContain('characters left out');
});

test('a question that is asked with no worker is answered by the next, in a later run, and paid for once', async () => {
  const chat = provider.script(inOrder([PAY, DONE], BECAUSE));
  const task = await clerk.send(chat.cue);
  const runOf = async () => (await client.workflow.getHandle(task.id).describe()).runId;
  const first = await runOf();
  await worker.kill();
  const asked = await askWhy(task);
  for (let count = 0; count < 15; count++) await askWhy(task, { ask: false });
  await service.start('worker');
  await expect.poll(runOf, { timeout: 30_000 }).not.toBe(first);
  expect((await answerTo(asked)).text).toBe(BECAUSE.text);
  expect(textOf(await finance.reply(task, 'yes'))).toBe('Done.');
  expect((await service.detail(task)).costUsd).toBe(0.03);
});
