import { expect, test } from 'vitest';
import { invalidToken } from '../../src/gateway/auth/errors.js';
import { throttled } from '../../src/gateway/auth/throttle.js';
import { refusal } from '../support/a2a.js';
import { startAgent } from '../support/agent.js';
import { ask } from '../support/provider/index.js';

const names = ['busy', 'quiet', 'newcomer', 'watcher'];
const tokenOf = (name: string) => `${name}-token-0123456789`;
const credentials = Object.fromEntries(names.map((name) => [name, { token: tokenOf(name) }]));
const limits = { requests_per_minute: 200, failed_sign_ins_per_minute: 3, open_streams: 2 };
const agent = await startAgent({
  manifest: { network: { authentication: { credentials }, limits } },
});

const headersOf = (name: string) => ({
  authorization: `Bearer ${tokenOf(name)}`,
  'a2a-version': '1.0',
});
const get = (path: string, name: string) => fetch(agent.url + path, { headers: headersOf(name) });
const statusFor = async (name: string) => (await get('/api/session', name)).status;

test('a caller past their limit is told so, and others are served', async () => {
  for (let n = 0; n < limits.requests_per_minute; n++) expect(await statusFor('busy')).toBe(200);
  expect(Number((await get('/api/session', 'busy')).headers.get('retry-after'))).toBeGreaterThan(0);
  expect(await refusal(agent.with(headersOf('busy')).get('tsk_0'))).toMatchObject({
    status: 429,
    message: expect.stringContaining('200 requests a minute'),
  });
  expect(await statusFor('quiet')).toBe(200);
});

test('a stream or a held call past the cap is refused until another closes, and other calls go on', async () => {
  const watcher = agent.with(headersOf('watcher'));
  const { id } = await watcher.send(agent.provider.script([ask('Which?')]).cue);
  const subscribe = () => get(`/tasks/${id}:subscribe`, 'watcher');
  const open = [await subscribe(), await get(`/api/tasks/${id}/events`, 'watcher')];
  expect(open.map(({ status }) => status)).toEqual([200, 200]);

  const refused = await subscribe();
  expect([refused.status, await refused.text()]).toEqual([
    429,
    expect.stringContaining('2 open streams'),
  ]);
  expect(await watcher.get(id)).toMatchObject({ id });
  expect(await refusal(watcher.send('Held.'))).toMatchObject({ status: 429 });
  expect(await watcher.send('Not held.', { returnImmediately: true })).toHaveProperty('id');
  await open[0].body.cancel();
  await expect.poll(async () => (await subscribe()).status, { interval: 250 }).toBe(200);
  await open[1].body.cancel();
});

test('after too many wrong tokens no new one is tried, and those in use keep working', async () => {
  expect(await statusFor('quiet')).toBe(200);
  const statuses = [];
  for (const name of ['a', 'b', 'c', 'd', 'newcomer', 'quiet'])
    statuses.push(await statusFor(name));
  expect(statuses).toEqual([401, 401, 401, 429, 429, 200]);
});

test('a token that has expired does not count against its address', async () => {
  const valid = new Set(['old', 'new']);
  async function authenticate({ headers }) {
    if (!valid.has(headers.authorization)) throw invalidToken();
    return { caller: { id: 'a' } };
  }
  const gate = throttled({ authenticate }, { requestsPerMinute: 9, failedSignInsPerMinute: 1 });
  const knock = (authorization: string) =>
    gate.authenticate({ headers: { authorization }, ip: 'proxy' });
  await knock('old');
  valid.delete('old');
  for (const _ of [1, 2]) await expect(knock('old')).rejects.toMatchObject({ statusCode: 401 });
  expect(await knock('new')).toEqual({ caller: { id: 'a' } });
});
