import type { Caller } from './caller.js';
import type { Json, JsonObject } from './json.js';
import type { Round } from './round.js';
import type { Entry, Usage } from './transcript.js';

export type Part =
  | { text: string }
  | { data: Json }
  /** An image or a PDF, in base64. */
  | { raw: string; mediaType: string; filename?: string };

/** What never changes about a task. Tools, gates and hooks are told it; the model is not. */
export interface TaskContext {
  taskId: string;
  contextId: string;
  caller: Caller;
  /** The first message's metadata: only the caller's word. */
  metadata: JsonObject;
}

/** The argument of the task workflow. */
export interface TaskInput extends TaskContext {
  messageId: string;
  parts: Part[];
}

/** The result of the task workflow. */
export type TaskResponse = { text: string } | { data: Json };

export type Outcome =
  | { state: 'completed'; response: TaskResponse }
  | { state: 'failed' | 'rejected'; message: string }
  | { state: 'canceled'; message?: string };

export type LiveStatus =
  | { state: 'submitted' }
  | { state: 'working'; message?: string }
  | { state: 'input-required'; round: Round };

export type Status = (LiveStatus | Outcome) & { at: string };

export type TaskState = Status['state'];

/** A task as a reader finds it, with or without a worker. */
export interface Task extends TaskContext {
  /** The start of the first message, on one line. */
  title: string;
  createdAt: string;
  status: Status;
}

/** The answer to the `task` query. */
export interface WholeTask extends TaskContext {
  status: Status;
  turns: number;
  usage: Usage;
  /** The first page. The `transcript` query gives the rest, if `transcriptLength` is greater. */
  transcript: Entry[];
  transcriptLength: number;
}

export function hasEnded(status: Status): status is Outcome & { at: string } {
  return !['submitted', 'working', 'input-required'].includes(status.state);
}

/** The task has ended or waits for a person: a held call returns, and a stream closes. */
export function isAtRest(status: Status): boolean {
  return status.state !== 'submitted' && status.state !== 'working';
}
