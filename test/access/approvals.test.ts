import { describe, expect, test } from 'vitest';
import { refusal, roundOf, stateOf, textOf } from '../support/a2a.js';
import { createAgent } from '../support/agent.js';
import { bearer, startIdentityProvider } from '../support/identity-provider.js';
import { ask } from '../support/provider/index.js';

const roles = {
  operator: [],
  caller: [],
  stranger: ['sre'],
  'approver-a': ['finance'],
  'approver-b': ['finance'],
  'approver-c': ['finance'],
  shop: ['finance'],
  auditor: ['audit'],
  controller: ['audit', 'finance'],
};
const credentials = Object.fromEntries(
  Object.entries(roles).map(([name, roles]) => [
    name,
    { token: `${name}-token`, roles, delegate: name === 'shop' },
  ]),
);
const gates = {
  plain: true,
  finance: { roles: ['finance'] },
  audited: { roles: ['audit'] },
  own: { roles: ['requester'] },
  others: { roles: ['finance'], exclude_requester: true },
  quorum: { roles: ['finance'], quorum: 2 },
};
const identityProvider = await startIdentityProvider();
const agent = await createAgent({
  manifest: {
    network: {
      authentication: { credentials, oidc: identityProvider.oidc, auditor_roles: ['audit'] },
    },
    artifacts: Object.entries(gates).map(([name, approval]) => ({
      name,
      source: './pay.mjs',
      tools: [name],
      approval,
    })),
  },
  files: {
    'pay.mjs': `import { appendFileSync } from 'node:fs';
      export default ${JSON.stringify(Object.keys(gates))}.map((name) => ({
        name,
        description: 'Pay.',
        parameters: { type: 'object', properties: { amount: { type: 'number' } }, required: ['amount'] },
        run({ amount }, { taskId }) {
          appendFileSync(taskId, amount + '\\n');
          return 'paid ' + amount;
        },
      }));`,
  },
});
let worker = await agent.start('worker');
await agent.start('gateway');

const as = (name, headers = {}) => agent.with({ ...bearer(`${name}-token`), ...headers });
const [operator, caller, stranger, a, b, c] = Object.keys(roles).map((name) => as(name));
const shopper = (user, roles = '') =>
  as('shop', { 'holdpoint-user': user, 'holdpoint-roles': roles });

const echo = ({ results }) => ({ text: results.map(({ text }) => text).join('|') });
const paying = (tool) =>
  agent.provider.script([{ calls: [{ tool, args: { amount: 100 } }] }, echo]).cue;
const paid = (task) => agent.lines(task.id);
const APPROVE = { action: 'approve' };

async function decisions(task) {
  const response = await fetch(`${agent.url}/api/tasks/${task.id}`, {
    headers: bearer('operator-token'),
  });
  return (await response.json()).trail
    .filter(({ type }) => type === 'input.answered')
    .map(({ actor, via, response }) => [actor, response.action, ...(via ? [via] : [])]);
}

