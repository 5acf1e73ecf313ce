import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import Database from 'libsql';
import { describe, expect, test } from 'vitest';
import { refusal, roundOf, stateOf, textOf } from '../support/a2a.js';
import { bearer } from '../support/identity-provider.js';
import { ask } from '../support/provider/index.js';
import { continueAsNew, temporalClient } from '../support/temporal.js';
import { APPROVE, call, createOffice, post, times, types } from './office.js';

const office = await createOffice({
  env: { HOLDPOINT_RUN_EVENTS: '30' },
  manifest: { lifecycle: { conversation: 'threaded' }, inference: { max_turns: 1000 } },
});
await office.start();
const { operator, caller, lead, deputy } = office.people;
const temporal = temporalClient();

const runOf = async ({ id }) => (await temporal.workflow.getHandle(id).describe()).runId;
const notes = (count: number) => times(count, (n) => [call('note', { n })]);

const nextRun = (task) => continueAsNew(temporal, task, 30);

async function transcriptOf({ id }) {
  const entries = [];
  for (let from = 0, length = 1; from < length; ) {
    const page = await operator.api('GET', `/tasks/${id}/transcript?from=${from}`);
    entries.push(...page.entries);
    ({ next: from, length } = page);
  }
  return entries;
}

async function* eventsOf({ id }) {
  const url = `${office.url}/api/tasks/${id}/events`;
  const response = await fetch(url, { headers: bearer('operator-token') });
  let unread = '';
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    const lines = (unread + text).split('\n');
    unread = lines.pop();
    yield* lines
      .filter((line) => line.startsWith('data:'))
      .map((line) => JSON.parse(line.slice(5)));
  }
}

test('a task goes through many runs, and no one outside Temporal can tell', async () => {
  const contextId = randomUUID();
  const turns = [
    [call('quote')],
    ask('Which?'),
    ...notes(3),
    [call('pay')],
    ...notes(3),
    [call('order')],
  ];
  const { task, chat } = await office.play(turns, { contextId });
  const events = eventsOf(task);
  await events.next();

  const paused = await caller.reply(task, 'That one.');
  expect(roundOf(paused).roundId).toBe('rnd_2');
  const done = await lead.respond(paused, { pay: APPROVE }, { historyLength: 10 });
  expect(textOf(done)).toBe('Done.');
  expect(done.history).toHaveLength(6);

  const states = [];
  for await (const { status } of events) if (status) states.push(status.state);
  expect(states).toEqual(['working', 'input-required', 'working', 'completed']);
  const effects = await office.effects(task);
  expect(new Set(effects.map(({ key }) => key)).size).toBe(8);
  expect(effects.at(-1)).toMatchObject({ tool: 'order', price: 42 });

  const detail = await operator.detail(task);
  const ran = (count: number) => times(count, () => 'call.ran');
  const round = ['input.requested', 'input.answered'];
  expect(types(detail.trail)).toEqual([
    ...['task.started', ...ran(1), ...round, ...ran(3)],
    ...[...round, 'call.finished', ...ran(4), 'task.ended'],
  ]);
  const { usage, turns: taken } = await operator.api('GET', `/tasks/${task.id}/transcript`);
  expect([detail.message, detail.usage, taken]).toEqual([chat.cue, usage, 11]);
  expect(await transcriptOf(task)).toHaveLength(22);
  expect((await lead.api('GET', `/tasks?q=${task.id}`)).tasks).toHaveLength(1);
  await expect
    .poll(async () => (await temporal.workflow.count(`WorkflowId = '${task.id}'`)).count)
    .toBeGreaterThan(3);

  const next = office.provider.script([({ userTexts }) => ({ text: userTexts.join('\n') })]);
  const told = textOf(await caller.send(next.cue, { contextId }));
  expect(told.match(/"answered":"That one\."/g)).toHaveLength(1);
});

