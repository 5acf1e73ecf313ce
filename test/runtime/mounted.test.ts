// Holdpoint in this very process, in a Fastify app that has its own sign-in and its own Temporal connection.
import { randomUUID } from 'node:crypto';
import { createAnthropic } from '@ai-sdk/anthropic';
import { Client, Connection } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime } from '@temporalio/worker';
import { fastify } from 'fastify';
import { defineAgent } from 'holdpoint';
import { createHoldpoint } from 'holdpoint/runtime';
import { expect, inject, test } from 'vitest';
import { startReceiver } from '../notifications/receiver.js';
import { a2a, stateOf } from '../support/a2a.js';
import { scratchFolder } from '../support/agent.js';
import { cleanUp } from '../support/cleanup.js';
import { startProvider } from '../support/provider/index.js';

Runtime.install({ logger: new DefaultLogger('ERROR'), shutdownSignals: [] });
const address = inject('temporalAddress');
const connection = await NativeConnection.connect({ address });
cleanUp(() => connection.close());
const provider = await startProvider();
cleanUp(() => provider.close());
const hook = (await startReceiver()).at('/hook');

const paid: string[] = [];
const newAgent = () =>
  defineAgent({
    name: `payer-${randomUUID().slice(0, 8)}`,
    model: createAnthropic({ apiKey: provider.apiKey, baseURL: `${provider.url}/v1` })(
      'claude-sonnet-5',
    ),
    tools: [
      {
        name: 'pay',
        description: 'Pays.',
        approval: { roles: ['finance'], excludeRequester: true },
        run: (_, { taskId }) => void paid.push(taskId),
      },
    ],
  });
const { cue } = provider.script([{ calls: [{ tool: 'pay' }] }, { text: 'Done.' }]);

async function create(options) {
  const holdpoint = await createHoldpoint({ stateDir: await scratchFolder(), ...options });
  cleanUp(holdpoint.close);
  return holdpoint;
}

const payer = newAgent();
const holdpoint = await create({
  agents: [payer],
  temporal: connection,
  authentication: { credentials: { robot: {} }, auditorRoles: ['audit'] },
  notifications: [
    { webhook: { url: hook.url, secret: `whsec_${btoa('a made-up secret for tests')}` } },
  ],
});
const USERS = {
  clerk: { id: 7, roles: ['finance'] },
  controller: {
    id: 'c-1',
    roles: ['finance'],
    name: 'Controller',
    email: 'controller@example.com',
  },
  auditor: { id: 9, roles: ['audit'] },
  broken: { roles: ['finance'] },
};
const app = fastify({ bodyLimit: 50 << 20 });
app.addContentTypeParser(
  'application/x-www-form-urlencoded',
  { parseAs: 'string' },
  async () => ({}),
);
app.post('/echo', async ({ body }) => body);
app.register(holdpoint.plugin, {
  prefix: '/hp',
  authenticate: ({ headers }) => USERS[/user=(\w+)/.exec(headers.cookie ?? '')?.[1]],
  signInUrl: '/login',
});
await app.listen({ host: '127.0.0.1', port: 0 });
cleanUp(() => app.close());
const origin = `http://localhost:${app.server.address().port}`;

function request(path: string, user?: string, { body = undefined, headers = {} } = {}) {
  const own = {
    'holdpoint-inbox': '1',
    'content-type': 'application/json',
    ...(user && { cookie: `user=${user}` }),
  };
  const sent = Object.entries({ ...own, ...headers }).filter(([, value]) => value);
  return fetch(`${origin}/hp${path}`, {
    method: body ? 'POST' : 'GET',
    headers: sent,
    body: JSON.stringify(body),
    redirect: 'manual',
  });
}

const approval = () => ({
  roundId: 'rnd_1',
  responses: { pay: { action: 'approve' } },
  idempotencyKey: randomUUID(),
});

async function waitingTask() {
  const task = await holdpoint
    .agent(payer.name)
    .as(USERS.clerk.id, { roles: ['finance'] })
    .submit(cue);
  await task.nextRound();
  return task;
}

test("the host's users decide under their own names, and are the same people in the host's code", async () => {
  const task = await waitingTask();
  const approve = (user: string) =>
    request(`/api/tasks/${task.id}/replies`, user, { body: approval() });
  expect(await (await approve('clerk')).text()).toContain('whoever started the task');
  expect((await approve('controller')).status).toBe(200);
  expect((await task.result()).state).toBe('completed');
  expect(paid).toContain(task.id);
  expect((await task.get()).trail).toContainEqual(
    expect.objectContaining({ type: 'input.answered', actor: 'host:c-1', actorName: 'Controller' }),
  );
  const [told] = (await hook.until(task.id)).filter(({ raw }) => raw.includes(task.id));
  expect(told.body.data.url).toBe(`${origin}/hp/inbox/tasks/${task.id}`);
});

