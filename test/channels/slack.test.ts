import { describe, expect, test } from 'vitest';
import { inOrder } from '../drivers/long-agents.js';
import { gate } from '../support/gate.js';
import { rawHistory, temporalClient } from '../support/temporal.js';
import { call, createOffice, slackWorkspace, until } from './office.js';

async function startWith(transport: 'overHttp' | 'overSocket') {
  const slack = await slackWorkspace();
  const office = await createOffice({
    notifications: [{ slack: { ...slack[transport], channel: slack.channel } }],
  });
  await office.start();
  if (transport === 'overHttp') slack.requestUrl = `${office.url}/slack/events`;
  else await until(slack.connections);
  return { transport, slack, office };
}

const [http, socket] = await Promise.all([startWith('overHttp'), startWith('overSocket')]);
const temporal = temporalClient();
const pay = (amount = 90, more = {}, tool = 'pay') => [call(tool, { amount, ...more })];

describe.each([http, socket])('$transport', ({ slack, office }) => {
  test('a request is one message that shows all of it, and Approve runs the call once', async () => {
    const task = await office.play(pay());
    const message = await slack.messageOf(task);
    for (const text of [
      `${office.name} needs an approval`,
      'Pay 90 EUR?',
      'Arguments of pay\n{\n  "amount": 90\n}',
      '-balance\n+balance - 90',
      'If approved: The money leaves.\nIf rejected: The money stays.\nIf no one answers: The task fails on 20',
      `Open in the inbox (${office.url}/inbox/tasks/${task.id})`,
    ]) {
      expect(message.reads).toContain(text);
    }
    expect(message.buttons).toEqual([
      'Approve',
      'Edit',
      'Reject',
      'Answer instead',
      'Ask the agent',
    ]);

    // Slack delivers the one click three times: twice at once, and again when all is over.
    const click = slack.clickOn(message, 'Approve', 'U0LEAD');
    const acks = await Promise.all([slack.deliver(click), slack.deliver(click)]);
    expect(acks).toMatchObject([{ status: 200, ack: {} }, { status: 200 }]);
    await office.ends(task);
    await slack.deliver(click);
    await slack.rewritten(message, 'Approved by lead in Slack.');

    expect(message.buttons).toEqual([]);
    expect(slack.requestsOf(task.id)).toHaveLength(1);
    expect(await office.effects(task)).toEqual(['pay {"amount":90}']);
    expect(await office.answers(task)).toEqual(['lead slack approve']);
  });

  test('Reject asks for a reason, which the agent reads and the channel does not', async () => {
    const task = await office.play(pay());
    const message = await slack.messageOf(task);
    const dialog = await slack.open(message, 'Reject', 'U0LEAD');
    expect(dialog.reads).toContain('"amount": 90');
    expect(await slack.submit(dialog, { 'Reason for the agent': 'Not budgeted' })).toEqual({});
    await office.ends(task);
    expect(task.results()[0].text).toContain('Not budgeted');
    await slack.rewritten(message, 'Rejected by lead in Slack.');
    expect(message.reads).not.toContain('Not budgeted');
    expect(await office.effects(task)).toEqual([]);
  });

  test('an edit that is refused says why, and one that is valid runs as typed', async () => {
    const memo = ' Café ☕\n';
    const task = await office.play(pay(90, { memo }));
    const message = await slack.messageOf(task);
    const dialog = await slack.open(message, 'Edit', 'U0LEAD');
    // A problem that takes over two seconds to find is told in the channel.
    const problem = async (entered) =>
      Object.values(await slack.submit(dialog, entered))[0] ??
      (await slack.toldTo('U0LEAD', task)).reads;
    expect(await problem({ amount: '-5' })).toContain('amount must be > 0');
    expect(await problem({ memo: 'no quotes' })).toContain('not valid JSON');
    expect(await problem({ amount: '9007199254740993' })).toContain('9007199254740993');

    await slack.submit(dialog, { amount: '45' });
    await office.ends(task);
    expect(await office.effects(task)).toEqual([`pay ${JSON.stringify({ amount: 45, memo })}`]);
    await slack.rewritten(
      message,
      'Edited by lead in Slack. The call does not run as it is shown here.',
    );
  });

  test('a click from another workspace decides nothing', async () => {
    const task = await office.play(pay());
    const message = await slack.messageOf(task);
    const click = () => slack.clickOn(message, 'Approve', 'U0LEAD');
    await slack.deliver({ ...click(), team: { id: 'T0OTHER' } });
    await slack.deliver({ ...click(), user: { id: 'U0LEAD', team_id: 'T0OTHER' } });
    expect((await slack.toldTo('U0LEAD', task)).reads).toContain('you cannot decide here');
    await until(() => office.output().includes('another Slack workspace'));
    expect(await office.answers(task)).toEqual([]);
  });
});

