import { expect, onTestFinished, test } from 'vitest';
import { createAgent } from '../support/agent.js';
import { ask } from '../support/provider/index.js';
import { temporalClient } from '../support/temporal.js';
import { longAgents } from './long-agents.js';

const client = temporalClient();
const nightly = {
  name: 'nightly',
  cron: '30 2 * * *',
  timezone: 'europe/berlin',
  message: 'Reconcile.',
};
const weekly = { name: 'weekly', cron: '@weekly', message: 'Report.' };
const sweep = { name: 'sweep', cron: '@yearly', message: 'Sweep.' };
const early = { ...nightly, name: 'early', cron: '30 1 * * *', timezone: 'America/New_York' };
const members = {
  books: { schedules: [nightly, weekly] },
  janitor: { schedules: [sweep, { ...weekly, overlap: 'allow' }, early] },
};
const service = await longAgents(members);
service.provider.script([ask('Sure?'), { text: 'Done.' }], { cue: '' });
const workers = await Promise.all([1, 2, 3].map(() => service.start('worker')));
await service.start('gateway');

const [books, janitor] = Object.keys(members).map(service.nameOf);
const handleOf = (agent: string, name: string) =>
  client.schedule.getHandle(`holdpoint/${agent}:${name}`);
const schedulesOf = async (agent: string) =>
  (await service.api(`/schedules?agent=${agent}`)).schedules;

async function idsInTemporal() {
  const ids = [];
  for await (const { scheduleId } of client.schedule.list()) ids.push(scheduleId);
  return ids.filter((id) => id.includes(service.name)).sort();
}

/** Has Temporal act as if this midnight had come, and gives the workflow that it started. */
async function comeDue(agent: string, name: string, day: string) {
  const at = Date.parse(day);
  await handleOf(agent, name).backfill({
    start: new Date(at - 1000),
    end: new Date(at + 1000),
    overlap: 'ALLOW_ALL',
  });
  const workflow = client.workflow.getHandle(`holdpoint/${agent}:${name}-${day}T00:00:00Z`);
  await expect.poll(() => workflow.describe(), { timeout: 30_000 }).toBeDefined();
  return workflow;
}

const due = async (...time) => (await comeDue(...time)).result();

async function listed(agent: string, name: string) {
  return (await service.api(`/tasks?agent=${agent}&caller=schedule:${name}`)).tasks;
}

test('three workers that start at once make each schedule once, and its next times are listed', async () => {
  await expect.poll(idsInTemporal).toHaveLength(5);
  const [first] = await schedulesOf(books);
  expect(first).toMatchObject({
    ...nightly,
    agent: books,
    timezone: 'Europe/Berlin',
    overlap: 'skip',
  });
  const inBerlin = (time) => new Date(time).toLocaleTimeString('de', { timeZone: 'Europe/Berlin' });
  expect(first.next.map(inBerlin)).toEqual(['02:30:00', '02:30:00', '02:30:00']);
  expect((await service.api('/schedules', { as: 'finance-lead' })).http).toBe(403);
});

test('a time that the clocks skip does not come, and one that they repeat may come twice', async () => {
  async function timesOn(day: string, { scheduleId }) {
    const seconds = Date.parse(day) / 1000;
    const { startTime } = await client.workflowService.listScheduleMatchingTimes({
      namespace: 'default',
      scheduleId,
      startTime: { seconds: seconds - 12 * 3600 },
      endTime: { seconds: seconds + 12 * 3600 },
    });
    return startTime.length;
  }
  const [berlin, newYork] = [handleOf(books, 'nightly'), handleOf(janitor, 'early')];
  expect(await timesOn('2031-03-30', berlin)).toBe(0);
  expect(await timesOn('2031-10-26', berlin)).toBe(1);
  expect(await timesOn('2031-11-02', newYork)).toBe(2);
});

