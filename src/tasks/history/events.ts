/** Reads the few kinds of history event that tell a task's story. */

import type { Client } from '@temporalio/client';
import proto, { type temporal } from '@temporalio/proto';
import type { RunRequest } from '../../core/call.js';
import { HISTORY_LIMIT } from '../../core/limits.js';
import { isNote, type Note } from '../../core/notes.js';
import {
  type Commands,
  FAILURE_TYPES,
  isCommand,
  isCommandName,
  MODEL_ACTIVITY,
  NOTE_SIGNAL,
  REPLY_SIGNAL,
} from '../../core/protocol.js';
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
import { type CallEnd, callEnd, type ScheduledCall, scheduledCall } from './calls.js';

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
  | { type: 'started'; input: TaskInput; runId: string; firstRunId: string; previousRunId?: string }
  | { type: 'published'; snapshot: Partial<Snapshot> }
  | { type: 'signaled'; payload: unknown }
  | { type: 'commanded'; name: keyof Commands; id: string }
  | { type: 'noted'; note: Note }
  | { type: 'model-called'; activityId: string }
  | { type: 'call-scheduled'; call: ScheduledCall }
  /** `end` is set for the activity of a call. */
  | { type: 'activity-closed'; scheduledEventId: number; spent?: Spend; end?: CallEnd }
  | { type: 'continued'; nextRunId: string }
  /** A requested cancel is an end too, though it does not close the workflow: nothing that follows it counts. */
  | { type: 'ended'; outcome: Outcome; closes: boolean; identity?: string }
);

/**
 * The activities that ran calls, by the id of the event that scheduled each. `marksStart`: it stores a
 * heartbeat before it calls its tool.
 */
export type CallActivities = Map<number, { marksStart: boolean }>;

/** Those events of a page of history that are part of the story. `calls` goes from one page to the next. */
export async function readEvents(
  history: History | null | undefined,
  converter: Converter,
  calls: CallActivities = new Map(),
): Promise<TaskEvent[]> {
  const reading = (history?.events ?? []).map(async (raw) => {
    const { activityType, retryPolicy } = raw.activityTaskScheduledEventAttributes ?? {};
    const name = activityType?.name;
    if (name === 'runCall' || name === 'runTool') {
      const marksStart = name === 'runTool' && retryPolicy?.maximumAttempts === 1;
      calls.set(Number(raw.eventId), { marksStart });
    }
    const happening = await readEvent(raw, converter, calls);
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
      event?.workflowExecutionContinuedAsNewEventAttributes ??
      event?.workflowExecutionTimedOutEventAttributes,
  );
}

async function readEvent(
  event: HistoryEvent,
  converter: Converter,
  calls: CallActivities,
): Promise<Happening | undefined> {
  const at = requiredTsToDate(event.eventTime, 'eventTime').toISOString();
  const first = <T>(payloads?: temporal.api.common.v1.IPayloads | null): Promise<T> =>
    decodeFromPayloadsAtIndex<T>(converter, 0, payloads?.payloads);

  const started = event.workflowExecutionStartedEventAttributes;
  if (started) {
    return {
      at,
      type: 'started',
      input: await first(started.input),
      runId: started.originalExecutionRunId ?? '',
      firstRunId: started.firstExecutionRunId ?? '',
      previousRunId: started.continuedExecutionRunId || undefined,
    };
  }
  const nextRunId = event.workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId;
  if (nextRunId) return { at, type: 'continued', nextRunId };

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

  const name = signal?.signalName;
  if (isCommandName(name)) {
    const command = await first(signal?.input).catch(() => undefined);
    return isCommand(name, command) ? { at, type: 'commanded', name, id: command.id } : undefined;
  }

  const scheduled = event.activityTaskScheduledEventAttributes;
  if (scheduled?.activityType?.name === MODEL_ACTIVITY) {
    const activityId = scheduled.activityId ?? '';
    return { at, type: 'model-called', activityId };
  }

  if (calls.has(Number(event.eventId))) {
    const request = await first<RunRequest>(scheduled?.input);
    return { at, type: 'call-scheduled', call: scheduledCall(request) };
  }

  const closed =
    event.activityTaskCompletedEventAttributes ??
    event.activityTaskFailedEventAttributes ??
    event.activityTaskCanceledEventAttributes ??
    event.activityTaskTimedOutEventAttributes;
  if (closed) {
    const { result, failure } = closed as ActivityEnd;
    const outcome = await (failure
      ? decodeOptionalFailureToOptionalError(converter, failure)
      : first(result));
    const scheduledEventId = Number(closed.scheduledEventId);
    const call = calls.get(scheduledEventId);
    const end = call && callEnd(event, outcome, call.marksStart);
    return { at, type: 'activity-closed', scheduledEventId, spent: spendOf(outcome), end };
  }

  const outcome = await readOutcome(event, converter);
  const stopped =
    event.workflowExecutionCancelRequestedEventAttributes ??
    event.workflowExecutionTerminatedEventAttributes;
  const byParent =
    event.workflowExecutionCancelRequestedEventAttributes?.externalWorkflowExecution?.workflowId;
  return (
    outcome && {
      at,
      type: 'ended',
      outcome,
      closes: closesWorkflow(event),
      identity: byParent ? undefined : await openIdentity(stopped?.identity, converter),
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
