import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { refusal, roundOf, stateOf, textOf } from '../support/a2a.js';
import { writeFiles } from '../support/agent.js';
import { gate } from '../support/gate.js';
import { ask } from '../support/provider/index.js';
import { ALWAYS, APPROVE, call, createOffice, times, types } from './office.js';

const office = await createOffice({ manifest: { inference: { max_turns: 6 } } });
let [worker] = await Promise.all([office.start('worker'), office.start('gateway')]);
const { operator, caller, stranger, lead, deputy } = office.people;

const STOP = 'A new message from whoever started the task:\n\nStop.';
const NOT_RUN = expect.stringContaining('did not run, because a new message came');
const steer = (task, who = caller, more = {}) =>
  who.post(task, 'messages', { text: 'Stop.', ...more });
const atOnce = { returnImmediately: true };
const tools = async (task) => (await office.effects(task)).map(({ tool }) => tool);

/** A turn that the model is still writing until the test lets it finish. */
function held(turn) {
  const [begun, finished] = [gate(), gate()];
  const hold = () => {
    begun.open();
    return finished.opened;
  };
  return { turn: { ...turn, chunks: ['Well.', hold] }, begun: begun.opened, finish: finished.open };
}

describe('a steering message', () => {
  test('withdraws what is open, is never an answer, and clears no rejection', async () => {
    const pay = call('pay', { euros: 900 });
    const { task, chat, results } = await office.play([[pay], [call('note'), call('pay')], [pay]]);
    const asked = await lead.respond(task, { pay: { action: 'reject' } });
    expect((await steer(task, lead)).http).toBe(403);
    expect((await steer(task, stranger)).http).toBe(404);

    const sent = { text: 'yes', idempotencyKey: 'k' };
    expect(await steer(task, operator, sent)).toMatchObject({ http: 200 });
    await caller.reaches(task, 'COMPLETED');
    expect(await steer(task, operator, sent)).toMatchObject({ http: 200, repeat: true });
    expect(await office.effects(task)).toEqual([]);
    expect(results().slice(1)).toEqual([
      NOT_RUN,
      NOT_RUN,
      expect.stringContaining('just rejected'),
    ]);
    expect(chat.requests.at(-1).userTexts.at(-1)).toBe('A new message from an operator:\n\nyes');
    expect((await caller.trail(task)).slice(-3, -1)).toMatchObject([
      { type: 'task.steered', actor: 'operator', text: 'yes' },
      { type: 'input.withdrawn', actor: 'operator', roundId: 'rnd_2' },
    ]);
    const late = await refusal(lead.respond(asked, { pay: APPROVE }));
    expect(late.message).toContain('"pay" was withdrawn');
    const heard = await office.receiver.at('/all', task.id).until('task.ended');
    expect(types(heard.map(({ body }) => body))).not.toContain('input.withdrawn');
  });

  test('is sent over A2A with metadata, and stops a tool that asks in mid-run', async () => {
    const { task, results } = await office.play([[call('consult')], ask('What then?')]);
    const next = await caller.reply(task, 'Stop.', { metadata: { steer: true }, historyLength: 2 });
    expect([textOf(next), next.history[0].parts[0].text]).toEqual(['What then?', 'Stop.']);
    expect(results()).toEqual([expect.stringContaining('stopped before it had finished')]);
    expect(await office.effects(task)).toEqual([]);
  });

  test('stops a call that the model is still writing', async () => {
    const { turn, begun, finish } = held({ calls: [call('note'), call('pay')] });
    const { task, chat, results } = await office.play([turn], atOnce);
    await begun;
    await steer(task);
    finish();
    await caller.reaches(task, 'COMPLETED');
    expect([results(), chat.requests.at(-1).userTexts.at(-1)]).toEqual([[NOT_RUN, NOT_RUN], STOP]);
    expect(types(await operator.trail(task))).toEqual([
      'task.started',
      'task.steered',
      'task.ended',
    ]);
  });

  test('lets a call that has begun finish, says so, and stops the next', async () => {
    const { task, results } = await office.play([[call('slow'), call('pay'), call('sum_up')]]);
    await lead.respond(task, { pay: APPROVE }, atOnce);
    await expect.poll(() => tools(task)).toEqual(['slow']);
    expect((await steer(task)).running).toBe('slow');
    await writeFile(join(office.dir, `${task.id}.go`), '');
    await caller.reaches(task, 'COMPLETED');
    expect(results()).toEqual(['slow done', NOT_RUN, NOT_RUN]);
    expect(await lead.trail(task, 'call.finished')).toMatchObject([{ outcome: 'not-run' }]);
  });

  test('that races with the deciding approval leaves both people with the truth', async () => {
    for (let n = 0; n < 4; n++) {
      const { task } = await office.play([[call('pay')]]);
      const reply = { roundId: 'rnd_1', responses: { pay: APPROVE } };
      const sends = [() => lead.post(task, 'replies', reply), () => steer(task)];
      const sent = await Promise.all((n % 2 ? sends : sends.toReversed()).map((send) => send()));
      const [approval, message] = n % 2 ? sent : sent.toReversed();
      await caller.reaches(task, 'COMPLETED');
      expect(await tools(task)).toEqual(approval.http === 200 ? ['pay'] : []);
      if (approval.http === 200) continue;
      expect(approval.error.message).toContain('withdrawn');
      expect([message.http, message.running]).toEqual([200, undefined]);
    }
  });

  test("is read if it comes during the model's answer, and is refused if no turn is left", async () => {
    const answer = held({});
    const { task, chat } = await office.play([answer.turn], atOnce);
    await answer.begun;
    await steer(task);
    answer.finish();
    expect(textOf(await caller.reaches(task, 'COMPLETED'))).toBe('Done.');
    expect(chat.requests.at(-1).userTexts.at(-1)).toBe(STOP);
    expect((await steer(task)).error.message).toContain('too late');

    const last = held({});
    const { task: spent } = await office.play(
      [...times(5, () => [call('note')]), last.turn],
      atOnce,
    );
    await last.begun;
    expect(await steer(spent)).toMatchObject({
      http: 409,
      error: { message: expect.stringContaining('too late') },
    });
    last.finish();
  });
});

