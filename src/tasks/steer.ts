/** Sending a running task a steering message. */

import type { NewMessage } from '../core/api.js';
import { actedBy, type Caller } from '../core/caller.js';
import { formatBytes, LIMITS } from '../core/limits.js';
import { STEER_SIGNAL, type SteeringMessage } from '../core/protocol.js';
import { mustStay } from '../core/risen.js';
import { hasRisen } from '../core/round.js';
import { hasEnded } from '../core/task.js';
import { TaskError } from './errors.js';
import type { Follower } from './history/follower.js';
import type { TaskLog } from './history/log.js';
import { hashId } from './ids.js';
import { requireModel, requireOwner } from './preconditions.js';
import { latestReceipt, type Receipt } from './receipt.js';
import { VERDICT_MS } from './reply.js';
import type { FoundTask, TaskStore } from './store.js';
import { cancelAskers } from './sub-tasks.js';
import { awaitVerdict, tooLate } from './verdict.js';

const WITHDRAWAL_MS = 10_000;

export interface SteeringReceipt extends Receipt {
  /** The tool whose call had begun when the message came, and was not stopped. */
  running?: string;
}

export async function steerTask(
  store: TaskStore,
  found: FoundTask,
  { text, idempotencyKey }: NewMessage,
  caller: Caller,
): Promise<SteeringReceipt> {
  const { task } = found;
  requireOwner(caller, task, 'steer');
  requireModel(task, 'read a message');
  if (text.trim() === '' || Buffer.byteLength(text) > LIMITS.taskMessageBytes) {
    const limit = formatBytes(LIMITS.taskMessageBytes);
    throw new TaskError('invalid', `A steering message is some text, of ${limit} at most.`);
  }
  const follower = await store.follow(found);
  const id = hashId('str', [caller.id, task.taskId, idempotencyKey, text]);
  const repeat = follower.log.hasHeard(id);
  if (!repeat) {
    if (hasEnded(task.status)) throw tooLate(task);
    if (follower.log.countOfCommands(STEER_SIGNAL) >= LIMITS.taskMessages) {
      throw new TaskError(
        'invalid',
        `A task takes ${LIMITS.taskMessages} steering messages at most.`,
      );
    }
    const message: SteeringMessage = { id, text, by: actedBy(caller) };
    await store.signal(task.taskId, STEER_SIGNAL, message);
  }

  async function judged(from: Follower, signal: AbortSignal): Promise<SteeringReceipt> {
    const receipt = await awaitVerdict(task, from, id, signal);
    if (receipt.queued) return { ...receipt, judged: (later) => judged(receipt.follower, later) };
    const entry = receipt.follower.log.trail.findLast((each) => 'id' in each && each.id === id);
    return {
      ...(await untilWithdrawn(receipt)),
      running: entry?.type === 'task.steered' ? entry.running : undefined,
    };
  }
  const receipt = await judged(follower, AbortSignal.timeout(VERDICT_MS));
  const { status } = receipt.task;
  // A sub-agent knows nothing of the message, and would act on an approval before the task's worker is back.
  if (receipt.queued && status.state === 'input-required') {
    for (const id of await cancelAskers(store.client, status.round, caller)) store.changed(id);
  }
  return { ...receipt, repeat };
}

/** A request that has risen is withdrawn a moment after the verdict, when its sub-agent has stopped. */
async function untilWithdrawn(receipt: Receipt): Promise<Receipt> {
  const isClear = ({ status }: Pick<TaskLog, 'status'>): boolean =>
    status?.state !== 'input-required' ||
    !hasRisen(status.round) ||
    status.round.requests.every(mustStay);
  if (isClear(receipt.task)) return receipt;
  const follower = await receipt.follower.across(
    'soon',
    isClear,
    AbortSignal.timeout(WITHDRAWAL_MS),
  );
  return latestReceipt(receipt.task, follower);
}
