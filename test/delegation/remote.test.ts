import { Message, Task } from '@a2a-js/sdk';
import { describe, expect, test } from 'vitest';
import { movedTo, NoAnswer } from '../../activities/remote/client.js';
import { viewOf } from '../../activities/remote/view.js';
import { call, createOffice } from '../long/office.js';
import { roundOf, statusText, textOf } from '../support/a2a.js';
import { gate } from '../support/gate.js';
import { bearer } from '../support/identity-provider.js';
import { ask } from '../support/provider/index.js';
import { rawHistory } from '../support/temporal.js';
import { type Move, startCourier, startProxy } from './courier.js';
import { askerOf, createFirm, nextRun, temporal } from './firm.js';

const elsewhere = await startCourier('1.0');
const couriers = {
  new: await startCourier('1.0'),
  old: await startCourier('0.3'),
  liar: await startCourier('1.0', { claims: elsewhere.url }),
};
const partner = await createOffice({
  env: { HOLDPOINT_DATABASE_URL: 'file:record.db' },
  manifest: { notifications: [] },
});
await partner.start();
const proxy = await startProxy(partner.url);

const TOKEN = 'made-up-courier-token';
const remote = (name: string, url: string, token = TOKEN) => ({
  name: `partner/${name}`,
  agent: { url, token },
});
const firm = await createFirm(
  {},
  {
    env: { HOLDPOINT_DATABASE_URL: 'file:record.db', HOLDPOINT_RUN_EVENTS: '150' },
    manifest: {
      notifications: [],
      artifacts: [
        ...Object.entries(couriers).map(([name, { url }]) => remote(name, url)),
        { ...remote('gated', couriers.new.url), approval: { roles: ['finance'] } },
        remote('holdpoint', partner.url, 'chief-token'),
        remote('proxied', proxy.url, 'caller-token'),
        remote('barred', partner.url, 'a-wrong-token'),
      ],
    },
  },
);
await firm.start();
const { play, asks, answer } = firm;
const { caller, operator, chief } = firm.people;

const WHERE: Move = { state: 'input-required', say: 'Where to?' };
const SHIPPED: Move = { state: 'completed', response: 'Shipped.' };
const hand = (tool: string, { cue }, options = {}) =>
  play([[call(tool, { message: cue })]], options);
const shows = (task, label: string) =>
  expect.poll(async () => statusText(await caller.get(task.id))).toContain(label);

async function filesOf({ id }) {
  const { files = [] } = await operator.detail({ id });
  const read = ({ id: file }) =>
    fetch(`${firm.url}/api/tasks/${id}/files/${file}`, { headers: bearer('caller-token') });
  return Promise.all(files.map(async (file) => [file.name, await (await read(file)).text()]));
}

describe.each(['new', 'old'] as const)('a stock server, %s', (name) => {
  const courier = couriers[name];

  test('its pause rises as a question under its name, and its files come back as files', async () => {
    const files = [
      { name: 'receipt.txt', bytes: 'receipt bytes' },
      { name: 'label.txt', url: `${courier.url}/files/label` },
    ];
    const job = courier.job(WHERE, { ...SHIPPED, files });
    const { task, chat, results } = await hand(name, job);
    expect(chat.requests[0].tools).toContainEqual(
      expect.objectContaining({ name, description: 'Ships parcels.' }),
    );
    expect(roundOf(task).requests).toMatchObject([
      {
        kind: 'question',
        prompt: 'Where to?',
        from: { agent: name },
        remote: { name, origin: courier.url },
      },
    ]);
    expect(textOf(task)).toMatch(new RegExp(`^${name}, a remote agent at .*\n\nWhere to\\?$`));

    expect(textOf(await caller.reply(task, 'Oslo'))).toBe('Done.');
    expect([job.heard, job.taskIds.length]).toEqual([['Oslo'], 1]);
    expect(results()).toEqual(['It gave this task "receipt.txt" and "label.txt".\n\nShipped.']);
    expect(await filesOf(task)).toEqual([
      ['receipt.txt', 'receipt bytes'],
      ['label.txt', 'label bytes'],
    ]);
    expect(new Set(courier.requests.map(({ token }) => token))).toEqual(
      new Set([`Bearer ${TOKEN}`]),
    );
    expect(await rawHistory(temporal, askerOf(roundOf(task).requests[0]).id)).not.toContain(TOKEN);
  });

  test('the same question twice is two rounds', async () => {
    const job = courier.job(WHERE, WHERE, SHIPPED);
    const { task } = await hand(name, job);
    const again = await caller.reply(task, 'Oslo');
    expect(roundOf(again).roundId).toBe('rnd_2');
    await nextRun(askerOf(roundOf(again).requests[0]));
    expect(textOf(await caller.reply(again, 'Oslo, Norway'))).toBe('Done.');
    expect(job.heard).toEqual(['Oslo', 'Oslo, Norway']);
  });

  test('a task that it forgets is an error result, and its question is withdrawn', async () => {
    const job = courier.job(WHERE);
    const { task, chat } = await hand(name, job);
    job.forgotten = true;
    await caller.reaches(task, 'COMPLETED');
    expect(chat.requests.at(-1).results).toMatchObject([
      { isError: true, text: expect.stringContaining('no longer knows the task') },
    ]);
    expect(await operator.trail(task, 'input.withdrawn')).toHaveLength(1);
  });

  test('while it cannot be reached the task says so, and the answer is delivered afterwards', async () => {
    const job = courier.job(WHERE, { state: 'failed', say: `No such town, ${TOKEN}` });
    const { task, results } = await hand(name, job);
    job.down = true;
    await caller.reply(task, 'Atlantis', { returnImmediately: true });
    await shows(task, `${name} cannot be reached: it answered HTTP 502`);
    job.down = false;
    await caller.reaches(task, 'COMPLETED');
    expect(job.heard).toEqual(['Atlantis']);
    expect(results()[0]).toContain(`The task of ${name} failed: No such town, [secret].`);
  });

  test('a cancel reaches it', async () => {
    const job = courier.job(WHERE);
    await caller.cancel((await hand(name, job)).task.id);
    await expect.poll(() => job.methods.at(-1)).toMatch(/cancel/i);
  });
});

