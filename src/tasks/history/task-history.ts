import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { AuditEntry } from '../../core/audit.js';
import { type Caller, OPERATOR } from '../../core/caller.js';
import { TASK_FORMAT } from '../../core/format.js';
import { jsonBytes } from '../../core/json.js';
import type { LateNotesInput, Note } from '../../core/notes.js';
import {
  LATE_NOTES_WORKFLOW,
  lateNotesIdOf,
  NOTE_SIGNAL,
  taskQueueOf,
} from '../../core/protocol.js';
import { addSpend, NOTHING_SPENT, spendOf, withSpend } from '../../core/spending.js';
import { latestReceipt } from '../receipt.js';
import type { FoundTask, TaskStore } from '../store.js';
import { callTemporal, orAbsent, unavailable } from '../temporal-call.js';
import { type Execution, readEvents } from './events.js';
import { entriesOf, type LoggedNote, type TaskLog } from './log.js';

/** A signal joins history when the workflow's current step ends, or after 10 s times out. */
const SHOWS_WITHIN_MS = 12_000;

/** Late notes up to this size are copied into the next run that keeps them. */
const COPIED_BYTES = 512 * 1024;

/** All that Temporal holds of one run of a task. */
export interface TaskHistory
  extends Omit<FoundTask, 'historyBytes'>,
    Pick<TaskLog, 'runNumber' | 'firstRunId' | 'previousRunId' | 'nextRunId' | 'closed'> {
  log: TaskLog;
  /** By id, in the order of writing. */
  notes: Map<string, LoggedNote>;
}

/** The task's latest run, or the one that is named. */
export async function readHistory(
  store: TaskStore,
  taskId: string,
  caller: Caller,
  runId?: string,
): Promise<TaskHistory> {
  const history = await historyOf(store, await store.find(taskId, caller, runId));
  return history.nextRunId && !runId ? readHistory(store, taskId, caller) : history;
}

/** The run that was found, though it may have continued as new since. */
export async function historyOf(store: TaskStore, found: FoundTask): Promise<TaskHistory> {
  const follower = await store.follow(found);
  const { log, execution } = follower;
  const late = log.closed && log.ended ? await readLateNotes(store.client, execution) : [];
  const notes = new Map(log.notes);
  let { spent } = log;
  for (const note of late) {
    if (notes.has(note.id)) continue;
    notes.set(note.id, { note, update: log.updates.length });
    spent = addSpend(spent, spendOf(note) ?? NOTHING_SPENT);
  }
  const task = withSpend(latestReceipt(found.task, follower).task, spent);
  const { runNumber, firstRunId, previousRunId, nextRunId, closed } = log;
  return { ...found, task, log, notes, runNumber, firstRunId, previousRunId, nextRunId, closed };
}

/** One given run of a task, or `undefined` if Temporal has dropped it. */
export function readRun(
  store: TaskStore,
  { workflowId, runId }: Execution,
): Promise<TaskHistory | undefined> {
  return readHistory(store, workflowId, OPERATOR, runId).catch(orAbsent);
}

/** The task's record, once every reader would find the note in it. */
export async function untilNoted(
  store: TaskStore,
  taskId: string,
  { id }: Note,
): Promise<TaskHistory> {
  const giveUpAt = Date.now() + SHOWS_WITHIN_MS;
  for (let pause = 10; Date.now() < giveUpAt; pause = Math.min(pause * 2, 500)) {
    const history = await readHistory(store, taskId, OPERATOR);
    if (history.notes.has(id)) return history;
    await sleep(pause);
  }
  throw unavailable();
}

/** The run's own audit trail, with what was noted after the task's end. It grows only at its end. */
export function trailOf({ log, notes }: TaskHistory): AuditEntry[] {
  const late = [...notes.values()].filter(({ note }) => !log.notes.has(note.id));
  return [...log.entries, ...late.flatMap(({ note }) => entriesOf(note))];
}

/**
 * A note is a signal: to the task while its workflow is open, and after that to a workflow that keeps its
 * late notes. So it needs no worker. It is safe once this returns, but a reader may not see it yet.
 */
export async function writeNote(
  store: TaskStore,
  { task }: Pick<TaskHistory, 'task'>,
  note: Note,
): Promise<void> {
  const { taskId } = task;
  if (await store.signal(taskId, NOTE_SIGNAL, note)) return;
  const { client } = store;
  const { execution } = await store.find(taskId, OPERATOR);
  const workflowId = lateNotesIdOf(taskId, execution.runId);
  const last = await readLateRun(client, workflowId);
  const kept =
    last && jsonBytes(last.notes) > COPIED_BYTES
      ? { earlier: [], after: last.runId }
      : { earlier: last?.notes ?? [], after: last?.after };
  await callTemporal(client, () =>
    client.workflow.signalWithStart(LATE_NOTES_WORKFLOW, {
      workflowId,
      taskQueue: taskQueueOf(task.agent),
      staticSummary: 'Keeps what was noted after a task closed',
      args: [{ format: TASK_FORMAT, ...kept } satisfies LateNotesInput],
      signal: NOTE_SIGNAL,
      signalArgs: [note],
    }),
  );
  store.changed(taskId);
}

/** The notes that came after a task had closed. */
async function readLateNotes(client: Client, execution: Execution): Promise<Note[]> {
  const workflowId = lateNotesIdOf(execution.workflowId, execution.runId);
  const notes: Note[] = [];
  let run = await readLateRun(client, workflowId);
  while (run) {
    notes.unshift(...run.notes);
    run = run.after ? await readLateRun(client, workflowId, run.after) : undefined;
  }
  return notes;
}

async function readLateRun(
  client: Client,
  workflowId: string,
  runId?: string,
): Promise<{ runId: string; notes: Note[]; after?: string } | undefined> {
  const handle = client.workflow.getHandle(workflowId, runId);
  const history = await callTemporal(client, () => handle.fetchHistory()).catch(orAbsent);
  const [start, ...events] = await readEvents(history, client.options.loadedDataConverter);
  if (start?.type !== 'started') return undefined;
  const { earlier, after } = start.input as unknown as LateNotesInput;
  const own = events.flatMap((event) => (event.type === 'noted' ? event.note : []));
  return { runId: start.runId, notes: [...earlier, ...own], after };
}
