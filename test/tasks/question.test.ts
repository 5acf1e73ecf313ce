import { describe, expect, test } from 'vitest';
import { refusal, roundOf, stateOf, statusText, textOf } from '../support/a2a.js';
import { startAgent } from '../support/agent.js';
import { gate } from '../support/gate.js';
import { ask } from '../support/provider/index.js';
import { temporalClient } from '../support/temporal.js';

const agent = await startAgent({ manifest: { inference: { max_turns: 101 } } });
const temporal = temporalClient();

const echo = ({ results }) => ({ text: results.map(({ text }) => text).join('|') });
const asking = (...prompts: string[]) => agent.provider.script([...prompts.map(ask), echo]);

describe('a question', () => {
  test('pauses the task, and its answer reaches the model unchanged', async () => {
    const paused = await agent.send(asking('Which region?').cue);
    expect(paused.artifacts).toEqual([
      {
        artifactId: 'prompt',
        name: 'prompt',
        parts: [{ text: 'Which region?', mediaType: 'text/plain' }],
      },
    ]);
    expect(statusText(paused)).toBe('Which region?');
    expect(roundOf(paused)).toEqual({
      roundId: 'rnd_1',
      requests: [{ key: 'question', kind: 'question', prompt: 'Which region?' }],
    });
    expect(await agent.get(paused.id)).toEqual(paused);

    const done = await agent.reply(paused, '  Ünïcode 🌍\n"west" ');
    expect(stateOf(done)).toBe('COMPLETED');
    expect(done.artifacts.map(({ name }) => name)).toEqual(['response']);
    expect(textOf(done)).toBe('  Ünïcode 🌍\n"west" ');
    expect(await agent.get(paused.id)).toEqual(done);
  });

  test('is answered SUBMITTED and then WORKING with returnImmediately', async () => {
    const task = await agent.send(asking('Which?').cue, { returnImmediately: true });
    expect(task).toEqual({
      id: expect.stringMatching(/^tsk_\w+$/),
      contextId: expect.stringMatching(/^ctx_\w+$/),
      status: {
        state: 'TASK_STATE_SUBMITTED',
        timestamp: expect.stringMatching(/T[\d:]{8}\.\d{3}Z$/),
      },
    });
    await agent.reaches(task, 'INPUT_REQUIRED');
    expect(stateOf(await agent.reply(task, 'that', { returnImmediately: true }))).toBe('WORKING');
    expect(textOf(await agent.reaches(task, 'COMPLETED'))).toBe('that');
  });

  test('takes a reply the instant that it shows, 100 times over', async () => {
    const numbers = Array.from({ length: 100 }, (_, n) => String(n));
    let task = await agent.send(asking(...numbers).cue);
    for (const n of numbers) {
      expect(textOf(task)).toBe(n);
      task = await agent.reply(task, n);
    }
    expect(textOf(task)).toBe(numbers.join('|'));
  });

  test('may be declined', async () => {
    const chat = asking('Which?');
    await agent.respond(await agent.send(chat.cue), { question: { action: 'decline' } });
    expect(chat.requests[1].results).toMatchObject([{ isError: true, text: /declined/ }]);
  });

  test('shows with its answer in the history, only when that is asked for', async () => {
    const chat = asking('Which?');
    const done = await agent.reply(await agent.send(chat.cue, { messageId: 'first' }), 'that');
    expect(done.history).toBeUndefined();
    const { history } = await agent.get(done.id, 10);
    expect(history.map(({ role, parts }) => `${role} ${parts[0].text}`)).toEqual([
      `ROLE_USER ${chat.cue}`,
      'ROLE_AGENT Which?',
      'ROLE_USER that',
      'ROLE_AGENT that',
    ]);
    expect(history[0].messageId).toBe('first');
    expect((await agent.get(done.id, 1)).history).toEqual(history.slice(-1));
  });
});

