import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { Client, Connection } from '@temporalio/client';
import { inject, vi } from 'vitest';
import { cleanUp } from './cleanup.js';

/** What an ops person has: Temporal's own client, by default on the server that tests share. */
export function temporalClient(address = inject('temporalAddress')) {
  const channelArgs = { 'grpc.max_receive_message_length': 128 << 20 };
  const connection = Connection.lazy({ address, channelArgs });
  cleanUp(() => connection.close());
  return new Client({ connection });
}

/** A workflow's whole history as text, with every payload's bytes spelled out, to search in. */
export async function rawHistory(client: Client, workflowId: string) {
  const { events } = await client.workflow.getHandle(workflowId).fetchHistory();
  const spell = (value: unknown): string => {
    if (value instanceof Uint8Array) return Buffer.from(value).toString();
    if (typeof value === 'object' && value) return Object.values(value).map(spell).join('\n');
    return String(value);
  };
  return spell(events);
}

/** Makes a task continue as new, with as many signals that mean nothing as a run may have events. */
export async function continueAsNew(client, { id }, runEvents: number) {
  const workflow = client.workflow.getHandle(id);
  const runOf = async () => (await workflow.describe()).runId;
  const before = await runOf();
  for (let sent = 0; sent < runEvents && (await runOf()) === before; sent += 10) {
    await Promise.all(Array.from({ length: 10 }, () => workflow.signal('note', {})));
  }
  await vi.waitUntil(async () => (await runOf()) !== before, { timeout: 150_000, interval: 100 });
}

/** The built workflows, as a worker takes them. */
export function workflowCode() {
  const bundle = new URL('../../dist/workflow-bundle.js.gz', import.meta.url);
  return gunzipSync(readFileSync(bundle)).toString();
}
