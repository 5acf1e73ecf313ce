import { setImmediate } from 'node:timers/promises';
import { sql } from 'kysely';
import { encodeName, roleTag, userTag } from '../core/access.js';
import { type Caller, credentialOf, emailIn, OPERATOR_ROLE } from '../core/caller.js';
import {
  LIVE_STATES,
  TASK_STATES,
  type Task,
  type TaskPage,
  type TaskState,
} from '../core/task.js';
import { badPageToken } from '../tasks/errors.js';
import type { ListRequest, Viewer } from '../tasks/lists/task-index.js';
import { contextTag } from '../tasks/lists/visibility.js';
import type { Database } from './database.js';
import { ENDED, NOT_WAITING } from './save.js';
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

/** How many tasks one query reads, where no index can find them. */
const SLICE = 2000;

/** Tasks with equal keys go by their ids. */
const ORDERS = {
  newest: { key: 'status_at', falls: true },
  oldest: { key: 'status_at', falls: false },
  deadline: { key: 'urgency', falls: false },
} as const;

type Order = (typeof ORDERS)[keyof typeof ORDERS];

/** A page token is a place beside a task, so tasks that come or go never shift the others. */
interface Place {
  key: number;
  taskId: string;
  side: 'after' | 'before';
}

interface Row {
  key: number;
  task_id: string;
  content: string | null;
}

export function listTasks(
  database: Database,
  request: ListRequest,
  viewer: Viewer,
): Promise<TaskPage> {
  const { pageSize, pageToken, sort = 'newest' } = request;
  const order = ORDERS[sort];
  const place = pageToken ? readToken(pageToken) : undefined;
  return database.read(async (db) => {
    const { where, ...counts } = await matching(db, database, request, viewer);
    const beside = (from: Place | undefined, limit: number): Promise<Row[]> =>
      rowsBeside(db, { where, order, from, limit });

    let rows = await beside(place, pageSize + 1);
    let from = place;
    // Going back, a first page that has lost tasks is filled up, as it would be if it were opened anew.
    if (from?.side === 'before' && rows.length <= pageSize) {
      from = undefined;
      rows = await beside(undefined, pageSize + 1);
    }
    const page = rows.slice(0, pageSize);
    if (from?.side === 'before') page.reverse();
    const [first, last] = [page[0], page.at(-1)];
    const before = first ? placeOf(first, 'before') : from && turned(from);
    const after = last && placeOf(last, 'after');
    const goesOn = async (side: Place | undefined): Promise<boolean> => {
      if (!side) return false;
      if (side.side === (from?.side ?? 'after')) return rows.length > pageSize;
      return from !== undefined && (await beside(side, 1)).length > 0;
    };
    return {
      tasks: page.map(({ content }) => database.sealing.open<Task>(content as string)),
      ...counts,
      ...(after && (await goesOn(after)) && { nextPageToken: tokenOf(after) }),
      ...(before && (await goesOn(before)) && { previousPageToken: tokenOf(before) }),
    };
  });
}

