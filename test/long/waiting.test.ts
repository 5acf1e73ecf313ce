import { describe, expect, test } from 'vitest';
import { refusal, roundOf, stateOf, statusText, textOf } from '../support/a2a.js';
import { temporalClient } from '../support/temporal.js';
import { ALWAYS, APPROVE, call, createOffice, post } from './office.js';

// Only a request in mid-run goes by this timeout: the gates have their own.
const office = await createOffice({
  manifest: { inference: { max_turns: 5 }, lifecycle: { input_timeout_secs: 1 } },
});
await office.start();
const { operator, caller, stranger, lead, deputy } = office.people;
const temporal = temporalClient();

const atOnce = { returnImmediately: true };
const tools = async (task) => (await office.effects(task)).map(({ tool }) => tool);

/** Waits until the task's tools have run so often, and the last waits. It gives that call's address. */
async function urlOf(task, runs = 1) {
  await expect.poll(() => office.effects(task)).toHaveLength(runs);
  await office.shows(task, { status: { waiting: { tool: 'build' } } });
  return (await office.effects(task)).at(-1).url;
}

describe('a waiting tool', () => {
  test('shows its label, holds no activity, and hears each callback of its own call once', async () => {
    const { task, results } = await office.play([[call('build')], [call('build')]], atOnce);
    const first = await urlOf(task);
    const shown = await caller.get(task.id);
    expect([stateOf(shown), statusText(shown)]).toEqual(['WORKING', 'Build 412 is running']);
    expect((await temporal.workflow.getHandle(task.id).describe()).raw.pendingActivities).toEqual(
      [],
    );

    expect((await post(`${first.slice(0, -1)}x`, { done: 1 })).http).toBe(404);
    expect((await post(first, { log: 'x'.repeat(256 * 1024) })).http).toBe(413);
    expect(await post(first, { step: 1 })).toEqual({ http: 200 });
    expect(await post(first, { step: 1 })).toEqual({ http: 200, repeat: true });
    expect(await urlOf(task, 2)).toBe(first);
    await post(first, { done: 1 });

    const second = await urlOf(task, 4);
    expect(await post(first, { done: 1 })).toEqual({ http: 200, repeat: true });
    expect((await post(first, { done: 'again' })).http).toBe(409);
    await post(second, { done: 2 });
    await caller.reaches(task, 'COMPLETED');
    expect(results()).toEqual(['{"done":1}', '{"done":2}']);
    expect(await operator.trail(task, 'call.ran')).toHaveLength(2);
  });

  test('hears a callback that comes before it has returned', async () => {
    const { results } = await office.play([[call('build', { early: true })]]);
    expect(results()).toEqual(['{"done":"early"}']);
  });

  test('is woken by time, and its outcome is unknown once all its waits pass the timeout', async () => {
    const [woken, overdue, unfit] = await Promise.all([
      office.play([[call('build', { wakeAfterSecs: 1, wakes: 2 })]]),
      office.play([[call('build', { wakeAfterSecs: 1, timeoutSecs: 2 })]]),
      office.play([[call('build', { wakeAfterSec: 1 })]]),
    ]);
    expect(woken.results()).toEqual(['woken']);
    expect(new Set((await office.effects(woken.task)).map(({ key }) => key)).size).toBe(1);
    expect(overdue.results()).toEqual([expect.stringContaining('timed out after 2 s')]);
    expect(await operator.trail(overdue.task, 'call.ran')).toMatchObject([{ outcome: 'unknown' }]);
    expect(unfit.results()).toEqual([expect.stringContaining('wakeAfterSec')]);
  });

  test('ends with its task', async () => {
    const { task } = await office.play([[call('build')]], atOnce);
    const url = await urlOf(task);
    await caller.cancel(task.id);
    expect((await post(url, { done: 1 })).http).toBe(409);
    await expect
      .poll(() => operator.trail(task, 'call.ran'))
      .toMatchObject([{ outcome: 'unknown' }]);
  });
});

