import { beforeAll, describe, expect, test, vi } from 'vitest';
import { roundOf, stateOf, statusText } from '../support/a2a.js';
import { createAgent } from '../support/agent.js';
import { callTools } from '../support/calls.js';
import { ask } from '../support/provider/index.js';
import { temporalClient } from '../support/temporal.js';

const TOOLS = `
import { inputRequired } from 'holdpoint';
const tool = (name, fields) => ({ name, description: name, parameters: { type: 'object' }, run: () => 'ok', ...fields });
const requests = { more: { kind: 'question', prompt: 'More?' } };
export default [
  tool('note'),
  tool('pay', { approval: true }),
  tool('dump', { run: () => 'x'.repeat(250_000) }),
  tool('consult', { run: (_, { responses }) => (responses ? 'ok' : inputRequired({ requests })) }),
];`;

const artifacts = [
  { name: 't', runtime: 'tool', source: './tools.mjs', max_result_bytes: 262_144 },
];
const agent = await createAgent({ manifest: { artifacts }, files: { 'tools.mjs': TOOLS } });
const [worker] = await Promise.all([agent.start('worker'), agent.start('gateway')]);
const temporal = temporalClient();

const text = (length: number) => 'x'.repeat(length);
const times = <T>(count: number, make: (at: number) => T) =>
  Array.from({ length: count }, (_, at) => make(at));
const pause = () => agent.send(agent.provider.script([ask('Which?'), { text: 'Done.' }]).cue);
const statusInTemporal = async ({ id }) =>
  (await temporal.workflow.getHandle(id).describe()).status.name;

test('large results end a task with history-limit, before Temporal would terminate it', async () => {
  const { cue } = agent.provider.script(() => ({
    calls: times(100, () => ({ tool: 'dump', args: { pad: text(3000) } })),
  }));
  const task = await agent.send(cue);
  expect([stateOf(task), statusText(task)]).toEqual(['FAILED', 'history-limit']);
  expect(await statusInTemporal(task)).toBe('FAILED');
});

test('a task that Temporal terminates for its size has failed with history-limit', async () => {
  const task = await pause();
  await temporal.workflowService.terminateWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId: task.id },
    identity: 'history-service',
    reason: 'Workflow history size exceeds limit.',
  });
  expect(statusText(await agent.reaches(task, 'FAILED'))).toBe('history-limit');
});

test('of a thousand calls in one turn, those past the limit are refused', async () => {
  const { task, results } = await callTools(agent, [
    ['note'],
    ...times(1000, () => [text(60), { a: 1 }]),
  ]);
  expect(stateOf(task)).toBe('COMPLETED');
  expect(results()[0].text).toBe('ok');
  expect(results()[127].text).toContain('There is no tool');
  expect(results()[128]).toMatchObject({
    isError: true,
    text: expect.stringContaining('128 calls'),
  });
});

test('a call whose arguments and answers together pass what Temporal carries is refused', async () => {
  const { task, results } = await callTools(agent, [['consult', { pad: text(700_000) }]]);
  expect(stateOf(await agent.reply(task, text(900_000)))).toBe('COMPLETED');
  expect(results()).toMatchObject([{ isError: true, text: expect.stringContaining('limit') }]);
});

test('an assignee too long for an index is refused, and harms no task', async () => {
  const task = await pause();
  const assignee = '語'.repeat(256);
  const response = await fetch(`${agent.url}/api/tasks/${task.id}/assignee`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ assignee }),
  });
  expect(response.status).toBe(400);
  const workflow = temporal.workflow.getHandle(task.id);
  await workflow.signal('assign', { assignee, actor: 'ops' });
  await workflow.query('task');
  expect(await agent.get(task.id)).toEqual(task);
});

describe('after a time with no worker', () => {
  let signaled: { id: string };
  let answered: { id: string };

  beforeAll(async () => {
    signaled = await pause();
    ({ task: answered } = await callTools(
      agent,
      times(32, (at) => ['pay', { at, pad: text(7000) }]),
    ));
    await worker.kill();

    const workflow = temporal.workflow.getHandle(signaled.id);
    for (let sent = 0; sent <= 2500; sent += 10) {
      await Promise.all(times(10, () => workflow.signal('note', {})));
    }
    const { requests } = roundOf(answered);
    expect(requests).toHaveLength(32);
    // Each waits 2.5 s for a verdict, so they overlap. On a busy machine one may get a 503.
    const reject = ({ key }) =>
      agent.respond(
        answered,
        { [key]: { action: 'reject' } },
        { messageId: key, returnImmediately: true },
      );
    await Promise.all(requests.map((request) => vi.waitFor(() => reject(request), 100_000)));
    await agent.start('worker');
  });

  test('signals make a waiting task continue as new, before Temporal would refuse its answer', async () => {
    const runs = async () => (await temporal.workflow.count(`WorkflowId = '${signaled.id}'`)).count;
    await expect.poll(runs).toBe(2);
    expect(stateOf(await agent.reply(signaled, 'That one.'))).toBe('COMPLETED');
  });

  test('a backlog of replies, each of which publishes a large round anew, is worked off', async () => {
    await agent.reaches(answered, 'COMPLETED');
  });
});

test('a prompt too large for any task stops the worker from starting', async () => {
  const wordy = await createAgent({
    manifest: { inference: { system_prompt_file: 'prompt.md' } },
    files: { 'prompt.md': '\u0001'.repeat(400_000) },
  });
  const { code, stderr } = await wordy.command('worker');
  expect([code, stderr]).toEqual([1, expect.stringContaining('limit of 1 MiB')]);
});
