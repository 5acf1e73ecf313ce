import { expect, test } from 'vitest';
import { APPROVE, call, times } from '../long/office.js';
import { textOf } from '../support/a2a.js';
import { gate } from '../support/gate.js';
import { ask } from '../support/provider/index.js';
import { askerOf, createFirm, nextRun, temporal } from './firm.js';

const firm = await createFirm(
  { billing: {}, payments: {} },
  { env: { HOLDPOINT_RUN_EVENTS: '60', HOLDPOINT_DATABASE_URL: 'file:record.db' } },
);
let [worker] = await Promise.all([firm.start('worker'), firm.start('gateway')]);
const { to, play, asks, answer, ran } = firm;
const { caller, chief, operator } = firm.people;

async function crash(meanwhile = async () => {}) {
  await worker.kill('SIGKILL');
  await meanwhile();
  worker = await firm.start('worker');
}

test('a later run of the parent hears that a later run of its child was terminated', async () => {
  const { task, results } = await play([[to('payments', [call('pay')])]]);
  const child = askerOf((await asks(task, 1)).requests[0]);
  await Promise.all([task, child].map(nextRun));
  await temporal.workflow.getHandle(child.id).terminate('by hand');
  await caller.reaches(task, 'COMPLETED');
  expect(results()[0]).toContain('terminated: by hand');
});

test('with no worker, a cancel or a steering message still closes what waits below', async () => {
  const { task } = await play([[to('billing', [to('payments', [call('pay')])])]]);
  const round = await asks(task, 1);
  const steered = await play([[to('payments', [call('pay')])]]);
  const payer = askerOf((await asks(steered.task, 1)).requests[0]);
  await worker.kill('SIGKILL');
  await caller.cancel(task.id);
  const leaf = askerOf(round.requests[0]);
  expect((await answer(chief, leaf, round, { pay: APPROVE })).http).toBe(409);
  expect(await operator.trail(leaf, 'task.ended')).toMatchObject([{ actor: 'caller' }]);

  expect(await caller.post(steered.task, 'messages', { text: 'Stop.' })).toMatchObject({
    queued: true,
  });
  expect((await answer(chief, payer, { roundId: 'rnd_1' }, { pay: APPROVE })).http).toBe(409);
  worker = await firm.start('worker');
  await caller.reaches(steered.task, 'COMPLETED');
  expect(steered.chat.requests.at(-1).userTexts.at(-1)).toContain('Stop.');
  expect(await ran(payer)).toEqual([]);
});

// A worker that a test starts ends with that test, so each from here on starts its own.
test('an answer that a parent passes down as its run ends arrives, and its sender gets the true verdict', async () => {
  await crash();
  const asking = await play([[to('payments', ask('Which account?'))]]);
  const paying = await play([[to('payments', [call('pay')])]]);
  await asks(asking.task, 1);
  const round = await asks(paying.task, 1);
  await worker.kill('SIGTERM');

  const parents = [asking, paying].map(({ task }) => temporal.workflow.getHandle(task.id));
  const runsOf = () => Promise.all(parents.map(async (each) => (await each.describe()).runId));
  const before = await runsOf();
  await Promise.all(parents.flatMap((parent) => times(60, () => parent.signal('note', {}))));
  // No gateway sends this one down as well.
  await parents[0].signal('reply', 'Savings');
  await answer(chief, askerOf(round.requests[0]), round, { pay: APPROVE });
  const rejectLate = () => answer(chief, paying.task, round, { pay: { action: 'reject' } }, 'late');
  await rejectLate();

  await firm.start('worker', '--agent', firm.name);
  await expect.poll(async () => (await runsOf()).filter((id) => before.includes(id))).toEqual([]);
  expect(await rejectLate()).toMatchObject({ queued: true });

  await firm.start('worker', '--agent', firm.nameOf('payments'));
  await expect.poll(rejectLate).toMatchObject({ http: 409 });
  await caller.reaches(asking.task, 'COMPLETED');
  expect(asking.results()).toEqual(['payments: Savings']);
});

test('a tree three deep, with two branches waiting, survives kill -9 at each step and new runs', async () => {
  const [thinking, summing] = [gate(), gate()];
  const left = to('payments', { chunks: [thinking.opened], calls: [call('pay', { amount: 1 })] });
  const right = to('payments', [call('pay', { amount: 2 })]);
  const middle = to('billing', [left, right], { chunks: [summing.opened, 'Both paid.'] });

  let played: Awaited<ReturnType<typeof play>>;
  await crash(async () => {
    played = await play([[middle]], { returnImmediately: true });
  });
  const { task, results } = played;

  // One branch is in its model turn, and the other waits.
  await asks(task, 1);
  await expect.poll(() => left.chat.requests.length).toBe(1);
  await crash(async () => thinking.open());
  const round = await asks(task, 2);
  const [first, second] = round.requests.map(askerOf);

  const [, { taskId: middleId }] = await firm.treeOf(task);
  for (const each of [task, { id: middleId }, first]) await nextRun(each);
  await crash(async () => {
    // A run whose worker died as it was closing takes no signal for some seconds.
    await expect
      .poll(() => answer(chief, task, round, { pay: APPROVE }, 'first'))
      .toMatchObject({ queued: true });
  });
  await firm.shows(first, { status: { state: 'completed' } });
  await crash();
  await asks(task, 1);

  await nextRun(task);
  await expect
    .poll(() => answer(chief, task, round, { pay_2: APPROVE }, 'second'))
    .toMatchObject({ http: 200 });
  await expect.poll(() => middle.chat.requests.length).toBe(2);
  await crash(async () => summing.open());

  expect(textOf(await caller.reaches(task, 'COMPLETED'))).toBe('Done.');
  expect(results()).toEqual(['Both paid.']);
  expect([await ran(first), await ran(second)]).toEqual([['pay'], ['pay']]);
  expect(await firm.treeOf(task)).toHaveLength(4);
  expect(await operator.trail(task, 'input.answered')).toHaveLength(2);
});
