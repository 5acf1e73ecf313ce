// `npm run record-histories`, for long tasks, delegation, and agents that run elsewhere.
import { afterAll, expect, test } from 'vitest';

import { watcherIdOf } from '../../src/core/protocol.js';
import { startCourier } from '../delegation/courier.js';
import { askerOf, createFirm, nextRun } from '../delegation/firm.js';
import { inOrder } from '../drivers/long-agents.js';
import { ALWAYS, APPROVE, call, post } from '../long/office.js';
import { createService } from '../outside/service.js';
import { writeFiles } from '../support/agent.js';
import { callAtGate } from '../support/mcp.js';
import { ask } from '../support/provider/index.js';
import { keep, keepReadings, temporal } from './keep.js';

const NOW = { returnImmediately: true };
const PAY = [call('pay', { amount: 900 })];

const courier = await startCourier('1.0');
const firm = await createFirm(
  {
    billing: {},
    thrift: { budget: { tokens: 1000, roles: ['finance'] } },
    forgetful: { context: { max_tokens: 10_000 } },
    kiosk: {
      artifacts: [
        { name: 'till', source: '../till.mjs', expose: true, approval: { roles: ['finance'] } },
      ],
      schedules: [{ name: 'yearly', cron: '0 0 1 1 *', message: 'Count the till.' }],
    },
  },
  {
    env: { HOLDPOINT_DATABASE_URL: 'file:record.db', HOLDPOINT_RUN_EVENTS: '150' },
    manifest: { artifacts: [{ name: 'partner/courier', agent: { url: courier.url } }] },
  },
);
await writeFiles(firm.dir, {
  'till.mjs': `export default { name: 'open_till', description: 'Opens.', run: () => 'Open.' };`,
});
await firm.start();
const { to, asks, answer, provider } = firm;
const { operator, caller, lead, chief } = firm.people;
const play = async (turns, options = {}) => (await firm.play(turns, options)).task;

afterAll(keepReadings);

async function approve(person, task, round) {
  const { error } = await answer(person, task, round, { [round.requests[0].key]: APPROVE });
  expect(error).toBeUndefined();
}

/** The latest workflow of this type that the agent has. */
async function latest(type: string, agent: string) {
  const query = `WorkflowType = '${type}' AND TaskQueue = 'holdpoint/${agent}'`;
  const first = async () =>
    (await temporal.workflow.list({ query })[Symbol.asyncIterator]().next()).value;
  await expect.poll(first).toBeDefined();
  return { id: (await first()).workflowId };
}

test('long tasks', async () => {
  const continued = await play([[call('note')], PAY]);
  const { runId } = await temporal.workflow.getHandle(continued.id).describe();
  await nextRun(continued);
  await keep('handed-on.input-required', { id: continued.id, runId });
  await keep('taken-over.input-required', continued);
  await keep('taken-over.completed', await lead.respond(continued, { pay: APPROVE }));

  const steered = await play([PAY, ask('What then?')]);
  await caller.post(steered, 'messages', { text: 'Pay nothing.' });
  await firm.shows(steered, { status: { round: { roundId: 'rnd_2' } } });
  await keep('steered.input-required', steered);

  const granted = await play([[call('tip')], [call('tip', { again: true })], PAY, [call('tip')]]);
  const paying = await lead.respond(granted, { tip: ALWAYS });
  await keep('granted.input-required', paying);
  await lead.api('DELETE', `/tasks/${granted.id}/grants/tip`);
  await keep('revoked.input-required', await lead.respond(paying, { pay: APPROVE }));

  const waiting = await play([[call('build', { wakeAfterSecs: 86_400 })]], NOW);
  await firm.shows(waiting, { status: { waiting: { tool: 'build' } } });
  await keep('waiting-tool.working', waiting);
  await post((await firm.effects(waiting))[0].url, { done: true });
  await keep('called-back.completed', waiting);

  const failsOnce = ({ attempt }) => (attempt ? { calls: PAY } : { error: { status: 400 } });
  const failed = await play([[call('note')], failsOnce]);
  const retried = { id: (await caller.post(failed, 'retry')).task.taskId };
  await keep('retried.input-required', await caller.reaches(retried, 'INPUT_REQUIRED'));

  await lead.post(retried, 'comments', { text: 'Why so much?', ask: true });
  await keep('asked-why.explanation', await latest('explanation', firm.name));

  const notes = [1, 2, 3, 4, 5].map((n) => ({
    calls: [call('note', { text: `${n} `.repeat(6000) })],
  }));
  const compacted = await firm
    .at('forgetful')
    .send(provider.script(inOrder([...notes, { calls: PAY }])).cue);
  expect(await operator.trail(compacted, 'context.compacted')).not.toEqual([]);
  await keep('compacted.input-required', compacted);

  provider.script([{ text: 'Counted.' }], { cue: 'Count the till.' });
  await temporal.schedule.getHandle(`holdpoint/${firm.nameOf('kiosk')}:yearly`).trigger();
  await keep('yearly.scheduled', await latest('scheduled', firm.nameOf('kiosk')));
});

