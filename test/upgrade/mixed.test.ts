// Calls that no worker of this release takes. The SDK's own workers stand in for those that are left.
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { expect, inject, test } from 'vitest';
import { taskQueueOf } from '../../src/core/protocol.js';
import { trailOf } from '../notifications/receiver.js';
import { call, createShop } from '../rounds/shop.js';
import { temporalClient, workflowCode } from '../support/temporal.js';

// The older worker's complaint is expected.
Runtime.install({ logger: new DefaultLogger('ERROR', () => {}) });

test('an approved call that no worker has begun is not run if canceled, and waits if not', async () => {
  const shop = await createShop();
  const [worker] = await Promise.all([shop.start('worker'), shop.start('gateway')]);
  const [canceled, kept] = await Promise.all(
    [1, 2].map(async (amount) => (await shop.play([call('pay', { amount })])).task),
  );
  await worker.kill('SIGTERM');

  const temporal = temporalClient();
  const handleOf = ({ id }) => temporal.workflow.getHandle(id);
  const connection = await NativeConnection.connect({ address: inject('temporalAddress') });
  const place = { connection, taskQueue: taskQueueOf(shop.name) };
  const unheard = { fn() {} };
  const workflowsOnly = await Worker.create({
    ...place,
    workflowBundle: { code: workflowCode() },
    sinks: { meter: { requestClosed: unheard }, activities: { stop: unheard } },
  });
  await workflowsOnly.runUntil(async () => {
    await shop.reply(canceled, 'yes', { returnImmediately: true });
    await expect
      .poll(async () => (await handleOf(canceled).describe()).raw.pendingActivities)
      .toHaveLength(1);
    await shop.cancel(canceled.id);
    await handleOf(canceled)
      .result()
      .catch(() => {});
    expect((await trailOf(shop, canceled)).at(-1)).toMatchObject({ outcome: 'not-run' });

    // Release 0.1.0 would run the call with no heartbeat first, so it must not be handed it.
    const older = await Worker.create({
      ...place,
      activities: { runCall: () => expect.unreachable() },
    });
    await older.runUntil(async () => {
      await shop.reply(kept, 'yes', { returnImmediately: true });
      const events = async () => (await handleOf(kept).fetchHistory()).events;
      await expect
        .poll(async () => (await events()).some((event) => event.timerStartedEventAttributes))
        .toBe(true);
    });
  });
  await connection.close();

  await shop.start('worker');
  await shop.reaches(kept, 'COMPLETED');
  expect([await shop.effects(canceled), await shop.effects(kept)]).toEqual([
    [],
    ['pay {"amount":2,"currency":"EUR"}'],
  ]);
});
