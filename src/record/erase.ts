/** Removes the content of ended tasks, on an operator's word or by age. Their links stay in the chain. */

import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { temporal } from '@temporalio/proto';
import { sql } from 'kysely';
import pLimit from 'p-limit';
import { encodeName, userTag } from '../core/access.js';
import type { Erasure, NewErasure } from '../core/api.js';
import { type AuditEntry, RUNTIME_ACTOR } from '../core/audit.js';
import { actedBy } from '../core/caller.js';
import { LIMITS } from '../core/limits.js';
import { courierIdOf, lateNotesIdOf, watcherIdOf } from '../core/protocol.js';
import { LIVE_STATES } from '../core/task.js';
import { notFound, TaskError } from '../tasks/errors.js';
import type { Viewer } from '../tasks/lists/task-index.js';
import { contextTag } from '../tasks/lists/visibility.js';
import { describe, type TaskStore } from '../tasks/store.js';
import { callTemporal, orAbsent } from '../tasks/temporal-call.js';
import type { NewEntry } from './chain.js';
import { ERASED_INDEX } from './entry-index.js';
import { releaseFiles } from './files.js';
import { tally, type Writing } from './save.js';
import type { TaskRow } from './schema.js';
import { allOf, type Condition, column, isIn } from './scope.js';

/** Temporal deletes in the background, and first terminates what still runs. */
const DELETED_WITHIN_MS = 120_000;

/** A watcher usually ends a moment after its task. */
const WATCHERS_END_WITHIN_MS = 10_000;

type Erased = Pick<TaskRow, 'no' | 'task_id' | 'run_id'>;
type Run = temporal.api.common.v1.IWorkflowExecution;

/** Temporal's copy goes first. If this fails halfway, the record still says what is left to erase. */
export async function erase(
  deps: Writing & { store: TaskStore },
  { taskIds, caller, contextId, dryRun }: NewErasure,
  viewer: Viewer,
): Promise<Erasure> {
  const { database, store } = deps;
  const named = allOf([
    isIn(column('agent', false), viewer.agents),
    taskIds && isIn(sql`task_id`, taskIds.map(encodeName)),
    caller && sql`caller = ${userTag(caller)}`,
    contextId && sql`context = ${contextTag(contextId)}`,
  ]);
  const rows = await database.read(async (db) => {
    const columns = ['no', 'task_id', 'run_id', 'state', 'erased_by'] as const;
    const family = sql<{ id: string; depth: number }>`(
      with recursive found (id, depth) as (
        select task_id, 0 from tasks where ${named}
        union select offshoots.task_id, depth + 1 from offshoots join found on origin = found.id
      ) select id, max(depth) as depth from found group by id)`;
    // Offshoots go before their origins, so that a call which stops halfway leaves none that cannot be
    // found. Their numbers do not say that: a retry may have been copied before the task that it repeats.
    return db
      .selectFrom(family.as('family'))
      .innerJoin('tasks', 'task_id', 'family.id')
      .select(columns)
      .orderBy('depth', 'desc')
      .orderBy('no', 'desc')
      .execute();
  });
  const unknown = taskIds?.find((id) => !rows.some(({ task_id }) => task_id === id));
  if (unknown) throw notFound(unknown);
  const live = new Set(idsOf(rows.filter(({ state }) => LIVE_STATES.includes(state))));
  if (taskIds && live.size > 0) {
    const [first] = live;
    throw new TaskError(
      'closed',
      `${first} has not ended, so nothing was erased. Cancel it first.`,
    );
  }

  // An id that is in use again belongs to its live task.
  const due = rows.filter((row) => row.erased_by !== 'operator' && !live.has(row.task_id));
  const now = dryRun ? due : due.slice(0, LIMITS.erasedAtOnce);
  const result = { erased: idsOf(now), live: [...live], remaining: due.length - now.length };
  if (dryRun) return result;

  if (now.length > 0) {
    await untilWatchersEnd(store, now);
    await deleteWorkflows(store, now);
  }
  await removeContent(deps, now, actedBy(viewer.caller));
  if (caller) {
    await database.write(async (tx) => {
      await tx.deleteFrom('people').where('id', '=', userTag(caller)).execute();
      await releaseFiles(tx, userTag(caller));
    });
  }
  await database.scrub();
  return result;
}

/** For `HOLDPOINT_RECORD_DAYS`. Temporal's own retention decides about its copy. */
export async function dropAged(
  deps: Writing & { store: TaskStore; keepMs?: number },
): Promise<void> {
  const { database, store, keepMs } = deps;
  if (keepMs === undefined) return;
  const aged: Condition = allOf([
    sql`content is not null and status_at < ${Math.round(Date.now() - keepMs)}`,
    sql`not ${isIn(sql`state`, LIVE_STATES)}`,
    isIn(column('agent', false), store.agents),
  ]);
  for (let dropped = 0; ; dropped++) {
    const tasks = await database.read((db) =>
      db.selectFrom('tasks').select('no').where(aged).limit(LIMITS.erasedAtOnce).execute(),
    );
    if (tasks.length === 0) return dropped > 0 ? database.scrub() : undefined;
    await removeContent(deps, tasks, { actor: RUNTIME_ACTOR, reason: 'age' });
    await sleep(0);
  }
}

