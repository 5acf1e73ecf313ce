import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { historyFromJSON } from '@temporalio/common/proto-utils';
import proto from '@temporalio/proto';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { Keyring } from '../../src/lib/keyring.js';
import { readEvents } from '../../src/tasks/history.js';
import { hashId } from '../../src/tasks/ids.js';
import { TaskLog } from '../../src/tasks/task-log.js';
import { EncryptionCodec } from '../../src/temporal/codec.js';

const { History } = proto.temporal.api.history.v1;

// Failures are in the results. One test causes them on purpose, and they would fill the output.
Runtime.install({
  telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' } } },
  logger: new DefaultLogger('ERROR'),
});

const folder = new URL('histories/', import.meta.url);
const code = readFileSync(new URL('../../dist/workflow-bundle.js', import.meta.url), 'utf8');
const recorded = readdirSync(folder, { recursive: true })
  .filter((file) => file.endsWith('.json'))
  .map((file) => {
    const history = historyFromJSON(JSON.parse(readFileSync(new URL(file, folder), 'utf8')));
    const { workflowId } = history.events[0].workflowExecutionStartedEventAttributes;
    return { file, kind: file.split('.').at(-2), workflowId, history };
  });

/** The histories that the workflow code cannot replay, and why. */
async function failures(code: string) {
  const found = {};
  for await (const { workflowId, error } of Worker.runReplayHistories(
    { workflowBundle: { code }, sinks: { meter: { requestClosed: { fn() {} } } } },
    recorded,
  )) {
    if (error) found[recorded.find((each) => each.workflowId === workflowId).file] = error.message;
  }
  return found;
}

test('every history of every release replays', async () => {
  expect(recorded.length).toBeGreaterThan(0);
  expect(await failures(code)).toEqual({});
});

test('they do not if two steps of the workflow change places', async () => {
  const steps =
    /(publisher\.publish\(\{\s*state: 'working'\s*\}\);)(\s*await hooks\.taskStarted\(parts\);\s*)return (.*runAgent.*\(run\));/;
  const reordered = code.replace(steps, '$2 const outcome = await $3; $1 return outcome;');
  expect(reordered).not.toBe(code);
  expect(Object.keys(await failures(reordered))).toContain('0.1.0/approval.input-required.json');
});

test.each(recorded.filter(({ kind }) => !['courier', 'admission'].includes(kind)))(
  'a gateway reads $file',
  async ({ file, history, kind }) => {
    const converter = new Client({ connection: Connection.lazy() }).options.loadedDataConverter;
    const log = new TaskLog();
    // Through the wire format, which gives numbers the types that they have from a server.
    const served = History.decode(History.encode(history).finish());
    for (const event of await readEvents(served, converter)) log.apply(event);
    expect(log.status.state).toBe(kind);
    expect([...log.replies.values()].every(({ verdict }) => verdict)).toBe(true);

    // A waiting courier knows its place in these lists only as a number.
    const lists = [log.trail.map(({ type }) => type), log.updates.map(({ state }) => state)];
    await expect(lists.map((list) => `${list.join(' ')}\n`).join('')).toMatchFileSnapshot(
      fileURLToPath(new URL(file.replace(/json$/, 'txt'), folder)),
    );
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
