/** The names by which the gateway, the activities and ops people address the workflows. */

import type { Attribution } from './caller.js';
import { isObject, type Json } from './json.js';

export const TASK_WORKFLOW = 'task';
export const ADMISSION_WORKFLOW = 'admission';
export const COURIER_WORKFLOW = 'courier';
export const EXPLANATION_WORKFLOW = 'explanation';
export const SCHEDULED_WORKFLOW = 'scheduled';
export const EXPOSED_TOOLS_WORKFLOW = 'exposedTools';
export const CALL_CLAIM_WORKFLOW = 'callClaim';
export const LOOKOUT_WORKFLOW = 'lookout';
export const WATCHER_WORKFLOW = 'watcher';
export const LATE_NOTES_WORKFLOW = 'postscript';

export const REPLY_SIGNAL = 'reply';
export const ASSIGN_SIGNAL = 'assign';
export const APPLY_SIGNAL = 'apply';
export const ADMITTED_SIGNAL = 'admitted';
export const NOTE_SIGNAL = 'note';
export const NUDGE_SIGNAL = 'nudge';
export const STEER_SIGNAL = 'steer';
export const REVOKE_SIGNAL = 'revoke';
export const CALLBACK_SIGNAL = 'callback';
export const REPORT_SIGNAL = 'report';
export const PERMIT_SIGNAL = 'permit';

/** The signals, by name, that a task acts on once for each `id`. */
export interface Commands {
  [STEER_SIGNAL]: SteeringMessage;
  [REVOKE_SIGNAL]: Revocation;
  [CALLBACK_SIGNAL]: Callback;
}

export interface SteeringMessage {
  id: string;
  text: string;
  by: Attribution;
}

/** Ends the standing approval of a tool. */
export interface Revocation {
  id: string;
  tool: string;
  by: Attribution;
}

/** What was posted for the call with the idempotency key `key`. */
export interface Callback {
  id: string;
  key: string;
  body: Json;
  receivedAt: string;
}

const COMMAND_TEXTS = { steer: ['text'], revoke: ['tool'], callback: ['key', 'receivedAt'] };

export function isCommandName(name: unknown): name is keyof Commands {
  return typeof name === 'string' && Object.hasOwn(COMMAND_TEXTS, name);
}

/** Anyone with access to Temporal can signal any payload. */
export function isCommand<Name extends keyof Commands>(
  name: Name,
  value: unknown,
): value is Commands[Name] {
  if (!isObject(value)) return false;
  const hasActor = isObject(value.by) && typeof value.by.actor === 'string';
  const hasTexts = ['id', ...COMMAND_TEXTS[name]].every(
    (field) => typeof value[field] === 'string',
  );
  return hasTexts && (hasActor || name === CALLBACK_SIGNAL);
}

/** The argument of the `assign` signal. */
export interface Assignment extends Attribution {
  /** Absent: no one. */
  assignee?: string;
}

/** The argument of the `apply` signal: a task asks for the agent's one place. */
export interface Application {
  taskId: string;
  queueDepth: number;
}

/** The input of the admission workflow: what its last run left to this one. */
export interface AdmissionInput {
  format: number;
  /** The first task holds the place. */
  line: string[];
  applications: Application[];
}

/** Starts a task at set times. */
export interface Schedule {
  name: string;
  cron: string;
  timezone: string;
  /** The first message of each task. */
  message: string;
  /** Whether a task starts while an earlier one of this schedule has not ended. */
  overlap: 'skip' | 'allow';
}

/** The input of the workflow that a schedule starts. */
export interface ScheduledInput {
  format: number;
  schedule: Schedule;
}

/** The type of the failure that a workflow ends with, by the state of its task. */
export const FAILURE_TYPES = { failed: 'TaskFailed', rejected: 'TaskRejected' } as const;

/** A cancel that a caller asked for has this identity, and then the caller's fields as a query. */
export const CALLER_IDENTITY = 'holdpoint-caller:';

/** `(from?: number) => WholeTask` */
export const TASK_QUERY = 'task';
/**
 * `(from: number, compactions?: number) => Entry[]`: a page of the transcript, never empty while entries
 * remain. With `compactions`, a page of what the model is sent after that many.
 */
export const TRANSCRIPT_QUERY = 'transcript';

/** `() => ContextState` */
export const CONTEXT_QUERY = 'context';

/** `(from: number) => Piece | undefined`: the state that a retry of the task goes on from, as JSON. */
export const LAST_STEP_QUERY = 'lastStep';

/** Part of a text, and the length of the whole. */
export interface Piece {
  text: string;
  length: number;
}

export const MODEL_ACTIVITY = 'callModel';

/** The header that carries a trace's context from a request, through a task, to its activities. */
export const TRACE_HEADER = 'trace';

/** Agents that share a cluster are kept apart by their task queues. */
export function taskQueueOf(agent: string): string {
  return `holdpoint/${agent}`;
}

export function agentOf(taskQueue: string): string {
  return taskQueue.slice(taskQueueOf('').length);
}

export function admissionIdOf(agent: string): string {
  return `admission/${agent}`;
}

/** A task's id is free again once Temporal has dropped the task, which may be before it drops the late notes. */
export function lateNotesIdOf(taskId: string, runId: string): string {
  return `${taskId}/postscript/${runId}`;
}

export function explanationIdOf(taskId: string, commentId: string): string {
  return `${taskId}/explanation/${commentId}`;
}

export function courierIdOf(taskId: string): string {
  return `${taskId}/courier`;
}

export function lookoutIdOf(taskId: string, runNumber: number): string {
  return `${taskId}/lookout/${runNumber}`;
}

export function watcherIdOf(taskId: string, runNumber: number): string {
  return `${taskId}/watcher/${runNumber}`;
}

/** They cannot be renamed or retyped once tasks exist. */
export const ATTRIBUTES = {
  agent: { name: 'HoldpointAgent', type: 'KEYWORD' },
  state: { name: 'HoldpointState', type: 'KEYWORD' },
  context: { name: 'HoldpointContext', type: 'KEYWORD' },
  statusTime: { name: 'HoldpointStatusTime', type: 'DATETIME' },
  assignee: { name: 'HoldpointAssignee', type: 'KEYWORD' },
  viewers: { name: 'HoldpointViewers', type: 'KEYWORD_LIST' },
} as const;
