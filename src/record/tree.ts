/** The tasks below a task: those that it delegated to, and theirs. */

import { sql } from 'kysely';
import type { TaskTree } from '../core/api.js';
import { LIMITS } from '../core/limits.js';
import { hasEnded, type Task } from '../core/task.js';
import type { Viewer } from '../tasks/lists/task-index.js';
import { chunksOf, type Database } from './database.js';
import { isIn, scopeOf } from './scope.js';

interface Deps {
  database: Database;
  /** Brings the record's copies of these tasks up to date. */
  copy(taskIds: string[]): Promise<unknown>;
}

interface Node {
  task: Task;
  isVisible: boolean;
}

/** The ids of the tasks that were made from these, by a retry or a delegation. */
export async function offshootsOf(database: Database, taskIds: string[]): Promise<string[]> {
  const found: string[] = [];
  for (const ids of chunksOf(taskIds)) {
    const rows = await database.read((db) =>
      db.selectFrom('offshoots').select('task_id').where('origin', 'in', ids).execute(),
    );
    found.push(...rows.map(({ task_id }) => task_id));
  }
  return found;
}

export async function treeOf(deps: Deps, top: Task, viewer: Viewer): Promise<TaskTree> {
  const nodes = await current(deps, [top.taskId], viewer);
  let isCut = false;
  for (let level = [top.taskId]; level.length > 0 && !isCut; ) {
    const ids = await offshootsOf(deps.database, level);
    const room = LIMITS.treeTasks - nodes.length;
    isCut = ids.length > room;
    const found = await current(deps, ids.slice(0, room), viewer);
    const delegated = found.filter(({ task }) => task.parentId);
    nodes.push(...delegated);
    level = delegated.map(({ task }) => task.taskId);
  }

  nodes.sort((a, b) => a.task.createdAt.localeCompare(b.task.createdAt));
  const below = ({ taskId }: Task): Task[] =>
    nodes
      .filter(({ task }) => task.parentId === taskId)
      .flatMap(({ task, isVisible }) => [...(isVisible ? [task] : []), ...below(task)]);
  // The record's copy has what the task has cost.
  const own = nodes.find(({ task }) => task.taskId === top.taskId)?.task ?? top;
  return { tasks: [own, ...below(top)], ...(isCut && { isCut }) };
}

/** Those that are live or missing are copied first. */
async function current(deps: Deps, ids: string[], viewer: Viewer): Promise<Node[]> {
  const known = await recorded(deps.database, ids, viewer);
  const ended = known.flatMap(({ task }) => (hasEnded(task.status) ? task.taskId : []));
  const due = ids.filter((id) => !ended.includes(id));
  if (due.length === 0) return known;
  await deps.copy(due);
  return recorded(deps.database, ids, viewer);
}

function recorded(database: Database, ids: string[], viewer: Viewer): Promise<Node[]> {
  return database.read(async (db) => {
    const { tasks: visible } = await scopeOf(db, viewer);
    const rows = await db
      .selectFrom('tasks')
      .select([
        'task_id',
        'content',
        sql<number>`case when ${visible} then 1 else 0 end`.as('shown'),
      ])
      .where(isIn(sql`task_id`, ids))
      .where('content', 'is not', null)
      .orderBy('no')
      .execute();
    // An id that has been used again belongs to its latest task.
    const latest = new Map(rows.map((row) => [row.task_id, row]));
    return [...latest.values()].map(({ content, shown }) => ({
      task: database.sealing.open<Task>(content as string),
      isVisible: shown === 1,
    }));
  });
}