describe('a round that is open while the task continues', () => {
  test('keeps its answers, edits, assignee and viewers, and the turn its results', async () => {
    const turn = [
      call('note'),
      call('sum_up'),
      call('wire', { euros: 1 }),
      call('pay'),
      call('consult'),
    ];
    const { task, results } = await office.play([turn]);
    await operator.api('POST', `/tasks/${task.id}/assignee`, { assignee: 'lead' });
    await lead.respond(task, { pay: APPROVE, wire: { action: 'edit', args: { euros: 2 } } });
    const before = await deputy.detail(task);
    await nextRun(task);
    expect(await deputy.detail(task)).toEqual(before);

    const asked = await deputy.respond(task, { wire_2: APPROVE });
    await nextRun(task);
    expect(textOf(await caller.reply(asked, 'Yes.'))).toBe('sum_up done');
    expect(await office.effects(task)).toMatchObject([
      { tool: 'note' },
      { tool: 'wire', euros: 2 },
      { tool: 'pay' },
      { tool: 'consult', text: 'Yes.' },
      { tool: 'sum_up' },
    ]);
    const shown = (await transcriptOf(task)).flatMap(({ toolName }) => toolName ?? []);
    expect([results(), shown]).toEqual([[], turn.map(({ tool }) => tool)]);
  });

  test('tells a repeat of an earlier reply, and refuses one for an earlier round', async () => {
    const { task } = await office.play([
      ask('First?'),
      [call('pay')],
      ask('Second?'),
      [call('pay')],
    ]);
    const paying = await caller.reply(task, 'One.', { messageId: 'one' });
    await lead.respond(paying, { pay: APPROVE });
    await nextRun(task);
    const again = await caller.reply(task, 'One.', { messageId: 'one' });
    expect([again.metadata.repeat, textOf(again)]).toEqual([true, 'Second?']);

    await caller.reply(task, 'Two.');
    const late = await refusal(deputy.respond(paying, { pay: APPROVE }));
    expect(late.message).toContain('Round rnd_2 is not open');
    expect(await office.effects(task)).toHaveLength(1);
  });

  test('keeps its deadline', async () => {
    const { task } = await office.play([[call('hurry')]]);
    const [first, workflow] = [await runOf(task), temporal.workflow.getHandle(task.id)];
    await Promise.all(times(30, () => workflow.signal('note', {})));
    const { status } = await office.shows(task, { status: { message: 'input-timeout' } });
    expect(await runOf(task)).not.toBe(first);
    expect(Date.parse(status.at)).toBeGreaterThan(Date.parse(roundOf(task).expiresAt));
  });
});

test('receivers that are down across runs get every event, in order, and hear of a terminate', async () => {
  const cue = randomUUID();
  const [hook, pushed] = [office.receiver.at('/comments', cue), office.receiver.at(`/${cue}`)];
  let status = 503;
  for (const receiver of [hook, pushed]) receiver.answer(() => status);
  office.provider.script(
    times(3, (n) => ask(`Question ${n}?`)),
    { cue },
  );
  const task = await caller.send(cue);
  await caller.rpc('CreateTaskPushNotificationConfig', { taskId: task.id, url: pushed.url });
  for (const text of ['One.', 'Two.']) {
    await nextRun(task);
    await operator.post(task, 'comments', { text });
    await caller.reply(task, text);
  }
  await nextRun(task);
  status = 200;
  await Promise.all([hook.until('Question 2?'), pushed.until('Question 2?')]);
  await temporal.workflow.getHandle(task.id).terminate();

  const heard = (await hook.until('task.ended')).map(({ body }) => body.data.text ?? body.type);
  const asked = 'input.requested';
  expect(heard).toEqual([asked, 'One.', asked, 'Two.', asked, 'task.ended']);
  const updates = (await pushed.until('CANCELED')).map(({ body }) => stateOf(body.statusUpdate));
  expect(updates).toEqual(['WORKING', 'INPUT_REQUIRED', 'WORKING', 'INPUT_REQUIRED', 'CANCELED']);
  await temporal.workflow.getHandle(`${task.id}/courier`).result();
});

/** The suite plays a few. With CROSSINGS=100, each kind of message meets a hundred new runs. */
const CROSSINGS = Number(process.env.CROSSINGS ?? 2);

test('whatever arrives just as the task continues counts once', async () => {
  const { task, chat } = await office.play([
    ...times(CROSSINGS, () => [ask('More?'), [call('build')]]).flat(),
    ask('Enough?'),
  ]);
  const workflow = temporal.workflow.getHandle(task.id);
  // Temporal refuses signals while a run is closing, and a caller then sends the same again.
  const surely = (send) => expect.poll(async () => (await send()).http).not.toBe(503);
  const twiceAcross = (send) => Promise.all([nextRun(task), surely(send), surely(send)]);

  for (let n = 0; n < CROSSINGS; n++) {
    const message = { text: `${n}`, idempotencyKey: `${n}` };
    const { status } = await office.shows(task, { status: { state: 'input-required' } });
    const responses = { [status.round.requests[0].key]: { action: 'respond', text: `${n}` } };
    const reply = { roundId: status.round.roundId, responses, idempotencyKey: `${n}` };
    await twiceAcross(() => caller.post(task, 'replies', reply));
    await office.shows(task, { status: { waiting: { tool: 'build' } } });
    await twiceAcross(() => operator.post(task, 'comments', message));
    await twiceAcross(() => caller.post(task, 'messages', message));
    const { url } = (await office.effects(task)).at(-1);
    await twiceAcross(() => post(url, { done: `${n}` }));
  }
  await office.shows(task, { status: { round: { requests: [{ prompt: 'Enough?' }] } } });
  // These may find the task closed.
  const signals = times(30, () => workflow.signal('note', {}).catch(() => {}));
  await Promise.all([...signals, surely(() => caller.post(task, 'cancel'))]);
  await expect.poll(async () => (await workflow.describe()).status.name).toBe('CANCELLED');

  const each = times(CROSSINGS, String);
  const trail = await operator.trail(task);
  const texts = (type: string) =>
    trail.filter((entry) => entry.type === type).map((entry) => (entry.response ?? entry).text);
  for (const type of ['input.answered', 'comment.added', 'task.steered']) {
    expect(texts(type), type).toEqual(each);
  }
  expect(texts('call.ran')).toHaveLength(CROSSINGS);
  expect((await office.effects(task)).flatMap(({ callback }) => callback?.done ?? [])).toEqual(
    each,
  );
  expect(chat.requests.at(-1).userTexts).toHaveLength(CROSSINGS + 1);
  expect((await temporal.workflow.count(`WorkflowId = '${task.id}'`)).count).toBeGreaterThan(
    CROSSINGS,
  );
});