/** The condition that the request's tasks meet, in its cheapest form, and how many they are. */
async function matching(
  db: Db,
  { engine }: Database,
  request: ListRequest,
  viewer: Viewer,
): Promise<{ where: Condition; total: number; totalIsCapped?: true }> {
  const scope = await scopeOf(db, viewer);
  const states = statesOf(request);
  const named = namedBy(request, viewer.caller);
  const sought = soughtBy(request, scope, viewer.caller);
  const onlyAsking = request.state === 'input-required' && !request.withRisen;
  const narrowed = await narrowing(db, engine, { ...searchOf(request), kind: request.kind });
  const areLive = states.every((state) => LIVE_STATES.includes(state));
  const isSelective =
    Boolean(narrowed ?? request.caller ?? request.from ?? request.to) ||
    named.length > 0 ||
    scope.isNarrow ||
    areLive;
  // The indexes of states and of agents have each one's tasks in this order.
  const walksOne = !isSelective && request.sort !== 'deadline';
  const isAnyState = states.length === TASK_STATES.length;
  const where = allOf([
    sql`tasks.content is not null`,
    onlyAsking && sql`tasks.urgency + 0 < ${NOT_WAITING}`,
    scope.tasks,
    !isAnyState &&
      isIn(column('tasks.state', areLive || (walksOne && states.length === 1)), states),
    ...named,
    ...sought,
    narrowed,
  ]);
  const ofOneAgent = walksOne && isAnyState && viewer.agents.length === 1;
  const walked = allOf([where, ofOneAgent && sql`tasks.agent = ${viewer.agents[0]}`]);

  const tallied = named.length + sought.length === 0 ? scope.count(states) : undefined;
  if (tallied !== undefined && tallied > FEW) {
    return { where: walked, total: tallied - (onlyAsking ? await countRisen(db, scope) : 0) };
  }
  const isIndexed = isSelective || (walksOne && states.length === 1);
  const numbers = await (isIndexed ? someOf(db, where) : someInSlices(db, where));
  if (numbers.length <= FEW) {
    return {
      where: allOf([isIn(sql`tasks.no`, numbers), sql`content is not null`]),
      total: numbers.length,
    };
  }
  if (sought.length > 0) return { where: walked, total: FEW, totalIsCapped: true };
  const counting = db
    .selectFrom('tasks')
    .where(where)
    .select(({ fn }) => fn.countAll<number>().as('total'));
  return { where, ...(await counting.executeTakeFirstOrThrow()) };
}

/** The numbers of the tasks that match, or more than `FEW` of them. */
async function someOf(db: Db, where: Condition): Promise<number[]> {
  const query = db.selectFrom('tasks').select('no').where(where);
  return (await query.limit(FEW + 1).execute()).map(({ no }) => no);
}

/** The same where every task may have to be read. SQLite holds the thread, so others get turns in between. */
async function someInSlices(db: Db, where: Condition): Promise<number[]> {
  const { tasks } = await db.selectFrom('head').select('tasks').executeTakeFirstOrThrow();
  const numbers: number[] = [];
  for (let last = tasks; last > 0 && numbers.length <= FEW; last -= SLICE) {
    if (last < tasks) await setImmediate();
    const slice = sql<boolean>`tasks.no > ${last - SLICE} and tasks.no <= ${last}`;
    numbers.push(...(await someOf(db, allOf([where, slice]))));
  }
  return numbers;
}

/** The waiting tasks whose requests have all risen. By urgency they stand among those that work. */
async function countRisen(db: Db, scope: Scope): Promise<number> {
  const { count } = await db
    .selectFrom('tasks')
    .select(({ fn }) => fn.countAll<number>().as('count'))
    .where('urgency', '>=', NOT_WAITING)
    .where('urgency', '<', (NOT_WAITING + ENDED) / 2)
    .where(
      allOf([
        sql`${column('state', false)} = 'input-required' and content is not null`,
        scope.tasks,
      ]),
    )
    .executeTakeFirstOrThrow();
  return count;
}

function statesOf({ state, answerable }: ListRequest): TaskState[] {
  return TASK_STATES.filter((each) => {
    if (answerable && each !== 'input-required') return false;
    return [undefined, each, LIVE_STATES.includes(each) ? 'live' : 'ended'].includes(state);
  });
}

/** The filters that one index answers, so that their tasks can be counted however many they are. */
function namedBy(request: ListRequest, caller: Caller): Condition[] {
  const { contextId, assignee, idPrefix, statusSince } = request;
  const prefix = idPrefix && encodeName(idPrefix);
  return [
    contextId && sql<boolean>`tasks.context = ${contextTag(contextId)}`,
    assignee && isIn(sql`tasks.assignee`, assigneeTags(assignee, caller)),
    prefix && sql<boolean>`tasks.task_id between ${prefix} and ${`${prefix}~`}`,
    statusSince !== undefined && sql<boolean>`tasks.status_at >= ${statusSince}`,
  ].filter((each) => typeof each === 'object');
}