describe('an approval', () => {
  test('is not decided by whoever started the task, even naming an operator', async () => {
    const metadata = { actor: 'operator', caller: { id: 'operator', roles: ['operator'] } };
    const task = await caller.send(paying('plain'), { metadata });
    const data = { roundId: 'rnd_1', responses: { plain: APPROVE }, actor: metadata.caller };
    for (const content of ['yes', 'no', [{ data }]]) {
      expect(await refusal(caller.send(content, { taskId: task.id, metadata }))).toMatchObject({
        status: 403,
        message: '"plain" needs the role operator, which caller does not have.',
      });
    }
    expect(await paid(task)).toEqual([]);
    expect(textOf(await operator.reply(task, 'yes'))).toBe('paid 100');
    expect(await decisions(task)).toEqual([['operator', 'approve']]);
  });

  test('is decided by its roles alone, whose holders see the task from then on', async () => {
    const call = { calls: [{ tool: 'finance', args: { amount: 100 } }] };
    const task = await caller.send(
      agent.provider.script([ask('Sure?'), call, ask('More?'), echo]).cue,
    );
    expect(await refusal(a.get(task.id))).toMatchObject({ code: -32001 });
    await operator.reply(task, 'sure');

    expect(await refusal(operator.reply(task, 'yes'))).toMatchObject({ status: 403 });
    expect(await refusal(stranger.reply(task, 'yes'))).toMatchObject({ code: -32001 });
    expect(textOf(await a.reply(task, 'yes'))).toBe('More?');
    // Seeing a task is no right to answer its questions.
    expect(await refusal(a.reply(task, 'more'))).toMatchObject({ status: 403 });
    await caller.reply(task, 'no more');

    expect(textOf(await a.get(task.id))).toBe('sure|paid 100|no more');
    const listedBy = async (who) =>
      (await who.rpc('ListTasks', { contextId: task.contextId })).totalSize;
    await expect.poll(() => Promise.all([a, b, stranger].map(listedBy))).toEqual([1, 1, 0]);
  });

  test('for requester is decided by whoever started the task, and no one else', async () => {
    const task = await caller.send(paying('own'));
    expect(await refusal(operator.reply(task, 'yes'))).toMatchObject({ status: 403 });
    const claimant = agent.with(bearer(await identityProvider.sign({ groups: ['requester'] })));
    expect(await refusal(claimant.reply(task, 'yes'))).toMatchObject({ code: -32001 });
    expect(textOf(await caller.reply(task, 'yes'))).toBe('paid 100');
  });

  test('with exclude_requester needs someone else who has the role', async () => {
    const task = await a.send(paying('others'));
    for (const others of [APPROVE, { action: 'edit', args: { amount: 1 } }]) {
      expect(await refusal(a.respond(task, { others }))).toMatchObject({ status: 403 });
    }
    expect(textOf(await b.reply(task, 'yes'))).toBe('paid 100');
  });

  test("is not shown to a delegate's user for a role that was not named", async () => {
    const task = await caller.send(paying('finance'));
    expect(await refusal(shopper('u1').reply(task, 'yes'))).toMatchObject({ code: -32001 });
  });
});

describe('an auditor', () => {
  const api = (token, path, body?, method = body ? 'POST' : 'GET') =>
    fetch(`${agent.url}${path}`, {
      method,
      headers: {
        ...bearer(token),
        'a2a-version': '1.0',
        ...(body && { 'content-type': 'application/json' }),
      },
      body: JSON.stringify(body),
    });

  /** The status of each kind of write, through the API, JSON-RPC and REST. */
  async function writesBy(token, task, key) {
    const who = agent.with(bearer(token));
    const path = `/api/tasks/${task.id}`;
    const reply = { roundId: 'rnd_1', responses: { [key]: APPROVE }, idempotencyKey: 'k' };
    const push = { taskId: task.id, id: 'p', url: 'http://127.0.0.1:9/' };
    const outcomes = await Promise.all([
      api(token, `${path}/replies`, reply),
      api(token, `${path}/assignee`, { assignee: 'on-call' }),
      api(token, `${path}/cancel`, {}),
      api(token, `${path}/comments`, { text: 'Why?', ask: true, idempotencyKey: 'k' }),
      api(token, `${path}/messages`, { text: 'Stop.', idempotencyKey: 'k' }),
      api(token, `${path}/retry`, { idempotencyKey: 'k' }),
      api(token, `${path}/grants/${key}`, undefined, 'DELETE'),
      api(token, '/api/erasures', { taskIds: [task.id], idempotencyKey: 'k' }),
      api(token, '/api/schedules/nightly/runs', { idempotencyKey: 'k' }),
      api(token, `/tasks/${task.id}:cancel`, {}),
      refusal(who.reply(task, 'yes')),
      refusal(who.cancel(task.id)),
      refusal(who.rpc('CreateTaskPushNotificationConfig', push)),
      refusal(who.rpc('DeleteTaskPushNotificationConfig', { taskId: task.id, id: 'p' })),
    ]);
    return new Set(outcomes.map(({ status }) => status));
  }

  test('reads every task, and changes none, not even one that asks for their role', async () => {
    const task = await caller.send(paying('audited'));
    const signedIn = await identityProvider.sign({ sub: 'u9', groups: ['audit'] });
    for (const token of ['auditor-token', signedIn]) {
      const who = agent.with(bearer(token));
      expect(stateOf(await who.get(task.id))).toBe('INPUT_REQUIRED');
      await expect
        .poll(async () => (await who.rpc('ListTasks', { contextId: task.contextId })).totalSize)
        .toBe(1);
      expect(await (await api(token, `/api/tasks/${task.id}`)).json()).toMatchObject({
        oversees: true,
        readOnly: true,
        forbidden: { audited: expect.any(String) },
      });
      for (const path of [`tasks/${task.id}/transcript`, 'audit', 'insights', 'schedules']) {
        expect((await api(token, `/api/${path}`)).status, path).toBe(200);
      }
      expect(await writesBy(token, task, 'audited')).toEqual(new Set([403]));
      expect((await refusal(who.send('Pay.'))).message).toContain('only reads');
    }
    expect(stateOf(await caller.get(task.id))).toBe('INPUT_REQUIRED');
    expect(agent.output()).toContain('No one can approve audited');
  });

  test('keeps the rights of their other roles, and gains none', async () => {
    const controller = as('controller');
    const detail = async ({ id }) => (await api('controller-token', `/api/tasks/${id}`)).json();
    const foreign = await caller.send(paying('audited'));
    expect((await detail(foreign)).readOnly).toBe(true);
    expect(await writesBy('controller-token', foreign, 'audited')).toEqual(new Set([403]));

    const own = await controller.send(paying('audited'));
    expect(await refusal(controller.reply(own, 'yes'))).toMatchObject({ status: 403 });

    const theirs = await caller.send(paying('finance'));
    expect((await detail(theirs)).readOnly).toBeUndefined();
    expect(textOf(await controller.reply(theirs, 'yes'))).toBe('paid 100');
  });
});

