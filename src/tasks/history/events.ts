/** Reads the few kinds of history event that tell a task's story. */

import type { Client } from '@temporalio/client';
import proto, { type temporal } from '@temporalio/proto';
import { HISTORY_LIMIT } from '../../core/limits.js';
import { isNote, type Note } from '../../core/notes.js';
import { FAILURE_TYPES, MODEL_ACTIVITY, NOTE_SIGNAL, REPLY_SIGNAL } from '../../core/protocol.js';
import type { Snapshot } from '../../core/snapshot.js';
import { type Spend, spendOf } from '../../core/spending.js';
import type { Outcome, Status, TaskInput } from '../../core/task.js';
import {
  type Converter,
  decodeFromPayloadsAtIndex,
  decodeMapFromPayloads,
  decodeOptionalFailureToOptionalError,
  requiredTsToDate,
} from '../../temporal/sdk-internals.js';
import { openIdentity } from '../cancel.js';

export type History = temporal.api.history.v1.IHistory;
export type HistoryEvent = temporal.api.history.v1.IHistoryEvent;

type ActivityEnd = temporal.api.history.v1.IActivityTaskCompletedEventAttributes &
  temporal.api.history.v1.IActivityTaskFailedEventAttributes;

export interface Execution {
  workflowId: string;
  runId: string;
}

const { HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT } =
  proto.temporal.api.enums.v1.HistoryEventFilterType;

/** Enough to get past the notes that may follow a cancel. */
const LATEST_EVENTS = 20;

const TOO_LARGE = /exceeds limit|too ?large/i;

export type TaskEvent = { eventId: number } & Happening;

type Happening = { at: string } & (
  | { type: 'started'; input: TaskInput }
  | { type: 'published'; snapshot: Partial<Snapshot> }
  | { type: 'signaled'; payload: unknown }
  | { type: 'noted'; note: Note }
  | { type: 'model-called'; activityId: string }
  | { type: 'activity-closed'; scheduledEventId: number; spent?: Spend }
  /** A requested cancel is an end too: nothing that follows it counts. */
  | { type: 'ended'; outcome: Outcome; identity?: string }
);

/** Those events of a page of history that are part of the story. */
export async function readEvents(
  history: History | null | undefined,
  converter: Converter,
): Promise<TaskEvent[]> {
  const reading = (history?.events ?? []).map(async (raw) => {
    const happening = await readEvent(raw, converter);
    return happening ? { ...happening, eventId: Number(raw.eventId) } : [];
  });
  return (await Promise.all(reading)).flat();
}

/** How a closed workflow ended, without the rest of its history. */
export async function readEnding(client: Client, execution: Execution): Promise<Status> {
  const { history } = await client.workflowService.getWorkflowExecutionHistory({
    namespace: client.options.namespace,
    execution,
    historyEventFilterType: HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT,
  });
  const [event] = await readEvents(history, client.options.loadedDataConverter);
  if (event?.type !== 'ended') throw new Error(`${execution.workflowId} has no closing event.`);
  return { ...event.outcome, at: event.at };
}

/** A cancel that no worker has acted on. It joins history when the workflow's step ends. */
export async function readCancel(client: Client, execution: Execution): Promise<Status> {
  const { history } = await client.workflowService.getWorkflowExecutionHistoryReverse({
    namespace: client.options.namespace,
    execution,
    maximumPageSize: LATEST_EVENTS,
  });
  const events = await readEvents(history, client.options.loadedDataConverter);
  const { at = new Date().toISOString() } = events.find(({ type }) => type === 'ended') ?? {};
  return { state: 'canceled', at };
}

export function closesWorkflow(event: HistoryEvent | undefined): boolean {
  return Boolean(
    event?.workflowExecutionCompletedEventAttributes ??
      event?.workflowExecutionFailedEventAttributes ??
      event?.workflowExecutionCanceledEventAttributes ??
      event?.workflowExecutionTerminatedEventAttributes ??
      event?.workflowExecutionTimedOutEventAttributes,
  );
}