describe('a message', () => {
  test('that arrives while the task works is refused, and never kept as the next answer', async () => {
    const model = gate();
    const chat = agent.provider.script([() => model.opened.then(() => ask('Which?')), echo]);
    const task = await agent.send(chat.cue, { returnImmediately: true });
    await agent.reaches(task, 'WORKING');

    expect(await refusal(agent.reply(task, 'early'))).toMatchObject({ code: -32004 });
    await temporal.workflow.getHandle(task.id).signal('reply', 'early too');
    model.open();
    await agent.reaches(task, 'INPUT_REQUIRED');
    expect(textOf(await agent.reply(task, 'in time'))).toBe('in time');
  });

  test("with no taskId starts a new task, even with a waiting task's contextId", async () => {
    const waiting = await agent.send(asking('First?').cue);
    const other = await agent.send(asking('Second?').cue, { contextId: waiting.contextId });
    expect(other.id).not.toBe(waiting.id);
    expect(other.contextId).toBe(waiting.contextId);
    expect(textOf(await agent.get(waiting.id))).toBe('First?');
  });

  test('with a wrong contextId, key, action or round changes nothing', async () => {
    const task = await agent.send(asking('Which?').cue);
    const text = { action: 'respond', text: 'x' };
    const stale = [{ data: { roundId: 'rnd_7', responses: { question: text } } }];
    const refusals = await Promise.all(
      [
        agent.reply(task, 'x', { contextId: 'other' }),
        agent.respond(task, { region: text }),
        agent.respond(task, { question: { action: 'approve' } }),
        agent.respond(task, {}),
        agent.send(stale, { taskId: task.id }),
      ].map(refusal),
    );
    expect(refusals.map(({ code, message }) => [code, message])).toEqual([
      [-32602, `The task's contextId is ${task.contextId}. Send that, or none.`],
      [-32602, 'Round rnd_1 has no request "region". Open: "question".'],
      [-32602, '"question" takes respond or decline, not approve.'],
      [-32602, 'The reply has no responses. Open: "question".'],
      [-32004, 'Round rnd_7 is not open; rnd_1 is.'],
    ]);
    expect(await agent.get(task.id)).toEqual(task);
  });

  test('to an ended task is told why, and who answered', async () => {
    const done = await agent.reply(await agent.send(asking('Which?').cue), 'that');
    const { code, message } = await refusal(agent.reply(done, 'again'));
    expect(code).toBe(-32004);
    expect(message).toMatch(/has ended \(completed\).*already answered by operator/);
  });

  test('that grows past the limit once written as JSON is refused', async () => {
    const message = `{"messageId":"m","role":"ROLE_USER","parts":[{"data":[${Array(150_000).fill('1e20')}]}]}`;
    const body = `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":${message}}}`;
    const response = await fetch(agent.url, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body,
    });
    expect((await response.json()).error).toMatchObject({
      code: -32602,
      message: expect.stringContaining('1536 KiB'),
    });
  });

  test('keeps its metadata from the model', async () => {
    const chat = asking('Which?');
    const task = await agent.send(chat.cue, { metadata: { customer: 'c-4711' } });
    expect(task.metadata).toEqual({ request: { customer: 'c-4711' } });
    expect(JSON.stringify(chat.requests[0].body)).not.toContain('c-4711');
  });
});

describe('the same message, sent twice', () => {
  test('at once, makes one task', async () => {
    const chat = asking('Which?');
    const tasks = await Promise.all([1, 2, 3].map(() => agent.send(chat.cue, { messageId: 'm' })));
    expect(new Set(tasks.map(({ id }) => id)).size).toBe(1);
    expect(tasks.map(stateOf)).toEqual(Array(3).fill('INPUT_REQUIRED'));
    expect(tasks.filter((task) => task.metadata?.repeat)).toHaveLength(2);
    expect(chat.requests).toHaveLength(1);
  });

  test('as a reply, answers one question and not the next', async () => {
    const task = await agent.send(asking('First?', 'Second?').cue);
    const replies = await Promise.all(
      [1, 2, 3].map(() => agent.reply(task, 'a', { messageId: 'r' })),
    );
    expect(replies.map(textOf)).toEqual(Array(3).fill('Second?'));
    expect(replies.filter((each) => each.metadata?.repeat)).toHaveLength(2);
    expect(textOf(await agent.reply(task, 'a', { messageId: 'r' }))).toBe('Second?');
    expect(textOf(await agent.reply(task, 'b', { messageId: 'r' }))).toBe('a|b');
  });

  test('after the task has ended, gets the task as it stands', async () => {
    const chat = asking('Which?');
    const task = await agent.send(chat.cue, { messageId: 'm' });
    const done = await agent.reply(task, 'a', { messageId: 'r' });
    const repeat = { ...done, metadata: { repeat: true } };
    expect(await agent.send(chat.cue, { messageId: 'm' })).toEqual(repeat);
    expect(await agent.reply(task, 'a', { messageId: 'r' })).toEqual(repeat);
    expect(chat.requests).toHaveLength(2);
  });
});

