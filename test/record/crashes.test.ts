import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { randomFor } from '../../soak/random.js';
import { APPROVE, call } from '../rounds/shop.js';
import { stateOf } from '../support/a2a.js';
import { closedPort } from '../support/ports.js';
import { createDatabase, createOffice, word } from './office.js';

// Two gateways and a worker, on one PostgreSQL.
const database = await createDatabase('PostgreSQL');
const office = await createOffice(database.url);
const ports = [await closedPort(), await closedPort()];
const urls = ports.map((port) => `http://127.0.0.1:${port}`);
const startGateway = (at: number) => office.start('gateway', '--port', String(ports[at]));
const [, ...gateways] = await Promise.all([
  office.start('worker'),
  startGateway(0),
  startGateway(1),
]);
const on = (at: number, name) => office.as(name, () => urls[at]);

test('signing out ends the session on every gateway, however its cookie is spelled', async () => {
  const inbox = (at: number, path: string, cookie = '', body?: object) =>
    fetch(urls[at] + path, {
      headers: { 'holdpoint-inbox': '1', 'content-type': 'application/json', cookie },
      ...(body && { method: 'POST', body: JSON.stringify(body) }),
    });
  async function signIn() {
    const { headers } = await inbox(0, '/inbox/sign-in', '', { token: 'finance-a-token' });
    return headers.getSetCookie()[0].split(';')[0];
  }
  const [cookie, elsewhere] = [await signIn(), await signIn()];
  const { id } = await on(0, 'customer').play('Refund it.', [[call('refund')]]);
  const reply = { roundId: 'rnd_1', responses: { refund: APPROVE }, idempotencyKey: 'a' };
  const approve = async (at: number, as: string) =>
    (await inbox(at, `/api/tasks/${id}/replies`, as, reply)).status;
  const respelled = cookie.replaceAll('%3A', ':');
  expect((await inbox(1, '/api/session', respelled)).status).toBe(200);

  expect((await inbox(0, '/inbox/sign-out', cookie, {})).status).toBe(200);
  expect([await approve(0, cookie), await approve(1, cookie), await approve(1, respelled)]).toEqual(
    [401, 401, 401],
  );
  expect(await approve(1, elsewhere)).toBe(200);
});

test('with the database down, tasks start, pause, take replies and end, and the record catches up', async () => {
  const q = word();
  await database.kill();
  const task = await on(0, 'customer').play(q, [[call('refund')]]);
  await on(1, 'finance-a').comment(task, 'Fine by me.');
  expect(stateOf(await on(1, 'finance-a').respond(task, { refund: APPROVE }))).toBe('COMPLETED');
  expect((await on(0, 'operator').api(`/tasks/${task.id}`)).trail).toHaveLength(6);
  for (const path of ['/tasks', '/audit', '/insights', '/export']) {
    const { http, error } = await on(0, 'operator').api(path);
    expect([http, error.message]).toEqual([
      503,
      expect.stringMatching(/database is not answering: .*ECONNREFUSED/),
    ]);
  }
  const doctor = await office.command('doctor');
  expect([doctor.code, doctor.stdout]).toEqual([
    1,
    expect.stringMatching(/error +record .*ECONNREFUSED/),
  ]);

  await database.start();
  await expect
    .poll(() => on(0, 'operator').list({ q }))
    .toMatchObject({ tasks: [{ status: { state: 'completed' } }] });
  expect(await on(1, 'operator').audit({ q: task.id })).toHaveLength(6);
});

test('gateways and database are killed at random, and the record ends up equal to the histories', async () => {
  const chance = randomFor(15, 'record');
  const random = () => chance.below(1000) / 1000;
  const from = new Date().toISOString();
  let killing = true;

  /** Every call is safe to repeat, so it goes to either gateway until one answers. */
  async function post(name, path: string, body: object) {
    for (;;) {
      const answer = await on(random() < 0.5 ? 0 : 1, name)
        .api(path, body)
        .catch(() => undefined);
      if (answer?.http === 200) return answer;
      if (answer && answer.http !== 503) throw new Error(answer.error.message);
      await sleep(200);
    }
  }
  async function untilIn(state: string, id: string) {
    const look = (at: number) =>
      on(at, 'operator')
        .api(`/tasks/${id}`)
        .catch(() => undefined);
    while ((await look(random() < 0.5 ? 0 : 1))?.status?.state !== state) await sleep(300);
  }

  const ids: string[] = [];
  async function work() {
    while (killing) {
      const turns = [
        { calls: [call('note', { text: 'a' })] },
        { calls: [call('refund')] },
        { text: 'Done.' },
      ];
      const text = office.provider.script(turns).cue;
      const { taskId } = (await post('customer', '/tasks', { text, idempotencyKey: 'a' })).task;
      ids.push(taskId);
      await untilIn('input-required', taskId);
      await post('finance-a', `/tasks/${taskId}/comments`, {
        text: 'Before.',
        idempotencyKey: 'a',
      });
      if (random() < 0.25) continue;
      await post('finance-a', `/tasks/${taskId}/replies`, {
        roundId: 'rnd_1',
        responses: { refund: APPROVE },
        idempotencyKey: 'a',
      });
      await untilIn('completed', taskId);
      await post('finance-b', `/tasks/${taskId}/comments`, { text: 'After.', idempotencyKey: 'b' });
    }
  }
  async function kill() {
    for (let kills = 0; kills < Number(process.env.RECORD_KILLS ?? 6); kills++) {
      await sleep(random() * 1500);
      const at = (kills + (random() < 0.2 ? 1 : 0)) % 3;
      await (gateways[at] ?? database).kill();
      if (at === 2) await sleep(random() * 1000).then(database.start);
      else gateways[at] = await startGateway(at);
    }
    killing = false;
  }
  await Promise.all([kill(), work(), work()]);
  expect(ids.length).toBeGreaterThan(2);

  // Reading a task would have a gateway copy it, so the record is read first, when it holds all that it should.
  const operator = on(0, 'operator');
  const counts = { 'input-required': 4, completed: 8 };
  async function isWhole() {
    const [entries, { tasks }] = [
      await operator.audit({ from }),
      await operator.list({ from, pageSize: 100 }),
    ];
    const expected = tasks.reduce((sum, { status }) => sum + counts[status.state], 0);
    return tasks.length === ids.length && entries.length >= expected;
  }
  await expect.poll(isWhole, { interval: 500 }).toBe(true);
  const entries = await operator.audit({ from });
  for (const id of ids) {
    const { trail, title, agent } = await operator.api(`/tasks/${id}`);
    const inOrder = trail.toSorted((a, b) => a.at.localeCompare(b.at));
    expect(entries.filter(({ taskId }) => taskId === id)).toEqual(
      inOrder.map((entry) => ({ ...entry, taskId: id, title, agent })),
    );
  }
  expect(await office.command('verify')).toMatchObject({ code: 0 });
});