test("a task of the release's format gains new runs and steering, and keeps its keys", async () => {
  const note = { calls: [call('note')] };
  const turns = [note, { calls: [call('pay')] }, ask('Why?'), note, { text: 'Done.' }];
  const chat = office.provider.script(turns);
  const { task: model } = await office.play([]);
  const { memo, typedSearchAttributes, taskQueue } = await temporal.workflow
    .getHandle(model.id)
    .describe();
  const task = { id: `tsk_${randomUUID().replaceAll('-', '')}` };
  const context = { ...memo.task, taskId: task.id };
  const { firstExecutionRunId } = await temporal.workflow.start('task', {
    workflowId: task.id,
    taskQueue,
    args: [{ ...context, format: 1, messageId: 'first', parts: [{ text: chat.cue }] }],
    memo: { format: 1, task: context, status: { state: 'submitted', at: context.createdAt } },
    typedSearchAttributes: typedSearchAttributes
      .getAll()
      .filter(({ key }) => key.name.startsWith('Holdpoint')),
  });
  await caller.reaches(task, 'INPUT_REQUIRED');
  await caller.reply(task, 'Stop.', { metadata: { steer: true } });
  await nextRun(task);
  expect(textOf(await caller.reply(task, 'Because.'))).toBe('Done.');

  expect((await temporal.workflow.getHandle(task.id).describe()).memo.format).toBe(2);
  const keys = (await office.effects(task)).map(({ key }) => key);
  expect(keys).toEqual([3, 10].map((position) => `${firstExecutionRunId}-${position}`));
  // Its first run must replay to give its part of this.
  expect(await transcriptOf(task)).toHaveLength(11);
});

test('a task goes on, whole, after Temporal has deleted its earlier runs', async () => {
  const { task } = await office.play([...notes(3), [call('pay')]]);
  await nextRun(task);
  const [before, transcript] = [await operator.detail(task), await transcriptOf(task)];
  const record = new Database(join(office.dir, '.holdpoint/record.db'));
  const archived = record.prepare(
    "select max(content ->> 'next') as next from transcripts where task_no = (select no from tasks where task_id = ?) and not exists (select 1 from runs where transcribed = 0)",
  );
  await expect.poll(() => archived.get(task.id).next).toBe(transcript.length + 1);
  record.close();

  const latest = await runOf(task);
  for await (const { runId } of temporal.workflow.list({ query: `WorkflowId = '${task.id}'` })) {
    if (runId === latest) continue;
    const workflowExecution = { workflowId: task.id, runId };
    await temporal.workflowService.deleteWorkflowExecution({
      namespace: 'default',
      workflowExecution,
    });
    const run = temporal.workflow.getHandle(task.id, runId);
    await expect.poll(() => run.describe().catch(({ name }) => name)).toBe('WorkflowNotFoundError');
  }
  await office.restart();

  expect(await operator.detail(task)).toEqual(before);
  expect(await transcriptOf(task)).toEqual(transcript);
  const page = await operator.api('GET', `/tasks/${task.id}/transcript?from=3`);
  expect(page.entries[0]).toEqual(transcript[2]);
  expect(textOf(await lead.respond(task, { pay: APPROVE }))).toBe('Done.');
  await office.receiver.at('/all', task.id).until('task.ended');
});

test('a task keeps its place in the queue, or at the head of it', async () => {
  await office.writeManifest({ ...office.base, lifecycle: { task_acceptance: 'queue' } });
  await office.restart();
  const { task: first } = await office.play([ask('Now?')]);
  const { task: second } = await office.play([], { returnImmediately: true });
  await nextRun(first);
  await nextRun(second);
  expect(stateOf(await caller.get(second.id))).toBe('SUBMITTED');
  await caller.reply(first, 'Now.');
  await caller.reaches(second, 'COMPLETED');
});
