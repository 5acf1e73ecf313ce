import { expect, test } from 'vitest';
import { stateOf, statusText, textOf } from '../support/a2a.js';
import { startAgent } from '../support/agent.js';
import { callTools } from '../support/calls.js';
import { ask } from '../support/provider/index.js';

const recorder = `
import { appendFileSync } from 'node:fs';
import { defineHooks } from 'holdpoint';

const record = (hook: string) => (event) => appendFileSync(event.taskId, JSON.stringify({ hook, ...event }) + '\\n');

export default defineHooks({
  onTaskStart: record('onTaskStart'),
  onInference: record('onInference'),
  onToolCall: record('onToolCall'),
  onTaskEnd(event) {
    record('onTaskEnd')(event);
    if (event.response === 'draft') return { reopen: 'Try harder.' };
    if (event.message === 'input-timeout' && event.metadata.patient) return { reopen: 'No one is in.' };
  },
});`;

const broken = `
export function onTaskStart(event) {
  if (event.metadata.broken) throw new Error('the hook is broken');
}
export function onTaskEnd(event) {
  if (event.metadata.broken) return { reopen: 42 };
}`;

const agent = await startAgent({
  manifest: {
    artifacts: [
      { name: 'acme/broken', runtime: 'hook', source: './broken.mjs' },
      { name: 'acme/recorder', runtime: 'hook', source: './recorder.ts' },
      { name: 'acme/note', runtime: 'tool', source: './note.mjs' },
    ],
    lifecycle: { input_timeout_secs: 1, max_task_reopens: 2 },
  },
  files: {
    'recorder.ts': recorder,
    'broken.mjs': broken,
    'note.mjs': `export default { name: 'note', description: 'Note.', run: () => 'noted',
      parameters: { properties: { text: { type: 'string', default: 'hello' } } } };`,
  },
});

const eventsOf = async ({ id }) => (await agent.lines(id)).map((line) => JSON.parse(line));

test('hooks get each event in order, with the task, its caller and its metadata', async () => {
  const metadata = { order: 7 };
  const { task } = await callTools(agent, [['note'], ['note', { text: 1 }]], { metadata });
  const events = await eventsOf(task);
  expect(events).toMatchObject([
    { hook: 'onTaskStart', parts: [{ text: expect.stringContaining('cue') }] },
    {
      hook: 'onInference',
      turn: 1,
      toolCalls: [{ name: 'note', input: {} }, { input: { text: 1 } }],
    },
    {
      hook: 'onToolCall',
      tool: 'note',
      args: { text: 'hello' },
      ran: true,
      result: 'noted',
      isError: false,
    },
    { hook: 'onToolCall', tool: 'note', ran: false, isError: true },
    { hook: 'onInference', turn: 2, text: 'Done.', usage: { outputTokens: 10 } },
    { hook: 'onTaskEnd', state: 'completed', response: 'Done.', reopens: 0 },
  ]);
  for (const event of events) {
    expect(event).toMatchObject({ taskId: task.id, caller: { id: 'operator' }, metadata });
  }
});

test('onTaskEnd reopens a task, and the model gets the feedback', async () => {
  const { cue, requests } = agent.provider.script([{ text: 'draft' }, { text: 'final' }]);
  expect(textOf(await agent.send(cue))).toBe('final');
  expect(requests[1].userTexts.at(-1)).toBe('Try harder.');
});

test('a task is reopened no more than max_task_reopens times', async () => {
  const { cue, requests } = agent.provider.script({ text: 'draft' });
  const task = await agent.send(cue);
  expect(textOf(task)).toBe('draft');
  expect(requests).toHaveLength(3);
  const ends = (await eventsOf(task)).filter(({ hook }) => hook === 'onTaskEnd');
  expect(ends.map(({ reopens }) => reopens)).toEqual([0, 1, 2]);
});

test('a task that timed out fails, unless a hook reopens it', async () => {
  const { cue } = agent.provider.script([
    ask('Anyone?'),
    ({ userTexts }) => ({ text: userTexts.at(-1) }),
  ]);
  const [patient, other] = await Promise.all([
    agent.send(cue, { metadata: { patient: true } }),
    agent.send(cue),
  ]);
  expect(textOf(await agent.reaches(patient, 'COMPLETED'))).toBe('No one is in.');
  expect(statusText(await agent.reaches(other, 'FAILED'))).toBe('input-timeout');
});

test('onTaskEnd hears of a cancel', async () => {
  const { cue, requests } = agent.provider.script(() => new Promise(() => {}));
  const task = await agent.send(cue, { returnImmediately: true });
  await expect.poll(() => requests).toHaveLength(1);
  await agent.cancel(task.id);
  await expect
    .poll(async () => (await eventsOf(task)).at(-1))
    .toMatchObject({ hook: 'onTaskEnd', state: 'canceled' });
});

test('a broken hook is logged, and stops neither the task nor the other hooks', async () => {
  const { cue } = agent.provider.script([{ text: 'fine' }]);
  const task = await agent.send(cue, { metadata: { broken: true } });
  expect(stateOf(task)).toBe('COMPLETED');
  expect((await eventsOf(task)).map(({ hook }) => hook)).toEqual([
    'onTaskStart',
    'onInference',
    'onTaskEnd',
  ]);
  await expect.poll(agent.output).toMatch(/acme\/broken.*onTaskStart.*the hook is broken/);
  await expect.poll(agent.output).toMatch(/acme\/broken.*onTaskEnd.*reopen: .*expected string/);
});