function soughtBy(request: ListRequest, scope: Scope, caller: Caller): Condition[] {
  const { words, tool } = searchOf(request);
  const { kind, answerable, from, to } = request;
  const hasEntry = (condition: Condition): Condition =>
    sql`exists (select 1 from entries where task_no = tasks.no and ${condition} and ${scope.entries})`;
  const hasOpen = (condition: Condition): Condition =>
    sql`exists (select 1 from open_requests where task_no = tasks.no and ${condition})`;
  const ofKind = sql<boolean>`${column('kind', false)} = ${kind}`;
  return [
    ...words.map((word) => hasEntry(contains(sql`words`, word))),
    tool !== undefined && hasEntry(sql`${column('tool', false)} = ${tool}`),
    request.caller && sql<boolean>`tasks.caller = ${userTag(request.caller)}`,
    (from || to) && during(sql`tasks.created_at`, from, to),
    answerable && hasOpen(allOf([openTo(caller, scope), kind && ofKind])),
    kind &&
      anyOf([hasOpen(ofKind), allOf([sql`tasks.state <> 'input-required'`, hasEntry(ofKind)])]),
  ].filter((each) => typeof each === 'object');
}

function openTo(caller: Caller, { tags }: Scope): Condition {
  const own = userTag(caller.id);
  const known = [...tags, roleTag(OPERATOR_ROLE)];
  const held = [own, ...caller.roles.map(roleTag).filter((tag) => known.includes(tag))];
  return allOf([
    anyOf(held.map((tag) => contains(sql`open_to`, ` ${tag} `))),
    ...[own, userTag(`${credentialOf(caller)}/`)].map(
      (tag) => sql<boolean>`not (${contains(sql`closed_to`, ` ${tag} `)})`,
    ),
  ]);
}

/** Emails are stored in lower case, but release 0.1.0 stored them as they were typed. */
function assigneeTags(wanted: string, { id, email }: Caller): string[] {
  const names = wanted === id && email ? [id, email] : [wanted];
  return [...new Set(names.flatMap((name) => [name, emailIn(name) ?? name]))].map(encodeName);
}

/** The nearest first. */
function rowsBeside(
  db: Db,
  { where, order, from, limit }: { where: Condition; order: Order; from?: Place; limit: number },
): Promise<Row[]> {
  const back = from?.side === 'before';
  const falls = order.falls !== back;
  const key = sql.ref(order.key);
  const [beyond, idBeyond] = [falls ? '<' : '>', back ? '<' : '>'].map((sign) => sql.raw(sign));
  const past =
    from &&
    sql<boolean>`${key} ${beyond}= ${from.key}
      and (${key} ${beyond} ${from.key} or task_id ${idBeyond} ${from.taskId})`;
  return db
    .selectFrom('tasks')
    .select([`${order.key} as key`, 'task_id', 'content'])
    .where(allOf([where, past]))
    .orderBy(order.key, falls ? 'desc' : 'asc')
    .orderBy('task_id', back ? 'desc' : 'asc')
    .limit(limit)
    .execute();
}

function placeOf({ key, task_id: taskId }: Row, side: Place['side']): Place {
  return { key, taskId, side };
}

/** From a page that has emptied, the way back includes the task that the page came after. */
function turned({ key, taskId }: Place): Place {
  return { key, taskId: `${taskId}_`, side: 'before' };
}

function tokenOf({ key, taskId, side }: Place): string {
  return Buffer.from(`${key} ${taskId}${side === 'before' ? ' before' : ''}`).toString('base64url');
}

function readToken(token: string): Place {
  const text = Buffer.from(token, 'base64url').toString();
  const [, key, taskId, before] = /^(\d{1,16}) (\w+)( before)?$/.exec(text) ?? [];
  if (key && taskId) return { key: Number(key), taskId, side: before ? 'before' : 'after' };
  throw badPageToken();
}
