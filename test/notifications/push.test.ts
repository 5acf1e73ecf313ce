import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { BINDINGS, officialClient } from '../a2a/clients.js';
import { APPROVE, call, startShop } from '../rounds/shop.js';
import { refusal, stateOf } from '../support/a2a.js';
import { createAgent, startAgent, writeFiles } from '../support/agent.js';
import { gate } from '../support/gate.js';
import { ask } from '../support/provider/index.js';
import { rawHistory, temporalClient } from '../support/temporal.js';
import { startReceiver, trailOf } from './receiver.js';

const receiver = await startReceiver();
const network = { push_allow: [`127.0.0.1:${receiver.port}`] };
const credentials = {
  operator: { token: 'operator-token-0123456789' },
  customer: { token: 'customer-token-0123456789' },
  approver: { token: 'approver-token-0123456789', roles: ['finance'] },
};
const shop = await startShop({
  manifest: {
    network: { ...network, authentication: { scheme: 'bearer', credentials } },
    artifacts: [
      { name: 'shop', source: './shop.mjs', approval: { only: ['pay'], roles: ['finance'] } },
    ],
  },
  env: { HOLDPOINT_LOG_LEVEL: 'debug' },
});
const [operator, customer, approver] = Object.values(credentials).map(({ token }) =>
  shop.with({ authorization: `Bearer ${token}` }),
);
const temporal = temporalClient();

const hook = () => receiver.at(`/${randomUUID()}`);
const asking = (agent = shop, text = 'Done.') =>
  agent.provider.script([ask('Which?'), { text }]).cue;

async function sendWith(client, config: object, text: string, more = {}) {
  const message = { messageId: randomUUID(), role: 'ROLE_USER', parts: [{ text }], ...more };
  const configuration = { taskPushNotificationConfig: config };
  return (await client.rpc('SendMessage', { message, configuration })).task;
}

function configsOf(client, { id: taskId }) {
  const list = (page = {}) => client.rpc('ListTaskPushNotificationConfigs', { taskId, ...page });
  return {
    list,
    ids: async () => (await list()).configs.map(({ id }) => id),
    create: (config) => client.rpc('CreateTaskPushNotificationConfig', { taskId, ...config }),
    get: (id) => client.rpc('GetTaskPushNotificationConfig', { taskId, id }),
    delete: (id) => client.rpc('DeleteTaskPushNotificationConfig', { taskId, id }),
  };
}

const story = (attempts) =>
  attempts.map(({ body: { task, statusUpdate, artifactUpdate } }) =>
    artifactUpdate ? artifactUpdate.artifact.name : stateOf(task ?? statusUpdate),
  );
const AFTER_REPLY = ['WORKING', 'response', 'COMPLETED'];
const WHOLE = ['SUBMITTED', 'WORKING', 'INPUT_REQUIRED', ...AFTER_REPLY];
const courierEnds = ({ id }) => temporal.workflow.getHandle(`${id}/courier`).result();

