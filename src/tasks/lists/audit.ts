import pLimit from 'p-limit';
import { oversees } from '../../core/access.js';
import type { AuditPage } from '../../core/api.js';
import { isForOverseers } from '../../core/audit.js';
import type { Caller } from '../../core/caller.js';
import { readHistory, trailOf } from '../history/task-history.js';
import { HISTORIES_AT_ONCE, type TaskStore } from '../store.js';
import { orAbsent } from '../temporal-call.js';
import { all, liveDuring, tasksQuery } from './query.js';

const TASKS_PER_PAGE = 25;

export interface AuditRequest {
  /** In milliseconds, both included. */
  from?: number;
  to?: number;
  pageToken?: string;
}

/** What happened during a span, in the tasks that the caller may see. */
export async function auditSpan(
  store: TaskStore,
  { from, to, pageToken }: AuditRequest,
  caller: Caller,
): Promise<AuditPage> {
  const query = all(tasksQuery(store.agents, caller), liveDuring(from, to));
  const { rows, nextPageToken } = await store.visibility.list(query, TASKS_PER_PAGE, pageToken);
  const inSpan = ({ at }: { at: string }): boolean =>
    Date.parse(at) >= (from ?? -Infinity) && Date.parse(at) <= (to ?? Infinity);

  const visible = rows.filter((row) => store.shows(row, caller));
  const trails = await pLimit(HISTORIES_AT_ONCE).map(visible, async ({ workflowId: taskId }) => {
    const history = await readHistory(store, taskId, caller).catch(orAbsent);
    if (!history) return [];
    const { agent } = history.task;
    const overseer = oversees(caller, history.task);
    return trailOf(history)
      .filter((entry) => inSpan(entry) && (overseer || !isForOverseers(entry)))
      .map((entry) => ({ taskId, agent, ...entry }));
  });
  return { entries: trails.flat(), nextPageToken };
}
