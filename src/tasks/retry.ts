/** Starting a task that goes on from one that failed. workflows/task/retry.ts says what carries over. */

import type { Config } from '../agents/config.js';
import { actedBy, type Caller } from '../core/caller.js';
import { contextOf, type TaskInput, withoutFiles } from '../core/task.js';
import { TaskError } from './errors.js';
import { readHistory, untilNoted, writeNote } from './history/task-history.js';
import { hashId } from './ids.js';
import { requireModel, requireOwner } from './preconditions.js';
import type { Receipt } from './receipt.js';
import { launchTask, type StartDeps } from './start.js';

/** A failure has one retry, whoever asks for it and however often. */
export function retryIdOf(taskId: string, firstRunId: string): string {
  return hashId('tsk', ['retry', taskId, firstRunId]);
}

export async function retryTask(
  deps: Omit<StartDeps, 'config'>,
  { taskId, agents }: { taskId: string; agents: Config[] },
  caller: Caller,
): Promise<Receipt> {
  const { store } = deps;
  const history = await readHistory(store, taskId, caller);
  const { task, log, execution, firstRunId } = history;
  requireOwner(caller, task, 'retry');
  if (task.parentId) {
    const message = `A sub-agent's task cannot be retried: its parent, ${task.parentId}, has been told how it ended.`;
    throw new TaskError('invalid', message);
  }
  requireModel(task, 'go on with. Its caller can ask again');
  const { state } = task.status;
  if (state !== 'failed') {
    throw new TaskError('closed', `Only a failed task can be retried, and this one is ${state}.`);
  }
  const { messageId, parts, thread } = log.input as TaskInput;
  const by = actedBy(caller);
  const retryId = retryIdOf(taskId, firstRunId);
  const input = {
    ...contextOf(task),
    taskId: retryId,
    retryOf: taskId,
    retriedBy: [...new Set([...(task.retriedBy ?? []), caller.id])],
    messageId,
    // The conversation that carries over holds both whole.
    parts: withoutFiles(parts),
    thread: thread && '',
    retry: { ...execution, by, spent: log.spent },
  };
  const config = agents.find(({ name }) => name === task.agent) as Config;
  const receipt = await launchTask({ ...deps, config }, input, caller);

  const note = { id: retryId, type: 'task.retried', at: new Date().toISOString(), ...by } as const;
  if (!history.notes.has(note.id)) {
    await writeNote(store, history, note);
    await untilNoted(store, taskId, note);
  }
  return receipt;
}