describe('a receiver', () => {
  test('that comes with a repeated message is added, once', async () => {
    const [cue, messageId] = [asking(), randomUUID()];
    const task = await customer.send(cue, { messageId });
    const first = { url: hook().url };
    for (const _ of [1, 2]) await sendWith(customer, first, cue, { messageId });
    await customer.reply(task, 'that', { messageId });
    await sendWith(customer, { url: hook().url }, 'that', { messageId, taskId: task.id });
    await expect.poll(configsOf(customer, task).ids).toHaveLength(2);
  });

  test('gets every update in order, with credentials that are in no history or log', async () => {
    const { url, until } = hook();
    const authentication = { scheme: 'Bearer', credentials: 'made-up-credentials' };
    const config = { url, token: 'made-up-token', authentication };
    const paused = await sendWith(customer, config, asking(shop, 'é'.repeat(250_000)));
    const done = await customer.reply(paused, 'that');
    const taken = await until('TASK_STATE_COMPLETED');

    const ids = { taskId: done.id, contextId: done.contextId };
    expect(story(taken)).toEqual(WHOLE);
    expect(taken[2].body).toEqual({ statusUpdate: { ...ids, status: paused.status } });
    expect(taken[4].body).toEqual({
      artifactUpdate: { ...ids, artifact: done.artifacts[0], lastChunk: true },
    });
    expect(taken[5].headers).toMatchObject({
      'content-type': 'application/a2a+json',
      authorization: 'Bearer made-up-credentials',
      'x-a2a-notification-token': 'made-up-token',
    });

    await courierEnds(done);
    const courier = await rawHistory(temporal, `${done.id}/courier`);
    expect(courier).not.toContain('éé');
    const written = [courier, await rawHistory(temporal, done.id), shop.output()].join();
    expect(written).toContain('sealed:');
    for (const secret of [new URL(url).pathname, 'made-up-token', 'made-up-credentials']) {
      expect(written.includes(secret), secret).toBe(false);
    }
  });

  test('that came through protocol 0.3 gets the whole task, in its shape', async () => {
    const { url, until } = hook();
    const message = {
      kind: 'message',
      messageId: randomUUID(),
      role: 'user',
      parts: [{ kind: 'text', text: asking() }],
    };
    const configuration = { blocking: true, pushNotificationConfig: { url } };
    const task = await customer
      .with({ 'a2a-version': '0.3' })
      .rpc('message/send', { message, configuration });
    await customer.reply(task, 'that');
    const taken = await until('"completed"');
    expect(taken.map(({ body }) => body.status.state)).toEqual([
      'submitted',
      'working',
      'input-required',
      'working',
      'completed',
    ]);
    expect(taken[4].headers['content-type']).toBe('application/json');
    expect(taken[4].body).toMatchObject({
      kind: 'task',
      id: task.id,
      artifacts: [{ parts: [{ kind: 'text', text: 'Done.' }] }],
    });
  });

  test('that comes with a reply gets what the reply leads to, unless it is refused', async () => {
    const { url, until } = hook();
    const task = await customer.send(asking());
    await refusal(sendWith(customer, { url }, 'that', { taskId: task.id, contextId: 'other' }));
    expect(await configsOf(customer, task).ids()).toEqual([]);
    await sendWith(customer, { url }, 'that', { taskId: task.id });
    expect(story(await until('TASK_STATE_COMPLETED'))).toEqual(AFTER_REPLY);
  });

  test('that is dead holds up no one, and gets nothing more once it is deleted', async () => {
    const [dead, alive] = [hook(), hook()];
    dead.answer(() => 307);
    const task = await sendWith(customer, { id: 'dead', url: dead.url }, asking());
    const configs = configsOf(customer, task);
    await configs.create({ url: alive.url });
    await customer.reply(task, 'that');
    expect(story(await alive.until('TASK_STATE_COMPLETED'))).toEqual(AFTER_REPLY);

    // The receiver holds one attempt open meanwhile, so that no other is on its way.
    const deleted = gate();
    dead.answer(() => deleted.opened.then(() => 307));
    const before = dead.tried().length;
    await expect.poll(() => dead.tried().length).toBeGreaterThan(before);
    await configs.delete('dead');
    const tried = story(dead.tried());
    deleted.open();
    await courierEnds(task);
    expect(story(dead.tried())).toEqual(tried);
    expect(new Set(tried)).toEqual(new Set(['SUBMITTED']));
    expect(receiver.at('/elsewhere').tried()).toEqual([]);
  });

  test('hears that the task was terminated', async () => {
    const { url, until } = hook();
    const task = await sendWith(customer, { url }, asking());
    await until('TASK_STATE_INPUT_REQUIRED');
    await temporal.workflow.getHandle(task.id).terminate();
    expect(story(await until('TASK_STATE_CANCELED'))).toHaveLength(4);
  });

  test('that fails twice, across a restart, gets everything once and in order', async () => {
    const agent = await startAgent({ manifest: { network } });
    const { url, answer, tried, until } = hook();
    answer(() => (tried().length <= 2 ? 503 : 200));
    const task = await sendWith(agent, { url }, asking(agent));
    await expect.poll(() => tried().length).toBeGreaterThan(0);
    await agent.restart();
    await agent.reply(task, 'that');
    expect(story(await until('TASK_STATE_COMPLETED'))).toEqual(WHOLE);
    expect(story(tried().slice(0, 2))).toEqual(['SUBMITTED', 'SUBMITTED']);
  });

  test('whose config a worker cannot open holds up no other', async () => {
    const [sealed, listed] = [hook(), hook()];
    const notifications = [{ slack: { webhook_url: listed.url } }];
    const agent = await createAgent({ manifest: { network, notifications } });
    await agent.start('gateway');
    await writeFiles(agent.dir, { '.holdpoint/key': 'another-made-up-key' });
    await agent.start('worker');
    await sendWith(agent, { url: sealed.url }, asking(agent));
    await listed.until('needs an answer');
    await expect.poll(agent.output).toContain('the same HOLDPOINT_KEY');
    expect(sealed.tried()).toEqual([]);
  });

  test('costs a task that has none no event', async () => {
    const done = await customer.reply(await customer.send(asking()), 'that');
    const { events } = await temporal.workflow.getHandle(done.id).fetchHistory();
    expect(JSON.stringify(events)).not.toMatch(/childWorkflow|externalWorkflow/i);
  });
});

