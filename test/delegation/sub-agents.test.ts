import { randomUUID } from 'node:crypto';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { describe, expect, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { browserTest, button, expectAccessible, sees, visitAs } from '../inbox/browser.js';
import { ALWAYS, APPROVE, call, times } from '../long/office.js';
import { a2a, refusal, roundOf, stateOf, statusText, textOf } from '../support/a2a.js';
import { writeFiles } from '../support/agent.js';
import { cleanUp } from '../support/cleanup.js';
import { runCommand } from '../support/command.js';
import { gate } from '../support/gate.js';
import { bearer } from '../support/identity-provider.js';
import { ask } from '../support/provider/index.js';
import { rawHistory } from '../support/temporal.js';
import { askerOf, createFirm, temporal } from './firm.js';

const firm = await createFirm(
  {
    billing: {},
    payments: {},
    till: { lifecycle: { task_acceptance: 'queue', queue_depth: 5 } },
    vault: { lifecycle: { task_acceptance: 'queue', queue_depth: 5 } },
    booth: { lifecycle: { task_acceptance: 'single' } },
    thrift: { budget: { tokens: 1000, roles: ['finance'] } },
    kiosk: {
      expose: true,
      lifecycle: { task_acceptance: 'queue', queue_depth: 5, input_timeout_secs: 1 },
      artifacts: [{ name: 'line', source: '../line.mjs', expose: true }],
    },
  },
  {
    gates: { kiosk: { roles: ['finance'], standing: true } },
    env: { HOLDPOINT_DATABASE_URL: 'file:record.db' },
    manifest: {
      lifecycle: { input_timeout_secs: 7200, escalate: { after_secs: 1, roles: ['sre'] } },
    },
  },
);
await writeFiles(firm.dir, {
  'line.mjs': `export default { name: 'dial', description: 'Is cut off.', run: () => new Promise(() => {
    setTimeout(() => { throw new Error('The line went dead.'); });
  }) };`,
});
await firm.start();
const { to, play, asks, answer, nameOf, ran, treeOf } = firm;
const { operator, caller, lead, deputy, stranger, chief } = firm.people;
const say = (text: string) => ({ action: 'respond', text });
const PAY = [call('pay', { amount: 900 })];

describe('what a sub-agent asks', () => {
  test('rises through any depth, and a client that knows only the top task finishes it in plain text', async () => {
    const leaf = to('payments', ask('Which account?'), [call('sign_in')]);
    const { task, chat, results } = await play([[to('billing', [leaf])]]);
    expect(chat.requests[0].tools).toContainEqual(
      expect.objectContaining({ name: 'billing', description: 'Does the billing.' }),
    );
    expect(textOf(task)).toBe('Which account?');
    const [question] = roundOf(task).requests;
    expect(question.from).toEqual({ agent: nameOf('payments'), taskId: expect.any(String) });
    expect(question.expiresAt).toBeUndefined();

    const form = await caller.reply(task, 'Savings', { messageId: 'same' });
    expect(roundOf(form)).toMatchObject({ roundId: 'rnd_2', requests: [{ secrets: ['pin'] }] });
    // Sent again, it must not be taken for the answer to what is asked now.
    const again = await caller.reply(task, 'Savings', { messageId: 'same' });
    expect(again.metadata.repeat).toBe(true);

    expect(textOf(await caller.reply(task, 'pin-4711'))).toBe('Done.');
    expect(results()).toEqual(['billing: payments: Savings + sign_in done']);
    expect(await firm.effects(askerOf(question))).toMatchObject([{ pin: 'pin-4711' }]);

    const tree = await treeOf(task);
    expect(tree).toMatchObject([
      { taskId: task.id },
      { parentId: task.id, agent: nameOf('billing'), caller: { id: 'caller' } },
      { parentId: tree[1].taskId, chain: [firm.name, nameOf('billing')] },
    ]);
    for (const { taskId, status, costUsd } of tree) {
      expect([status.state, costUsd > 0]).toEqual(['completed', true]);
      expect(await rawHistory(temporal, taskId)).not.toContain('pin-4711');
    }
    const child = await temporal.workflow.getHandle(tree[1].taskId).describe();
    expect(child).toMatchObject({
      parentExecution: { workflowId: task.id },
      taskQueue: `holdpoint/${nameOf('billing')}`,
    });
    expect(await operator.trail(task, 'call.ran')).toMatchObject([
      { tool: 'billing', outcome: 'succeeded' },
    ]);
  });

  test('keeps its own gate: nobody gains a right through the parent, or loses one', async () => {
    const chat = firm.provider.script([
      { calls: [to('payments', [call('refund'), call('wire')])] },
      { text: 'Done.' },
    ]);
    const task = await lead.send(chat.cue);
    const round = roundOf(task);
    const child = askerOf(round.requests[0]);
    const refund = { refund: APPROVE };

    expect(await answer(lead, task, round, refund)).toMatchObject({ http: 403 });
    expect(await answer(operator, task, round, refund)).toMatchObject({ http: 403 });
    expect((await deputy.detail(task)).http).toBe(404);
    expect((await deputy.post(task, 'cancel')).http).toBe(404);
    const confined = a2a(() => firm.url, bearer('confined-token'));
    expect((await refusal(confined.respond(task, refund))).message).toContain('does not reach');

    expect(await answer(chief, task, round, { ...refund, wire: APPROVE })).toMatchObject({
      http: 200,
    });
    expect((await asks(task, 1)).requests).toMatchObject([{ approvedBy: ['chief'], quorum: 2 }]);
    expect(await answer(chief, child, round, { wire: APPROVE })).toMatchObject({ http: 409 });
    expect(textOf(await lead.respond(task, { wire: APPROVE }))).toBe('Done.');

    expect(await ran(child)).toEqual(['refund', 'wire']);
    for (const each of [task, child]) {
      const answers = await operator.trail(each, 'input.answered');
      expect(answers.map(({ actor }) => actor)).toEqual(['chief', 'chief', 'lead']);
    }
  });

  test("has its own deadline, and none of the parent's escalation", async () => {
    const { task, results } = await play([[to('payments', [call('hurry')])]]);
    await caller.reaches(task, 'COMPLETED');
    expect(results()[0]).toContain('failed: input-timeout');
    expect(await operator.trail(task, 'input.expired')).toHaveLength(1);
    expect(await operator.trail(task, 'input.escalated')).toEqual([]);
    expect((await stranger.detail(task)).http).toBe(404);
  });

  test('two ask under the same key, are answered in reverse, and each answer reaches its own', async () => {
    const { task, results } = await play([
      [to('billing', ask('One?')), to('payments', ask('Two?'))],
    ]);
    const round = await asks(task, 2);
    const [first, second] = round.requests;
    expect([first.key, second.key]).toEqual(['question', 'question_2']);

    await answer(caller, task, round, { [second.key]: say(`re ${second.prompt}`) });
    // That one has ended while the other's request was on someone's screen.
    await firm.shows(askerOf(second), { status: { state: 'completed' } });
    await expect.poll(() => operator.trail(task, 'call.ran')).toHaveLength(1);
    const late = await answer(caller, task, round, { [first.key]: say(`re ${first.prompt}`) });
    expect(late.http).toBe(200);
    await caller.reaches(task, 'COMPLETED');
    expect(results()).toEqual(['billing: re One?', 'payments: re Two?']);
  });

  test('one reply may answer several of them, and an edit is checked where it runs', async () => {
    const { task } = await play([[to('billing', PAY), to('payments', PAY)]]);
    const round = await asks(task, 2);
    const edit = { action: 'edit', args: { amount: 9 } };
    expect((await answer(chief, task, round, { pay: APPROVE, pay_2: edit })).http).toBe(200);
    await caller.reaches(task, 'COMPLETED');
    const paid = await Promise.all(round.requests.map((each) => firm.effects(askerOf(each))));
    expect(paid).toMatchObject([[{ amount: 900 }], [{ amount: 9 }]]);
  });

  test.each([1, 2])('answered at the child as at the parent, it is decided once (%i)', async () => {
    const { task } = await play([[to('billing', [to('payments', PAY)])]]);
    const round = roundOf(task);
    const child = askerOf(round.requests[0]);
    const [above, below] = await Promise.all([
      answer(chief, task, round, { pay: { action: 'reject' } }),
      answer(lead, child, round, { pay: APPROVE }),
    ]);
    expect([above.http, below.http].sort()).toEqual([200, 409]);
    await caller.reaches(task, 'COMPLETED');
    expect(await ran(child)).toEqual(below.http === 200 ? ['pay'] : []);
    expect(await operator.trail(task, 'input.answered')).toMatchObject([
      { actor: below.http === 200 ? 'lead' : 'chief' },
    ]);
  });

  test('is in the inbox once, and is notified and counted once, with its chain', async () => {
    const contextId = randomUUID();
    const word = `w${randomUUID().slice(0, 8)}`;
    const { task } = await play([[to('billing', [to('payments', [call('pay', { word })])])]], {
      contextId,
    });
    const { id } = askerOf(roundOf(task).requests[0]);
    const listed = async (person, query: string) =>
      (await person.api('GET', `/tasks?q=${word}&${query}`)).tasks.map(({ taskId }) => taskId);
    await expect.poll(() => listed(operator, 'state=live')).toHaveLength(3);
    expect(await listed(operator, 'state=input-required')).toEqual([id]);
    expect(await listed(chief, 'answerable=true')).toEqual([id]);
    const own = await caller.rpc('ListTasks', { contextId, status: 'TASK_STATE_INPUT_REQUIRED' });
    expect(own.tasks).toMatchObject([{ id: task.id }]);

    await chief.respond(task, { pay: APPROVE });
    await firm.receiver.at('/all', `"taskId":"${task.id}"`).until('task.ended');
    await firm.receiver.at('/all', `"taskId":"${id}"`).until('task.ended');
    const told = firm.receiver.at('/all', word).taken();
    expect(told.map(({ body }) => body)).toMatchObject([
      { type: 'input.requested', data: { taskId: id, chain: [firm.name, nameOf('billing')] } },
      { type: 'input.answered', data: { taskId: id, actor: 'chief' } },
    ]);
    const { requests } = await operator.api('GET', '/insights');
    const counted = requests.map(({ agent }) => agent);
    expect(counted).toContain(nameOf('payments'));
    expect(counted).not.toContain(firm.name);
  });

  test('a standing approval stays in the task where it was given', async () => {
    const tips = () => to('payments', [call('tip', { n: 1 })], [call('tip', { n: 2 })]);
    const { task } = await play([[tips()], [tips()]]);
    const second = await chief.respond(task, { tip: ALWAYS });
    const [before, now] = [task, second].map((each) => askerOf(roundOf(each).requests[0]));
    expect([await ran(before), await ran(now)]).toEqual([['tip', 'tip'], []]);
  });

  test('a reply that is too late for one of them says that its other answer has counted', async () => {
    const { task } = await play([[to('billing', PAY), to('payments', PAY)]]);
    const round = await asks(task, 2);
    await answer(chief, task, round, { pay: { action: 'reject' } });
    // As a gateway stores it that has not yet seen the first answer.
    await temporal.workflow.getHandle(task.id).signal('reply', {
      id: 'rpl_late',
      roundId: round.roundId,
      responses: { pay: APPROVE, pay_2: APPROVE },
      actor: { id: 'chief', roles: ['finance'] },
      receivedAt: new Date().toISOString(),
    });
    await caller.reaches(task, 'COMPLETED');
    expect(await Promise.all(round.requests.map(askerOf).map(ran))).toEqual([[], ['pay']]);
    expect(await operator.trail(task, 'input.refused')).toMatchObject([
      { message: expect.stringMatching(/"pay" was already answered.*"pay_2".*has counted/) },
    ]);
  });

  test('a delegation that has not begun is asked for once its standing approval is revoked', async () => {
    const [first, second, third] = [{ text: 'a' }, PAY, { text: 'c' }].map((turn) =>
      to('kiosk', turn),
    );
    const { task, results } = await play([[first], [second, third]]);
    const paying = await chief.respond(task, { kiosk: ALWAYS });
    expect((await chief.api('DELETE', `/tasks/${task.id}/grants/kiosk`)).http).toBe(200);
    await answer(chief, task, roundOf(paying), { pay: APPROVE });
    await firm.shows(task, {
      status: { round: { requests: [{ tool: 'kiosk', args: third.args }] } },
    });
    expect(third.chat.requests).toEqual([]);
    await answer(chief, task, await asks(task, 1), { kiosk: APPROVE });
    await caller.reaches(task, 'COMPLETED');
    expect(results()).toEqual(['a', 'kiosk: pay done', 'c']);
  });
});

describe('through the MCP gate', () => {
  async function callAsLead(name: string, args = {}) {
    const client = new Client({ name: 'test', version: '1' });
    const url = new URL(`${firm.url}/agents/${nameOf('kiosk')}/mcp`);
    const requestInit = { headers: bearer('lead-token') };
    await client.connect(new StreamableHTTPClientTransport(url, { requestInit }));
    cleanUp(() => client.close());
    const { isError, content } = await client.callTool({ name, arguments: args });
    return { isError, text: content.map(({ text }) => text).join('\n') };
  }

  test('the client does not decide the approvals of a retry either', async () => {
    let isDown = true;
    const chat = firm.provider.script([
      () => (isDown ? { error: { status: 400, message: 'No such model' } } : { calls: PAY }),
      { text: 'Done.' },
    ]);
    const { text } = await callAsLead(nameOf('kiosk'), { message: chat.cue });
    expect(text).toContain('may have taken effect');
    isDown = false;
    const { taskId } = (await lead.post({ id: /tsk_\w+/.exec(text)[0] }, 'retry')).task;
    const round = await asks({ id: taskId }, 1);
    expect((await answer(lead, { id: taskId }, round, { pay: APPROVE })).http).toBe(403);
    expect((await answer(deputy, { id: taskId }, round, { pay: APPROVE })).http).toBe(200);
  });

  test('a call that was cut off says so, though no one answered whether to run it again', async () => {
    expect(await callAsLead('dial')).toEqual({
      isError: true,
      text: expect.stringContaining('its outcome is unknown'),
    });
  });
});

describe('how a delegation ends', () => {
  const deep = async () => {
    const played = await play([[to('billing', [to('payments', PAY)])]]);
    const [, middle, leaf] = (await treeOf(played.task)).map(({ taskId }) => ({ id: taskId }));
    return { ...played, middle, leaf };
  };
  const CANCELED = { status: { state: 'canceled' } };

  test('a cancel has reached all the way down when it is acknowledged', async () => {
    const { task, middle, leaf } = await deep();
    await caller.cancel(task.id);
    expect((await answer(lead, leaf, roundOf(task), { pay: APPROVE })).http).toBe(409);
    for (const each of [middle, leaf]) expect(await operator.detail(each)).toMatchObject(CANCELED);
    await temporal.workflow
      .getHandle(task.id)
      .result()
      .catch(() => {});
    expect(await ran(leaf)).toEqual([]);
  });

  test.each(['cancel', 'terminate'])("Temporal's own %s of the parent does too", async (verb) => {
    const { task, leaf } = await deep();
    await temporal.workflow.getHandle(task.id)[verb]();
    await firm.shows(leaf, CANCELED);
  });

  test('steering withdraws a delegation that waits for a person, all the way down', async () => {
    const { task, chat, leaf, results } = await deep();
    const steering = { taskId: task.id, metadata: { steer: true } };
    expect(textOf(await caller.send('Stop.', steering))).toBe('Done.');
    expect(await operator.detail(leaf)).toMatchObject(CANCELED);
    expect(results()[0]).toContain('it was withdrawn');
    expect(chat.requests.at(-1).userTexts.at(-1)).toContain('Stop.');
    expect(await operator.trail(task, 'input.withdrawn')).toMatchObject([{ actor: 'caller' }]);
  });

  test('steering leaves one that works alone until it asks, and a question about an unknown outcome open', async () => {
    const busy = to('billing', [call('slow')], PAY);
    const { task } = await play([[busy, to('payments', [call('tip', { crash: true })])]]);
    await chief.respond(task, { tip: APPROVE }, { returnImmediately: true });
    await firm.shows(task, { status: { round: { requests: [{ reason: 'outcome-unknown' }] } } });
    const working = {
      id: (await treeOf(task)).find(({ agent }) => agent === nameOf('billing')).taskId,
    };
    await expect.poll(() => ran(working)).toEqual(['slow']);
    expect(await caller.post(task, 'messages', { text: 'Stop.' })).toMatchObject({
      running: 'billing',
    });
    await writeFiles(firm.dir, { [`${working.id}.go`]: '' });
    await firm.shows(working, CANCELED);
    expect(await ran(working)).toEqual(['slow']);
    expect((await asks(task, 1)).requests).toMatchObject([{ reason: 'outcome-unknown' }]);
  });

  test.each([
    ['canceled', ({ id }) => operator.post({ id }, 'cancel'), 'was canceled. '],
    [
      'terminated',
      ({ id }) => temporal.workflow.getHandle(id).terminate(),
      'was canceled: terminated',
    ],
  ])(
    'a child that is %s is an error result, and takes those below it along',
    async (_, end, told) => {
      const { task, chat, middle, leaf } = await deep();
      await end(middle);
      await caller.reaches(task, 'COMPLETED');
      expect(chat.requests.at(-1).results).toMatchObject([
        { isError: true, text: expect.stringContaining(told) },
      ]);
      await firm.shows(leaf, CANCELED);
    },
  );

  test('one that fails is too, and cannot be retried by itself', async () => {
    const broken = { error: { status: 400, message: 'No such model' } };
    const { task, chat } = await play([[to('billing', broken)]]);
    expect(chat.requests.at(-1).results).toMatchObject([
      { isError: true, text: expect.stringContaining('No such model') },
    ]);
    const [, child] = await treeOf(task);
    const { http, error } = await operator.post({ id: child.taskId }, 'retry');
    expect([http, error.message]).toEqual([400, expect.stringContaining(task.id)]);
  });

  test('erasing a task erases its sub-agents', async () => {
    const { task, middle, leaf } = await deep();
    await chief.respond(task, { pay: APPROVE });
    const { erased } = await operator.api('POST', '/erasures', { taskIds: [task.id] });
    expect(erased.sort()).toEqual([task.id, middle.id, leaf.id].sort());
    await expect(temporal.workflow.getHandle(leaf.id).describe()).rejects.toThrow();
    expect((await operator.detail(leaf)).http).toBe(404);
  });
});

describe('limits', () => {
  test('an agent that delegates to itself stops at a depth of 5', async () => {
    const cue = `cue-${randomUUID()}`;
    const again = { calls: [call('billing', { message: cue })] };
    firm.provider.script([again, ({ results }) => ({ text: results[0].text })], { cue });
    const task = await caller.send(cue);
    expect(textOf(task)).toContain('limited to a depth of 5');
    expect(await treeOf(task)).toHaveLength(6);
  });

  test('16 run at once, the rest wait, and a later call waits for them all', async () => {
    const { task, results } = await play([
      [...times(17, (n) => to('payments', ask(`${n}?`))), call('note')],
    ]);
    const round = await asks(task, 16);
    expect(await operator.trail(task, 'task.delegated')).toHaveLength(16);
    await answer(
      caller,
      task,
      round,
      Object.fromEntries(round.requests.map(({ key, prompt }) => [key, say(prompt)])),
    );
    await firm.shows(task, { status: { round: { requests: [{ prompt: '16?' }] } } });
    expect(await ran(task)).toEqual([]);
    await caller.reply(task, '16?');
    expect(results()).toEqual([...times(17, (n) => `payments: ${n}?`), 'note done']);
  });

  test('an agent with one place lends it to itself, and siblings take turns', async () => {
    const { task, results } = await play([
      [to('booth', [to('billing', [to('booth', { text: 'a' })])]), to('booth', { text: 'b' })],
    ]);
    expect([textOf(task), results()]).toEqual(['Done.', ['booth: billing: a', 'b']]);
  });

  test('two agents with queues that delegate to each other do not deadlock', async () => {
    const both = gate();
    const crossing = (other: string) =>
      firm.provider.script([
        { chunks: [both.opened], calls: [to(other, { text: 'served' })] },
        ({ results }) => ({ text: results[0].text }),
      ]);
    const chats = [crossing('vault'), crossing('till')];
    const tasks = ['till', 'vault'].map((member, at) => firm.at(member).send(chats[at].cue));
    await expect.poll(() => chats.map(({ requests }) => requests.length)).toEqual([1, 1]);
    both.open();
    expect((await Promise.all(tasks)).map(textOf).join()).toContain('busy with another task');
  });

  describe('a budget covers the whole tree', () => {
    const costly = (turn) => ({ ...turn, usage: { input: 600, output: 0 } });
    const cheap = (turn) => ({ ...turn, usage: { input: 1, output: 0 } });
    async function spend() {
      const leaves = times(2, () =>
        to('payments', costly({ calls: [call('tip')] }), cheap({ text: 'paid' })),
      );
      const middle = to('billing', cheap({ calls: leaves }), cheap({ text: 'both' }));
      const chat = firm.provider.script([cheap({ calls: [middle] }), cheap({ text: 'Done.' })]);
      const task = await firm.at('thrift').send(chat.cue);
      await answer(chief, task, await asks(task, 2), { tip: APPROVE, tip_2: APPROVE });
      await firm.shows(task, { status: { round: { requests: [{ reason: 'budget' }] } } });
      const turns = () => leaves.map(({ chat }) => chat.requests.length);
      return { task, turns, round: await asks(task, 1) };
    }

    test('one question holds every branch, and a yes lets them all go on', async () => {
      const { task, turns, round } = await spend();
      expect(round.requests[0].prompt).toMatch(
        /thrift and its sub-agents have used .*1,202 tokens/,
      );
      expect(turns()).toEqual([1, 1]);
      expect((await answer(caller, task, round, { budget: APPROVE })).http).toBe(403);
      const [{ from, route }] = round.requests;
      const fromBelow = await fetch(`${firm.url}/api/tasks/${from.taskId}/replies`, {
        method: 'POST',
        headers: { ...bearer('below-token'), 'content-type': 'application/json' },
        body: JSON.stringify({
          roundId: route.roundId,
          responses: { budget: APPROVE },
          idempotencyKey: 'below',
        }),
      });
      expect((await fromBelow.json()).error.message).toContain('thrift, which your credential');
      await answer(chief, task, round, { budget: APPROVE });
      expect(textOf(await firm.at('thrift').reaches(task, 'COMPLETED'))).toBe('Done.');
    });

    test('a no fails the task, and no model is called again', async () => {
      const { task, turns, round } = await spend();
      await answer(chief, task, round, { budget: { action: 'reject' } });
      expect(statusText(await firm.at('thrift').reaches(task, 'FAILED'))).toBe('budget-exceeded');
      expect(turns()).toEqual([1, 1]);
    });

    test('if the task that asks is canceled, another asks in its place', async () => {
      const { task, round } = await spend();
      const { id } = askerOf(round.requests[0]);
      await operator.post({ id }, 'cancel');
      const other = expect.not.stringContaining(id);
      await firm.shows(task, {
        status: { round: { requests: [{ reason: 'budget', from: { taskId: other } }] } },
      });
    });
  });
});

test('the client library and the commands show the tree and the chain', async () => {
  const { task } = await play([[to('billing', [to('payments', PAY)])]]);
  const handle = connect({ url: firm.url, token: 'chief-token' }).task(task.id);
  expect((await handle.tree()).map(({ agent }) => agent)).toEqual([
    firm.name,
    nameOf('billing'),
    nameOf('payments'),
  ]);
  expect(await treeOf(askerOf(roundOf(task).requests[0]), lead)).toHaveLength(1);
  const { stdout } = await runCommand(['show', task.id, '--token', 'chief-token'], {
    cwd: firm.dir,
  });
  expect(stdout).toMatch(
    /Delegations\n.*\n.* {4}\S+billing +input-required · cost \$.*\n.* {6}\S+payments/,
  );
  expect(stdout).toContain(`${nameOf('billing')} → ${nameOf('payments')}`);
  expect((await handle.result({ onInput: () => 'yes' })).state).toBe('completed');
});

browserTest("a task's page shows its tree, and takes the answer to a risen request", async () => {
  const { task } = await play([[to('billing', [to('payments', PAY)])]]);
  const page = await visitAs('chief-token', `${firm.url}/inbox/tasks/${task.id}`);
  await sees(page, `${firm.name} → ${nameOf('billing')} → ${nameOf('payments')}`);
  const branches = page.getByRole('region', { name: 'Delegations' }).getByRole('listitem');
  await expect
    .poll(() => branches.allInnerTexts())
    .toEqual(times(3, () => expect.stringMatching(/Waiting\s+Cost \$/)));
  await expectAccessible(page);
  await button(page, 'Approve').click();
  await expect
    .poll(() => branches.allInnerTexts())
    .toEqual(times(3, () => expect.stringContaining('Completed')));
  expect(stateOf(await caller.get(task.id))).toBe('COMPLETED');
});
