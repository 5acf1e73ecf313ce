import { describe, expect, test } from 'vitest';
import { stateOf } from '../support/a2a.js';
import { temporalClient } from '../support/temporal.js';
import { call, createOffice, types } from './office.js';

const office = await createOffice();
const [worker] = await Promise.all([office.start('worker'), office.start('gateway')]);
const { operator, caller, stranger, lead } = office.people;
const temporal = temporalClient();

const comment = (who, task, text: string, more = {}) =>
  who.post(task, 'comments', { text, ...more });
const heard = (path: string, { id }) => office.receiver.at(path, id);
const told = (attempts) => attempts.map(({ body }) => body.data.text ?? body.type);

describe('calls that need no approval', () => {
  test('are each in the trail once, with their outcome, for those who may read the transcript', async () => {
    const { task } = await office.play([
      [call('note', { n: 1 }), call('break'), call('hang')],
      [call('pay', { euros: 1 }), call('note', { n: 2 })],
    ]);
    await lead.respond(task, { pay: { action: 'approve' } });

    expect(await lead.trail(task, 'call.ran')).toMatchObject([
      { tool: 'note', args: { n: 1 }, outcome: 'succeeded', actor: 'holdpoint' },
      { tool: 'break', outcome: 'failed' },
      { tool: 'hang', outcome: 'unknown' },
      { tool: 'note', args: { n: 2 }, outcome: 'succeeded' },
    ]);
    expect(await lead.trail(task, 'call.finished')).toMatchObject([{ tool: 'pay' }]);
    expect(types(await caller.trail(task))).not.toContain('call.ran');
  });

  test('have their secrets masked, and one entry though they ask in mid-run', async () => {
    const { task } = await office.play([[call('sign_in')], [call('consult')], [call('consult')]]);
    await caller.respond(task, { sign_in: { action: 'accept', content: { pin: '9731' } } });
    await caller.reply(task, 'Yes.');
    await caller.cancel(task.id);

    await expect
      .poll(() => operator.trail(task, 'call.ran'))
      .toMatchObject([
        { tool: 'sign_in', args: { pin: '[secret]' } },
        { tool: 'consult', outcome: 'succeeded' },
        { tool: 'consult', outcome: 'failed' },
      ]);
  });
});

test('a note on an approval is in the trail, and the model does not read it', async () => {
  const { task, chat } = await office.play([[call('pay')]]);
  const response = { action: 'approve', text: 'Checked against the order.' };
  expect(stateOf(await lead.respond(task, { pay: response }))).toBe('COMPLETED');
  expect(await lead.trail(task, 'input.answered')).toMatchObject([{ response }]);
  expect(JSON.stringify(chat.requests.at(-1).body)).not.toContain('Checked');
});

describe('a comment', () => {
  test('decides nothing, counts once, and is only for those who may read the transcript', async () => {
    const { task, chat } = await office.play([[call('pay')]]);
    const first = await comment(lead, task, 'approve', { idempotencyKey: 'k' });
    expect(first).toMatchObject({ http: 200, task: { status: { state: 'input-required' } } });
    expect(await comment(lead, task, 'approve', { idempotencyKey: 'k' })).toMatchObject({
      commentId: first.commentId,
      repeat: true,
    });
    expect(await operator.trail(task, 'comment.added')).toMatchObject([
      { id: first.commentId, actor: 'lead', text: 'approve' },
    ]);
    expect(await caller.trail(task, 'comment.added')).toEqual([]);
    expect((await comment(caller, task, 'Hurry.')).http).toBe(403);
    expect((await comment(stranger, task, 'Hello.')).http).toBe(404);
    expect((await comment(lead, task, ' \n')).http).toBe(400);
    expect((await comment(lead, task, 'é'.repeat(8193))).error.message).toContain('16 KiB');

    await lead.respond(task, { pay: { action: 'reject' } });
    expect(await office.effects(task)).toEqual([]);
    expect(chat.requests.at(-1).userTexts).toEqual([chat.cue]);
  });

  test('reaches, in order, only the receivers that name it, also after the end', async () => {
    const { task } = await office.play([[call('pay')]]);
    await comment(lead, task, 'While it waits.');
    await heard('/comments', task).until('While it waits.');
    await lead.respond(task, { pay: { action: 'approve' } });
    for (const text of ['After.', 'Later.']) {
      await temporal.workflow.getHandle(`${task.id}/courier`).result();
      await comment(lead, task, text);
    }
    expect(told(await heard('/comments', task).until('Later.'))).toEqual([
      'input.requested',
      'While it waits.',
      'task.ended',
      'After.',
      'Later.',
    ]);
    expect(told(heard('/all', task).taken())).toEqual([
      'task.started',
      'input.requested',
      'input.answered',
      'task.ended',
    ]);
  });

  test('needs no worker, and an ended task keeps more of them than one payload holds', async () => {
    const { task: waiting } = await office.play([[call('pay')]]);
    const { task: ended } = await office.play([]);
    await worker.kill();
    await comment(lead, waiting, 'No one is working.');
    expect(await lead.trail(waiting, 'comment.added')).toHaveLength(1);

    // Each is 96 KiB as JSON. Ending the workflow that keeps them stands in for its quiet minute.
    const texts = Array.from({ length: 8 }, (_, n) => `${n}`.padEnd(16_384, '\u0001'));
    const { runId } = await temporal.workflow.getHandle(ended.id).describe();
    const keeper = temporal.workflow.getHandle(`${ended.id}/postscript/${runId}`);
    for (const text of texts) {
      await comment(operator, ended, text);
      await keeper.terminate();
    }
    expect((await operator.trail(ended, 'comment.added')).map(({ text }) => text)).toEqual(texts);
    expect((await keeper.describe()).historySize).toBeLessThan(512 * 1024);
  });
});
