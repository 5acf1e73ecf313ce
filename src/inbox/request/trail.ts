/** What a task's trail says became of a request. */

import type { AuditEntry } from '../../core/audit.js';
import type { RoundRequest } from '../../core/round.js';

/** A request, with the round in which it was shown. */
export interface Shown {
  id: string;
  roundId: string;
  request: RoundRequest;
}

export type Ending = AuditEntry & { type: 'input.answered' | 'input.expired' | 'input.withdrawn' };

/** Whether the entry is an answer to the request, its expiry or its withdrawal. */
export function closes(entry: AuditEntry, { roundId, request }: Shown): entry is Ending {
  return isEnding(entry) && entry.roundId === roundId && entry.request.key === request.key;
}

/** Whether the entry closed its request. An approval that left its quorum short did not. */
export function settles(entry: AuditEntry): entry is Ending {
  if (!isEnding(entry)) return false;
  const { request } = entry;
  return (
    request.kind !== 'approval' || !isApproval(entry) || approversAt(entry).length >= request.quorum
  );
}

/** Everyone who had approved the request once this entry was written. */
export function approversAt(entry: Ending): string[] {
  const before = (entry.request.kind === 'approval' && entry.request.approvedBy) || [];
  return isApproval(entry) ? [...before, entry.actor] : before;
}

function isEnding(entry: AuditEntry): entry is Ending {
  return ['input.answered', 'input.expired', 'input.withdrawn'].includes(entry.type);
}

function isApproval(entry: AuditEntry): boolean {
  return entry.type === 'input.answered' && entry.response.action === 'approve';
}