describe('a cancel', () => {
  test('of a waiting task is for good', async () => {
    const task = await agent.send(asking('Which?').cue);
    const canceled = await agent.cancel(task.id);
    expect(stateOf(canceled)).toBe('CANCELED');
    expect(canceled.artifacts).toBeUndefined();
    expect(await refusal(agent.reply(task, 'late'))).toMatchObject({ code: -32004 });

    const workflow = temporal.workflow.getHandle(task.id);
    await expect.poll(async () => (await workflow.describe()).status.name).toBe('CANCELLED');
    expect(stateOf(await agent.cancel(task.id))).toBe('CANCELED');
  });

  test('aborts the model call, and releases the held request', async () => {
    const chat = agent.provider.script([() => new Promise(() => {})]);
    const { id } = await agent.send(chat.cue, { messageId: 'm', returnImmediately: true });
    const held = agent.send(chat.cue, { messageId: 'm' });
    await expect.poll(() => chat.requests.length).toBe(1);
    await agent.cancel(id);
    expect(stateOf(await held)).toBe('CANCELED');
    await expect.poll(() => chat.requests[0].aborted).toBe(true);
  });

  test('of a completed task is refused', async () => {
    const done = await agent.send(agent.provider.script([{ text: 'Done.' }]).cue);
    expect(await refusal(agent.cancel(done.id))).toMatchObject({ code: -32002 });
  });
});

describe("from Temporal's own tools", () => {
  test('a plain string answers, and anything unreadable is ignored', async () => {
    const task = await agent.send(asking('Which?').cue);
    const workflow = temporal.workflow.getHandle(task.id);
    for (const junk of [{ answer: 'x' }, null, ['x'], { id: 'x', responses: null }]) {
      await workflow.signal('reply', junk);
    }
    await workflow.signal('reply');
    await workflow.signal('reply', 'staging');
    expect(textOf(await agent.reaches(task, 'COMPLETED'))).toBe('staging');
    expect((await refusal(agent.reply(task, 'x'))).message).toContain('answered by temporal');
  });

  test('a cancel and a terminate both show', async () => {
    const [one, two] = await Promise.all([1, 2].map(() => agent.send(asking('Which?').cue)));
    await temporal.workflow.getHandle(one.id).cancel();
    await temporal.workflow.getHandle(two.id).terminate('wrong build');
    expect(stateOf(await agent.get(one.id))).toBe('CANCELED');
    const terminated = await agent.get(two.id);
    expect([stateOf(terminated), statusText(terminated)]).toEqual([
      'CANCELED',
      'terminated: wrong build',
    ]);
    expect(await refusal(agent.reply(two, 'x'))).toMatchObject({ code: -32004 });
  });

  test('the current details show what waits, and afterwards the answer, as text', async () => {
    const task = await agent.send(asking('Which `env`?').cue);
    const workflow = temporal.workflow.getHandle(task.id);
    const details = async () =>
      (await workflow.query('__temporal_workflow_metadata')).currentDetails;
    expect(await details()).toContain('```\nWhich `env`?\n```');
    await agent.reply(task, '![x](http://localhost/)');
    expect(await details()).toBe(
      "**Answered:**\n\n- `Which 'env'?` → `![x](http://localhost/)`, by `operator`",
    );
  });

  test('the task query gives the whole task', async () => {
    const chat = asking('Which?');
    const task = await agent.send(chat.cue);
    const whole = await temporal.workflow.getHandle(task.id).query('task');
    expect(whole).toMatchObject({
      taskId: task.id,
      caller: { id: 'operator' },
      status: { state: 'input-required', round: roundOf(task) },
      turns: 1,
      transcript: [{ role: 'system' }, { parts: [{ text: chat.cue }] }, { role: 'assistant' }],
    });
  });
});