describe('a retry', () => {
  const idOf = ({ task }) => ({ id: task.taskId });
  const retry = async (task, who = caller) => idOf(await who.post(task, 'retry'));
  const failsOnce = (turn) => (request) =>
    request.attempt === 0 ? { error: { status: 400, message: 'No.' } } : turn;

  test('goes on from the last step, with what was rejected and spent, and with no grant', async () => {
    const pay = call('pay', { euros: 900 });
    const turns = [
      [call('tip'), pay, call('quote')],
      failsOnce({ calls: [pay, call('order')] }),
      [call('tip')],
    ];
    const { task, chat, results } = await office.play(turns);
    expect((await caller.post(task, 'retry')).error.message).toContain('Only a failed task');
    expect(stateOf(await lead.respond(task, { tip: ALWAYS, pay: { action: 'reject' } }))).toBe(
      'FAILED',
    );
    expect((await lead.post(task, 'retry')).http).toBe(403);
    expect((await stranger.post(task, 'retry')).http).toBe(404);

    const both = await Promise.all([caller.post(task, 'retry'), operator.post(task, 'retry')]);
    const next = idOf(both[0]);
    expect([idOf(both[1]), both.filter(({ repeat }) => repeat).length]).toEqual([next, 1]);
    const asked = await caller.reaches(next, 'INPUT_REQUIRED');
    expect(roundOf(asked).requests).toMatchObject([{ tool: 'tip' }]);
    expect(results().slice(3)).toEqual([expect.stringContaining('just rejected'), 'order done']);
    expect([await tools(task), await tools(next)]).toEqual([['tip'], ['order']]);

    const [failed, detail] = [await operator.detail(task), await operator.detail(next)];
    expect(detail).toMatchObject({ retryOf: task.id, caller: { id: 'caller' }, message: chat.cue });
    expect(detail.usage.inputTokens).toBeGreaterThan(failed.usage.inputTokens);
    expect(failed.trail.slice(-2)).toMatchObject([{ type: 'task.ended' }, { retryId: next.id }]);
    const { entries, usage } = await operator.api('GET', `/tasks/${next.id}/transcript`);
    expect([entries[0].text, entries.length, usage]).toEqual([chat.cue, 9, detail.usage]);
  });

  test('repeats no finished call, asks again for the rest, and puts one that had begun to a person', async () => {
    const { task } = await office.play([
      [call('pay', { n: 1 }), call('stall'), call('pay', { n: 2 })],
    ]);
    await lead.respond(task, { pay: APPROVE, stall: APPROVE, pay_2: APPROVE });
    expect(statusText(await caller.reaches(task, 'FAILED'))).toBe('input-timeout');

    const next = await retry(task);
    const asked = await caller.reaches(next, 'INPUT_REQUIRED');
    expect(roundOf(asked).requests).toMatchObject([
      { tool: 'stall', reason: 'outcome-unknown' },
      { tool: 'pay', args: { n: 2 } },
    ]);
    expect(textOf(await lead.respond(asked, { pay: APPROVE, stall: APPROVE }))).toBe('Done.');
    const [paid, stalled] = await office.effects(task);
    expect(await office.effects(next)).toMatchObject([
      { tool: 'stall', key: stalled.key },
      { tool: 'pay', n: 2, key: paid.key.replace(/3$/, '5') },
    ]);
  });

  test('asks again what expired, keeps what was rejected, and lets no one approve what they retried', async () => {
    const { task, results } = await office.play([[call('hurry'), call('pay'), call('refund')]]);
    await lead.respond(task, { pay: { action: 'reject', text: 'No.' }, refund: APPROVE });
    await caller.reaches(task, 'FAILED');

    const next = await retry(task, office.people.chief);
    const asked = await caller.reaches(next, 'INPUT_REQUIRED');
    const own = await refusal(office.people.chief.respond(asked, { refund: APPROVE }));
    expect(own.message).toContain('whoever retried');
    await deputy.respond(asked, { hurry: APPROVE, refund: APPROVE });
    expect(results()).toEqual([
      'hurry done',
      expect.stringContaining('Reason: No.'),
      'refund done',
    ]);
    expect(await operator.trail(next, 'task.started')).toMatchObject([
      { actor: 'chief', retryOf: task.id },
    ]);
  });

  test('has turns of its own', async () => {
    const { task } = await office.play(Array.from({ length: 7 }, () => [call('note')]));
    expect(statusText(task)).toBe('max-turns');
    const next = await retry(task);
    expect(textOf(await caller.reaches(next, 'COMPLETED'))).toBe('Done.');
    const keys = [...(await office.effects(task)), ...(await office.effects(next))].map(
      ({ key }) => key,
    );
    expect(new Set(keys).size).toBe(7);
  });
});

test('a callback with no worker running counts once', async () => {
  const { task, results } = await office.play([[call('build')]], atOnce);
  const { pathname } = new URL(await urlOf(task));
  await office.kill('SIGTERM');
  await office.start('gateway');
  await Promise.all([1, 2].map(() => post(office.url + pathname, { done: 1 })));
  await office.start('worker');
  await caller.reaches(task, 'COMPLETED');
  expect([results(), await tools(task)]).toEqual([['{"done":1}'], ['build', 'build']]);
});
