/** Writes what was read of tasks. It changes nothing the second time, whichever gateway comes first. */

import { createHash } from 'node:crypto';
import { sql } from 'kysely';
import { encodeName, rolesFor, roleTag, userTag } from '../core/access.js';
import { type AuditEntry, RUNTIME_ACTOR } from '../core/audit.js';
import { REQUESTER_ROLE, TEMPORAL_ACTOR } from '../core/caller.js';
import { hasRisen, type RoundRequest } from '../core/round.js';
import { NOTHING_SPENT, roundUsd, type Spend } from '../core/spending.js';
import { hasEnded, LIVE_STATES, type Status, type Task } from '../core/task.js';
import { contextTag } from '../tasks/lists/visibility.js';
import type { Chain, NewEntry } from './chain.js';
import { chunksOf, type Database } from './database.js';
import { outcomeOf, rolesOf, toolOf } from './entry-index.js';
import type { Db, Head, OpenRequestRow, TaskRow } from './schema.js';

/** Deadlines come first, then what waits without one, then the rest. Each is far above any time. */
export const [NO_DEADLINE, NOT_WAITING, ENDED] = [1e15, 2e15, 4e15];

/** A task as Temporal had it a moment ago. */
export interface TaskCopy {
  task: Task;
  viewers: string[];
  firstRunId: string;
  /** The number of events in its latest run. */
  events: number;
  /** The first message, unless its run is not among `runs`. */
  message?: string;
  /** The latest run, after those earlier ones that the record does not have whole. */
  runs: {
    runId: string;
    number: number;
    trail: AuditEntry[];
    /** The openings of the requests that were open when the run began. They are an earlier run's entries. */
    handed?: AuditEntry[];
  }[];
  /** What a retry's usage includes of the task that failed, whose own row counts it. */
  spentBefore?: Spend;
  /** Temporal had deleted an earlier run that the record does not have whole. */
  hasGap: boolean;
}

export interface Writing {
  database: Database;
  chain: Chain;
}

type Writer = Writing & { tx: Db; head: Head };

export function saveCopies(writing: Writing, copies: TaskCopy[]): Promise<void> {
  return writing.database.write(async (tx, head) => {
    const writer = { ...writing, tx, head };
    const entries: NewEntry[] = [];
    const ended: [TaskRow, AuditEntry[]][] = [];
    for (const copy of copies) {
      const before = await tx
        .selectFrom('tasks')
        .selectAll()
        .where('task_id', '=', copy.task.taskId)
        .where('first_run', '=', copy.firstRunId)
        .executeTakeFirst();
      if (before?.erasure) continue;
      const { row, remarks } = await saveTask(writer, copy, before);
      for (const entry of await unsaved(tx, entriesOf(copy, row, remarks))) entries.push(entry);
      if (hasEnded(copy.task.status)) ended.push([row, trailOfRuns(copy)]);
    }
    await writing.chain.append(tx, head, entries);
    for (const [row, trail] of ended) await markWithdrawn(tx, row, trail);
  });
}

/** Ends the recorded tasks that Temporal no longer has, though they were live. */
export function saveLosses(writing: Writing, lost: Pick<TaskRow, 'no'>[]): Promise<void> {
  return writing.database.write(async (tx, head) => {
    const entries: NewEntry[] = [];
    for (const { no } of lost) {
      const row = await tx.selectFrom('tasks').selectAll().where('no', '=', no).executeTakeFirst();
      const task = row?.content && writing.database.sealing.open<Task>(row.content);
      if (!task || hasEnded(task.status)) continue;
      const message = 'Temporal no longer has it. It was deleted, or it ended and was dropped';
      const status = { state: 'canceled', message, at: new Date().toISOString() } as const;
      const writer = { ...writing, tx, head };
      await putRow(writer, { ...row, ...columnsOf({ ...task, status }, writing), events: 0 }, row);
      await tx.deleteFrom('open_requests').where('task_no', '=', no).execute();
      const entry = { type: 'task.ended', actor: TEMPORAL_ACTOR.id, ...status } as const;
      entries.push({ task: row, content: { entry } });
    }
    await writing.chain.append(tx, head, entries);
  });
}

