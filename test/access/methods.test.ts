import { describe, expect, test, vi } from 'vitest';
import { A2A_METHODS } from '../../src/core/a2a-methods.js';
import { BINDINGS, collect, officialClient, saying } from '../a2a/clients.js';
import { refusal } from '../support/a2a.js';
import { startAgent } from '../support/agent.js';
import { bearer, startIdentityProvider } from '../support/identity-provider.js';
import { ask } from '../support/provider/index.js';

const identityProvider = await startIdentityProvider();
const credentials = {
  owner: { token: 'owner-token' },
  // Another caller, for all that an index may ignore letter case.
  Owner: { token: 'other-token' },
  shop: { token: 'shop-token', delegate: true },
  ...Object.fromEntries(
    A2A_METHODS.map((name) => [
      `without-${name}`,
      {
        token: `without-${name}`,
        roles: ['operator'],
        scopes: A2A_METHODS.filter((each) => each !== name),
      },
    ]),
  ),
};
const agent = await startAgent({
  manifest: { network: { authentication: { credentials, oidc: identityProvider.oidc } } },
});
const owner = agent.with(bearer('owner-token'));
const asking = agent.provider.script([ask('Which?'), { text: 'Done.' }]).cue;
const task = await owner.send(asking);
await vi.waitUntil(async () => (await owner.rpc('ListTasks', {})).totalSize, 60_000);

const { id, contextId } = task;
const url = `${agent.url}/hook`;
const PARAMS = {
  SendMessage: saying('mine', { taskId: id }),
  SendStreamingMessage: saying('mine', { taskId: id }),
  GetTask: { id },
  ListTasks: { contextId },
  CancelTask: { id },
  SubscribeToTask: { id },
  CreateTaskPushNotificationConfig: { taskId: id, url },
  GetTaskPushNotificationConfig: { taskId: id, id: 'one' },
  ListTaskPushNotificationConfigs: { taskId: id },
  DeleteTaskPushNotificationConfig: { taskId: id, id: 'one' },
  GetExtendedAgentCard: {},
};
const expired = await identityProvider.sign({ exp: 1, groups: ['operator'] });

describe.each(BINDINGS)('over %s', async (binding) => {
  const a2a = await officialClient(agent.url, binding);
  const STATUS = binding === 'GRPC' ? { 401: 16, 403: 7 } : { 401: 401, 403: 403 };

  test.each(A2A_METHODS)('%s lets in no one whom it should not', async (method) => {
    const call = (headers) => {
      const result = a2a[method](PARAMS[method], { headers });
      return (result.then ? result : collect(result)).catch((error) => error);
    };
    // The official client does not show the HTTP status of a JSON-RPC error.
    const statusWith = async (headers) => {
      const { status, statusCode } = await (binding === 'JSONRPC'
        ? refusal(agent.with(headers).rpc(method, PARAMS[method]))
        : call(headers));
      return statusCode ?? status;
    };
    for (const headers of [{}, bearer('wrong-token'), bearer(expired)]) {
      expect(await statusWith(headers)).toBe(STATUS[401]);
    }
    expect(await statusWith(bearer(`without-${method}`))).toBe(STATUS[403]);

    const delegated = { ...bearer('shop-token'), 'holdpoint-user': 'owner' };
    for (const headers of [bearer('other-token'), delegated]) {
      const outcome = await call(headers);
      if (method === 'ListTasks') expect(outcome).toEqual({ pageSize: 50 });
      else if (method === 'GetExtendedAgentCard') expect(outcome.skills).toHaveLength(2);
      else expect(outcome.name).toBe('TaskNotFoundError');
    }
    expect(await owner.get(id)).toEqual(task);
  });
});

test('the methods of 0.3 need the scopes of 1.0', async () => {
  const legacy = (token) =>
    agent.with({ ...bearer(token), 'a2a-version': '0.3' }).rpc('tasks/cancel', { id });
  expect(await refusal(legacy('wrong-token'))).toMatchObject({ status: 401 });
  expect(await refusal(legacy('without-CancelTask'))).toMatchObject({ status: 403 });
  expect(await refusal(legacy('other-token'))).toMatchObject({ code: -32001 });
});

test("the same message, in another caller's context, is a task of one's own", async () => {
  const options = { messageId: 'msg-001', contextId };
  const theirs = await agent.with(bearer('other-token')).send(asking, options);
  expect((await owner.send(asking, options)).id).not.toBe(theirs.id);
  expect(await refusal(owner.get(theirs.id))).toMatchObject({ code: -32001 });
});

test('the public card says how to authenticate, and names no tool', async () => {
  const headers = { 'a2a-version': '1.0' };
  const card = await (await fetch(`${agent.url}/.well-known/agent-card.json`, { headers })).json();
  const openIdConnectUrl = `${identityProvider.oidc.issuer}/.well-known/openid-configuration`;
  expect(card).toMatchObject({
    capabilities: { extendedAgentCard: true },
    securitySchemes: {
      bearer: { httpAuthSecurityScheme: { scheme: 'Bearer' } },
      oidc: { openIdConnectSecurityScheme: { openIdConnectUrl } },
    },
    securityRequirements: [{ schemes: { bearer: {} } }, { schemes: { oidc: {} } }],
    skills: [{ id: agent.name }],
  });
});

test('names that are nearly the same do not count or list the tasks of one another', async () => {
  const names = ['a', 'A', 'a-b', 'a.b', 'a b', 'a/b', 'a%2Fb', 'b', "a'", 'a*', 'a" OR "b', '%41'];
  const users = names.map((name) =>
    agent.with({ ...bearer('shop-token'), 'holdpoint-user': name }),
  );
  const tasks = await Promise.all(users.map((user) => user.send(asking, { contextId: 'shared' })));
  const list = async (user) => {
    const page = await user.rpc('ListTasks', { contextId: 'shared' });
    return [page.totalSize, ...page.tasks.map(({ id }) => id)];
  };
  await expect
    .poll(async () => (await list(agent.with(bearer('without-GetTask'))))[0])
    .toBe(names.length);
  expect(await Promise.all(users.map(list))).toEqual(tasks.map(({ id }) => [1, id]));
  expect(await list(agent.with(bearer('shop-token')))).toEqual([0]);
});
