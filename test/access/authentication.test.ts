import { readFile, stat } from 'node:fs/promises';
import { request } from 'node:http';
import { join } from 'node:path';
import { generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { describe, expect, test } from 'vitest';
import { IdentityProvider } from '../../src/gateway/auth/oidc.js';
import { refusal, stateOf, textOf } from '../support/a2a.js';
import { createAgent, startAgent } from '../support/agent.js';
import { runCommand } from '../support/command.js';
import { bearer, startIdentityProvider } from '../support/identity-provider.js';
import { ask } from '../support/provider/index.js';

const identityProvider = await startIdentityProvider();
const { sign } = identityProvider;
const credentials = {
  // biome-ignore lint/suspicious/noTemplateCurlyInString: the manifest's own syntax
  ci: { token: '${CI_TOKEN}', scopes: ['SendMessage', 'GetTask'] },
  minted: { roles: ['sre'] },
  shop: { token: 'shop-token', delegate: true, roles: ['sre', 'finance'] },
  store: { token: 'store-token', delegate: true },
};
const agent = await startAgent({
  manifest: {
    network: { authentication: { credentials, oidc: identityProvider.oidc } },
    artifacts: [{ name: 'test/whoami', source: './whoami.mjs' }],
  },
  files: {
    'whoami.mjs': `export default {
      name: 'whoami', description: 'Say who is calling.', parameters: { type: 'object' },
      final: true, run: (args, { caller }) => caller,
    };`,
  },
  env: { CI_TOKEN: 'ci-token' },
});

const whoami = agent.provider.script([{ calls: [{ tool: 'whoami' }] }]).cue;
const asking = agent.provider.script([ask('Which?'), { text: 'Done.' }]).cue;
const callerWith = async (headers) =>
  (await agent.with(headers).send(whoami)).artifacts[0].parts[0].data;
const refusalWith = (headers) => refusal(agent.with(headers).get('tsk_none'));
const token = async (name) => (await agent.command('token', name)).stdout.trim();

describe('OIDC', () => {
  // First, because what has once been fetched is kept.
  test('answers 503 while the provider is down, and recovers', async () => {
    const headers = bearer(await sign());
    for (const path of ['/.well-known/openid-configuration', '/keys']) {
      identityProvider.down.add(path);
      expect(await refusalWith(headers)).toMatchObject({ status: 503 });
      expect(await refusalWith(bearer('no-jwt'))).toMatchObject({ status: 401 });
      expect(await refusalWith(bearer('ci-token'))).toMatchObject({ code: -32001 });
      identityProvider.down.clear();
    }
    expect(await refusalWith(headers)).toMatchObject({ code: -32001 });
  });

  test('names the caller by subject, with the roles of the claim but never requester', async () => {
    const claims = { sub: 'operator', groups: ['sre', 'requester', 7] };
    expect(await callerWith(bearer(await sign(claims)))).toEqual({
      id: 'oidc:operator',
      roles: ['sre'],
    });
    expect((await callerWith(bearer(await sign({ groups: 'on call' })))).roles).toEqual([
      'on call',
    ]);
  });

  test.each([
    ['realm_access.roles', { realm_access: { roles: ['sre'] } }, ['sre']],
    ['https://example.com/roles', { 'https://example.com/roles': ['sre'] }, ['sre']],
    ['realm_access.roles', { realm_access: 'sre' }, []],
    [undefined, { roles: ['operator'], groups: ['operator'] }, []],
  ])('reads the roles_claim %s of %j', async (rolesClaim, claims, roles) => {
    const { issuer, audience } = identityProvider.oidc;
    const provider = new IdentityProvider({ issuer: `${issuer}/`, audience, rolesClaim });
    expect((await provider.verify(await sign(claims))).roles).toEqual(roles);
  });

  const claims = { iss: identityProvider.oidc.issuer, aud: 'holdpoint', sub: 'a', exp: 2 ** 33 };
  test.each([
    ['has expired', () => sign({ exp: 1 }), /expired/],
    ['never expires', () => sign({ exp: undefined }), /"exp" claim is missing/],
    ['is not valid yet', () => sign({ nbf: 2 ** 33 }), /"nbf"/],
    ['is for another audience', () => sign({ aud: 'other' }), /"aud"/],
    ['is from another issuer', () => sign({ iss: 'https://id.example.com' }), /"iss"/],
    ['has an empty subject', () => sign({ sub: '' }), /"sub"/],
    ['has another key', async () => sign({}, (await generateKeyPair('RS256')).privateKey), /valid/],
    ['is not signed', () => new UnsecuredJWT(claims).encode(), /valid/],
    [
      'is signed with a shared secret',
      () => new SignJWT(claims).setProtectedHeader({ alg: 'HS256' }).sign(new Uint8Array(32)),
      /valid/,
    ],
  ])('refuses a token that %s', async (_, make, why) => {
    const { status, message } = await refusalWith(bearer(await make()));
    expect(status).toBe(401);
    expect(message).toMatch(why);
  });
});

describe('a bearer credential', () => {
  test('is the caller, in any letter case of the scheme', async () => {
    expect(await callerWith({ authorization: 'bearer  ci-token' })).toEqual({
      id: 'ci',
      roles: [],
    });
  });

  test.each(['', 'Bearer', 'Bearer ci-toke', 'Bearer ci-token2', 'Basic ci-token', 'ci-token'])(
    'is not "%s"',
    async (authorization) => {
      expect(await refusalWith({ authorization })).toMatchObject({ status: 401 });
    },
  );

  test('is asked for, with a challenge, before the body has been sent', async () => {
    const headers = { 'content-type': 'application/json', 'content-length': 100 };
    const call = request(agent.url, { method: 'POST', headers });
    call.flushHeaders();
    const response = await new Promise((resolve) => call.on('response', resolve));
    call.destroy();
    expect(response).toMatchObject({
      statusCode: 401,
      headers: { 'www-authenticate': 'Bearer realm="holdpoint"' },
    });
  });

  test('is held to its scopes', async () => {
    const ci = agent.with(bearer('ci-token'));
    const task = await ci.send(asking);
    const { status, message } = await refusal(ci.cancel(task.id));
    expect([status, message]).toEqual([403, 'This credential does not have the scope CancelTask.']);
    expect(stateOf(await ci.get(task.id))).toBe('INPUT_REQUIRED');
  });

  test('lets in a request with any Origin', async () => {
    const headers = { ...bearer('ci-token'), origin: 'https://app.example.com' };
    expect(await refusalWith(headers)).toMatchObject({ code: -32001 });
  });
});

describe('holdpoint token', () => {
  test('prints the tokens that the gateway minted, and only their owner can read them', async () => {
    expect(await callerWith(bearer(await token('minted')))).toEqual({
      id: 'minted',
      roles: ['sre'],
    });
    const operator = await token('operator');
    expect(await callerWith(bearer(operator))).toEqual({ id: 'operator', roles: ['operator'] });
    const file = join(agent.dir, '.holdpoint/tokens/operator');
    expect(await readFile(file, 'utf8')).toBe(operator);
    expect((await stat(file)).mode & 0o777).toBe(0o600);
  });

  test("needs no variable but the token's own, and mints none in its place", async () => {
    const bare = (name, env = {}) => runCommand(['token', name], { cwd: agent.dir, env });
    expect(await bare('shop')).toEqual({ code: 0, stdout: 'shop-token\n', stderr: '' });
    expect((await bare('ci', { CI_TOKEN: 'other' })).stdout).toBe('other\n');
    expect(await bare('ci')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('The token of ci comes from a variable that is not set.'),
    });
  });

  test('names the credentials that there are', async () => {
    expect((await agent.command('token', 'nobody')).stderr).toBe(
      'holdpoint: There is no credential "nobody". Name operator, ci, minted, shop or store.\n',
    );
  });
});

