/** Waiting for a task's verdict on a steering message or a revocation. Replies have their own wait, in reply.ts. */

import { hasEnded, type Task } from '../core/task.js';
import { TaskError } from './errors.js';
import type { Follower } from './history/follower.js';
import type { TaskLog } from './history/log.js';
import { latestReceipt, type Receipt } from './receipt.js';

/** Throws if the signal `id` is refused. If `giveUp` aborts first, the receipt says that it is queued. */
export async function awaitVerdict(
  task: Task,
  from: Follower,
  id: string,
  giveUp: AbortSignal,
): Promise<Receipt> {
  const isDecided = (log: TaskLog): boolean => log.verdictOn(id) !== undefined || log.ended;
  const follower = await from.across('soon', isDecided, giveUp);
  const receipt = latestReceipt(task, follower);
  const verdict = follower.log.verdictOn(id);
  if (verdict?.refusal) throw new TaskError(verdict.refusal.kind, verdict.refusal.message);
  if (!verdict && hasEnded(receipt.task.status)) throw tooLate(receipt.task);
  return verdict ? receipt : { ...receipt, queued: true };
}

export function tooLate({ status }: Task): TaskError {
  return new TaskError('closed', `That came too late: the task has ended (${status.state}).`);
}
