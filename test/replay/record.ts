// `npm run record-histories`: plays tasks on this build, and keeps their histories for the replay tests.
import { afterAll, expect, test } from 'vitest';
import { courierIdOf, lateNotesIdOf } from '../../src/core/protocol.js';
import { startReceiver } from '../notifications/receiver.js';
import { APPROVE, call, question, REJECT, startShop } from '../rounds/shop.js';
import { refusal, stateOf } from '../support/a2a.js';
import { writeFiles } from '../support/agent.js';
import { keep, keepReadings, temporal } from './keep.js';

const NOW = { returnImmediately: true };
const pay = (amount: number) => call('pay', { amount });
const shopTools = { name: 'shop', source: './shop.mjs' };

afterAll(keepReadings);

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
  const turns = [call('pay'), question('Try again?'), call('pay')].map((each) => ({
    calls: [each],
  }));
  const cutOff = await shop.send(shop.provider.script([...turns, { text: 'Done.' }]).cue, NOW);
  await doomed.exited;
  await writeFiles(shop.dir, { 'shop.mjs': stuck.replace('process.exit(1)', "'Paid.'") });
  await shop.start();
  await keep('outcome-unknown.input-required', await shop.reaches(cutOff, 'INPUT_REQUIRED'));

  const repeated = await shop.reply(await shop.reply(cutOff, 'no'), 'Please do.');
  const asks = stateOf(repeated) === 'INPUT_REQUIRED';
  await keep('repeated.completed', asks ? await shop.reply(repeated, 'yes') : repeated);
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
  const queued = await shop.send('Waits in line.', NOW);
  await keep('queue-full.rejected', await shop.send('Finds the line full.'));
  await hook.until('input.escalated');
  await keep('escalated.input-required', task);
  await keep('queued.submitted', queued, false);
  await keep('waiting.courier', { id: courierIdOf(task.id) }, false);
  await keep('line.admission', { id: `admission/${shop.name}` }, false);
});

test('tasks that several people work on, and that push their updates', async () => {
  const receiver = await startReceiver();
  const people = { operator: [], 'finance-a': ['finance'], 'finance-b': ['finance'] };
  const credentials = Object.fromEntries(
    Object.entries(people).map(([name, roles]) => [name, { token: `${name}-token`, roles }]),
  );
  const shop = await startShop({
    manifest: {
      artifacts: [{ ...shopTools, approval: { only: ['pay'], roles: ['finance'], quorum: 2 } }],
      network: { push_allow: [`127.0.0.1:${receiver.port}`], authentication: { credentials } },
    },
  });
  const bearer = (name: string) => ({ authorization: `Bearer ${name}-token` });
  const [operator, a, b] = Object.keys(people).map((name) => shop.with(bearer(name)));
  const cueOf = (...calls: object[]) => shop.provider.script([{ calls }, { text: 'Done.' }]).cue;
  const play = (...calls: object[]) => operator.send(cueOf(...calls));

  await keep('half-quorum.input-required', await a.reply(await play(pay(10)), 'yes'));
  const half = await a.reply(await play(pay(10)), 'yes');
  const edited = await b.respond(half, { pay: { action: 'edit', args: { amount: 8 } } });
  await keep('quorum.completed', await a.reply(edited, 'yes'));

  const assigned = await play(pay(10));
  for (const assignee of ['finance-a', null, 'finance-b']) {
    await fetch(`${shop.url}/api/tasks/${assigned.id}/assignee`, {
      method: 'POST',
      headers: { ...bearer('operator'), 'content-type': 'application/json' },
      body: JSON.stringify({ assignee }),
    });
  }
  await keep('assigned.input-required', assigned);

  // Only the tool's own schema refuses 13, and plain text from Temporal decides no approval.
  const refused = await play(pay(10));
  await temporal.workflow.getHandle(refused.id).signal('reply', 'yes');
  await refusal(a.respond(refused, { pay: { action: 'edit', args: { amount: 13 } } }));
  await keep('refused.input-required', refused);

  const bare = await play(question('How many?'), question('Which order?'), question('Why?'));
  for (const payload of [{ no: 'reply' }, 42, 2 ** 60, 'Because.', 'Once more.']) {
    await temporal.workflow.getHandle(bare.id).signal('reply', payload);
  }
  await keep('bare.completed', bare);

  const push = receiver.at('/push');
  const message = { messageId: 'm', role: 'ROLE_USER', parts: [{ text: cueOf(question('Why?')) }] };
  const configuration = { taskPushNotificationConfig: { id: 'first', url: push.url } };
  const { task: pushed } = await operator.rpc('SendMessage', { message, configuration });
  const config = (id: string) => ({ taskId: pushed.id, id });
  await operator.rpc('CreateTaskPushNotificationConfig', { ...config('second'), url: push.url });
  await operator.rpc('DeleteTaskPushNotificationConfig', config('first'));
  await keep('pushed.completed', await operator.reply(pushed, 'Because.'));
  await keep('pushed.courier', { id: courierIdOf(pushed.id) });

  await operator.rpc('DeleteTaskPushNotificationConfig', config('second'));
  const { runId } = await temporal.workflow.getHandle(pushed.id).describe();
  await keep('noted.postscript', { id: lateNotesIdOf(pushed.id, runId) }, false);
});

test('tasks whose steps depend on their format', async () => {
  const shop = await startShop({
    files: {
      'more.mjs': `import { appendFileSync } from 'node:fs';
        const tool = (name, run) => ({ name, description: name, approval: true, run });
        export default [
          tool('fail', () => { throw new Error('Declined.'); }),
          tool('hang', () => new Promise(() => appendFileSync('hanging.log', 'hang\\n'))),
          { ...tool('file', () => 'Filed.'), parameters: { type: 'object' } },
        ];`,
      'slow.mjs': `import { appendFileSync, existsSync } from 'node:fs';
        import { setTimeout as sleep } from 'node:timers/promises';
        export async function onTaskEnd({ response }) {
          if (response !== 'Slowly.') return;
          appendFileSync('hanging.log', 'hook\\n');
          while (!existsSync('go')) await sleep(20);
        }`,
    },
    manifest: {
      artifacts: [
        shopTools,
        { name: 'more', source: './more.mjs' },
        { name: 'slow', runtime: 'hook', source: './slow.mjs' },
      ],
    },
  });
  const play = async (...calls: object[]) => (await shop.play(calls)).task;
  const hangs = (what: string) => expect.poll(() => shop.lines('hanging.log')).toContain(what);

  const final = await play(call('sum_up', { text: 'All paid.' }), call('fail'));
  await keep('final-first.completed', await shop.reply(final, 'yes'));

  const running = await shop.reply(await play(call('hang')), 'yes', NOW);
  await hangs('hang');
  await keep('mid-call.canceled', await shop.cancel(running.id));

  const ending = await shop.send(shop.provider.script([{ text: 'Slowly.' }]).cue, NOW);
  await hangs('hook');
  await shop.cancel(ending.id);
  await writeFiles(shop.dir, { go: '' });
  await keep('mid-hook.canceled', ending);

  const files = Array.from({ length: 14 }, (_, at) => call('file', { text: `${at}`.repeat(9000) }));
  const large = await play(...files);
  for (const _ of files.slice(1)) await shop.reply(large, 'yes');
  await keep('large-round.input-required', large);
});
