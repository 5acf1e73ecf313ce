import type { AuditPage } from '../core/api.js';
import type { Caller } from '../core/caller.js';
import { readRecord, trailOf } from './notes.js';
import { all, liveDuring, tasksQuery } from './query.js';
import type { TaskStore } from './store.js';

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
  const query = all(tasksQuery(store.agent, caller), liveDuring(from, to));
  const { rows, nextPageToken } = await store.visibility.list(query, TASKS_PER_PAGE, pageToken);
  const inSpan = ({ at }: { at: string }): boolean =>
    Date.parse(at) >= (from ?? -Infinity) && Date.parse(at) <= (to ?? Infinity);

  const trails = rows
    .filter((row) => store.shows(row, caller))
    .map(async ({ workflowId: taskId }) => {
      const trail = trailOf(await readRecord(store, taskId, caller));
      return trail.filter(inSpan).map((entry) => ({ taskId, ...entry }));
    });
  return { entries: (await Promise.all(trails)).flat(), nextPageToken };
}