describe('configs', () => {
  test.each(['waiting', 'ended'])(
    'of a task (%s) are made, read, paged and deleted',
    async (is) => {
      const task = await customer.send(asking());
      if (is === 'ended') await customer.reply(task, 'that');
      const configs = configsOf(customer, task);
      const { url } = hook();
      const whole = {
        id: 'a',
        url,
        token: 't',
        authentication: { scheme: 'Basic', credentials: 'c' },
      };

      expect(await configs.create(whole)).toEqual({ ...whole, taskId: task.id });
      const unnamed = await configs.create({ url });
      expect(await configs.create({ url, id: '', token: '' })).toEqual(unnamed);
      await configs.create({ id: 'b', url });
      expect(await configs.create({ id: 'b', url, token: 'new' })).toEqual(await configs.get('b'));
      expect(await configs.get('a')).toEqual({ ...whole, taskId: task.id });

      const first = await configs.list({ pageSize: 2 });
      expect(first.configs).toMatchObject([{ id: 'a' }, { id: 'b', token: 'new' }]);
      expect([await configs.delete('a'), await configs.delete('a')]).toEqual([{}, {}]);
      expect(await configs.list({ pageToken: first.nextPageToken })).toEqual({
        configs: [unnamed],
        nextPageToken: '',
      });
      expect((await refusal(configs.get('a'))).code).toBe(-32001);
      expect((await refusal(configs.list({ pageToken: '?' }))).code).toBe(-32602);
    },
  );

  test.each(BINDINGS)('work with the official client over %s', async (binding) => {
    const client = await officialClient(shop.url, binding);
    const options = { headers: { authorization: `Bearer ${credentials.customer.token}` } };
    const { url, until } = hook();
    const task = await customer.send(asking());
    const name = { taskId: task.id, id: 'a' };
    const config = {
      ...name,
      url,
      token: 't',
      authentication: { scheme: 'Bearer', credentials: 'c' },
    };

    expect(await client.CreateTaskPushNotificationConfig(config, options)).toEqual(config);
    expect(await client.GetTaskPushNotificationConfig(name, options)).toEqual(config);
    const listed = await client.ListTaskPushNotificationConfigs(
      { taskId: task.id, pageSize: 1 },
      options,
    );
    expect(listed.configs).toEqual([config]);
    await customer.reply(task, 'that');
    expect(story(await until('TASK_STATE_COMPLETED'))).toEqual(AFTER_REPLY);
    await client.DeleteTaskPushNotificationConfig(name, options);
    expect(await configsOf(customer, task).ids()).toEqual([]);
  });

  test('of an ended task outlast the workflow that took them', async () => {
    const task = await customer.reply(await customer.send(asking()), 'that');
    const configs = configsOf(customer, task);
    await configs.create({ id: 'a', url: hook().url });
    const { runId } = await temporal.workflow.getHandle(task.id).describe();
    await temporal.workflow.getHandle(`${task.id}/postscript/${runId}`).terminate();
    await configs.create({ id: 'b', url: hook().url });
    expect(await configs.ids()).toEqual(['a', 'b']);
  });

  test("are their maker's own, and an operator sees them without credentials", async () => {
    const { url, until } = hook();
    const { cue } = shop.provider.script([
      { calls: [call('pay', { amount: 1 })] },
      { text: 'Paid.' },
    ]);
    const task = await sendWith(customer, { id: 'mine', url, token: 'made-up' }, cue);
    const theirs = configsOf(approver, task);
    expect(await theirs.ids()).toEqual([]);
    expect((await refusal(theirs.get('mine'))).code).toBe(-32001);
    await theirs.create({ id: 'mine', url: hook().url });
    await theirs.delete('mine');

    const seen = await configsOf(operator, task).get('mine');
    expect(seen).toEqual({ id: 'mine', taskId: task.id, url });
    await approver.respond(task, { pay: APPROVE });
    await until('TASK_STATE_COMPLETED');
    await configsOf(operator, task).delete('mine');
    expect(await configsOf(customer, task).ids()).toEqual([]);
  });

  test('of a task that the caller may not see are not found', async () => {
    const configs = configsOf(approver, await customer.send(asking()));
    const calls = [
      configs.create({ url: hook().url }),
      configs.get('a'),
      configs.list(),
      configs.delete('a'),
    ];
    for (const { code } of await Promise.all(calls.map(refusal))) expect(code).toBe(-32001);
  });

  test('are ten at most, also when they race', async () => {
    const configs = configsOf(customer, await customer.send(asking()));
    const made = await Promise.allSettled(
      Array.from({ length: 12 }, () => configs.create({ url: hook().url })),
    );
    const refused = made.flatMap(({ reason }) => reason?.message ?? []);
    expect(refused).toEqual(Array(2).fill(expect.stringContaining('10 push configs')));
    expect(await configs.ids()).toHaveLength(10);
  });

  test('are refused at once, with the cause', async () => {
    const configs = configsOf(customer, await customer.send(asking()));
    const { url } = hook();
    const unlisted = (await startReceiver()).port;
    for (const [config, cause] of [
      [{ url: `http://127.0.0.1:${unlisted}` }, 'push_allow'],
      [{ url: `http://localhost:${unlisted}` }, 'push_allow'],
      [{ url: url.replace('http', 'ftp') }, 'https://'],
      [{ url: 'no URL' }, 'https://'],
      [{ url: url.replace('//', '//user:made-up@') }, 'authentication'],
      [{ url, token: 'two\r\nlines' }, 'one line'],
      [{ url, authentication: { scheme: 'two words' } }, 'Bearer'],
      [{ url, token: 'x'.repeat(9000) }, '8 KiB'],
    ]) {
      const expected = { code: -32602, message: expect.stringContaining(cause) };
      expect(await refusal(configs.create(config))).toMatchObject(expected);
      expect(await refusal(sendWith(customer, config, 'Hello'))).toMatchObject(expected);
    }
    expect(await configs.ids()).toEqual([]);
  });

  test('work with no worker, and their address is judged again when it is used', async () => {
    const [kept, deleted] = [hook(), hook()];
    const barred = (await startReceiver()).at('/barred');
    const agent = await createAgent({
      manifest: { network: { push_allow: ['127.0.0.1'] } },
      env: { HOLDPOINT_KEY: 'made-up-key-that-also-encrypts' },
    });
    await agent.start('gateway');
    const task = await agent.send(asking(agent), { returnImmediately: true });
    const configs = configsOf(agent, task);
    await configs.create({ id: 'kept', url: kept.url.replace('127.0.0.1', 'localhost') });
    await configs.create({ id: 'deleted', url: deleted.url });
    await configs.create({ id: 'barred', url: barred.url.replace('127.0.0.1', 'localhost') });
    await configs.delete('deleted');
    expect(await configs.ids()).toEqual(['barred', 'kept']);
    await agent.cancel(task.id);

    await agent.writeManifest({ network });
    await agent.start('worker');
    expect(story(await kept.until('TASK_STATE_CANCELED'))).toEqual(['CANCELED']);
    const courier = temporal.workflow.getHandle(`${task.id}/courier`);
    await expect.poll(async () => (await courier.describe()).status.name).toBe('COMPLETED');
    expect([...deleted.tried(), ...barred.tried()]).toEqual([]);
    expect((await trailOf(agent, task)).at(-1)).toMatchObject({
      type: 'delivery.abandoned',
      receiver: 'a push config of operator',
      event: 'TASK_STATE_CANCELED',
      cause: expect.stringContaining('push_allow'),
    });
  });
});
