import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { APPROVE, call } from '../rounds/shop.js';
import { refusal, stateOf } from '../support/a2a.js';
import { temporalClient } from '../support/temporal.js';
import { type createDatabase, type createOffice, word } from './office.js';

const typesOf = (entries) => entries.map(({ type }) => type);
const PAID = ['task.started', 'input.requested', 'input.answered', 'call.finished', 'task.ended'];

/** What the record keeps and forgets. The tests restart the service, and build on each other. */
export function testKeeping(
  office: Awaited<ReturnType<typeof createOffice>>,
  database: Awaited<ReturnType<typeof createDatabase>>,
) {
  const [operator, customer, stranger, finance, auditor] = (
    ['operator', 'customer', 'other-customer', 'finance-a', 'auditor'] as const
  ).map((name) => office.as(name));
  const temporal = temporalClient();
  const namespace = 'default';
  const waiting = (message = 'Refund it.', args = {}, options = {}) =>
    customer.play(message, [[call('refund', args)]], options);
  const paid = async (...how) => finance.respond(await waiting(...how), { refund: APPROVE });
  const trailOf = async ({ id }) => typesOf(await operator.audit({ q: id }));
  const inTemporal = async ({ id }) =>
    (await temporal.workflow.count(`WorkflowId STARTS_WITH '${id}'`)).count;

  async function drop({ id: workflowId }) {
    await temporal.workflowService.deleteWorkflowExecution({
      namespace,
      workflowExecution: { workflowId },
    });
    await expect
      .poll(() =>
        temporal.workflow
          .getHandle(workflowId)
          .describe()
          .catch(() => 'gone'),
      )
      .toBe('gone');
  }

  async function verifies(...args: string[]) {
    const { code, stdout, stderr } = await office.command('verify', ...args);
    expect([code, stderr], stdout).toEqual([0, '']);
    return stdout;
  }

  test('a task that Temporal has dropped is still listed, shown and audited, and its id is free', async () => {
    const { cue } = office.provider.script([{ calls: [call('refund')] }, { text: 'Refunded.' }]);
    const send = () => customer.send(cue, { messageId: 'once' });
    const task = await finance.respond(await send(), { refund: APPROVE });
    await finance.comment(task, 'Checked afterwards.');
    const shown = await finance.api(`/tasks/${task.id}`);
    await operator.list();
    await drop(task);

    expect(await finance.api(`/tasks/${task.id}`)).toEqual({ ...shown, archived: true });
    expect(typesOf((await customer.api(`/tasks/${task.id}`)).trail)).toEqual(PAID);
    expect(await customer.get(task.id, 0)).toMatchObject({
      status: task.status,
      artifacts: task.artifacts,
    });
    const listed = await customer.rpc('ListTasks', { contextId: task.contextId, historyLength: 5 });
    expect(listed.tasks.map(stateOf)).toEqual(['COMPLETED']);
    expect((await stranger.api(`/tasks/${task.id}`)).http).toBe(404);

    expect((await send()).id).toBe(task.id);
    expect(await operator.ids({ idPrefix: task.id })).toEqual([task.id, task.id]);
    expect(await trailOf(task)).toEqual([...PAID, 'comment.added', ...PAID.slice(0, 2)]);
  });

  test('after a reset in Temporal, the list agrees with the task, and the trail has each entry once', async () => {
    const task = await waiting();
    await customer.cancel(task.id);
    const handle = temporal.workflow.getHandle(task.id);
    await handle.result().catch(() => {});
    expect(await operator.ids({ idPrefix: task.id, state: 'canceled' })).toEqual([task.id]);
    const { events } = await handle.fetchHistory();
    const canceled = events.findIndex(
      (event) => event.workflowExecutionCancelRequestedEventAttributes,
    );
    const lastStep = events
      .slice(0, canceled)
      .findLast((event) => event.workflowTaskCompletedEventAttributes);
    await temporal.workflowService.resetWorkflowExecution({
      namespace,
      workflowExecution: { workflowId: task.id },
      workflowTaskFinishEventId: lastStep.eventId,
      requestId: randomUUID(),
      resetReapplyType: 2,
    });
    await finance.respond(await customer.reaches(task, 'INPUT_REQUIRED'), { refund: APPROVE });

    expect((await operator.list({ idPrefix: task.id })).tasks).toMatchObject([
      { status: { state: 'completed' } },
    ]);
    const trail = await trailOf(task);
    for (const once of ['task.started', 'task.reset', 'input.answered', 'call.finished']) {
      expect(trail.filter((type) => type === once)).toEqual([once]);
    }
  });

  describe('erase', () => {
    const [message, argument, remark, label, answer] = Array.from({ length: 5 }, word);
    const secrets = new RegExp([message, argument, remark, label, answer].join('|'));
    const options = { contextId: word(), messageId: 'erase-me', metadata: { label } };

    test('removes the text from the database and from Temporal, and leaves the chain valid', async () => {
      const { cue } = office.provider.script([
        { calls: [call('refund', { argument })] },
        { text: answer },
      ]);
      const send = () => customer.send(`${message} ${cue}`, options);
      const task = await send();
      const live = await waiting('Still waits.', {}, { contextId: options.contextId });
      expect((await operator.api('/erasures', { taskIds: [task.id] })).http).toBe(409);
      await finance.respond(task, { refund: APPROVE });
      await finance.comment(task, remark);
      expect(await operator.ids({ q: remark })).toEqual([task.id]);
      await database.query('analyze');
      expect(await database.everything()).toMatch(secrets);

      const erased = async () =>
        Number(/content of (\d+) entries/.exec(await verifies())?.[1] ?? 0);
      const erasedBefore = await erased();
      const { contextId } = options;
      for (const other of [customer, finance, auditor]) {
        expect((await other.api('/erasures', { contextId })).http).toBe(403);
      }
      expect(await operator.api('/erasures', { contextId })).toEqual({
        erased: [task.id],
        live: [live.id],
        remaining: 0,
      });

      expect(await database.everything()).not.toMatch(secrets);
      expect(await inTemporal(task)).toBe(0);
      await expect(temporal.workflow.getHandle(task.id).fetchHistory()).rejects.toThrow();
      expect((await operator.api(`/tasks/${task.id}`)).http).toBe(404);
      expect(await operator.ids({ idPrefix: task.id })).toEqual([]);
      expect(await operator.audit({ q: task.id })).toMatchObject([
        { type: 'task.erased', actor: 'operator', title: '' },
      ]);
      expect(await erased()).toBe(erasedBefore + 6);
      expect(await refusal(send())).toMatchObject({ message: expect.stringContaining('erased') });
      const again = {
        text: `${message} ${cue}`,
        idempotencyKey: 'erase-me',
        contextId,
        metadata: { label },
      };
      expect((await customer.api('/tasks', again)).http).toBe(409);
    });

    test('a rebuild restores a damaged index, and brings nothing back', async () => {
      const before = [
        await operator.list({ pageSize: 100 }),
        await operator.audit(),
        await finance.list({ q: 'refund' }),
      ];
      await database.query(`update entries set words = 'damaged' where words is not null`);
      await database.query('update tallies set count = 1000');
      await database.query(`update tasks set state = 'failed' where state = 'input-required'`);
      expect((await office.command('rebuild')).code).toBe(0);

      await expect.poll(async () => (await operator.list({ state: 'failed' })).total).toBe(0);
      await expect.poll(() => operator.list({ pageSize: 100 })).toEqual(before[0]);
      expect([await operator.audit(), await finance.list({ q: 'refund' })]).toEqual(
        before.slice(1),
      );
      expect(await database.everything()).not.toMatch(secrets);
    });
  });

  test('a part of the record is exported whole, with nothing of the rest, and verifies alone', async () => {
    await paid('Before the span.');
    const from = new Date().toISOString();
    const task = await paid('Within the span.');
    const to = new Date().toISOString();
    await paid('After the span.');
    expect(
      (await office.command('export', '--from', from, '--to', to, '--out', 'part.jsonl')).code,
    ).toBe(0);

    const lines = office
      .read('part.jsonl')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    const whole = lines.filter(({ content }) => content);
    expect(whole.map(({ taskId, type }) => [taskId, type])).toEqual(
      PAID.map((type) => [task.id, type]),
    );
    writeFileSync(
      join(office.dir, 'jwks.json'),
      await (await fetch(`${office.url}/.well-known/jwks.json`)).text(),
    );
    await verifies('part.jsonl', '--public-key', 'jwks.json');
    for (const [name, status] of [
      ['auditor', 200],
      ['finance-a', 403],
    ]) {
      const headers = { authorization: `Bearer ${name}-token` };
      const response = await fetch(`${office.url}/api/export?from=${to}`, { headers });
      expect([response.status, (await response.text()).includes('After the span')]).toEqual([
        status,
        status === 200,
      ]);
    }
  });

  let stillLive = {};

  test('what happens while no gateway runs is copied, under a new signing key, and old content ages out', async () => {
    const [terminated, deleted, live, old] = [
      await waiting(),
      await waiting(),
      await waiting('Long wait.'),
      await paid(),
    ];
    await office.command('export', '--out', 'older.jsonl');
    await office.kill();
    await temporal.workflow.getHandle(terminated.id).terminate('by hand');
    await drop(deleted);
    office.env.HOLDPOINT_SIGNING_KEY = 'a-made-up-key-of-a-later-year';
    await office.start();

    for (const task of [terminated, deleted]) {
      await expect
        .poll(() => operator.ids({ idPrefix: task.id, state: 'input-required' }))
        .toEqual([]);
      expect((await operator.audit({ q: task.id })).at(-1)).toMatchObject({
        type: 'task.ended',
        actor: 'temporal',
      });
    }
    await verifies('older.jsonl');
    expect(await verifies('--since', 'older.jsonl')).toContain('It goes on from the older export');

    office.env.HOLDPOINT_RECORD_DAYS = '0.000001';
    await office.restart();
    await expect.poll(() => operator.ids({ state: 'ended' })).toEqual([]);
    expect(await operator.audit({ q: old.id })).toMatchObject([
      { type: 'task.erased', reason: 'age' },
    ]);
    expect(await operator.ids({ q: 'long wait' })).toEqual([live.id]);
    expect(await trailOf(live)).toEqual(PAID.slice(0, 2));
    await verifies('--since', 'older.jsonl');
    stillLive = await operator.list({ state: 'live', pageSize: 100 });
  });

  test('a database that is lost fills itself from Temporal, and a change to it is found and never signed over', async () => {
    await office.kill();
    await database.lose();
    office.env.HOLDPOINT_RECORD_DAYS = undefined;
    await office.start();
    await expect.poll(() => operator.list({ state: 'live', pageSize: 100 })).toEqual(stillLive);
    expect(await operator.ids({ q: 'within the span' })).toHaveLength(1);
    const { stdout } = await office.command('doctor');
    expect(stdout).toMatch(
      /ok +record +(SQLite|PostgreSQL) .* entries; it lags Temporal by at most \d+ s/,
    );
    const metrics = await fetch(`${office.url}/metrics`, {
      headers: { authorization: 'Bearer operator-token' },
    });
    expect(await metrics.text()).toMatch(/^holdpoint_record_lag_seconds\S* [\d.]+$/m);
    const replaced = await office.command('verify', '--since', 'older.jsonl');
    expect([replaced.code, replaced.stdout]).toEqual([1, expect.stringMatching(/older export/)]);

    // Someone who can write to the database, and has no key, cuts off the last entry and mends the head.
    const [{ seq }] = await database.query('select max(seq) as seq from entries');
    await database.query(`delete from entries where seq = ${seq}`);
    await database.query(
      `update head set length = ${seq - 1}, hash = (select hash from entries where seq = ${seq - 1})`,
    );
    await paid();
    await operator.list();
    const cut = await office.command('verify');
    expect([cut.code, cut.stdout]).toEqual([
      1,
      expect.stringContaining(`Entries up to ${seq - 1} are not vouched for`),
    ]);

    await database.query(
      `update entries set content = replace(content, '"actor":"', '"actor":"not-') where seq = 3`,
    );
    expect((await office.command('verify')).stdout).toMatch(/Entry 3 \(.*\) has been changed/);
  });
}
