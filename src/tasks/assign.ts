import { actedBy, type Caller, emailIn } from '../core/caller.js';
import { ASSIGN_SIGNAL, type Assignment } from '../core/protocol.js';
import { hasEnded } from '../core/task.js';
import { TaskError } from './errors.js';
import type { TaskLog } from './history/log.js';
import { latestReceipt, type Receipt } from './receipt.js';
import { VERDICT_MS } from './reply.js';
import type { FoundTask, TaskStore } from './store.js';

/** Names who is expected to answer the task, or with `undefined` no one. */
export async function assignTask(
  store: TaskStore,
  found: FoundTask,
  { name, caller }: { name: string | undefined; caller: Caller },
): Promise<Receipt> {
  const assignee = name && (emailIn(name) ?? name);
  const { task } = found;
  const ended = new TaskError('closed', 'The task has ended, and cannot be assigned.');
  if (hasEnded(task.status)) throw ended;

  const follower = await store.follow(found);
  const known = follower.log.trail.length;
  const assignment: Assignment = { assignee, ...actedBy(caller) };
  if (!(await store.signal(task.taskId, ASSIGN_SIGNAL, assignment))) throw ended;

  const shows = (log: TaskLog): boolean =>
    log.trail
      .slice(log === follower.log ? known : 0)
      .some((entry) => entry.type === 'task.assigned' && entry.assignee === assignee);
  const last = await follower.across('until', shows, AbortSignal.timeout(VERDICT_MS));
  const recorded = shows(last.log);
  return { ...latestReceipt(recorded ? { ...task, assignee } : task, last), queued: !recorded };
}