async function readEvent(
  event: HistoryEvent,
  converter: Converter,
): Promise<Happening | undefined> {
  const at = requiredTsToDate(event.eventTime, 'eventTime').toISOString();
  const first = <T>(payloads?: temporal.api.common.v1.IPayloads | null): Promise<T> =>
    decodeFromPayloadsAtIndex<T>(converter, 0, payloads?.payloads);

  const started = event.workflowExecutionStartedEventAttributes;
  if (started) return { at, type: 'started', input: await first(started.input) };

  const memo = event.workflowPropertiesModifiedEventAttributes?.upsertedMemo?.fields;
  if (memo) {
    const snapshot = (await decodeMapFromPayloads(converter, memo)) as Partial<Snapshot>;
    return { at, type: 'published', snapshot };
  }

  const signal = event.workflowExecutionSignaledEventAttributes;
  if (signal?.signalName === REPLY_SIGNAL) {
    // A payload that cannot be read never reaches the workflow's handler either.
    return first(signal.input).then(
      (payload) => ({ at, type: 'signaled', payload }),
      () => undefined,
    );
  }
  if (signal?.signalName === NOTE_SIGNAL) {
    const note = await first(signal.input).catch(() => undefined);
    return isNote(note) ? { at, type: 'noted', note } : undefined;
  }

  const scheduled = event.activityTaskScheduledEventAttributes;
  if (scheduled?.activityType?.name === MODEL_ACTIVITY) {
    const activityId = scheduled.activityId ?? '';
    return { at, type: 'model-called', activityId };
  }

  const closed =
    event.activityTaskCompletedEventAttributes ??
    event.activityTaskFailedEventAttributes ??
    event.activityTaskTimedOutEventAttributes;
  if (closed) {
    const { result, failure } = closed as ActivityEnd;
    const outcome = await (failure
      ? decodeOptionalFailureToOptionalError(converter, failure)
      : first(result));
    const scheduledEventId = Number(closed.scheduledEventId);
    return { at, type: 'activity-closed', scheduledEventId, spent: spendOf(outcome) };
  }

  const outcome = await readOutcome(event, converter);
  const stopped =
    event.workflowExecutionCancelRequestedEventAttributes ??
    event.workflowExecutionTerminatedEventAttributes;
  return (
    outcome && {
      at,
      type: 'ended',
      outcome,
      identity: await openIdentity(stopped?.identity, converter),
    }
  );
}

async function readOutcome(
  event: HistoryEvent,
  converter: Converter,
): Promise<Outcome | undefined> {
  const completed = event.workflowExecutionCompletedEventAttributes;
  if (completed) {
    const payloads = completed.result?.payloads;
    return {
      state: 'completed',
      response: await decodeFromPayloadsAtIndex(converter, 0, payloads),
    };
  }
  const { failure } = event.workflowExecutionFailedEventAttributes ?? {};
  if (failure) {
    const error = await decodeOptionalFailureToOptionalError(converter, failure);
    const state =
      failure.applicationFailureInfo?.type === FAILURE_TYPES.rejected ? 'rejected' : 'failed';
    return { state, message: error?.message ?? state };
  }
  const terminated = event.workflowExecutionTerminatedEventAttributes;
  if (terminated) {
    // A cluster's limits may be lower than ours, and history also grows while no worker runs.
    if (terminated.identity === 'history-service' && TOO_LARGE.test(terminated.reason ?? '')) {
      return { state: 'failed', message: HISTORY_LIMIT };
    }
    const message = terminated.reason ? `terminated: ${terminated.reason}` : 'terminated';
    return { state: 'canceled', message };
  }
  if (event.workflowExecutionTimedOutEventAttributes)
    return { state: 'failed', message: 'timed-out' };
  const canceled =
    event.workflowExecutionCancelRequestedEventAttributes ??
    event.workflowExecutionCanceledEventAttributes;
  return canceled ? { state: 'canceled' } : undefined;
}
