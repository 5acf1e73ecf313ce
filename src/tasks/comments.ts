/** Comments on a task. They are notes, so they need no worker, and an ended task takes them too. */

import { actedBy, type Caller } from '../core/caller.js';
import type { Progress } from '../core/courier.js';
import { TASK_FORMAT } from '../core/format.js';
import { LIMITS } from '../core/limits.js';
import type { Comment } from '../core/notes.js';
import { COURIER_WORKFLOW, courierIdOf, NUDGE_SIGNAL, taskQueueOf } from '../core/protocol.js';
import { TaskError } from './errors.js';
import { countOf } from './history/log.js';
import { type TaskHistory, untilNoted, writeNote } from './history/task-history.js';
import { hashId } from './ids.js';
import { describe, type TaskStore } from './store.js';
import { callTemporal } from './temporal-call.js';

export interface TextMessage {
  text: string;
  /** The same caller's same text under the same key counts once. */
  idempotencyKey: string;
}

/** Returns once every reader would find the comment. */
export async function addComment(
  store: TaskStore,
  history: TaskHistory,
  { text, idempotencyKey }: TextMessage,
  caller: Caller,
): Promise<{ id: string; repeat: boolean }> {
  const { taskId } = history.task;
  const id = hashId('cmt', [caller.id, taskId, idempotencyKey, text]);
  const repeat = history.notes.has(id);
  if (!repeat) {
    if (countOf(history.notes, 'comment.added') >= LIMITS.taskMessages) {
      throw new TaskError('invalid', `A task takes ${LIMITS.taskMessages} comments at most.`);
    }
    const at = new Date().toISOString();
    const note: Comment = { id, type: 'comment.added', at, text, ...actedBy(caller) };
    await writeNote(store, history, note);
    await untilNoted(store, taskId, note);
  }
  // A repeat does this too, since the gateway that took the first may have died just here.
  await wakeCourier(store, history);
  return { id, repeat };
}

/** A courier ends soon after its task. For a later comment, a new one goes on from where it stopped. */
async function wakeCourier(store: TaskStore, { task, log }: TaskHistory): Promise<void> {
  const { client } = store;
  const workflowId = courierIdOf(task.taskId);
  if (await store.signal(workflowId, NUDGE_SIGNAL, undefined)) return;
  await callTemporal(client, async () => {
    const last = await describe(client, workflowId);
    if (!last) return;
    const handle = client.workflow.getHandle(workflowId, last.runId);
    const left: Progress | undefined =
      last.status.name === 'COMPLETED' ? await handle.result() : undefined;
    const progress = left ?? { places: {}, seen: log.trail.length, commentsOnly: true };
    await client.workflow.signalWithStart(COURIER_WORKFLOW, {
      workflowId,
      taskQueue: taskQueueOf(task.agent),
      staticSummary: 'Delivers the notifications of one task',
      args: [{ format: TASK_FORMAT, taskId: task.taskId, progress }],
      signal: NUDGE_SIGNAL,
    });
  });
}
