import type { Attribution } from './caller.js';
import type { FileRef } from './files.js';
import type { JsonObject } from './json.js';
import type { Abandonment, Comment, ReportedOutcome } from './notes.js';
import type { ReportedMessage } from './outside.js';
import type { RoundRequest, RoundResponse } from './round.js';
import type { CallFate, Fact } from './snapshot.js';
import type { Outcome } from './task.js';

/** The actor of whatever the runtime does by itself. */
export const RUNTIME_ACTOR = 'holdpoint';

/** One line of a task's audit trail. Secrets are masked. */
export type AuditEntry = { at: string } & Attribution &
  (
    | { type: 'task.started'; files?: FileRef[]; retryOf?: string; parentId?: string }
    | { type: 'task.retried'; retryId: string }
    | { type: 'task.ended'; state: Outcome['state']; message?: string }
    | {
        type: 'input.requested' | 'input.expired' | 'input.withdrawn';
        roundId: string;
        request: RoundRequest;
      }
    /** `roles` may see and answer the request from now on. */
    | { type: 'input.escalated'; roundId: string; request: RoundRequest; roles: string[] }
    /** `request` is as it was shown when the response was given. */
    | { type: 'input.answered'; roundId: string; request: RoundRequest; response: RoundResponse }
    /** A reply that was stored, and that a worker then refused: it came too late, or is not valid. */
    | { type: 'input.refused'; message: string }
    /** A call that needed no approval. */
    | { type: 'call.ran'; tool: string; args: JsonObject; outcome: CallFate }
    | Comment
    /** These two are an outside agent's own word. */
    | { type: 'conversation.reported'; conversation: ReportedMessage[] }
    | ReportedOutcome
    /** Only the record has these three. `age`: by `HOLDPOINT_RECORD_DAYS`. */
    | { type: 'task.erased'; reason?: 'age' }
    | { type: 'task.reset' }
    | { type: 'trail.lost' }
    | ({ type: 'delivery.abandoned' } & Abandonment)
    | Exclude<Fact, { type: `input.${string}` }>
  );

export const ENTRY_TYPES = Object.keys({
  'task.started': true,
  'task.assigned': true,
  'task.reopened': true,
  'task.reset': true,
  'task.ended': true,
  'task.erased': true,
  'input.requested': true,
  'input.escalated': true,
  'input.answered': true,
  'input.refused': true,
  'input.expired': true,
  'input.withdrawn': true,
  'task.steered': true,
  'task.retried': true,
  'task.delegated': true,
  'grant.given': true,
  'grant.ended': true,
  'call.ran': true,
  'call.finished': true,
  'comment.added': true,
  'conversation.reported': true,
  'outcome.reported': true,
  'context.compacted': true,
  'file.added': true,
  'hook.failed': true,
  'delivery.abandoned': true,
  'trail.lost': true,
} satisfies Record<AuditEntry['type'], true>) as AuditEntry['type'][];

/** Whether an entry is only for those who may read the transcript, in a trail and in a search. */
export function isForOverseers(entry: AuditEntry): boolean {
  if (entry.type === 'file.added') return entry.file.restricted === true;
  const { type } = entry;
  return type === 'call.ran' || type === 'comment.added';
}
