/** A task's calls, as the events of their activities show them. */

import type { temporal } from '@temporalio/proto';
import { type AuditEntry, RUNTIME_ACTOR } from '../../core/audit.js';
import type { RunOutcome, RunRequest } from '../../core/call.js';
import type { CarriedState } from '../../core/carried.js';
import { canonical, type JsonObject } from '../../core/json.js';
import type { ApprovalRequest } from '../../core/round.js';
import type { CallFate } from '../../core/snapshot.js';

export interface ScheduledCall {
  /** Its idempotency key. */
  key: string;
  tool: string;
  args: JsonObject;
  /** False may also be an approved call of format 1. */
  approved: boolean;
  resumed: boolean;
}

/** `asks`, `waits`: the tool will be called again. `put-off`: it was not called, and may yet be. */
export type CallEnd = CallFate | 'asks' | 'waits' | 'put-off' | 'delegates';

export function scheduledCall(request: RunRequest): ScheduledCall {
  const { idempotencyKey: key, proposal, action, consent, resumption } = request;
  const approved = consent !== undefined || proposal.gated === true;
  return { key, tool: proposal.tool, args: action.args, approved, resumed: Boolean(resumption) };
}

/** What the event that closed a call's activity means, given the result or the failure in it. */
export function callEnd(
  event: temporal.api.history.v1.IHistoryEvent,
  decoded: unknown,
  marksStart: boolean,
): CallEnd {
  if (!event.activityTaskCompletedEventAttributes) {
    const { activityTaskTimedOutEventAttributes: lost, activityTaskFailedEventAttributes: failed } =
      event;
    const cutOff = lost ?? event.activityTaskCanceledEventAttributes;
    const neverTaken = cutOff && Number(cutOff.startedEventId) === 0;
    const unknownToWorker = failed?.failure?.applicationFailureInfo?.type === 'NotFoundError';
    const lostAtOnce =
      marksStart && lost && !lost.failure?.timeoutFailureInfo?.lastHeartbeatDetails;
    return neverTaken || unknownToWorker || lostAtOnce ? 'put-off' : 'unknown';
  }
  const outcome = decoded as RunOutcome;
  switch (outcome.type) {
    case 'result':
      return outcome.result.isError ? 'failed' : 'succeeded';
    case 'not-run':
      return 'not-run';
    case 'held-back':
      return 'put-off';
    case 'timed-out':
    case 'unknown':
      return 'unknown';
    default:
      return outcome.type;
  }
}

interface OpenCall {
  key: string;
  tool: string;
  args: JsonObject;
  /** What became of it, if nothing more is heard. */
  outcome: CallFate;
  /** An earlier activity of it has called the tool. */
  begun: boolean;
}

/**
 * A task runs one call at a time. A call may take several activities, as when its tool asks in mid-run,
 * and gets one entry. Approved calls get none here, since the workflow reports them itself.
 */
export class Calls {
  /** The idempotency key of the call that has begun and has no result yet. */
  openKey: string | undefined;
  /** How many callbacks have come since its tool was last called. */
  callbacksSinceRun = 0;
  /** That call, if it needed no approval and has no entry yet. */
  #open: OpenCall | undefined;
  #eventId = 0;
  /** The calls that were approved in this turn. Format 1 does not say so when it schedules one. */
  readonly #approved = new Set<string>();
  readonly #record: (entry: AuditEntry) => void;

  constructor(record: (entry: AuditEntry) => void) {
    this.#record = record;
  }

  inherit({ openCall }: CarriedState): void {
    const { key = '', ungated } = openCall ?? {};
    this.openKey = openCall?.key;
    this.#open = ungated && { key, ...ungated, begun: true };
  }

  approved({ tool, args }: ApprovalRequest): void {
    this.#approved.add(canonical([tool, args]));
  }

  scheduled(call: ScheduledCall, { eventId, at }: { eventId: number; at: string }): void {
    const { key, tool, args, resumed } = call;
    const approved =
      call.approved || (this.#approved.size > 0 && this.#approved.has(canonical([tool, args])));
    if (this.#open?.key !== key) this.#close(at);
    this.#open = approved ? undefined : { key, tool, args, outcome: 'unknown', begun: resumed };
    this.#eventId = eventId;
    this.openKey = key;
    this.callbacksSinceRun = 0;
  }

  closed(scheduledEventId: number, end: CallEnd, at: string): void {
    if (scheduledEventId !== this.#eventId) return;
    // A call whose outcome is unknown may be run again, under the same key.
    if (end === 'succeeded' || end === 'failed' || end === 'not-run') this.openKey = undefined;
    if (end === 'delegates') {
      // The workflow reports a delegation itself, when it has ended.
      [this.openKey, this.#open] = [undefined, undefined];
      return;
    }
    const call = this.#open;
    if (!call) return;
    // One that waits for something outside has set that going.
    if (end === 'asks' || end === 'waits') call.outcome = end === 'asks' ? 'failed' : 'unknown';
    else if (end === 'put-off' || end === 'not-run')
      call.outcome = call.begun ? 'failed' : 'not-run';
    else call.outcome = end;
    if (end !== 'asks' && end !== 'waits' && end !== 'put-off') this.#close(at);
  }

  /** The turn is over, so a call that was to go on never will. */
  turnEnded(at: string): void {
    this.#close(at);
    this.#approved.clear();
    this.openKey = undefined;
  }

  #close(at: string): void {
    if (!this.#open) return;
    const { tool, args, outcome } = this.#open;
    this.#open = undefined;
    this.#record({ type: 'call.ran', at, actor: RUNTIME_ACTOR, tool, args, outcome });
  }
}
