/** The address at which a waiting tool is called back. Knowing it is all the right that a sender needs. */

import { timingSafeEqual } from 'node:crypto';
import { OPERATOR } from '../core/caller.js';
import { canonical, type Json } from '../core/json.js';
import { LIMITS } from '../core/limits.js';
import { CALLBACK_SIGNAL, type Callback } from '../core/protocol.js';
import { hasEnded } from '../core/task.js';
import type { Keyring } from '../lib/keyring.js';
import { TaskError } from './errors.js';
import { idFrom } from './ids.js';
import type { TaskStore } from './store.js';
import { orAbsent } from './temporal-call.js';

export const CALLBACK_PATH = '/callbacks';

/** The last part of the address for the call with this idempotency key. */
export function callbackToken(taskId: string, key: string, keyring: Keyring): string {
  return tokensFor(taskId, key, keyring)[0] as string;
}

/** Stores a callback, with or without a worker. The same body at the same address counts once. */
export async function postCallback(
  { store, keyring }: { store: TaskStore; keyring: Keyring },
  token: string,
  body: Json,
): Promise<{ repeat?: true }> {
  const receivedAt = new Date().toISOString();
  const [taskId = '', key = ''] = token.split('.');
  const given = Buffer.from(token);
  const isOurs = tokensFor(taskId, key, keyring)
    .map((each) => Buffer.from(each))
    .some((each) => each.length === given.length && timingSafeEqual(each, given));
  const found = isOurs ? await store.find(taskId, OPERATOR).catch(orAbsent) : undefined;
  if (!found) throw new TaskError('not-found', 'No call has this address.');

  const { log } = await store.follow(found);
  const ids = keyring.digests(canonical([taskId, key, body])).map((each) => idFrom('cbk', each));
  if (ids.some((id) => log.hasHeard(id))) return { repeat: true };
  const over = new TaskError('closed', 'The call with this address has ended.');
  if (hasEnded(found.task.status) || log.calls.openKey !== key) throw over;
  if (log.calls.callbacksSinceRun >= LIMITS.unreadCallbacks) {
    const message = `The tool has yet to read ${LIMITS.unreadCallbacks} callbacks. Try again later.`;
    throw new TaskError('unavailable', message);
  }
  const callback: Callback = { id: ids[0] as string, key, body, receivedAt };
  if (!(await store.signal(taskId, CALLBACK_SIGNAL, callback))) throw over;
  return {};
}

/** One under each key of the ring, the current one first. */
function tokensFor(taskId: string, key: string, keyring: Keyring): string[] {
  const digests = keyring.digests(canonical(['callback', taskId, key]));
  return digests.map((digest) => `${taskId}.${key}.${digest.slice(0, 32)}`);
}
