/** Comments on a task. They are notes, so they need no worker, and an ended task takes them too. */

import type { NewComment } from '../core/api.js';
import { RUNTIME_ACTOR } from '../core/audit.js';
import { actedBy, type Caller } from '../core/caller.js';
import type { Progress } from '../core/courier.js';
import { TASK_FORMAT } from '../core/format.js';
import { LIMITS } from '../core/limits.js';
import { AGENT_ACTOR, type Comment, type ExplanationInput } from '../core/notes.js';
import {
  COURIER_WORKFLOW,
  courierIdOf,
  EXPLANATION_WORKFLOW,
  explanationIdOf,
  NUDGE_SIGNAL,
  taskQueueOf,
} from '../core/protocol.js';
import type { Task } from '../core/task.js';
import { TaskError } from './errors.js';
import { countOf } from './history/log.js';
import { type TaskHistory, untilNoted, writeNote } from './history/task-history.js';
import { hashId } from './ids.js';
import { requireModel } from './preconditions.js';
import { describe, type TaskStore } from './store.js';
import { callTemporal } from './temporal-call.js';

/** Returns once every reader would find the comment. */
export async function addComment(
  store: TaskStore,
  history: TaskHistory,
  message: NewComment,
  caller: Caller,
): Promise<{ id: string; repeat: boolean }> {
  const { text, idempotencyKey, ask, key } = message;
  const { taskId } = history.task;
  if (ask) requireModel(history.task, 'explain it');
  const id = hashId('cmt', [caller.id, taskId, idempotencyKey, text, ...(ask ? [{ key }] : [])]);
  const repeat = history.notes.has(id);
  if (!repeat) {
    if (countOf(history.notes, 'comment.added') >= LIMITS.taskMessages) {
      throw new TaskError('invalid', `A task takes ${LIMITS.taskMessages} comments at most.`);
    }
    const at = new Date().toISOString();
    const asking = ask && { ask, roundId: roundToExplain(history.task, message), key };
    const note: Comment = { id, type: 'comment.added', at, text, ...actedBy(caller), ...asking };
    await writeNote(store, history, note);
    await untilNoted(store, taskId, note);
  }
  // A repeat does these too, since the gateway that took the first may have died just here.
  if (ask) await startExplanation(store, history.task, id);
  await wakeCourier(store, history);
  return { id, repeat };
}

function roundToExplain({ status }: Task, { roundId, key }: NewComment): string {
  if (status.state !== 'input-required') {
    throw new TaskError(
      'closed',
      'The task is not waiting for anyone, so it has no request to explain.',
    );
  }
  const { round } = status;
  const isOpen = key === undefined || round.requests.some((request) => request.key === key);
  if (isOpen && (roundId ?? round.roundId) === round.roundId) return round.roundId;
  const keys = round.requests.map((request) => `"${request.key}"`);
  throw new TaskError(
    'closed',
    `That request is not waiting. Open in ${round.roundId}: ${keys.join(', ')}.`,
  );
}

/** A workflow of its own, so the task's steps stay as they are, and its end cuts no explanation off. */
async function startExplanation(
  { client }: TaskStore,
  { taskId, agent }: Task,
  commentId: string,
): Promise<void> {
  await callTemporal(client, () =>
    client.workflow.start(EXPLANATION_WORKFLOW, {
      workflowId: explanationIdOf(taskId, commentId),
      workflowIdConflictPolicy: 'USE_EXISTING',
      taskQueue: taskQueueOf(agent),
      staticSummary: 'Has the agent explain a request',
      args: [{ format: TASK_FORMAT, taskId, commentId } satisfies ExplanationInput],
    }),
  );
}

export function isExplained({ notes }: TaskHistory, commentId: string): boolean {
  return notes.has(explanationNoteOf(commentId));
}

function explanationNoteOf(commentId: string): string {
  return hashId('cmt', ['explains', commentId]);
}

/** Adds the agent's answer to a comment that asked why. */
export async function addExplanation(
  store: TaskStore,
  history: TaskHistory,
  { comment, ...answer }: { comment: Comment } & Pick<Comment, 'text' | 'spent' | 'failed'>,
): Promise<void> {
  const note: Comment = {
    id: explanationNoteOf(comment.id),
    type: 'comment.added',
    at: new Date().toISOString(),
    actor: answer.failed ? RUNTIME_ACTOR : AGENT_ACTOR,
    explains: comment.id,
    roundId: comment.roundId,
    key: comment.key,
    ...answer,
  };
  await writeNote(store, history, note);
  await wakeCourier(store, await untilNoted(store, history.task.taskId, note));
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