describe('any remote agent', () => {
  test('gets our token only at the origin of the manifest, whatever its card or its files name', async () => {
    await hand('liar', couriers.liar.job(SHIPPED));
    const files = [{ name: 'label.txt', url: `${elsewhere.url}/files/label` }];
    const { task } = await hand('new', couriers.new.job({ ...SHIPPED, files }));
    expect(await filesOf(task)).toEqual([['label.txt', 'label bytes']]);
    expect(elsewhere.requests).toEqual([{ path: '/files/label', token: undefined }]);
  });

  test('cannot lead a request away from its origin, by any address', () => {
    const origin = 'https://courier.example';
    const moved = (href: string) => movedTo(origin, new URL(href)).href;
    expect(moved('http://other.example:81//a.example/b?c#d')).toBe(`${origin}//a.example/b?c`);
    for (const href of ['x:.other.example/a', 'x:@other.example', `blob:${origin}/a`])
      expect(() => moved(href)).toThrow('not http or https');
  });

  test('has taken the message, even if the file in its answer cannot be reached', async () => {
    const download = () => Promise.reject(new NoAnswer('ECONNREFUSED'));
    const reader = { name: 'new', connection: { download } };
    const parts = [{ url: '/files/label' }];
    const status = { state: 'TASK_STATE_COMPLETED' };
    const task = Task.fromJSON({ id: 'theirs', status, artifacts: [{ parts }] });
    expect(await viewOf(task, reader)).toMatchObject({ type: 'live', task: { id: 'theirs' } });
    await expect(viewOf(Message.fromJSON({ messageId: 'm', parts }), reader)).rejects.toMatchObject(
      {
        maybeTaken: true,
      },
    );
  });

  test('is canceled before our task can be erased', async () => {
    const job = couriers.new.job(WHERE);
    const { task } = await hand('new', job);
    job.down = true;
    await caller.cancel(task.id);
    const erase = () => operator.api('POST', '/erasures', { taskIds: [task.id] });
    await expect.poll(erase).toMatchObject({
      error: { message: expect.stringContaining('has yet to pass on the end') },
    });
    job.down = false;
    await expect.poll(erase).toMatchObject({ http: 200 });
    expect(job.methods.at(-1)).toBe('CancelTask');
  });

  test('may be gated like any other tool', async () => {
    const job = couriers.new.job(SHIPPED);
    const { task, results } = await hand('gated', job);
    expect(job.taskIds).toEqual([]);
    await chief.respond(task, { gated: { action: 'edit', args: { message: job.cue } } });
    expect(results()[0]).toContain('Shipped.');
    expect(await operator.trail(task, 'call.finished')).toMatchObject([{ outcome: 'succeeded' }]);
  });

  test('is followed with no activity held, by a task that cannot be steered', async () => {
    const done = gate();
    const { task } = await hand('new', couriers.new.job(done.opened.then(() => SHIPPED)), {
      returnImmediately: true,
    });
    await shows(task, 'new is working');
    const [, { taskId: id }] = await firm.treeOf(task);
    const pending = async () =>
      (await temporal.workflow.getHandle(id).describe()).raw.pendingActivities;
    await expect.poll(pending).toEqual([]);
    expect((await caller.post({ id }, 'messages', { text: 'Hurry.' })).http).toBe(400);
    done.open();
    await caller.reaches(task, 'COMPLETED');
  });

  test('is canceled even if our task was canceled while it was being started', async () => {
    const job = couriers.new.job(WHERE);
    const released = gate();
    job.beforeAnswer = () => released.opened;
    const { task } = await hand('new', job, { returnImmediately: true });
    await expect.poll(() => job.taskIds).toHaveLength(1);
    await caller.cancel(task.id);
    released.open();
    await expect.poll(() => job.methods.at(-1)).toBe('CancelTask');
  });

  test('that refuses our token gives an error result', async () => {
    const { results } = await hand('barred', { cue: 'Anything.' });
    expect(results()[0]).toContain("does not accept this service's token");
  });
});

