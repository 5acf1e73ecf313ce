import { expect, test } from 'vitest';
import { roundOf, stateOf } from '../support/a2a.js';
import { writeFiles } from '../support/agent.js';
import { temporalClient } from '../support/temporal.js';
import { APPROVE, call, createShop, REJECT } from './shop.js';

const now = { returnImmediately: true };
const pay = (amount: number) => call('pay', { amount });

test('what is sent while no worker runs is judged truly when one returns, under its gates', async () => {
  const shop = await createShop();
  const [worker] = await Promise.all([shop.start('worker'), shop.start('gateway')]);
  const [partial, edited, streamed, midRun] = await Promise.all(
    [[pay(1), pay(2)], [pay(100)], [pay(100)], [call('checkout'), call('note', { text: 'x' })]].map(
      async (calls) => (await shop.play(calls)).task,
    ),
  );
  await worker.kill();

  // Only a worker can tell that 13 is no valid amount.
  const badEdit = { pay: { action: 'edit', args: { amount: 13 } } };
  const half = () => shop.respond(partial, { pay: APPROVE }, { messageId: 'half' });
  const message = {
    messageId: 's',
    role: 'ROLE_USER',
    taskId: streamed.id,
    parts: [{ data: { roundId: 'rnd_1', responses: badEdit } }],
  };
  const [stream] = await Promise.all([
    fetch(shop.url, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({
        jsonrpc: '2.0',
        id: 1,
        method: 'SendStreamingMessage',
        params: { message },
      }),
    }),
    half(),
    shop.respond(edited, badEdit, now),
    shop.reply(midRun, 'yes', now),
  ]);
  const [repeat, rejection] = await Promise.all([
    half(),
    shop.respond(edited, { pay: REJECT }, now),
  ]);
  expect([repeat.metadata, rejection.metadata]).toEqual([
    { repeat: true, reply: 'queued' },
    { reply: 'queued' },
  ]);

  await shop.writeManifest({
    artifacts: [{ name: 'shop', source: './shop.mjs', approval: { only: ['note'] } }],
  });
  await shop.start('worker');
  expect(await stream.text()).toMatch(/"reply":"queued".*"code":-32602.*Never 13/s);
  await shop.reaches(edited, 'COMPLETED');
  expect(await shop.effects(edited)).toEqual([]);
  const open = async () => (await shop.get(midRun.id)).status.message?.parts[1].data.requests;
  await expect.poll(open).toMatchObject([{ kind: 'approval', tool: 'note' }]);
  expect(await shop.effects(midRun)).toEqual([expect.stringMatching(/^checkout/)]);
});

test('a cancel stops an approved call that has not begun, and the trail says what is known of each', async () => {
  const shop = await createShop();
  // A call tells that it began, and never ends.
  await writeFiles(shop.dir, {
    'shop.mjs': `import { appendFileSync } from 'node:fs';
      export default { name: 'pay', description: 'Pays.', approval: true, idempotent: true,
        parameters: { type: 'object', properties: { amount: { type: 'number' } } },
        run: (args, { taskId }) => new Promise(() => appendFileSync('effects.log', taskId + ' began\\n')) };`,
  });
  const [worker] = await Promise.all([shop.start('worker'), shop.start('gateway')]);
  const { task } = await shop.play([pay(1), pay(2)]);
  expect(roundOf(task).requests).toHaveLength(2);
  await shop.respond(task, { pay: APPROVE, pay_2: APPROVE }, now);
  await expect.poll(() => shop.effects(task)).toEqual(['began']);

  // The lost attempt is queued again, where the next worker finds it beside the cancel.
  await worker.kill();
  const workflow = temporalClient().workflow.getHandle(task.id);
  await expect
    .poll(async () => (await workflow.describe()).raw.pendingActivities[0].attempt, {
      interval: 250,
    })
    .toBe(2);
  expect(stateOf(await shop.cancel(task.id))).toBe('CANCELED');
  const next = await shop.start('worker');
  await expect.poll(async () => (await workflow.describe()).status.name).toBe('CANCELLED');
  await next.kill('SIGTERM');

  expect(await shop.effects(task)).toEqual(['began']);
  const { trail } = await (await fetch(`${shop.url}/api/tasks/${task.id}`)).json();
  expect(trail.filter(({ type }) => type === 'call.finished')).toMatchObject([
    { approval: { key: 'pay' }, outcome: 'unknown' },
    { approval: { key: 'pay_2' }, outcome: 'not-run' },
  ]);
});
