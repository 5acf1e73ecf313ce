/** The transcripts of runs that have continued as new. Temporal drops such a run while its task lives on. */

import { sql } from 'kysely';
import { readRun } from '../tasks/history/task-history.js';
import type { ArchivedPage, TaskKey } from '../tasks/lists/task-index.js';
import type { TaskStore } from '../tasks/store.js';
import { orAbsent } from '../tasks/temporal-call.js';
import { readRunTranscript } from '../tasks/transcript.js';
import type { Database } from './database.js';
import { isIn } from './scope.js';

const RUNS_AT_A_TIME = 20;

interface Dependencies {
  store: TaskStore;
  database: Database;
}

interface Run {
  run_id: string;
  task_no: number;
  task_id: string;
  agent: string;
}

/**
 * Copies some of the transcripts that the record lacks. Only a worker can give one, so an agent that has
 * none is passed over, and the failure is thrown once the other agents have had their turn.
 */
export async function copyTranscripts(deps: Dependencies, signal: AbortSignal): Promise<void> {
  const failures: unknown[] = [];
  for (let agents = deps.store.agents; agents.length > 0 && !signal.aborted; ) {
    const runs = await deps.database.read((db) =>
      db
        .selectFrom('runs')
        .innerJoin('tasks', 'tasks.no', 'runs.task_no')
        .select(['runs.run_id', 'task_no', 'task_id', 'agent'])
        .where('transcribed', '=', 0)
        .where(isIn(sql`agent`, agents))
        .limit(RUNS_AT_A_TIME)
        .execute(),
    );
    if (runs.length === 0) break;
    for (const run of runs) {
      if (signal.aborted || !agents.includes(run.agent)) continue;
      await copyRun(deps, run).catch((error: unknown) => {
        failures.push(error);
        agents = agents.filter((agent) => agent !== run.agent);
      });
    }
  }
  if (failures.length > 0) throw failures[0];
}

async function copyRun({ store, database }: Dependencies, run: Run): Promise<void> {
  const { run_id, task_no } = run;
  const execution = { workflowId: run.task_id, runId: run_id };
  const pages: { position: number; content: string }[] = [];
  for (
    let position = (await readRun(store, execution))?.log.firstPosition;
    position !== undefined;
  ) {
    const page = await readRunTranscript(store, execution, position).catch(orAbsent);
    if (!page || page.next === position) break;
    const { entries, next, length } = page;
    pages.push({ position, content: database.sealing.seal({ entries, next }) });
    position = next < length ? next : undefined;
  }
  await database.write(async (tx) => {
    const { numUpdatedRows } = await tx
      .updateTable('runs')
      .set({ transcribed: 1 })
      .where('run_id', '=', run_id)
      .where('task_no', '=', task_no)
      .where('transcribed', '=', 0)
      .executeTakeFirstOrThrow();
    // Another gateway came first, or the task has been erased meanwhile.
    if (!numUpdatedRows) return;
    for (const page of pages) {
      await tx
        .insertInto('transcripts')
        .values({ task_no, ...page })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    }
  });
}

/** The archived entries from the position `from` on, or from the first after it that the record has. */
export function archivedPage(
  database: Database,
  { taskId, firstRunId }: TaskKey,
  from: number,
): Promise<ArchivedPage | undefined> {
  return database.read(async (db) => {
    const pages = db
      .selectFrom('transcripts')
      .innerJoin('tasks', 'tasks.no', 'transcripts.task_no')
      .select('transcripts.content')
      .where('task_id', '=', taskId)
      .where('first_run', '=', firstRunId)
      .limit(1);
    const around = pages.where('position', '<=', from).orderBy('position', 'desc');
    const after = pages.where('position', '>', from).orderBy('position');
    for (const query of [around, after]) {
      const row = await query.executeTakeFirst();
      const page = row && database.sealing.open<ArchivedPage>(row.content);
      // Counted from the end, since the system prompt has a position and no entry.
      if (page && page.next > from)
        return { ...page, entries: page.entries.slice(from - page.next) };
    }
    return undefined;
  });
}
