import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { refusal, roundOf, stateOf, statusText, textOf } from '../support/a2a.js';
import { createAgent } from '../support/agent.js';
import { ask } from '../support/provider/index.js';
import { temporalClient } from '../support/temporal.js';

const now = { returnImmediately: true };
const echo = ({ results }) => ({ text: results.map(({ text }) => text).join('|') });

async function untilPast(task) {
  const deadline = Date.parse(roundOf(task).expiresAt);
  while (Date.now() <= deadline + 1500) await sleep(100);
}

test('sends, replies, cancels and reads work with no worker, and hold when one returns', async () => {
  const agent = await createAgent();
  const [worker] = await Promise.all([agent.start('worker'), agent.start('gateway')]);
  const pause = () => agent.send(agent.provider.script([ask('Which?'), echo]).cue);
  const [answered, canceled, overruled] = await Promise.all([pause(), pause(), pause()]);
  await worker.kill();

  const fresh = await agent.send(agent.provider.script([{ text: 'Done.' }]).cue, now);
  expect(stateOf(await agent.get(fresh.id))).toBe('SUBMITTED');
  expect(await agent.get(answered.id)).toEqual(answered);

  const [queued] = await Promise.all([
    agent.reply(answered, 'first', { ...now, messageId: 'r' }),
    agent.reply(overruled, 'too late', now),
  ]);
  expect(queued).toEqual({ ...answered, metadata: { reply: 'queued' } });
  const repeat = await agent.reply(answered, 'first', { ...now, messageId: 'r' });
  expect(repeat.metadata).toEqual({ repeat: true, reply: 'queued' });
  expect(await refusal(agent.reply(answered, 'second', now))).toMatchObject({
    code: -32004,
    message: '"question" was already answered by operator (respond).',
  });

  for (const task of [canceled, overruled]) {
    const asked = Date.now();
    const { status } = await agent.cancel(task.id);
    expect(status.state).toBe('TASK_STATE_CANCELED');
    expect(Date.parse(status.timestamp)).toBeGreaterThanOrEqual(asked);
    expect(await refusal(agent.reply(task, 'late', now))).toMatchObject({ code: -32004 });
    expect((await agent.get(task.id)).status).toEqual(status);
  }

  await agent.start('worker');
  expect(textOf(await agent.reaches(answered, 'COMPLETED'))).toBe('first');
  await agent.reaches(fresh, 'COMPLETED');
  for (const { id } of [canceled, overruled]) {
    const workflow = temporalClient().workflow.getHandle(id);
    await expect.poll(async () => (await workflow.describe()).status.name).toBe('CANCELLED');
    expect(await workflow.query('task')).toMatchObject({ turns: 1 });
  }
});

test('with the worker down across the deadline, a reply sent in time wins and a late one is refused', async () => {
  const agent = await createAgent({ manifest: { lifecycle: { input_timeout_secs: 6 } } });
  const [worker] = await Promise.all([agent.start('worker'), agent.start('gateway')]);
  const pause = () => agent.send(agent.provider.script([ask('Which?'), echo]).cue);
  const [timely, late, bare] = await Promise.all([pause(), pause(), pause()]);
  await worker.kill();

  const reply = () => agent.reply(timely, 'in time', { ...now, messageId: 'r' });
  await reply();
  for (const task of [timely, late, bare]) await untilPast(task);
  const refused = await refusal(agent.reply(late, 'late', now));
  expect([refused.code, refused.message]).toEqual([
    -32004,
    `"question" expired at ${roundOf(late).expiresAt}.`,
  ]);
  expect((await reply()).metadata.repeat).toBe(true);
  await temporalClient().workflow.getHandle(bare.id).signal('reply', 'late');

  await agent.start('worker');
  expect(textOf(await agent.reaches(timely, 'COMPLETED'))).toBe('in time');
  for (const task of [late, bare]) {
    expect(statusText(await agent.reaches(task, 'FAILED'))).toBe('input-timeout');
  }
});
