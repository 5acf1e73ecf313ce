/** Reads from Temporal what the record lacks of one task. */

import { OPERATOR } from '../core/caller.js';
import { hasEnded, LIVE_STATES, type TaskState, textOfParts } from '../core/task.js';
import { TaskError } from '../tasks/errors.js';
import { historyOf, readRun, type TaskHistory, trailOf } from '../tasks/history/task-history.js';
import type { TaskStore } from '../tasks/store.js';
import { isPassingFault, orAbsent, unavailable } from '../tasks/temporal-call.js';
import { type Database, RecordUnavailable } from './database.js';
import type { TaskCopy } from './save.js';
import type { TaskRow } from './schema.js';

export const RECORDED = [
  'no',
  'task_id',
  'first_run',
  'state',
  'status_at',
  'run_id',
  'events',
] as const;

/** How far the record has a task. */
export type Recorded = Pick<TaskRow, (typeof RECORDED)[number]>;

export interface Reading {
  /** Absent if the record has it all, or Temporal has nothing. */
  copy?: TaskCopy;
  state?: TaskState;
  /** What the record takes for live, and Temporal no longer has. */
  lost: Recorded[];
}

export async function readCopy(
  deps: { store: TaskStore; database: Database },
  taskId: string,
  recorded: Recorded[],
): Promise<Reading> {
  const live = recorded.filter(({ state }) => LIVE_STATES.includes(state));
  // This costs one call, however long the history is.
  const found = await deps.store.find(taskId, OPERATOR).catch(orAbsent);
  if (!found) return { lost: live };
  if (live.length === 1) {
    const { run_id, events, state } = live[0] as Recorded;
    const isSame = run_id === found.execution.runId && events === found.historyLength;
    if (isSame && !hasEnded(found.task.status)) return { state, lost: [] };
  }

  const latest = await historyOf(deps.store, found).catch(orAbsent);
  if (!latest) return { lost: live };
  if (latest.nextRunId) return readCopy(deps, taskId, recorded);
  const { viewers, firstRunId, historyLength: events } = latest;
  // It is when the caller's gateway took the message, as a task that is read alone has it.
  const { createdAt, status } = latest.task;
  const task = {
    ...latest.task,
    ...(status.state === 'submitted' && { status: { ...status, at: createdAt } }),
  };
  const runs = [runOf(latest)];
  let earliest: TaskHistory | undefined = latest;
  while (earliest?.previousRunId && !(await isWhole(deps.database, earliest.previousRunId))) {
    earliest = await readRun(deps.store, { workflowId: taskId, runId: earliest.previousRunId });
    if (earliest) runs.unshift(runOf(earliest));
  }
  const first = earliest?.runNumber === 0 ? earliest.log.input : undefined;
  const message = first && textOfParts(first.parts);
  return {
    copy: {
      task,
      viewers,
      firstRunId,
      events,
      message,
      runs,
      hasGap: !earliest,
      spentBefore: latest.log.input?.retry?.spent,
    },
    state: status.state,
    lost: live.filter(({ first_run }) => first_run !== firstRunId),
  };
}

/** Whether a failure is everyone's, and not that of one task which this process cannot read. */
export function isOutage(error: unknown): boolean {
  if (!(error instanceof TaskError)) return isPassingFault(error);
  return error instanceof RecordUnavailable || error.message === unavailable().message;
}

function runOf(history: TaskHistory): TaskCopy['runs'][number] {
  const { execution, runNumber: number, log } = history;
  return { runId: execution.runId, number, trail: trailOf(history), handed: log.handedRequests };
}

async function isWhole(database: Database, runId: string): Promise<boolean> {
  const run = await database.read((db) =>
    db.selectFrom('runs').select('run_id').where('run_id', '=', runId).executeTakeFirst(),
  );
  return run !== undefined;
}
