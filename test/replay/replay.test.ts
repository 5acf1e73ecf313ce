import { historyFromJSON } from '@temporalio/common/proto-utils';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { Keyring } from '../../src/lib/keyring.js';
import { hashId } from '../../src/tasks/ids.js';
import { EncryptionCodec } from '../../src/temporal/codec.js';
import { workflowCode } from '../support/temporal.js';
import { eventsOf, historyNames, isTask, load, logOf, readingOf } from './corpus.js';

// Failures are in the results. Some tests cause them on purpose, and they would fill the output.
Runtime.install({
  telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' } } },
  logger: new DefaultLogger('ERROR'),
});

const code = workflowCode();
const unheard = { fn() {} };
const sinks = { meter: { requestClosed: unheard }, activities: { stop: unheard } };
const options = { workflowBundle: { code }, sinks };
const names = historyNames();

/** Replays the histories, each after `alter` has been at its events, and gives the errors by name. */
async function failures(names: string[], alter = (_events) => {}) {
  const histories = names.map((name) => {
    const json = load('histories', name);
    alter(json.events);
    const { workflowId } = json.events[0].workflowExecutionStartedEventAttributes;
    return { workflowId, history: historyFromJSON(json) };
  });
  const results = [];
  for await (const result of Worker.runReplayHistories(options, histories)) {
    results.push(result);
  }
  expect(results).toHaveLength(names.length);
  return Object.fromEntries(
    results.flatMap(({ error }, at) => (error ? [[names[at], error.name]] : [])),
  );
}

test('every history of every release replays', async () => {
  expect(names).toContain('0.1.0/approval.input-required');
  expect(await failures(names)).toEqual({});
});

test('a history does not replay if two of its steps have changed places', async () => {
  const name = '0.1.0/approval.input-required';
  const swapSteps = (events) => {
    const at = events.findIndex((event) => event.activityTaskScheduledEventAttributes);
    const [before, after] = [events[at - 1], events[at]];
    events[at - 1] = { ...after, eventId: before.eventId };
    events[at] = { ...before, eventId: after.eventId };
  };
  expect(await failures([name], swapSteps)).toEqual({ [name]: 'DeterminismViolationError' });
});

test('histories of format 1 do not replay under the rules of format 2', async () => {
  const needs = [
    'final-first.completed',
    'repeated.completed',
    'resumed-tool.completed',
    'mid-call.canceled',
    'mid-hook.canceled',
    'large-round.input-required',
    'bare.completed',
  ].map((name) => `0.1.0/${name}`);
  const asFormat2 = ([{ workflowExecutionStartedEventAttributes: started }]) => {
    const [payload] = started.input.payloads;
    const input = JSON.parse(Buffer.from(payload.data, 'base64').toString());
    payload.data = Buffer.from(JSON.stringify({ ...input, format: 2 })).toString('base64');
  };
  expect(Object.keys(await failures(needs, asFormat2))).toEqual(needs);
});

// A waiting courier knows its place in the trail and among the statuses only as a number, so a reader
// may add a field to an entry, but never add or drop an entry.
test.each(names.filter(isTask))('a gateway reads %s as its own release did', async (name) => {
  const reading = await readingOf(name);
  expect(reading).toMatchObject(load('readings', name));
  expect(reading.updates.at(-1).state).toBe(name.split('.').at(-1));
});

test.each(names.filter(isTask))('each call that ran in %s is in its trail once', async (name) => {
  const { entries, closed } = await logOf(name);
  const keys = (await eventsOf(name)).flatMap((event) => event.call?.key ?? []);
  const ran = entries.filter(({ type, outcome }) => /^call/.test(type) && outcome !== 'not-run');
  // A call that was cut off runs again under its own key, if a person says so.
  const repeats = entries.filter(
    ({ request, response }) =>
      request?.reason === 'outcome-unknown' && response?.action === 'approve',
  );
  const runs = new Set(keys).size + repeats.length;
  if (closed) expect(ran).toHaveLength(runs);
  else expect(ran.length).toBeLessThanOrEqual(runs);
});

test.each(names.filter((name) => name.endsWith('.postscript')))(
  'a gateway reads the note of %s',
  async (name) => {
    expect(await eventsOf(name)).toMatchObject([
      { type: 'started', input: { earlier: [] } },
      { type: 'noted', note: { type: 'push.deleted', owner: 'operator', configId: 'second' } },
    ]);
  },
);

test('ids, sealed secrets and encrypted payloads of the first release still hold', async () => {
  const keyring = new Keyring('a-newer-key-0123456789', 'the-first-key-0123456789');
  expect(hashId('tsk', ['agent', undefined, { b: 1, a: 'é' }])).toBe(
    'tsk_4d932a1ee5be40467c9f47f0bb240ce5',
  );
  expect(
    keyring.open('sealed:1:a3149dec:eIfk7WUD0DNzhhwsKHvyBc78zMrY2FrugbrGDA6vjMbN9twh', 'tsk_1'),
  ).toBe('123456');

  const metadata = {
    encoding: Buffer.from('binary/holdpoint-encrypted-1'),
    'encryption-key-id': Buffer.from('a3149dec'),
  };
  const data = Buffer.from(
    'a5CJ4YGhm0k/+j6e3e32j9Wo96f265kU13X9+Rf4mt5Ow0Ma0boCAJvTet7sFV4pxiNl58oRRI5L6mFRjfhP',
    'base64',
  );
  const [payload] = await new EncryptionCodec(keyring).decode([{ metadata, data }]);
  expect(Buffer.from(payload.data).toString()).toBe('"staging"');
});
