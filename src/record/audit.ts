/** Reads trails: across tasks for the audit, and one task's once Temporal has dropped it, or some of its runs. */

import { sql } from 'kysely';
import { encodeName } from '../core/access.js';
import type { AuditPage, AuditQuery, AuditRow } from '../core/api.js';
import type { AuditEntry } from '../core/audit.js';
import { LIMITS } from '../core/limits.js';
import { TASK_STATES, type Task } from '../core/task.js';
import { badPageToken } from '../tasks/errors.js';
import type { TaskKey, TaskStory, Viewer } from '../tasks/lists/task-index.js';
import type { Content } from './chain.js';
import type { Database } from './database.js';
import type { Db } from './schema.js';
import {
  allOf,
  anyOf,
  type Condition,
  column,
  contains,
  during,
  FEW,
  isIn,
  narrowing,
  type Scope,
  scopeOf,
  searchOf,
} from './scope.js';

export interface AuditRequest extends Omit<AuditQuery, 'agent'> {
  pageSize: number;
}

/** A page token names an entry by its id. Its number would tell how many others there are. */
const TOKEN = /^(\d{1,16})\.([\w-]{22})$/;

export function auditPage(
  database: Database,
  request: AuditRequest,
  viewer: Viewer,
): Promise<AuditPage> {
  const { pageSize, pageToken, sort = 'oldest' } = request;
  const direction = sort === 'oldest' ? 'asc' : 'desc';
  return database.read(async (db) => {
    const scope = await scopeOf(db, viewer);
    const few =
      (await narrowing(db, database.engine, searchOf({ q: request.q }))) ??
      (await fewTasksIn(db, scope));
    const where = allOf([
      sql`entries.content is not null and entries.task_no = tasks.no`,
      scope.tasks,
      scope.entries,
      few,
      ...filtersOf(request, few !== undefined),
      pageToken && (await pastToken(db, pageToken, direction)),
    ]);
    // SQLite joins in the order that a cross join gives: few tasks first, or else the entries in order.
    const tables = few ? sql`tasks cross join entries` : sql`entries cross join tasks`;
    const { rows } = await sql<{ seq: number; bytes: number }>`
      select seq, octet_length(entries.content) as bytes from ${tables} where ${where}
      order by at ${sql.raw(direction)}, seq ${sql.raw(direction)} limit ${pageSize + 1}`.execute(
      db,
    );

    let bytes = 0;
    const fitting = rows.slice(0, pageSize).filter((row, at) => {
      bytes += row.bytes;
      return at === 0 || bytes <= LIMITS.auditPageBytes;
    });
    const { entries, token } = await rowsOf(
      db,
      database,
      fitting.map(({ seq }) => seq),
    );
    return { entries, ...(fitting.length < rows.length && token && { nextPageToken: token }) };
  });
}

function filtersOf(request: AuditRequest, narrowed: boolean): (Condition | '' | undefined)[] {
  const { actor, type, from, to } = request;
  const { words, tool } = searchOf(request);
  const is = (name: string, value: string | undefined): Condition | undefined =>
    value === undefined ? undefined : sql`${column(name, !narrowed)} = ${value}`;
  return [
    during(sql`entries.at`, from, to),
    is('actor', actor && encodeName(actor)),
    is('tool', tool),
    is('type', type),
    ...words.map((word) => anyOf([contains(sql`words`, word), contains(sql`task_id`, word)])),
  ];
}

async function fewTasksIn(db: Db, scope: Scope): Promise<Condition | undefined> {
  if (!scope.isNarrow || scope.count(TASK_STATES) > FEW) return undefined;
  const rows = await db
    .selectFrom('tasks')
    .select('no')
    .where(scope.tasks)
    .limit(FEW + 1)
    .execute();
  return rows.length > FEW
    ? undefined
    : isIn(
        sql`tasks.no`,
        rows.map(({ no }) => no),
      );
}

async function pastToken(db: Db, token: string, direction: 'asc' | 'desc'): Promise<Condition> {
  const [, at, id] = TOKEN.exec(token) ?? [];
  if (!at || !id) throw badPageToken();
  const beyond = sql.raw(direction === 'asc' ? '>' : '<');
  const last = await db.selectFrom('entries').select('seq').where('id', '=', id).executeTakeFirst();
  // If that entry has been erased since, others of its millisecond may come twice, and none is skipped.
  if (!last) return sql`at ${beyond}= ${Number(at)}`;
  return sql`at ${beyond}= ${Number(at)} and (at ${beyond} ${Number(at)} or seq ${beyond} ${last.seq})`;
}

/** The entries with these numbers, in that order, and the token of the last. */
async function rowsOf(
  db: Db,
  { sealing }: Database,
  numbers: number[],
): Promise<{ entries: AuditRow[]; token?: string }> {
  const stored = await db
    .selectFrom('entries')
    .select(['seq', 'id', 'at', 'task_no', 'content'])
    .where(isIn(sql`seq`, numbers))
    .execute();
  const tasks = await db
    .selectFrom('tasks')
    .select(['no', 'task_id', 'agent', 'content'])
    .where(isIn(sql`no`, [...new Set(stored.map(({ task_no }) => task_no))]))
    .execute();
  const named = new Map(
    tasks.map(({ no, task_id: taskId, agent, content }) => [
      no,
      { taskId, agent, title: content ? sealing.open<Task>(content).title : '' },
    ]),
  );
  const bySeq = new Map(stored.map((row) => [row.seq, row]));
  const rows = numbers.flatMap((seq) => bySeq.get(seq) ?? []).filter(({ content }) => content);
  const last = rows.at(-1);
  return {
    entries: rows.map(({ task_no, content }) => ({
      ...named.get(task_no),
      ...sealing.open<Content>(content as string).entry,
    })) as AuditRow[],
    token: last && `${last.at}.${last.id}`,
  };
}

export function archivedTask(
  database: Database,
  taskId: string,
  viewer: Viewer,
): Promise<TaskStory | undefined> {
  return database.read(async (db) => {
    const row = await db
      .selectFrom('tasks')
      .select(['no', 'content'])
      .where('task_id', '=', encodeName(taskId))
      .where((await scopeOf(db, viewer)).tasks)
      .orderBy('created_at', 'desc')
      .executeTakeFirst();
    if (!row?.content) return undefined;
    const task = database.sealing.open<Task>(row.content);
    const contents = await contentsOf(db, database, sql`task_no = ${row.no}`);
    const { message = task.title } = contents.find((each) => each.message !== undefined) ?? {};
    return { task, message, trail: contents.map(({ entry }) => entry as AuditEntry) };
  });
}

export function earlierTrail(
  database: Database,
  { taskId, firstRunId }: TaskKey,
  beforeRun: number,
): Promise<AuditEntry[]> {
  const task = sql`select no from tasks where task_id = ${taskId} and first_run = ${firstRunId}`;
  return database.read(async (db) => {
    const contents = await contentsOf(
      db,
      database,
      sql`task_no = (${task}) and run_no < ${beforeRun}`,
    );
    return contents.map(({ entry }) => entry as AuditEntry);
  });
}

async function contentsOf(db: Db, { sealing }: Database, where: Condition): Promise<Content[]> {
  const rows = await db
    .selectFrom('entries')
    .select('content')
    .where(where)
    .orderBy('seq')
    .execute();
  return rows.flatMap(({ content }) => (content ? sealing.open<Content>(content) : []));
}
