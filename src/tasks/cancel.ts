/** Canceling a task. Temporal keeps no payload with a cancel, so the caller goes in its identity. */

import { randomUUID } from 'node:crypto';
import type { Client } from '@temporalio/client';
import proto from '@temporalio/proto';
import type { Caller } from '../core/caller.js';
import { CALLER_IDENTITY } from '../core/protocol.js';
import {
  type Converter,
  decodeFromPayloadsAtIndex,
  encodeToPayload,
} from '../temporal/sdk-internals.js';
import type { Execution } from './history/events.js';
import { callTemporal } from './temporal-call.js';

type Profile = Pick<Caller, 'name' | 'email'>;

const { Payload } = proto.temporal.api.common.v1;

export async function requestCancel(
  client: Client,
  { workflowId }: Execution,
  caller: Caller,
): Promise<void> {
  const { namespace, loadedDataConverter } = client.options;
  const identity = await identityOf(caller, loadedDataConverter);
  await callTemporal(client, () =>
    client.workflowService.requestCancelWorkflowExecution({
      namespace,
      // With no run named, it reaches one that has just taken over.
      workflowExecution: { workflowId },
      identity,
      requestId: randomUUID(),
    }),
  );
}

/** No codec sees an identity, so the name and email are encoded as a payload before they go in. */
async function identityOf({ id, via, name, email }: Caller, converter: Converter): Promise<string> {
  const fields = new URLSearchParams({ id, ...(via && { via }) });
  if (name || email) {
    const payload = await encodeToPayload(converter, { name, email } satisfies Profile);
    fields.set('profile', Buffer.from(Payload.encode(payload).finish()).toString('base64url'));
  }
  return CALLER_IDENTITY + fields;
}

/** The identity of a cancel, with the caller's `name` and `email` as plain fields of its query. */
export async function openIdentity(
  identity: string | null | undefined,
  converter: Converter,
): Promise<string | undefined> {
  const encoded = identity?.startsWith(CALLER_IDENTITY) && /&profile=([\w-]+)$/.exec(identity)?.[1];
  if (!encoded) return identity ?? undefined;
  const payload = Payload.decode(Buffer.from(encoded, 'base64url'));
  const profile = await decodeFromPayloadsAtIndex<Profile>(converter, 0, [payload]);
  return `${identity}&${new URLSearchParams(profile)}`;
}
