import { describe, expect, test } from 'vitest';
import { refusal, stateOf, statusText, textOf } from '../support/a2a.js';
import { type Agent, startAgent } from '../support/agent.js';
import { ask } from '../support/provider/index.js';
import { temporalClient } from '../support/temporal.js';

const temporal = temporalClient();

function send(agent: Agent, options = {}) {
  return agent.send(agent.provider.script([ask('Go on?'), { text: 'Done.' }]).cue, options);
}

describe('task_acceptance', () => {
  test('single rejects a task while another is live, across a restart, however that one ends', async () => {
    const agent = await startAgent({ manifest: { lifecycle: { task_acceptance: 'single' } } });
    const first = await send(agent, { returnImmediately: true });
    const rejected = await send(agent);
    expect(stateOf(rejected)).toBe('REJECTED');
    expect(statusText(rejected)).toBe('The agent is busy with another task.');
    await agent.reaches(first, 'INPUT_REQUIRED');

    await agent.restart();
    expect(stateOf(await send(agent))).toBe('REJECTED');

    let holder = first;
    for (const end of [
      () => agent.reply(holder, 'yes'),
      () => agent.cancel(holder.id),
      () => temporal.workflow.getHandle(holder.id).terminate(),
    ]) {
      await end();
      holder = await send(agent);
      expect(stateOf(holder)).toBe('INPUT_REQUIRED');
    }

    await agent.cancel(holder.id);
    const racers = await Promise.all([1, 2, 3, 4].map(() => send(agent)));
    expect(racers.map(stateOf).sort()).toEqual([
      'INPUT_REQUIRED',
      'REJECTED',
      'REJECTED',
      'REJECTED',
    ]);
  });

  test('queue runs tasks one at a time, in order, and holds its depth across a restart', async () => {
    const lifecycle = { task_acceptance: 'queue', queue_depth: 3 };
    const agent = await startAgent({ manifest: { lifecycle } });
    const enqueue = () => send(agent, { returnImmediately: true });
    const [first, second, third, fourth] = [
      await enqueue(),
      await enqueue(),
      await enqueue(),
      await enqueue(),
    ];
    expect(stateOf(await send(agent))).toBe('REJECTED');
    await agent.reaches(first, 'INPUT_REQUIRED');

    await agent.restart();
    expect(statusText(await send(agent))).toContain('its queue of 3 is full');
    await agent.cancel(third.id);
    const fifth = await enqueue();
    expect(stateOf(await agent.get(second.id))).toBe('SUBMITTED');

    await agent.reply(first, 'yes');
    await agent.reaches(second, 'INPUT_REQUIRED');
    expect(stateOf(await agent.get(fourth.id))).toBe('SUBMITTED');
    await temporal.workflow.getHandle(second.id).terminate();
    await agent.reaches(fourth, 'INPUT_REQUIRED');
    expect(stateOf(await agent.get(fifth.id))).toBe('SUBMITTED');
    await agent.cancel(fourth.id);
    await agent.reaches(fifth, 'INPUT_REQUIRED');
  });

  test('none refuses a new task, and lets one that waits be answered', async () => {
    const agent = await startAgent();
    const task = await send(agent);
    await agent.writeManifest({ lifecycle: { task_acceptance: 'none' } });
    await agent.restart();
    expect(await refusal(send(agent))).toMatchObject({ code: -32601 });
    expect(stateOf(await agent.reply(task, 'yes'))).toBe('COMPLETED');
  });
});

describe('an agent with two turns and threaded conversations', async () => {
  const manifest = { inference: { max_turns: 2 }, lifecycle: { conversation: 'threaded' } };
  const agent = await startAgent({ manifest });

  test('fails a task that needs a third, as a failed workflow', async () => {
    const chat = agent.provider.script(() => ({ calls: [{ tool: 'missing' }] }));
    const task = await agent.send(chat.cue);
    expect([stateOf(task), statusText(task)]).toEqual(['FAILED', 'max-turns']);
    expect(chat.requests).toHaveLength(2);
    expect((await temporal.workflow.getHandle(task.id).describe()).status.name).toBe('FAILED');
  });

  test('tells a new task of the earlier ones in its context, and of no others', async () => {
    const say = (text: string, turn: object, contextId: string) =>
      agent.send(`${agent.provider.script([turn]).cue} ${text}`, { contextId });
    await say('Name a colour.', { text: 'Teal.' }, "it's ours");
    await say('Deploy.', ask('Where to?'), "it's ours");
    await say('Name a fruit.', { text: 'Quince.' }, 'theirs');
    const listed = `HoldpointAgent = '${agent.name}' AND HoldpointState != 'working'`;
    await expect.poll(async () => (await temporal.workflow.count(listed)).count).toBe(4);

    const told = textOf(
      await say(
        'What did you say?',
        ({ userTexts }) => ({ text: userTexts.join('\n') }),
        "it's ours",
      ),
    );
    expect(told).toMatch(
      /Name a colour.*"response":"Teal\."}\n.*Deploy.*"stillWaitingFor":"Where to\?"}\n/,
    );
    expect(told).toMatch(/What did you say\?$/);
    expect(told).not.toContain('Quince');
  });

  test("is blind to another agent's tasks on the same cluster", async () => {
    const other = await startAgent({ provider: agent.provider });
    const { cue } = agent.provider.script([ask('Go on?')]);
    const [ours, theirs] = await Promise.all(
      [agent, other].map((each) => each.send(cue, { messageId: 'm' })),
    );
    expect(ours.id).not.toBe(theirs.id);
    for (const call of [
      agent.get(theirs.id),
      agent.reply(theirs, 'yes'),
      agent.cancel(theirs.id),
    ].map(refusal)) {
      expect(await call).toMatchObject({ code: -32001 });
    }
  });
});

test('after_task: exit stops the command once its work is done, and not while a task waits', async () => {
  const agent = await startAgent({ manifest: { lifecycle: { after_task: 'exit' } } });
  const [one, two] = [await send(agent), await send(agent)];
  const run = await agent.restart();
  await agent.reply(one, 'yes');
  expect(stateOf(await agent.reply(two, 'yes'))).toBe('COMPLETED');
  expect(await run.exited).toMatchObject({ code: 0 });
});
