/** Ending a standing approval. */

import { randomUUID } from 'node:crypto';
import { actedBy, type Caller } from '../core/caller.js';
import { REVOKE_SIGNAL, type Revocation } from '../core/protocol.js';
import { hasEnded } from '../core/task.js';
import { oneLine } from '../core/text.js';
import { TaskError } from './errors.js';
import { latestReceipt, type Receipt } from './receipt.js';
import { VERDICT_MS } from './reply.js';
import type { FoundTask, TaskStore } from './store.js';
import { awaitVerdict, tooLate } from './verdict.js';

/** Whoever sees a task may revoke its standing approvals, since that only leads to more questions. */
export async function revokeGrant(
  store: TaskStore,
  found: FoundTask,
  tool: string,
  caller: Caller,
): Promise<Receipt> {
  const follower = await store.follow(found);
  const standing = latestReceipt(found.task, follower);
  const { task } = standing;
  if (hasEnded(task.status)) throw tooLate(task);
  if (!task.grants?.some((grant) => grant.tool === tool)) {
    const { trail } = follower.log;
    const had = trail.some((entry) => entry.type === 'grant.ended' && entry.tool === tool);
    if (had) return { ...standing, repeat: true };
    throw new TaskError(
      'not-found',
      `The task has no standing approval of "${oneLine(tool, 80)}".`,
    );
  }
  const revocation: Revocation = { id: `rvk_${randomUUID()}`, tool, by: actedBy(caller) };
  await store.signal(task.taskId, REVOKE_SIGNAL, revocation);
  return awaitVerdict(task, follower, revocation.id, AbortSignal.timeout(VERDICT_MS));
}