function removeContent(
  { database, chain }: Writing,
  tasks: Pick<Erased, 'no'>[],
  why: Omit<AuditEntry & { type: 'task.erased' }, 'type' | 'at'>,
): Promise<void> {
  const erasedBy = why.reason ?? 'operator';
  return database.write(async (tx, head) => {
    const entries: NewEntry[] = [];
    for (const { no } of tasks) {
      const row = await tx
        .selectFrom('tasks')
        .selectAll()
        .where('no', '=', no)
        .executeTakeFirstOrThrow();
      if (row.erased_by === 'operator' || row.erased_by === erasedBy) continue;
      if (row.content) await tally(tx, row, -1);
      const statement = { taskId: row.task_id, run: row.first_run, upTo: head.length };
      await tx
        .updateTable('tasks')
        .set({
          content: null,
          assignee: null,
          audience: '',
          // What has only aged may still be in Temporal, and an operator must be able to find it.
          ...(erasedBy === 'operator' && { caller: '', context: '' }),
          erasure: await chain.signer.sign('erasure', statement),
          erased_by: erasedBy,
          revision: head.revision,
        })
        .where('no', '=', no)
        .execute();
      await tx
        .updateTable('entries')
        .set({ ...ERASED_INDEX, id: null, content: null, waited_ms: null })
        .where('task_no', '=', no)
        .execute();
      for (const table of ['transcripts', 'runs', 'open_requests'] as const) {
        await tx.deleteFrom(table).where('task_no', '=', no).execute();
      }
      await tx
        .deleteFrom('tallies')
        .where('caller', '=', row.caller)
        .where('count', '=', 0)
        .execute();
      const namesakes = tx.selectFrom('tasks').select('no').where('task_id', '=', row.task_id);
      if (!(await namesakes.where('content', 'is not', null).executeTakeFirst())) {
        await releaseFiles(tx, row.task_id);
      }
      const entry: AuditEntry = { type: 'task.erased', at: new Date().toISOString(), ...why };
      entries.push({ task: row, content: { entry } });
    }
    await chain.append(tx, head, entries);
  });
}

/** A watcher that still runs has yet to tell its task's parent, or to cancel a remote agent's task. */
async function untilWatchersEnd({ client, visibility }: TaskStore, tasks: Erased[]): Promise<void> {
  const prefixes = idsOf(tasks).map((id) => `WorkflowId STARTS_WITH '${id}/watcher/'`);
  // The index may lag, so that of a first run is asked for by its id too.
  const ids = new Set(idsOf(tasks).map((id) => watcherIdOf(id, 0)));
  for await (const rows of visibility.pages(prefixes.join(' OR '))) {
    for (const { execution } of rows) ids.add(execution?.workflowId as string);
  }
  const giveUpAt = Date.now() + WATCHERS_END_WITHIN_MS;
  await pLimit(8).map(ids, async (id) => {
    for (;;) {
      const info = await callTemporal(client, () => describe(client, id));
      if (!info || info.closeTime) return;
      if (Date.now() > giveUpAt) {
        throw new TaskError(
          'unavailable',
          `Nothing was erased: the workflow ${id} has yet to pass on the end of its task, for which it needs a worker, and any remote agent. Erase it again shortly.`,
        );
      }
      await sleep(250);
    }
  });
}

/** Every run of the tasks and of their helpers. It returns once Temporal no longer shows any. */
async function deleteWorkflows({ client, visibility }: TaskStore, tasks: Erased[]): Promise<void> {
  const { namespace } = client.options;
  const query = tasks.map(({ task_id }) => `WorkflowId STARTS_WITH '${task_id}'`).join(' OR ');
  // The index may lag, so the workflows whose ids are known are asked for by those too.
  const ids = tasks.flatMap(({ task_id: id, run_id }) => [
    id,
    courierIdOf(id),
    lateNotesIdOf(id, run_id),
  ]);
  const asked = new Set<Run['runId']>();
  const limit = pLimit(8);

  const giveUpAt = Date.now() + DELETED_WITHIN_MS;
  for (let pause = 100; Date.now() < giveUpAt; pause = Math.min(2 * pause, 1000)) {
    const runs: Run[] = [];
    for await (const rows of visibility.pages(query)) {
      runs.push(...rows.flatMap(({ execution }) => execution ?? []));
    }
    if (runs.length === 0 || asked.size === 0) {
      runs.push(...(await limit.map(ids, (id) => latestRun(client, id))).flat());
    }
    if (runs.length === 0) return;
    await limit.map(runs, async (workflowExecution) => {
      if (asked.has(workflowExecution.runId)) return;
      asked.add(workflowExecution.runId);
      await callTemporal(client, () =>
        client.workflowService.deleteWorkflowExecution({ namespace, workflowExecution }),
      ).catch(orAbsent);
    });
    await sleep(pause);
  }
  throw new TaskError(
    'unavailable',
    'Temporal has not yet deleted all of it. Erase it again shortly.',
  );
}

async function latestRun(client: Client, workflowId: string): Promise<Run[]> {
  const info = await callTemporal(client, () => describe(client, workflowId));
  return info ? [{ workflowId, runId: info.runId }] : [];
}

function idsOf(rows: Erased[]): string[] {
  return [...new Set(rows.map(({ task_id }) => task_id))];
}