test("a request that rides on the host's session is refused unless the inbox made it", async () => {
  const task = await waitingTask();
  const attempts = [
    [401, undefined, {}],
    [403, 'controller', { 'holdpoint-inbox': '' }],
    [403, 'controller', { origin: 'https://other.example.com' }],
    [415, 'controller', { 'content-type': 'application/x-www-form-urlencoded' }],
    [401, 'controller', { 'holdpoint-shown-caller': 'someone-else' }],
    [500, 'broken', {}],
  ];
  for (const [status, user, headers] of attempts) {
    const response = await request(`/api/tasks/${task.id}/replies`, user, {
      body: approval(),
      headers,
    });
    expect(response.status, JSON.stringify(headers)).toBe(status);
  }
  const overA2a = await request(`/tasks/${task.id}:cancel`, 'clerk', {
    body: {},
    headers: { 'holdpoint-inbox': '' },
  });
  expect(overA2a.status).toBe(403);
  expect((await task.get()).status.state).toBe('input-required');
});

test('everything is under the prefix, and the host keeps its own routes and limits', async () => {
  for (const path of ['', '/']) {
    const response = await request(path);
    expect(new URL(response.headers.get('location'), response.url).pathname).toBe('/hp/inbox');
  }
  expect(await (await request('/inbox/sign-in')).json()).toMatchObject({
    token: true,
    host: { signInUrl: '/login' },
  });
  const card = await (await request(`/agents/${payer.name}/.well-known/agent-card.json`)).json();
  const urls = new Set(card.supportedInterfaces.map(({ url }) => url));
  expect([...urls]).toEqual([`${origin}/hp/agents/${payer.name}`]);
  const robot = a2a(() => [...urls][0], {
    authorization: `Bearer ${await holdpoint.token('robot')}`,
  });
  expect(stateOf(await robot.send(cue))).toBe('INPUT_REQUIRED');

  const large = { text: 'x'.repeat(2 << 20), idempotencyKey: 'k' };
  expect((await request('/api/tasks', 'clerk', { body: large })).status).toBe(413);
  expect((await app.inject({ method: 'POST', url: '/echo', payload: large })).statusCode).toBe(200);
});

test("halves on a host's client connection: no mount without sign-in, and a close leaves the connection open", async () => {
  const client = new Client({ connection: Connection.lazy({ address }) });
  cleanUp(() => client.connection.close());
  const agent = newAgent();
  const gateway = await create({ agents: [agent], temporal: client, worker: false });
  await expect(fastify().register(gateway.plugin).ready()).rejects.toThrow('approve anything');
  await expect(gateway.listen({ host: '0.0.0.0' })).rejects.toThrow('approve anything');

  const task = await gateway.agent(agent.name).submit(cue);
  const worker = await create({
    agents: [agent],
    temporal: { connection: client.connection },
    gateway: false,
  });
  expect((await task.nextRound()).requests).toMatchObject([{ tool: 'pay' }]);
  await expect(worker.listen()).rejects.toThrow('gateway: false');

  const host = fastify().register(gateway.plugin, { authenticate: () => undefined });
  expect((await host.inject('/api/tasks')).statusCode).toBe(401);
  await Promise.all([gateway.close(), worker.close()]);
  expect((await host.inject('/api/tasks')).statusCode).toBe(503);
  expect((await client.workflow.getHandle(task.id).describe()).status.name).toBe('RUNNING');
});

test('a close waits for a call in flight, and a prefix may end in a slash', async () => {
  const agent = newAgent();
  const gateway = await create({ agents: [agent], temporal: connection, worker: false });
  const events: string[] = [];
  let closed: Promise<unknown>;
  const host = fastify().register(gateway.plugin, {
    prefix: '/hp/',
    async authenticate() {
      closed = gateway.close().then(() => events.push('closed'));
      return USERS.clerk;
    },
  });
  host.addHook('onSend', async ({ method }) => void events.push(method));
  cleanUp(() => host.close());
  const url = `${await host.listen({ host: '127.0.0.1', port: 0 })}/hp`;

  const card = await (await fetch(`${url}/.well-known/agent-card.json`)).text();
  expect(card).toContain(url);
  expect(card).not.toContain('/hp//');
  const started = await fetch(`${url}/api/tasks`, {
    method: 'POST',
    headers: { 'holdpoint-inbox': '1', 'content-type': 'application/json' },
    body: JSON.stringify({ text: cue, idempotencyKey: 'late' }),
  });
  expect(started.ok).toBe(true);
  await closed;
  expect(events).toEqual(['GET', 'POST', 'closed']);
});

test.each([
  [{ temporal: { adress: 'localhost:7233' } }, 'temporal: unknown key "adress"'],
  [{ temporal: { namespace: 'payments' } }, 'give an address or a connection'],
  [{ worker: ['nobody'] }, 'There is no agent "nobody"'],
  [{ logger: {} }, 'expected a pino logger'],
  [{ authentcation: {} }, 'authentication'],
])('the options %j are refused', async (options, message) => {
  await expect(create({ agents: [payer], temporal: connection, ...options })).rejects.toThrow(
    message,
  );
});

test("a host's auditor reads a task and cannot cancel it, in the app and in the host's code", async () => {
  const task = await waitingTask();
  expect((await request(`/api/tasks/${task.id}`, 'auditor')).status).toBe(200);
  expect((await request(`/api/tasks/${task.id}/cancel`, 'auditor', { body: {} })).status).toBe(403);
  const inCode = holdpoint
    .agent(payer.name)
    .as(9, { roles: ['audit'] })
    .task(task.id);
  expect((await inCode.get()).readOnly).toBe(true);
  await expect(inCode.cancel()).rejects.toThrow('only reads');
});
