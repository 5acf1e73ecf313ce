// `npm run record-histories`: plays tasks on this build, and keeps their histories for the replay tests.
import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { courierIdOf } from '../../src/core/protocol.js';
import { startReceiver } from '../notifications/receiver.js';
import { APPROVE, call, question, REJECT, startShop } from '../rounds/shop.js';
import { writeFiles } from '../support/agent.js';
import { temporalClient } from '../support/temporal.js';

const folder = new URL(`histories/${manifest.version}/`, import.meta.url);
const temporal = temporalClient();
const pay = (amount: number) => call('pay', { amount });
const shopTools = { name: 'shop', source: './shop.mjs' };

/** The name ends in the state that the history leaves its task in. */
async function keep(
  name: string,
  { id }: { id: string },
  closed = !name.endsWith('input-required'),
) {
  const workflow = temporal.workflow.getHandle(id);
  if (closed) await workflow.result().catch(() => {});
  await expect.poll(async () => (await workflow.describe()).raw.pendingWorkflowTask).toBeFalsy();
  const history = historyToJSON(await workflow.fetchHistory());
  const anonymous = JSON.stringify(JSON.parse(history), (key, value) => {
    if (key === 'stackTrace') return undefined;
    return typeof value === 'string' ? value.replaceAll(`@${hostname()}`, '@host') : value;
  });
  await writeFile(new URL(`${name}.json`, folder), `${anonymous}\n`);
}

test('the release has no histories yet', async () => {
  expect(existsSync(folder), 'The histories of a release are never recorded again.').toBe(false);
  await mkdir(folder, { recursive: true });
});

test('tasks of a plain agent', async () => {
  const shop = await startShop({ manifest: { lifecycle: { input_timeout_secs: 86_400 } } });
  const play = async (...turns: object[][]) => (await shop.play(...turns)).task;

  await keep(
    'question.input-required',
    await play([call('note', { text: 'a' })], [question('Why?')]),
  );
  await keep('approval.input-required', await play([pay(10)]));
  await keep('form.input-required', await play([call('ship')]));
  await keep('url.input-required', await play([call('checkout')]));
  await keep(
    'half-answered.input-required',
    await shop.respond(await play([pay(1), pay(2)]), { pay_2: APPROVE }),
  );

  const edit = { action: 'edit', args: { amount: 40 } };
  await keep(
    'edited.completed',
    await shop.respond(await play([pay(100), pay(2)], [pay(2)]), { pay: edit, pay_2: REJECT }),
  );
  const order = await play([call('quote', { price: 5 })], [call('order', { item: 'lamp' })]);
  await keep('final-tool.completed', await shop.reply(await shop.reply(order, 'Pune'), 'yes'));
  await keep('resumed-tool.completed', await shop.reply(await play([call('checkout')]), 'yes'));
  await keep('expired.completed', await play([call('hurry', { amount: 1 })]));
  await keep('timed-out.failed', await play([call('hurry_or_fail', { amount: 1 })]));
  await keep(
    'model-error.failed',
    await shop.send(shop.provider.script([{ error: { status: 400 } }]).cue),
  );
  await keep('paused.canceled', await shop.cancel((await play([pay(10)])).id));

  const stuck = `export default { name: 'pay', description: 'Pays.', parameters: {}, run: () => process.exit(1) };`;
  await writeFiles(shop.dir, { 'shop.mjs': stuck });
  const doomed = await shop.restart();
  const cutOff = await shop.send(shop.provider.script([{ calls: [call('pay')] }]).cue, {
    returnImmediately: true,
  });
  await doomed.exited;
  await shop.start();
  await keep('outcome-unknown.input-required', await shop.reaches(cutOff, 'INPUT_REQUIRED'));
});

test('tasks of an agent with a queue, a hook, a webhook and escalation', async () => {
  const hook = (await startReceiver()).at('/hook');
  const escalate = { after_secs: 1, roles: ['manager'] };
  const shop = await startShop({
    files: { 'review.mjs': `export const onTaskEnd = () => ({ reopen: 'Once more.' });` },
    manifest: {
      artifacts: [shopTools, { name: 'review', runtime: 'hook', source: './review.mjs' }],
      lifecycle: { task_acceptance: 'queue', remind_every_secs: 3600, escalate },
      notifications: [
        { webhook: { url: hook.url, secret: `whsec_${btoa('a made-up secret for tests')}` } },
      ],
    },
  });
  const reopened = await shop.send(shop.provider.script(() => ({ text: 'Done.' })).cue);
  await keep('reopened.completed', reopened);
  await keep('ended.courier', { id: courierIdOf(reopened.id) });

  const { task } = await shop.play([pay(10)]);
  const queued = await shop.send('Waits in line.', { returnImmediately: true });
  await keep('queue-full.rejected', await shop.send('Finds the line full.'));
  await hook.until('input.escalated');
  await keep('escalated.input-required', task);
  await keep('queued.submitted', queued, false);
  await keep('waiting.courier', { id: courierIdOf(task.id) }, false);
  await keep('line.admission', { id: `admission/${shop.name}` }, false);
});