/** `remarks` are the entries that only the record can make, having seen more than one history. */
async function saveTask(
  writer: Writer,
  copy: TaskCopy,
  before: TaskRow | undefined,
): Promise<{ row: TaskRow; remarks: AuditEntry[] }> {
  const { tx, head } = writer;
  const { task, runs } = copy;
  const { runId } = runs.at(-1) as TaskCopy['runs'][number];
  if (before && (await isStale(tx, copy, runId, before))) return { row: before, remarks: [] };

  const caller = userTag(task.caller.id);
  const row: TaskRow = {
    no: before?.no ?? ++head.tasks,
    task_id: task.taskId,
    first_run: copy.firstRunId,
    agent: task.agent,
    caller,
    audience: copy.viewers
      .filter((tag) => tag !== caller)
      .sort()
      .join(' '),
    context: contextTag(task.contextId),
    created_at: Date.parse(task.createdAt),
    run_id: runId,
    events: copy.events,
    revision: before?.revision ?? head.revision,
    erasure: null,
    erased_by: null,
    ...columnsOf(task, writer),
    ...usageColumnsOf(task, copy.spentBefore),
  };
  await putRow(writer, row, before);
  const origin = before ? undefined : (task.retryOf ?? task.parentId);
  const offshoots = trailOfRuns(copy).flatMap((entry) =>
    entry.type === 'task.delegated' ? { origin: task.taskId, task_id: entry.subTaskId } : [],
  );
  for (const chunk of chunksOf(
    origin ? [{ origin, task_id: task.taskId }, ...offshoots] : offshoots,
  )) {
    await tx
      .insertInto('offshoots')
      .values(chunk)
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }

  const requests = task.status.state === 'input-required' ? task.status.round.requests : [];
  const opened = openingsIn(trailOfRuns(copy));
  const open = requests.flatMap((request) =>
    request.from ? [] : openRowOf(request, row, task, opened),
  );
  if (before?.state === 'input-required') {
    await tx.deleteFrom('open_requests').where('task_no', '=', row.no).execute();
  }
  for (const chunk of chunksOf(open)) await tx.insertInto('open_requests').values(chunk).execute();
  for (const earlier of runs.slice(0, -1)) {
    await tx
      .insertInto('runs')
      .values({ run_id: earlier.runId, task_no: row.no, transcribed: 0 })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }

  const at = new Date().toISOString();
  const known = !before || runs.some((run) => run.runId === before.run_id);
  const remarks: AuditEntry[] = [];
  if (copy.hasGap && before?.run_id !== runId) {
    remarks.push({ type: 'trail.lost', at: runs[0]?.trail[0]?.at ?? at, actor: RUNTIME_ACTOR });
  } else if (!known) remarks.push({ type: 'task.reset', at, actor: TEMPORAL_ACTOR.id });
  return { row, remarks };
}

/** Two readers may write in the other order than they read. */
async function isStale(tx: Db, copy: TaskCopy, runId: string, before: TaskRow): Promise<boolean> {
  if (before.events === 0) return false;
  if (runId !== before.run_id) {
    const query = tx.selectFrom('runs').select('run_id').where('run_id', '=', runId);
    return (await query.executeTakeFirst()) !== undefined;
  }
  const { status } = copy.task;
  if (copy.events < before.events) return true;
  if (hasEnded(status)) return false;
  // The time of `submitted` is by a gateway's clock, and every later one by Temporal's.
  const isEarlier = before.state !== 'submitted' && Date.parse(status.at) < before.status_at;
  return isEarlier || !LIVE_STATES.includes(before.state);
}

/** The columns that follow a task's status. */
function columnsOf(task: Task, { database }: Writing) {
  const { status, assignee } = task;
  return {
    state: status.state,
    status_at: Date.parse(status.at),
    urgency: urgencyOf(status),
    assignee: assignee ? encodeName(assignee) : null,
    content: database.sealing.seal(task),
  } satisfies Partial<TaskRow>;
}

function usageColumnsOf({ usage, costUsd }: Task, before = NOTHING_SPENT) {
  return {
    input_tokens: Math.round((usage?.inputTokens ?? 0) - before.inputTokens),
    output_tokens: Math.round((usage?.outputTokens ?? 0) - before.outputTokens),
    cached_tokens: Math.round((usage?.cachedInputTokens ?? 0) - (before.cachedInputTokens ?? 0)),
    cost_usd: costUsd === undefined ? null : roundUsd(costUsd - (before.costUsd ?? 0)),
  } satisfies Partial<TaskRow>;
}

function urgencyOf(status: Status): number {
  const at = Date.parse(status.at);
  if (status.state !== 'input-required') return hasEnded(status) ? ENDED - at : NOT_WAITING + at;
  if (hasRisen(status.round)) return NOT_WAITING + at;
  const { expiresAt } = status.round;
  return expiresAt ? Math.min(Date.parse(expiresAt), NO_DEADLINE) : NO_DEADLINE + at;
}

async function putRow({ tx, head }: Writer, row: TaskRow, before?: TaskRow): Promise<void> {
  const listed = ['state', 'status_at', 'assignee', 'audience'] as const;
  if (listed.some((column) => row[column] !== before?.[column])) row.revision = head.revision;
  const { no, task_id: _id, first_run: _run, ...changing } = row;
  if (before) await tx.updateTable('tasks').set(changing).where('no', '=', no).execute();
  else await tx.insertInto('tasks').values(row).execute();
  if (row.state === before?.state && row.audience === before.audience) return;
  if (before) await tally(tx, before, -1);
  await tally(tx, row, 1);
}

