import { randomUUID } from 'node:crypto';
import { describe, expect, test, vi } from 'vitest';
import { refusal, stateOf } from '../support/a2a.js';
import { createAgent, startAgent } from '../support/agent.js';
import { ask } from '../support/provider/index.js';
import { temporalClient } from '../support/temporal.js';

const agent = await startAgent();
const asking = agent.provider.script([ask('Which?'), { text: 'Done.' }]).cue;
const idsOf = (tasks) => tasks.map(({ id }) => id);

/** Every page in turn. `between` runs after each. */
async function allPages(client, filter, between = async () => {}) {
  const tasks = [];
  let pageToken = '';
  do {
    const page = await client.rpc('ListTasks', { ...filter, pageToken });
    tasks.push(...page.tasks);
    pageToken = page.nextPageToken;
    await between();
  } while (pageToken);
  return tasks;
}

describe('ListTasks', async () => {
  const contextId = `it's "${randomUUID()}" OR 1=1`;
  const list = (params = {}) => agent.rpc('ListTasks', { contextId, ...params });
  const start = () => agent.send(asking, { contextId });
  const [first, second, waiting] = [await start(), await start(), await start()];
  await agent.cancel(second.id);
  const listedAs = (status) => vi.waitUntil(async () => (await list({ status })).totalSize, 60_000);
  await listedAs('TASK_STATE_CANCELED');
  const done = await agent.reply(first, 'that');
  await agent.send(asking);
  await listedAs('TASK_STATE_COMPLETED');

  test('gives the newest status first, with no artifacts or history unless asked', async () => {
    const { tasks, ...page } = await list();
    expect(page).toEqual({ nextPageToken: '', pageSize: 50, totalSize: 3 });
    expect(idsOf(tasks)).toEqual(idsOf([first, second, waiting]));
    expect(tasks[0]).toEqual({ ...done, artifacts: undefined });

    const whole = (await list({ includeArtifacts: true, historyLength: 2 })).tasks;
    expect(whole[0]).toEqual(await agent.get(done.id, 2));
    expect(whole[1].artifacts).toEqual([]);
  });

  test.each([
    [{ status: 'TASK_STATE_INPUT_REQUIRED' }, [waiting]],
    [{ status: 'TASK_STATE_CANCELED' }, [second]],
    [{ status: 'TASK_STATE_AUTH_REQUIRED' }, []],
    [{ status: 'TASK_STATE_UNSPECIFIED' }, [first, second, waiting]],
    [{ status_timestamp_after: done.status.timestamp }, [first]],
    [{ statusTimestampAfter: '0001-01-01T00:00:00+05:30' }, [first, second, waiting]],
    [{ statusTimestampAfter: '9999-12-31T23:59:59-08:00' }, []],
    [{ contextId: 'ctx_other' }, []],
  ])('filters by %j', async (filter, tasks) => {
    const page = await list(filter);
    expect([idsOf(page.tasks), page.totalSize]).toEqual([idsOf(tasks), tasks.length]);
  });

  test.each([
    { pageSize: 0 },
    { pageSize: 101 },
    { pageSize: 1.5 },
    { pageToken: 'made-up' },
    { status: 'waiting' },
    { historyLength: -1 },
    { statusTimestampAfter: 'yesterday' },
    { includeArtifacts: 'false' },
  ])('refuses %j', async (params) => {
    expect(await refusal(list(params))).toMatchObject({ code: -32602 });
  });
});

test('25 tasks are paged while some are answered, and each of the others appears once', async () => {
  const contextId = randomUUID();
  const tasks = await Promise.all(
    Array.from({ length: 25 }, () => agent.send(asking, { contextId })),
  );
  const filter = { contextId, pageSize: 4 };
  const waiting = { ...filter, status: 'TASK_STATE_INPUT_REQUIRED' };
  await expect.poll(async () => (await agent.rpc('ListTasks', waiting)).totalSize).toBe(25);

  const listed = await allPages(agent, filter, async () => agent.reply(tasks.pop(), 'that'));
  const unchanged = idsOf(tasks);
  expect(
    idsOf(listed)
      .filter((id) => unchanged.includes(id))
      .sort(),
  ).toEqual(unchanged.sort());
});

test('25 tasks with equal timestamps are paged while some end, and each other appears once', async () => {
  // With no worker, a task's status keeps the time that its gateway's clock gave it.
  const stoppedClock = `const at = Date.now();
    globalThis.Date = class extends Date { constructor(...args) { super(...(args.length ? args : [at])); } };`;
  const idle = await createAgent({
    files: { 'clock.cjs': stoppedClock },
    env: { NODE_OPTIONS: '--require ./clock.cjs' },
  });
  await idle.start('gateway');
  const tasks = [];
  while (tasks.length < 25) tasks.push(await idle.send('Wait.', { returnImmediately: true }));
  expect(new Set(tasks.map(({ status }) => status.timestamp)).size).toBe(1);
  await expect.poll(async () => (await idle.rpc('ListTasks', {})).totalSize).toBe(25);

  const { workflow } = temporalClient();
  const listed = await allPages(idle, { pageSize: 4 }, async () => {
    await workflow.getHandle(tasks.pop().id).terminate();
  });
  const unchanged = listed.filter(({ id }) => idsOf(tasks).includes(id));
  expect(idsOf(unchanged)).toEqual(idsOf(tasks).sort());
  expect(new Set(unchanged.map(stateOf))).toEqual(new Set(['SUBMITTED']));
});