test("a task starts as the schedule's caller, and the next is skipped while it waits for a person", async () => {
  const { taskId } = await due(janitor, 'sweep', '2020-01-01');
  const operator = service.on('janitor', 'operator');
  await operator.reaches({ id: taskId }, 'INPUT_REQUIRED');
  expect(await service.detail({ id: taskId })).toMatchObject({
    message: 'Sweep.',
    caller: { id: 'schedule:sweep', roles: [] },
    metadata: { schedule: 'sweep', scheduledAt: '2020-01-01T00:00:00.000Z' },
  });
  expect(await due(janitor, 'sweep', '2021-01-01')).toEqual({ skippedFor: taskId });
  await operator.reply({ id: taskId }, 'Yes.');
  expect((await due(janitor, 'sweep', '2022-01-01')).taskId).toMatch(/^tsk_/);
});

test('with overlap: allow, tasks wait side by side', async () => {
  const first = await due(janitor, 'weekly', '2020-01-05');
  await service.on('janitor', 'operator').reaches({ id: first.taskId }, 'INPUT_REQUIRED');
  const second = await due(janitor, 'weekly', '2020-01-12');
  expect(second.taskId).toMatch(/^tsk_/);
  expect(second.taskId).not.toBe(first.taskId);
});

test('an operator runs one now, once for each key, and the trail says who', async () => {
  const run = (name: string, body = {}, as = 'operator') =>
    service.api(`/schedules/${name}/runs`, { as, body });
  const { task } = await run('nightly', { idempotencyKey: 'now' });
  expect(await run('nightly', { idempotencyKey: 'now' })).toMatchObject({
    repeat: true,
    task: { taskId: task.taskId },
  });
  expect((await service.detail({ id: task.taskId })).trail[0]).toMatchObject({
    actor: 'schedule:nightly',
    via: 'operator',
  });

  expect((await run('nightly', {}, 'finance-lead')).http).toBe(403);
  expect((await run('nighty')).error.message).toBe(
    'There is no schedule "nighty". Name nightly, weekly, sweep or early.',
  );
  expect((await run('weekly')).error.message).toContain(`Name ${books} or ${janitor}.`);
  expect((await run('weekly', { agent: books })).task.agent).toBe(books);
});

test('a deploy changes and removes schedules, keeps a pause, and the times that no worker saw make one task', async () => {
  await handleOf(books, 'nightly').pause('Until the audit is over');
  await Promise.all(workers.map((worker) => worker.kill()));
  const pulse = { name: 'pulse', cron: '@every 1s', message: 'Look.', overlap: 'allow' };
  await service.write({
    ...members,
    books: { schedules: [{ ...nightly, cron: '0 4 * * *' }, pulse] },
  });
  const handle = handleOf(books, 'pulse');
  const ofRemoved = await comeDue(books, 'weekly', '2020-01-05');
  onTestFinished(() => handle.delete());
  await (await service.start('worker')).kill();

  expect((await handleOf(books, 'nightly').describe()).spec.calendars).toMatchObject([
    { hour: [{ start: 4 }] },
  ]);
  expect((await schedulesOf(books))[0]).toMatchObject({
    cron: '0 4 * * *',
    paused: true,
    next: [],
  });
  await expect.poll(idsInTemporal).not.toContain(handleOf(books, 'weekly').scheduleId);
  expect(await idsInTemporal()).toContain(handleOf(janitor, 'weekly').scheduleId);

  await expect
    .poll(async () => (await handle.describe()).info.numActionsSkippedOverlap)
    .toBeGreaterThan(1);
  await handle.pause();
  const { info } = await handle.describe();
  await service.start('worker');
  await client.workflow.getHandle(info.recentActions.at(-1).action.workflow.workflowId).result();
  expect(await ofRemoved.result()).toEqual({ removed: true });
  expect(info.runningActions).toHaveLength(1);
  await expect.poll(() => listed(books, 'pulse')).toHaveLength(info.numActionsTaken);
  expect((await handle.describe()).info.lastUpdatedAt).toEqual(info.lastUpdatedAt);
});

test('a cron that Temporal refuses stops the start, and names the schedule', async () => {
  const agent = await createAgent({
    manifest: { schedules: [{ ...nightly, cron: '0 25 * * *' }] },
  });
  const { code, stderr } = await agent.command('worker');
  expect(code).not.toBe(0);
  expect(stderr).toMatch(/Temporal refused the schedule nightly of .*Hour/);
});