export async function tally(tx: Db, row: TaskRow, count: 1 | -1): Promise<void> {
  const { agent, state, audience } = row;
  await tx
    .insertInto('tallies')
    .values(['', row.caller].map((caller) => ({ caller, agent, state, audience, count })))
    .onConflict((conflict) =>
      conflict
        .columns(['caller', 'agent', 'state', 'audience'])
        .doUpdateSet({ count: sql`tallies.count + excluded.count` }),
    )
    .execute();
}

/** The same rule as `whyForbidden` and the judge's, in tags that a query can look for. */
function openRowOf(
  request: RoundRequest,
  row: TaskRow,
  { status }: Task,
  opened: Map<string, AuditEntry>,
): OpenRequestRow {
  const roundId = status.state === 'input-required' ? status.round.roundId : '';
  const {
    excludeRequester,
    approvedBy = [],
    alsoExcluded = [],
    excludeCredential: barred,
  } = request.kind === 'approval' ? request : {};
  const openTo = rolesFor(request).map((role) =>
    role === REQUESTER_ROLE ? row.caller : roleTag(role),
  );
  const closedTo = [
    ...[...approvedBy, ...alsoExcluded].map(userTag),
    ...(excludeRequester ? [row.caller] : []),
    ...(barred ? [`${barred}/`].map(userTag) : []),
  ];
  const tool = toolOf(request);
  return {
    task_no: row.no,
    kind: request.kind,
    tool: tool === undefined ? null : encodeName(tool),
    roles: rolesOf(request),
    since: Date.parse(opened.get(`${roundId} ${request.key}`)?.at ?? status.at),
    open_to: ` ${openTo.join(' ')} `,
    closed_to: ` ${closedTo.join(' ')} `,
  };
}

function entriesOf(copy: TaskCopy, row: TaskRow, remarks: AuditEntry[]): NewEntry[] {
  const { task, message, runs } = copy;
  const { metadata, contextId, status } = task;
  const opened = openingsIn(trailOfRuns(copy));
  const read = runs.flatMap(({ number: runNo, trail }) => {
    const idOf = identifier(row);
    return trail.map((entry): NewEntry => {
      const since = entry.type !== 'input.requested' && opened.get(placeOf(entry))?.at;
      const content = {
        entry,
        ...(entry.type === 'task.started' && { message, metadata, contextId }),
        ...(entry.type === 'task.ended' && 'response' in status && { response: status.response }),
      };
      const waitedMs = since ? Math.max(0, Date.parse(entry.at) - Date.parse(since)) : undefined;
      return { task: row, content, id: idOf(entry), runNo, waitedMs };
    });
  });
  return [...remarks.map((entry) => ({ task: row, content: { entry } })), ...read];
}

/**
 * Names each entry of a run by what no later release will read differently. A reset in Temporal copies
 * a run's events with their times, so the entries from before it keep their names.
 */
function identifier({ first_run }: TaskRow): (entry: AuditEntry) => string {
  const seen = new Map<string, number>();
  return (entry) => {
    const own = 'id' in entry ? entry.id : entry.at;
    const name = JSON.stringify([first_run, entry.type, own, entry.actor, placeOf(entry)]);
    seen.set(name, (seen.get(name) ?? 0) + 1);
    const digest = createHash('sha256')
      .update(`${name} ${seen.get(name)}`)
      .digest();
    return digest.subarray(0, 16).toString('base64url');
  };
}

async function unsaved(tx: Db, entries: NewEntry[]): Promise<NewEntry[]> {
  const saved = new Set<string | null | undefined>();
  for (const ids of chunksOf(entries.flatMap(({ id }) => id ?? []))) {
    const rows = await tx.selectFrom('entries').select('id').where('id', 'in', ids).execute();
    for (const { id } of rows) saved.add(id);
  }
  return entries.filter(({ id }) => !saved.has(id));
}

/** No entry closes a request whose task ends first, so the entry that opened it counts for that. */
async function markWithdrawn(tx: Db, row: TaskRow, trail: AuditEntry[]): Promise<void> {
  const closed = new Set(trail.filter(outcomeOf).map(placeOf));
  const left = trail.filter(
    (each) => each.type === 'input.requested' && !each.request.from && !closed.has(placeOf(each)),
  );
  for (const ids of chunksOf(left.map(identifier(row)))) {
    await tx.updateTable('entries').set({ outcome: 'withdrawn' }).where('id', 'in', ids).execute();
  }
}

function trailOfRuns({ runs }: TaskCopy): AuditEntry[] {
  return [...(runs[0]?.handed ?? []), ...runs.flatMap(({ trail }) => trail)];
}

/** By round and key. */
function openingsIn(trail: AuditEntry[]): Map<string, AuditEntry> {
  const openings = trail.filter(({ type }) => type === 'input.requested');
  return new Map(openings.map((entry) => [placeOf(entry), entry]));
}

function placeOf(entry: AuditEntry): string {
  return 'request' in entry ? `${entry.roundId} ${entry.request.key}` : '';
}