describe('a second Holdpoint', () => {
  const script = (...turns) =>
    partner.provider.script([...turns, ({ results }) => ({ text: results.at(-1).text })]);
  const theirs = async (task) => ({ id: (await firm.treeOf(task))[1].remoteTaskId });

  test('its questions and forms rise as they are, and its approvals stay with its own approvers', async () => {
    const question = call('tool-request-input', { prompt: 'Which account?' });
    const chat = script({ calls: [question, call('sign_in')] }, { calls: [call('pay')] });
    const { task, results } = await hand('holdpoint', chat);
    expect(roundOf(task).requests).toMatchObject([
      { kind: 'question', prompt: 'Which account?' },
      { kind: 'form', key: 'sign_in', secrets: ['pin'] },
    ]);
    const responses = {
      question: { action: 'respond', text: 'Savings' },
      sign_in: { action: 'accept', content: { pin: 'pin-4711' } },
    };
    await answer(caller, task, roundOf(task), responses);
    // Our token there has the role that could approve it.
    await shows(task, 'holdpoint waits for its own approvers');
    const there = await theirs(task);
    expect(await partner.effects(there)).toMatchObject([{ pin: 'pin-4711' }]);
    await partner.people.lead.reply(there, 'yes');
    await caller.reaches(task, 'COMPLETED');
    expect(results()).toEqual(['pay done']);
    expect(await rawHistory(temporal, askerOf(roundOf(task).requests[0]).id)).not.toContain(
      'pin-4711',
    );
  });

  test('an answer reaches it while another request of the round is still open', async () => {
    const question = call('tool-request-input', { prompt: 'Which account?' });
    const { task, results } = await hand(
      'holdpoint',
      script({ calls: [call('sign_in'), question] }),
    );
    const round = roundOf(task);
    await answer(caller, task, round, {
      sign_in: { action: 'accept', content: { pin: 'pin-4711' } },
    });
    const there = await theirs(task);
    await partner.shows(there, { status: { round: { requests: [{ kind: 'question' }] } } });
    await nextRun(askerOf(round.requests[0]));
    await answer(caller, task, round, { question: { action: 'respond', text: 'Savings' } });
    await caller.reaches(task, 'COMPLETED');
    expect(results()).toEqual(['Savings']);
    expect(await partner.effects(there)).toMatchObject([{ pin: 'pin-4711' }]);
    expect(await operator.trail(task, 'input.requested')).toHaveLength(2);
  });

  test('a question that is answered there is withdrawn here', async () => {
    const { task, results } = await hand('holdpoint', script(ask('Which?')));
    await partner.people.operator.reply(await theirs(task), 'This one.');
    await caller.reaches(task, 'COMPLETED');
    expect(results()).toEqual(['This one.']);
  });
});

test('the worker dies just after starting the remote task: one task where repeats are dropped, and otherwise a person is asked', async () => {
  const job = couriers.new.job(SHIPPED);
  const [arrived, released] = [gate(), gate()];
  job.beforeAnswer = () => {
    arrived.open();
    return released.opened;
  };
  const chat = partner.provider.script([{ text: 'Once.' }]);
  proxy.hold = released.opened;
  const [stock, same] = await Promise.all([
    hand('new', job, { returnImmediately: true }),
    hand('proxied', chat, { returnImmediately: true }),
  ]);
  await arrived.opened;
  await expect.poll(() => chat.requests.length).toBe(1);
  await firm.kill();
  released.open();
  await firm.start();

  await caller.reaches(same.task, 'COMPLETED');
  expect([same.results(), chat.requests.length]).toEqual([['Once.'], 1]);

  const round = await asks(stock.task, 1);
  expect(round.requests).toMatchObject([{ reason: 'outcome-unknown', roles: ['operator'] }]);
  await answer(operator, stock.task, round, { new: { action: 'reject' } });
  await caller.reaches(stock.task, 'COMPLETED');
  expect(stock.results()[0]).toContain('its outcome is unknown');
  expect(job.taskIds).toHaveLength(1);
});
