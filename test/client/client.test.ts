import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { connect, HoldpointError, LeftWaiting } from 'holdpoint/client';
import { expect, test } from 'vitest';
import { APPROVE, call, question } from '../rounds/shop.js';
import { createAgent } from '../support/agent.js';
import { cleanUp } from '../support/cleanup.js';
import { runCommand } from '../support/command.js';
import { gate } from '../support/gate.js';
import { passOn, serve } from '../support/http.js';
import { closedPort } from '../support/ports.js';

const tokenOf = (name: string) => `${name}-token-0123456789`;
const holder = (name: string, roles = []) => [name, { token: tokenOf(name), roles }];
const credentials = Object.fromEntries([
  holder('operator'),
  holder('customer'),
  holder('approver-a', ['finance']),
  holder('approver-b', ['finance']),
]);
const approval = { only: ['tip'], roles: ['finance'], quorum: 2 };
const shop = await createAgent({
  manifest: {
    network: {
      internal_port: await closedPort(),
      authentication: { scheme: 'bearer', credentials },
    },
    artifacts: [{ name: 'shop', runtime: 'tool', source: './shop.mjs', approval }],
  },
  files: {
    'shop.mjs': await readFile(new URL('../rounds/fixtures/shop.mjs', import.meta.url), 'utf8'),
  },
});
const [gateway, worker] = await Promise.all([shop.start('gateway'), shop.start('worker')]);
const as = (name: string, more = {}) => connect({ url: shop.url, token: tokenOf(name), ...more });
const agent = as('operator');

const script = (...turns: object[][]) =>
  shop.provider.script([...turns.map((calls) => ({ calls })), { text: 'Done.' }]);
const say = (text: string) => ({ question: { action: 'respond', text } });
const DONE = { state: 'completed', response: { text: 'Done.' } };

test('a caller submits, reads the round, responds once by key, and awaits the result', async () => {
  const { cue } = script([call('ship')]);
  const task = await agent.submit(cue, { idempotencyKey: 'once' });
  expect((await agent.submit(cue, { idempotencyKey: 'once' })).id).toBe(task.id);
  const { roundId, requests } = await task.nextRound();
  expect(requests).toMatchObject([{ key: 'ship', kind: 'form' }]);
  await expect.poll(() => agent.inbox()).toMatchObject([{ taskId: task.id }]);

  const respond = (city: unknown) =>
    task.respond(
      roundId,
      { ship: { action: 'accept', content: { city } } },
      { idempotencyKey: 'k' },
    );
  const refusal = await respond(7).catch((error) => error);
  expect(refusal).toBeInstanceOf(HoldpointError);
  expect(refusal).toMatchObject({ code: 'invalid', status: 400 });
  await respond('Pune');
  expect(await respond('Pune')).toMatchObject({ repeat: true });
  expect(await task.nextRound()).toBeUndefined();
  expect(await agent.task(task.id).result()).toMatchObject(DONE);
});

test('each handler gets only what its caller may answer, and only once', async () => {
  const task = await as('customer').submit(
    script([call('tip', { amount: 9 }), question('Why?')]).cue,
  );
  await task.nextRound();
  const asked = [];
  const answering = (name: string, answer: unknown) =>
    as(name)
      .task(task.id)
      .result({ onInput: ({ key }) => asked.push(`${name} ${key}`) && answer });
  const results = [
    answering('customer', 'Service'),
    answering('approver-a', 'yes'),
    answering('approver-b', APPROVE),
  ];
  expect(await Promise.all(results)).toMatchObject([DONE, DONE, DONE]);
  expect(asked.sort()).toEqual(['approver-a tip', 'approver-b tip', 'customer question']);
});

test('a handler is abandoned when someone else answers, whether it then throws or hangs', async () => {
  const chat = script([question('One?')], [question('Two?')], [question('Three?')]);
  const task = await agent.submit(chat.cue);
  const reasons = [];
  const result = await task.result({
    async onInput({ prompt }, { roundId, signal }) {
      if (prompt === 'Three?') return 'mine';
      await Promise.all([
        once(signal, 'abort'),
        agent.task(task.id).respond(roundId, say('theirs')),
      ]);
      reasons.push(signal.reason.code);
      if (prompt === 'One?') throw signal.reason;
      return new Promise(() => {});
    },
  });
  expect(result).toMatchObject(DONE);
  await expect.poll(() => reasons).toEqual(['closed', 'closed']);
  expect(chat.requests.slice(1).map(({ results }) => results.at(-1).text)).toEqual([
    'theirs',
    'theirs',
    'mine',
  ]);
});

test('a handler that throws cancels the task; leaving, aborting and a bad answer do not', async () => {
  const task = await agent.submit(script([call('pay', { amount: 1 })]).cue);
  const stop = new AbortController();
  const throwing = (error: Error) => ({ onInput: () => Promise.reject(error) });
  await expect(task.result(throwing(new LeftWaiting()))).rejects.toThrow(LeftWaiting);
  await expect(task.result({ onInput: () => 'maybe' })).rejects.toThrow('Answer yes or no');
  await expect(
    task.result({ signal: stop.signal, onInput: () => stop.abort(new Error('Enough')) }),
  ).rejects.toThrow('Enough');
  expect((await task.get()).status.state).toBe('input-required');

  await expect(task.result(throwing(new Error('The user left')))).rejects.toThrow('The user left');
  expect((await task.get()).status.state).toBe('canceled');
});