test('delegation', async () => {
  const parent = await play([[to('billing', PAY)]]);
  const round = await asks(parent, 1);
  const child = askerOf(round.requests[0]);
  await keep('parent.input-required', parent);
  await keep('sub-agent.input-required', child);
  await keep('waiting.watcher', { id: watcherIdOf(child.id, 0) }, false);
  await approve(chief, parent, round);
  await keep('parent.completed', parent);
  await keep('sub-agent.completed', child);
  await keep('ended.watcher', { id: watcherIdOf(child.id, 0) });

  const canceled = await play([[to('billing', PAY), to('billing', ask('Which?'))]]);
  await asks(canceled, 2);
  await keep('parent.canceled', await caller.cancel(canceled.id));

  const costly = { calls: [to('billing', PAY)], usage: { input: 2000, output: 1 } };
  const spender = await firm.at('thrift').send(provider.script([costly, { text: 'Done.' }]).cue);
  const budget = await asks(spender, 1);
  expect(budget.requests).toMatchObject([{ reason: 'budget' }]);
  await keep('budget.input-required', askerOf(budget.requests[0]));
  await approve(chief, spender, budget);
  await firm.shows(spender, { status: { round: { requests: [{ tool: 'pay' }] } } });
  await keep('budget-granted.input-required', spender);

  const { cue } = courier.job(
    { state: 'input-required', say: 'Where to?' },
    { state: 'completed', response: 'Shipped.' },
  );
  const sender = await play([[call('courier', { message: cue })]]);
  const follower = askerOf((await asks(sender, 1)).requests[0]);
  await keep('remote.input-required', follower);
  await caller.reply(sender, 'Pune');
  await keep('remote.completed', follower);
});

test('agents that run elsewhere', async () => {
  const desk = await createService({});
  await desk.start();
  const requests = [
    { key: 'refund', kind: 'approval', tool: 'refund', args: { euros: 40 }, roles: ['finance'] },
    { key: 'why', kind: 'question', prompt: 'Which reason shall I give?' },
  ];
  const { taskId } = (await desk.http('bot', '/requests', { idempotencyKey: 'k', requests })).body
    .task;
  const outside = { id: taskId };
  await desk.roundOf(taskId);
  await keep('outside.input-required', outside);
  const why = { action: 'respond', text: 'It broke.' };
  await desk.answer('ana', taskId, { refund: APPROVE, why });
  await keep('outside.completed', outside);

  const kiosk = firm.nameOf('kiosk');
  const url = `${firm.url}/agents/${kiosk}/mcp?hold=0`;
  const said = await callAtGate(url, 'caller-token', 'open_till');
  const gated = { id: /tsk_\w+/.exec(said)[0] };
  const approval = await asks(gated, 1);
  await keep('mcp-call.input-required', gated);
  await keep('undelivered.claim', await latest('callClaim', kiosk), false);
  await approve(lead, gated, approval);
  await keep('mcp-call.completed', gated);
});