describe('a standing approval', () => {
  const revoke = (task, tool: string, who = lead) =>
    who.api('DELETE', `/tasks/${task.id}/grants/${tool}`);
  const tip = (euros: number, more = {}) => [call('tip', { euros, ...more })];

  test('covers later calls of that tool in that task, until it is revoked', async () => {
    const { task } = await office.play([tip(1), tip(2), [call('pay'), ...tip(3)]]);
    const paying = await lead.respond(task, { tip: ALWAYS });
    expect(roundOf(paying).requests).toMatchObject([{ tool: 'pay' }]);
    expect((await caller.detail(task)).grants).toMatchObject([{ tool: 'tip', by: ['lead'] }]);
    expect((await lead.trail(task, 'call.finished')).at(-1)).toMatchObject({
      standing: true,
      args: { euros: 2 },
      approval: { by: ['lead'] },
      outcome: 'succeeded',
    });
    expect(stateOf((await office.play([tip(1)])).task)).toBe('INPUT_REQUIRED');

    expect((await revoke(task, 'tip', stranger)).http).toBe(404);
    expect((await revoke(task, 'tips')).http).toBe(404);
    expect((await revoke(task, 'tip', deputy)).task.grants).toBeUndefined();
    expect((await revoke(task, 'tip')).repeat).toBe(true);
    const asked = await lead.respond(paying, { pay: APPROVE });
    expect(roundOf(asked).requests).toMatchObject([{ tool: 'tip', args: { euros: 3 } }]);
    expect(await lead.trail(task, 'grant.ended')).toMatchObject([
      { actor: 'deputy', reason: 'revoked' },
    ]);
  });

  test('is refused with an edit, and where the gate does not offer it', async () => {
    const { task } = await office.play([[...tip(1), call('pay')]]);
    await refusal(
      lead.respond(task, { tip: { action: 'edit', args: { euros: 2 }, always: true } }),
    );
    const refused = await refusal(lead.respond(task, { pay: ALWAYS }));
    expect(refused.message).toContain('takes no standing approval');
    expect(roundOf(await lead.get(task.id)).requests).toHaveLength(2);
  });

  test('covers nothing until each of a quorum has said so', async () => {
    const { task } = await office.play(times(3, (n) => [call('wire', { n })]));
    await lead.respond(task, { wire: ALWAYS });
    const second = await deputy.respond(task, { wire: APPROVE });
    expect(roundOf(await deputy.respond(second, { wire: ALWAYS })).requests).toMatchObject([
      { args: { n: 1 }, alwaysBy: ['deputy'] },
    ]);
    expect((await lead.detail(task)).grants).toBeUndefined();
    expect(stateOf(await lead.respond(second, { wire: ALWAYS }))).toBe('COMPLETED');
    expect(await tools(task)).toHaveLength(3);
  });

  test('ends with an unknown outcome, whose question a steering message leaves open', async () => {
    const { task, chat } = await office.play([tip(1), tip(2, { crash: true }), tip(3)]);
    const doubted = await lead.respond(task, { tip: ALWAYS });
    expect(roundOf(doubted).requests).toMatchObject([{ reason: 'outcome-unknown' }]);
    await refusal(lead.respond(doubted, { tip: ALWAYS }));
    const { task: steered } = await steer(task);
    expect([steered.status.round, steered.grants]).toEqual([roundOf(doubted), undefined]);

    const next = await lead.respond(doubted, { tip: { action: 'reject' } });
    expect(roundOf(next).requests).toMatchObject([{ args: { euros: 3 } }]);
    expect([await tools(task), chat.requests.at(-1).userTexts.at(-1)]).toEqual([
      ['tip', 'tip'],
      STOP,
    ]);
  });

  test('ends when a deploy makes the gate stricter, while a stored message overtakes a stored approval', async () => {
    const { task: later } = await office.play([tip(1), ask('More?'), tip(2)]);
    const { task: prepared } = await office.play([tip(1), [call('consult'), ...tip(2)]]);
    for (const task of [later, prepared]) await lead.respond(task, { tip: ALWAYS });
    const { task: raced, results } = await office.play([[call('pay'), call('refund')]]);

    await worker.kill('SIGTERM');
    const replies = [{ pay: APPROVE }, { refund: { action: 'reject', text: 'No.' } }];
    await Promise.all(replies.map((responses) => lead.respond(raced, responses, atOnce)));
    expect((await steer(raced)).queued).toBe(true);
    const stricter = office.source.replace(
      'standing: true }',
      'standing: true, excludeRequester: true }',
    );
    await writeFiles(office.dir, { 'office.mjs': stricter });
    worker = await office.start('worker');

    for (const task of [later, prepared]) {
      expect(roundOf(await caller.reply(task, 'Yes.')).requests).toMatchObject([
        { args: { euros: 2 } },
      ]);
      expect(await lead.trail(task, 'grant.ended')).toMatchObject([{ reason: 'gate-changed' }]);
    }
    await caller.reaches(raced, 'COMPLETED');
    expect(results()).toEqual([NOT_RUN, expect.stringContaining('Reason: No.')]);
  });
});