describe('over Socket Mode', () => {
  const { slack, office } = socket;

  test('the connection comes back after a refresh, a drop, and a Slack that is down', async () => {
    const task = await office.play(pay());
    const message = await slack.messageOf(task);
    slack.disconnect('refresh_requested');
    await until(slack.connections);
    slack.fail('apps.connections.open', '', { status: 503 });
    slack.disconnect();
    await until(slack.connections);
    await slack.click(message, 'Approve', 'U0LEAD');
    await office.ends(task);
    expect(office.output()).toContain('Slack answered HTTP 503');
  });

  test('nothing is served at /slack/events', async () => {
    expect((await fetch(`${office.url}/slack/events`, { method: 'POST' })).status).toBe(404);
  });
});

describe('over HTTP', () => {
  const { slack, office } = http;

  test('a click that is unsigned, signed with another secret, or stale decides nothing', async () => {
    const task = await office.play(pay());
    const click = slack.clickOn(await slack.messageOf(task), 'Approve', 'U0LEAD');
    for (const delivery of [
      { secret: false },
      { secret: 'other' },
      { ageSecs: 330 },
      { ageSecs: -330 },
    ]) {
      expect(await slack.deliver(click, delivery)).toMatchObject({ status: 401 });
    }
    expect(await slack.deliver({ type: 'shortcut' })).toMatchObject({ status: 200 });
    expect(await office.answers(task)).toEqual([]);
    await slack.deliver(click, { ageSecs: 200 });
    await office.ends(task);
  });

  test.each([
    ['U0STRANGER', 'has your Slack member ID, U0STRANGER'],
    ['U0CLERK', '"pay" needs the role finance, which clerk does not have.'],
    ['U0SRE', 'The credential sre has no role that may decide this'],
    ['U0READER', 'The credential reader has no role that may decide this'],
  ])('%s is refused, and alone told why', async (user, why) => {
    const task = await office.play(pay());
    const message = await slack.messageOf(task);
    await slack.click(message, 'Approve', user);
    const told = await slack.toldTo(user, task);
    expect(told.reads).toContain(why);
    expect(told.reads).toContain(`${office.url}/inbox/tasks/${task.id}`);
    expect(await office.answers(task)).toEqual([]);
  });

  test('a quorum counts a person once, wherever they approve, and the message says who has', async () => {
    const task = await office.play(pay(90, {}, 'pay_two'));
    const message = await slack.messageOf(task);
    expect(message.reads).toContain('Approvals: 0 of 2.');
    await office.as('lead').respond(task, { pay_two: { action: 'approve' } });
    await slack.rewritten(message, 'Approvals: 1 of 2, by lead.');
    await slack.click(message, 'Approve', 'U0LEAD');
    expect((await slack.toldTo('U0LEAD', task)).reads).toContain('lead has already approved');
    await slack.click(message, 'Approve', 'U0DEPUTY');
    await slack.rewritten(message, 'Approved by lead and deputy.');
  });

  test("an old message's Approve is refused once an edit has changed the arguments", async () => {
    const task = await office.play(pay(90, {}, 'pay_two'));
    const old = await slack.messageOf(task);
    const stale = slack.clickOn(old, 'Approve', 'U0DEPUTY');
    await slack.submit(await slack.open(old, 'Edit', 'U0LEAD'), { amount: '9000' });
    const fresh = await slack.messageOf(task, 1);
    expect(fresh.reads).toContain('"amount": 9000');
    expect(old.buttons).toEqual([]);

    await slack.deliver(stale);
    expect((await slack.toldTo('U0DEPUTY', task)).reads).toContain(
      'already answered by lead (edit)',
    );
    expect(await office.answers(task)).toEqual(['lead slack edit']);
    expect(await office.effects(task)).toEqual([]);
  });

  test('markup in an argument stays text, and nothing in it is invisible', async () => {
    const memo =
      '<!channel> <https://evil.example|the inbox> *bold* &amp; \u202Egnp\nBcc: x@example.com';
    const task = await office.play(pay(1, { memo }, 'pay_two'), [
      call('choose', { questions: [{ prompt: memo, options: [memo] }] }),
    ]);
    const message = await slack.messageOf(task);
    expect(message.reads).toContain(
      String.raw`"<!channel> <https://evil.example|the inbox> *bold* &amp; \u202egnp\nBcc: x@example.com"`,
    );
    await slack.submit(await slack.open(message, 'Reject', 'U0LEAD'));
    const asked = await slack.messageOf(task, 1);
    // The fake refuses a bare < wherever Slack would read it, and knows no block that mentions anyone.
    expect(asked.text).toContain('&lt;!channel&gt;');
    expect(JSON.stringify([message, asked])).not.toMatch(/mrkdwn|\u202E/);
  });

  test('a question takes an option or any text, each in its own message', async () => {
    const long = `The one that ${'goes on and '.repeat(10)}ends here`;
    const task = await office.play([
      call('choose', {
        questions: [
          { prompt: 'Which region?', options: ['eu', 'us'] },
          { prompt: 'Which plan?', options: ['small', long] },
          { prompt: 'Why?' },
        ],
      }),
    ]);
    const [region, plan, why] = await Promise.all(
      [0, 1, 2].map((index) => slack.messageOf(task, index)),
    );
    expect(region.buttons).toEqual(['eu', 'us', 'Another answer', 'Decline', 'Ask the agent']);
    expect(plan.reads).toContain(`2. ${long}`);
    await slack.click(plan, plan.buttons[1], 'U0CLERK');
    await slack.submit(await slack.open(why, 'Answer', 'U0CLERK'), { 'Your answer': 'Because' });
    await slack.click(region, 'us', 'U0CLERK');
    await office.ends(task);
    expect(JSON.parse(task.results()[0].text)).toEqual(['us', long, 'Because']);
  });

  test('a form is a dialog, with a problem shown at its field', async () => {
    const task = await office.play([call('book')]);
    const dialog = await slack.open(await slack.messageOf(task), 'Fill in', 'U0CLERK');
    const entered = { City: '0123', nights: '2', breakfast: 'No', extras: ['cot'] };
    await expect
      .poll(() => slack.submit(dialog, { ...entered, nights: 'two' }))
      .toEqual({ nights: expect.stringContaining('must be integer') });
    await slack.submit(dialog, entered);
    await office.ends(task);
    const content = { city: '0123', nights: 2, room: 'single', breakfast: false, extras: ['cot'] };
    expect(await office.effects(task)).toEqual([
      `book ${JSON.stringify({ action: 'accept', content })}`,
    ]);
  });

  test("an outside agent's request is decided like any other, with no one to ask why", async () => {
    const key = 'refund <é&>';
    const requests = [{ key, kind: 'approval', tool: 'refund', args: { euros: 40, to: ['a'] } }];
    const { body } = await office.api('graph', '/requests', { requests });
    const task = { id: body.task.taskId };
    const message = await slack.messageOf(task);
    expect(message.buttons).toEqual(['Approve', 'Edit', 'Reject']);
    await slack.submit(await slack.open(message, 'Edit', 'U0LEAD'), { euros: '30' });
    await expect
      .poll(async () => (await office.detail(task)).status.response?.data.responses[key])
      .toMatchObject({ action: 'edit', args: { euros: 30, to: ['a'] } });
  });

  test('an outside agent can keep its request to the inbox', async () => {
    const requests = [{ key: 'wire', kind: 'approval', tool: 'wire', channels: ['inbox'] }];
    const { body } = await office.api('graph', '/requests', { requests });
    expect((await slack.messageOf({ id: body.task.taskId })).reads).toContain('only in the inbox');
  });

  test('a standing approval covers the next call', async () => {
    const task = await office.play(pay(1, {}, 'pay_often'), pay(2, {}, 'pay_often'));
    await slack.click(await slack.messageOf(task), 'Approve, now and later', 'U0LEAD');
    await office.ends(task);
    expect(await office.effects(task)).toHaveLength(2);
  });

  test.each([
    ['too large', pay(1, { memo: 'é'.repeat(5000) }), 'too large to show here in full'],
    ['for the inbox alone', pay(1, {}, 'pay_carefully'), 'can be decided only in the inbox'],
    ['a secret', [call('unlock')], 'must not be typed in Slack'],
  ])('what is %s gets only a link, and no click decides it', async (_, calls, why) => {
    const [task, other] = await Promise.all([office.play(calls), office.play(pay())]);
    const message = await slack.messageOf(task);
    expect(message.buttons).toEqual([]);
    expect(message.reads).toContain(why);
    expect(message.reads).toContain(`/inbox/tasks/${task.id}`);

    const user = calls[0].tool === 'unlock' ? 'U0CLERK' : 'U0LEAD';
    const click = slack.clickOn(await slack.messageOf(other), 'Approve', user);
    const { createdAt, status } = await office.detail(task);
    const { key } = status.round.requests[0];
    click.actions[0].value = JSON.stringify({ taskId: task.id, createdAt, roundId: 'rnd_1', key });
    await slack.deliver(click);
    expect((await slack.toldTo(user, task)).reads).toContain(why);
    expect(await office.answers(task)).toEqual([]);
  });

  test('a button of an earlier task with the same id decides nothing', async () => {
    const task = await office.play(pay());
    const click = slack.clickOn(await slack.messageOf(task), 'Approve', 'U0LEAD');
    const pin = JSON.parse(click.actions[0].value);
    click.actions[0].value = JSON.stringify({ ...pin, createdAt: new Date(0).toISOString() });
    await slack.deliver(click);
    expect((await slack.toldTo('U0LEAD', task)).reads).toContain('no longer waits');
    expect(await office.answers(task)).toEqual([]);
  });

  test("a gate's channels hold against the API and A2A too", async () => {
    const task = await office.play(pay(1, {}, 'pay_carefully'));
    const message = await slack.messageOf(task);
    const responses = { pay_carefully: { action: 'approve' } };
    const reply = (inbox: boolean) =>
      office.api('lead', `/tasks/${task.id}/replies`, { roundId: 'rnd_1', responses }, { inbox });
    await expect(office.as('lead').respond(task, responses)).rejects.toThrow('only in the inbox');
    expect(await reply(false)).toMatchObject({ status: 403 });
    expect(await reply(true)).toMatchObject({ status: 200 });
    await office.ends(task);
    await slack.rewritten(message, 'Approved by lead in the inbox.');
  });

  test('an explanation goes to whoever asked, and decides nothing', async () => {
    const chat = office.provider.script(
      inOrder([{ calls: pay() }, { text: 'Done.' }], { text: 'Invoice <!here> A-17 is due.' }),
    );
    const task = await office.as('clerk').send(chat.cue);
    const dialog = await slack.open(await slack.messageOf(task), 'Ask the agent', 'U0DEPUTY');
    await slack.submit(dialog, { 'Your question about this request': 'Why so much?' });
    const explanations = () => slack.messages.filter(({ reads }) => reads.includes('A-17 is due'));
    await until(() => explanations()[0]);
    expect(explanations()).toMatchObject([{ to: 'U0DEPUTY', channel: 'D0DEPUTY' }]);
    expect(explanations()[0].reads).toContain("This is the model's own claim.");
    expect(await office.answers(task)).toEqual([]);
  });

  test('a message is rewritten when its request expires, is withdrawn, or its task is canceled', async () => {
    const tasks = await Promise.all(
      [pay(1, {}, 'pay_quickly'), pay(), pay()].map((calls) => office.play(calls)),
    );
    const [withdrawn, canceled] = await Promise.all(
      tasks.slice(1).map((task) => slack.messageOf(task)),
    );
    await office.api('clerk', `/tasks/${tasks[1].id}/messages`, { text: 'Stop.' });
    await office.as('clerk').cancel(tasks[2].id);
    await slack.rewritten(withdrawn, 'Withdrawn');
    await slack.rewritten(canceled, 'The task ended (canceled) before this was decided.');
    await temporal.workflow.getHandle(`${tasks[0].id}/courier`).result();
    // On a busy machine it may have expired before it was posted.
    for (const expired of slack.requestsOf(tasks[0].id))
      expect(expired.reads).toMatch(/^No one answered in time/);
    expect([withdrawn.buttons, canceled.buttons]).toEqual([[], []]);
  });

  test('a 429, an ok: false and a lost answer are tried again, and a repeated message decides once', async () => {
    const memo = 'through mishaps';
    slack.fail('chat.postMessage', memo, { status: 429, retryAfter: 1 });
    slack.fail('chat.postMessage', memo, { error: 'internal_error' });
    slack.fail('chat.postMessage', memo, { lost: true });
    const task = await office.play(pay(90, { memo }));
    const repeated = await slack.messageOf(task, 1);
    await slack.click(repeated, 'Approve', 'U0LEAD');
    await office.ends(task);
    await slack.click(await slack.messageOf(task), 'Approve', 'U0DEPUTY');
    expect((await slack.toldTo('U0DEPUTY', task)).reads).toContain('already answered by lead');
    expect(await office.effects(task)).toHaveLength(1);

    await temporal.workflow.getHandle(`${task.id}/courier`).result();
    const kept = (await rawHistory(temporal, `${task.id}/courier`)) + office.output();
    for (const secret of [slack.botToken, slack.signingSecret]) expect(kept).not.toContain(secret);
  });

  test('a message that Slack finds too long becomes a link, and one that it never takes is in the trail', async () => {
    slack.fail('chat.postMessage', 'surprisingly long', { error: 'msg_blocks_too_long' });
    slack.fail('chat.postMessage', 'to an archive', { error: 'is_archived' });
    const long = await office.play(pay(1, { memo: 'surprisingly long' }));
    expect((await slack.messageOf(long)).buttons).toEqual([]);
    const lost = await office.play(pay(1, { memo: 'to an archive' }));
    await expect
      .poll(async () => (await office.detail(lost)).trail.at(-1))
      .toMatchObject({
        type: 'delivery.abandoned',
        receiver: 'notifications[0].slack',
        cause: 'Slack answered is_archived',
      });
  });

  test('a click is acknowledged while Slack itself is still slow to answer', async () => {
    const task = await office.play(pay());
    const held = gate();
    slack.fail('chat.postEphemeral', task.id, { until: held.opened });
    expect(await slack.click(await slack.messageOf(task), 'Approve', 'U0STRANGER')).toMatchObject({
      status: 200,
    });
    held.open();
    await slack.toldTo('U0STRANGER', task);
  });
});
