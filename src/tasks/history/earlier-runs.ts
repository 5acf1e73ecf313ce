/** What a task's earlier runs hold: from Temporal while it keeps them, and from the record after that. */

import type { AuditEntry } from '../../core/audit.js';
import type { TaskIndex, TaskKey } from '../lists/task-index.js';
import type { ClosedRun, TaskStore } from '../store.js';
import type { Follower } from './follower.js';
import { readRun, type TaskHistory, trailOf } from './task-history.js';

export interface RunSources {
  store: TaskStore;
  /** Without it, the runs that Temporal has dropped are left out. */
  index?: Pick<TaskIndex, 'trail' | 'transcript'>;
}

type Run = Pick<Follower, 'execution' | 'log'>;

/** The task's audit trail, over all its runs. */
export async function wholeTrail(sources: RunSources, history: TaskHistory): Promise<AuditEntry[]> {
  return [...(await trailBefore(sources, history)), ...trailOf(history)];
}

/** The entries of the runs before this one. */
export async function trailBefore({ store, index }: RunSources, run: Run): Promise<AuditEntry[]> {
  const trails: AuditEntry[][] = [];
  for await (const { trail } of runsBefore(store, run)) trails.unshift(trail);
  const dropped = run.log.runNumber - trails.length;
  const archived = dropped > 0 ? await index?.trail(keyOf(run), dropped) : [];
  return [archived ?? [], ...trails].flat();
}

/** The runs before this one that Temporal still has, the latest first. It drops the oldest first. */
export async function* runsBefore(
  store: TaskStore,
  { execution: { workflowId }, log }: Run,
): AsyncGenerator<ClosedRun, void, undefined> {
  for (let runId = log.previousRunId; runId; ) {
    let run = store.closedRuns.get(runId);
    if (!run) {
      const history = await readRun(store, { workflowId, runId });
      if (!history) return;
      const { execution, previousRunId, log } = history;
      run = { execution, previousRunId, firstPosition: log.firstPosition, trail: log.entries };
      store.closedRuns.set(runId, run);
    }
    yield run;
    runId = run.previousRunId;
  }
}

export function keyOf({ execution, log }: Run): TaskKey {
  return { taskId: execution.workflowId, firstRunId: log.firstRunId };
}