// A worker that a test starts ends with that test, so these come last.
describe('a quorum', () => {
  test('counts distinct identities, and the trail names each', async () => {
    const task = await caller.send(paying('quorum'));
    const user = shopper('u1', 'finance');
    expect(roundOf(await user.reply(task, 'yes')).requests[0].approvedBy).toEqual(['shop/u1']);
    expect(await refusal(user.reply(task, 'yes'))).toMatchObject({ code: -32004 });
    expect(await paid(task)).toEqual([]);

    const token = await identityProvider.sign({ sub: 'u1', groups: ['finance'] });
    expect(textOf(await agent.with(bearer(token)).reply(task, 'yes'))).toBe('paid 100');
    expect(await decisions(task)).toEqual([
      ['shop/u1', 'approve', 'shop'],
      ['oidc:u1', 'approve'],
    ]);
  });

  test('is met once by three who approve at once', async () => {
    const task = await caller.send(paying('quorum'));
    const outcomes = await Promise.allSettled(
      [a, b, c].map((who) => who.respond(task, { quorum: APPROVE })),
    );
    const refused = outcomes.flatMap(({ reason }) => reason ?? []);
    expect(refused).toMatchObject([{ code: -32004 }]);
    await caller.reaches(task, 'COMPLETED');
    expect(await paid(task)).toEqual(['100']);
  });

  test('is ended by one rejection', async () => {
    const task = await caller.send(paying('quorum'));
    await a.reply(task, 'yes');
    expect(textOf(await b.reply(task, 'no'))).toMatch(/rejected/);
    expect(await paid(task)).toEqual([]);
  });

  test('starts over after an edit, under a new key', async () => {
    const task = await caller.send(paying('quorum'));
    await a.reply(task, 'yes');
    const edited = await b.respond(task, { quorum: { action: 'edit', args: { amount: 900 } } });
    expect(roundOf(edited).requests).toMatchObject([
      { key: 'quorum_2', args: { amount: 900 }, approvedBy: ['approver-b'] },
    ]);
    expect(await refusal(b.respond(edited, { quorum_2: APPROVE }))).toMatchObject({ code: -32004 });
    await a.respond(edited, { quorum_2: APPROVE });
    expect(await paid(task)).toEqual(['900']);
  });

  test('does not count an approval of 100 that is in flight while 100 is edited to 900', async () => {
    const task = await caller.send(paying('quorum'));
    // With no worker, the edit is stored while the round still shows 100.
    await worker.kill();
    const edit = { quorum: { action: 'edit', args: { amount: 900 } } };
    const queued = await a.respond(task, edit, { returnImmediately: true });
    expect(roundOf(queued).requests[0].args).toEqual({ amount: 100 });
    const inFlight = await Promise.all([
      b.respond(task, { quorum: APPROVE }, { returnImmediately: true }),
      c.reply(task, 'yes', { returnImmediately: true }),
    ]);
    expect(inFlight.map(({ metadata }) => metadata.reply)).toEqual(['queued', 'queued']);

    worker = await agent.start('worker');
    await expect
      .poll(async () => roundOf(await caller.get(task.id)).requests)
      .toMatchObject([{ args: { amount: 900 }, approvedBy: ['approver-a'] }]);
    expect((await refusal(b.respond(task, { quorum: APPROVE }))).message).toMatch(
      /approver-a \(edit\)/,
    );
    expect([stateOf(await caller.get(task.id)), await paid(task)]).toEqual(['INPUT_REQUIRED', []]);
  });
});
