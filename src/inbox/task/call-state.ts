/** A transcript says nothing of a call until it has a result. The task's status and trail do. */

import type { TaskDetail } from '../../core/api.js';
import type { AuditEntry } from '../../core/audit.js';
import type { RoundRequest } from '../../core/round.js';
import { hasEnded } from '../../core/task.js';
import { settles } from '../request/trail.js';

export type CallState =
  'waiting' | 'next' | 'running' | 'outside' | 'not-run' | 'unfinished' | 'cut-off';

/**
 * The states of the calls that have no result, given by their tools' names. Calls run one at a time
 * and in order, so only the first of them can have begun.
 */
export function statesOf(tools: string[], { status, trail }: TaskDetail): CallState[] {
  if (status.state === 'input-required') return tools.map(() => 'waiting');
  const first = status.state === 'working' && status.waiting ? 'outside' : 'running';
  if (!hasEnded(status)) return tools.map((_, index) => (index === 0 ? first : 'next'));
  return tools.map((_, index) => (index === 0 ? endOfFirst(tools, trail) : 'not-run'));
}

function endOfFirst(tools: string[], trail: AuditEntry[]): CallState {
  const open = openRequests(trail);
  const approvals = open.filter((request) => request.kind === 'approval');
  if (approvals.length > 0)
    return approvals.some(({ reason }) => reason === 'outcome-unknown') ? 'cut-off' : 'not-run';
  // A question or a form may have come before the call, or from the middle of it.
  if (open.length > 0) return 'unfinished';

  // The trail tells of calls by their tool alone.
  const sinceLastInput = trail.slice(trail.findLastIndex((entry) => 'request' in entry) + 1);
  const spared = sinceLastInput.filter(
    (entry) =>
      (entry.type === 'call.finished' || entry.type === 'call.ran') &&
      entry.tool === tools[0] &&
      entry.outcome === 'not-run',
  );
  return spared.length === tools.filter((tool) => tool === tools[0]).length ? 'not-run' : 'cut-off';
}

function openRequests(trail: AuditEntry[]): RoundRequest[] {
  const open = new Map<string, RoundRequest>();
  for (const entry of trail) {
    if (entry.type === 'input.requested') open.set(entry.request.key, entry.request);
    else if (settles(entry)) open.delete(entry.request.key);
    // That ends the whole round, and a hook may then reopen the task.
    if (entry.type === 'input.expired' && entry.request.onTimeout === 'fail') open.clear();
  }
  return [...open.values()];
}