test('a send and a reply whose answers are lost are applied once', async () => {
  const posts = [];
  const proxy = await serve((request, response) => {
    const cut = request.method === 'POST' && posts.push(request.url) % 2 === 1;
    return passOn(request, response, shop.url + request.url, () => cut && response.destroy());
  });

  const chat = script([question('Which?')]);
  const task = await as('operator', { url: new URL(proxy).host }).submit(chat.cue);
  const { roundId } = await task.nextRound();
  expect(await task.respond(roundId, say('eu-west'))).toMatchObject({ repeat: true });
  expect(await task.result()).toMatchObject(DONE);
  expect([posts.length, chat.requests.length]).toEqual([4, 2]);
});

test('a call gives up on an agent that is not there, and never quotes a bad token', async () => {
  const nowhere = connect({ url: `localhost:${await closedPort()}`, retryForMs: 200 });
  await expect(nowhere.inbox()).rejects.toMatchObject({ code: 'unreachable', status: 0 });
  await expect(as('operator', { token: 'hid\nden' }).inbox()).rejects.toThrow(/^The token has a/);
  expect(() => connect({ url: undefined })).toThrow('http or https URL');
});

test('an option that a method does not have is ignored, with one warning and no value', async () => {
  const warnings: string[] = [];
  const listen = ({ code, message }) =>
    code === 'HOLDPOINT_UNKNOWN_OPTION' && warnings.push(message);
  process.on('warning', listen);
  cleanUp(() => process.off('warning', listen));

  const secret = 'never-to-be-shown';
  const client = as('operator', { tokn: secret, agent: { keepAlive: true } });
  const task = await client.submit(script([question('Why?')]).cue, { idempotency_key: secret });
  const { roundId } = await task.nextRound({ singal: secret });
  for (const _ of [1, 2]) await client.inbox({ asignee: secret });
  await client.tasks({ status: secret }).next();
  await client.audit({ from: new Date(), frm: secret });
  await client.as('someone', { role: secret });
  await Promise.all([client.agents({ sig: 1 }), client.session({ sig: 1 }), task.get({ sig: 1 })]);
  await task.assign(null, { sig: 1 });
  await task.events({ sig: 1 }).return();
  await task.transcript({ form: 1 });
  await task.respond(roundId, say('Because.'), { idempotencykey: secret });
  expect(await task.result({ oninput: secret })).toMatchObject(DONE);
  await expect(task.cancel({ sig: 1 })).rejects.toMatchObject({ code: 'not-cancelable' });

  expect(warnings[0]).toBe('connect() has no option "tokn". The nearest that it has is "token".');
  const gist = (message: string) => /(\w+)\(.*"(.*)".*"(.*)"/.exec(message).slice(1).join(' ');
  expect(warnings.slice(1).map(gist)).toEqual([
    'submit idempotency_key idempotencyKey',
    'nextRound singal signal',
    'inbox asignee assignee',
    'tasks status state',
    'audit frm from',
    'as role roles',
    ...['agents', 'session', 'get', 'assign', 'events'].map((method) => `${method} sig signal`),
    'transcript form from',
    'respond idempotencykey idempotencyKey',
    'result oninput onInput',
    'cancel sig signal',
  ]);
  expect(warnings.join()).not.toContain(secret);
});

// These two come last: each leaves a half stopped.

test('a wait outlasts a restart of the gateway, and its handler is asked once', async () => {
  const task = await as('operator', { retryForMs: 0 }).submit(script([question('Which?')]).cue);
  const [asked, typed] = [gate(), gate()];
  let times = 0;
  const result = task.result({
    async onInput() {
      times++;
      asked.open();
      await typed.opened;
      return 'eu-west';
    },
  });
  await asked.opened;
  await gateway.kill();
  typed.open();
  await shop.start('gateway');
  expect([await result, times]).toMatchObject([DONE, 1]);
});

test('a queued reply is told as such, and is not asked for again unless it is refused', async () => {
  await gateway.kill();
  await shop.start('gateway');
  const submit = (each: object) => agent.submit(script([each]).cue);
  const tasks = await Promise.all(
    [question('A?'), call('pay', { amount: 1 }), question('C?')].map(submit),
  );
  await Promise.all(tasks.map((task) => task.nextRound()));
  const [fine, refused, byCommand] = tasks;
  await worker.kill();

  const receipts = await Promise.all([
    fine.respond('rnd_1', say('a')),
    refused.respond('rnd_1', { pay: { action: 'edit', args: { amount: 13 } } }),
    // It finds this gateway by the manifest's port.
    runCommand(['answer', byCommand.id, 'c'], { cwd: shop.dir }),
  ]);
  expect(receipts).toMatchObject([
    { queued: true },
    { queued: true },
    { code: 0, stdout: expect.stringContaining('has not taken effect') },
  ]);
  const rounds = Promise.all([fine.nextRound(), refused.nextRound()]);
  await shop.start('worker');
  expect(await rounds).toMatchObject([undefined, { requests: [{ key: 'pay' }] }]);
});