describe('a delegate', () => {
  const user = (credential, name, more = {}) => ({
    ...bearer(`${credential}-token`),
    'holdpoint-user': name,
    ...more,
  });

  test('acts for a user, who has only the roles that it names', async () => {
    expect(await callerWith(user('shop', 'u1'))).toEqual({
      id: 'shop/u1',
      roles: [],
      user: 'u1',
      via: 'shop',
    });
    const named = user('shop', 'u1', { 'holdpoint-roles': ' finance, finance,' });
    expect((await callerWith(named)).roles).toEqual(['finance']);
  });

  test("keeps a user's tasks from its other users, another delegate's, and itself", async () => {
    const task = await agent.with(user('shop', 'u1')).send(asking);
    for (const other of [user('shop', 'u2'), user('store', 'u1'), bearer('shop-token')]) {
      expect(await refusal(agent.with(other).get(task.id))).toMatchObject({ code: -32001 });
    }
    expect(textOf(await agent.with(user('shop', 'u1')).reply(task, 'that'))).toBe('Done.');
  });

  test.each([
    ['a role that it lacks', user('shop', 'u1', { 'holdpoint-roles': 'sre,operator' }), /operator/],
    ['the role requester', user('shop', 'u1', { 'holdpoint-roles': 'requester' }), /requester/],
    ['roles with no user', { ...bearer('shop-token'), 'holdpoint-roles': 'sre' }, /must name/],
    ['an empty user', user('shop', ''), /must name/],
    ['an overlong user', user('shop', 'u'.repeat(257)), /256/],
    ['a user, if it is no delegate', user('ci', 'u1'), /delegate: true/],
  ])('may not name %s', async (_, headers, why) => {
    const { status, message } = await refusalWith(headers);
    expect(status).toBe(403);
    expect(message).toMatch(why);
  });

  test('is never the holder of a JWT', async () => {
    const headers = { ...bearer(await sign()), 'holdpoint-user': 'u1' };
    expect(await refusalWith(headers)).toMatchObject({ status: 403 });
  });
});

test('with no authentication there is no token, and no binding beyond loopback', async () => {
  const open = await createAgent();
  expect((await open.command('token', 'operator')).stderr).toMatch(/needs no token/);
  expect(await open.command('gateway', '--bind', '0.0.0.0')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Add network.authentication'),
  });
});
