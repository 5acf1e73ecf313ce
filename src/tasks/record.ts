import { setTimeout as sleep } from 'node:timers/promises';
import { type AuditEntry, RUNTIME_ACTOR } from '../core/audit.js';
import { type Caller, OPERATOR } from '../core/caller.js';
import type { Note } from '../core/notes.js';
import { hasEnded, type Task } from '../core/task.js';
import type { Execution } from './follower.js';
import { readPostscript } from './notes.js';
import { latestReceipt } from './receipt.js';
import type { TaskStore } from './store.js';
import type { LoggedNote, TaskLog } from './task-log.js';
import { unavailable } from './temporal-call.js';

/** A signal joins history when the workflow's current step ends, or after 10 s times out. */
const SHOWS_WITHIN_MS = 12_000;

/** All that Temporal holds of a task. */
export interface TaskRecord {
  task: Task;
  execution: Execution;
  log: TaskLog;
  /** By id, in the order of writing. */
  notes: Map<string, LoggedNote>;
}

export async function readRecord(
  store: TaskStore,
  taskId: string,
  caller: Caller,
): Promise<TaskRecord> {
  const found = await store.find(taskId, caller);
  const follower = await store.follow(found);
  const { log, execution } = follower;
  const { task } = latestReceipt(found.task, follower);
  const late = hasEnded(task.status) ? await readPostscript(store.client, execution) : [];
  const notes = new Map(log.notes);
  for (const note of late) {
    if (!notes.has(note.id)) notes.set(note.id, { note, update: log.updates.length });
  }
  return { task, execution, log, notes };
}

/** The task's record, once every reader would find the note in it. */
export async function untilNoted(
  store: TaskStore,
  taskId: string,
  { id }: Note,
): Promise<TaskRecord> {
  const giveUpAt = Date.now() + SHOWS_WITHIN_MS;
  for (let pause = 10; Date.now() < giveUpAt; pause = Math.min(pause * 2, 500)) {
    const record = await readRecord(store, taskId, OPERATOR);
    if (record.notes.has(id)) return record;
    await sleep(pause);
  }
  throw unavailable();
}

/** The task's audit trail, with the deliveries that were given up, also after its end. */
export function trailOf({ log, notes }: TaskRecord): AuditEntry[] {
  const abandoned = [...notes.values()].flatMap(({ note }): AuditEntry[] => {
    if (note.type !== 'delivery.abandoned') return [];
    const { id: _, ...entry } = note;
    return [{ ...entry, actor: RUNTIME_ACTOR }];
  });
  const trail: AuditEntry[] = [];
  for (const entry of log.trail) {
    while (abandoned[0] && abandoned[0].at < entry.at) trail.push(...abandoned.splice(0, 1));
    trail.push(entry);
  }
  return [...trail, ...abandoned];
}
