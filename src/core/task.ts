import type { Attribution, Caller } from './caller.js';
import type { CarriedState } from './carried.js';
import type { ParentLink } from './delegation.js';
import type { FileRef } from './files.js';
import type { Json, JsonObject } from './json.js';
import type { StoredPushConfig } from './notes.js';
import type { OutsideKind, Work } from './outside.js';
import type { Round } from './round.js';
import type { Spend } from './spending.js';
import type { Entry, Usage } from './transcript.js';

export type Part =
  | { text: string }
  | { data: Json }
  /** A file in base64. In history it is an image or a PDF that the record could not take. */
  | { raw: string; mediaType: string; filename?: string }
  /** `inline`: it came as `raw`. */
  | { file: FileRef; inline?: true };

/** What never changes about a task. Tools, gates and hooks are told it; the model is not. */
export interface TaskContext {
  taskId: string;
  contextId: string;
  caller: Caller;
  /** The first message's metadata: only the caller's word. */
  metadata: JsonObject;
  /** Those of the first message, and then those that its tools have given so far. */
  files?: FileRef[];
  /** The failed task that this one goes on from. */
  retryOf?: string;
  /** Everyone who has retried it or a task before it. For `exclude_requester`, they too started it. */
  retriedBy?: string[];
  /** The task that delegated to this one, and the agents of all the tasks above, from the first down. */
  parentId?: string;
  chain?: string[];
  /** Set if the task has no model, and only follows a task of this agent. */
  remote?: RemoteAgent;
  /** Set if an agent that runs elsewhere started it. That caller never decides its approvals. */
  outside?: OutsideKind;
}

/** An agent of someone else's, under the name and at the origin that the manifest gives. */
export interface RemoteAgent {
  name: string;
  origin: string;
}

export function contextOf(task: TaskContext): TaskContext {
  const { taskId, contextId, caller, metadata, files, retryOf, retriedBy } = task;
  const { parentId, chain, remote } = task;
  return {
    taskId,
    contextId,
    caller,
    metadata,
    ...(files && { files }),
    ...(task.outside && { outside: task.outside }),
    ...(retryOf && { retryOf }),
    ...(retriedBy && { retriedBy }),
    ...(parentId && { parentId, chain }),
    ...(remote && { remote }),
  };
}

/** The argument of the task workflow. */
export interface TaskInput<State extends CarriedState = CarriedState> extends TaskContext {
  /** `TASK_FORMAT` when the run started. */
  format: number;
  messageId: string;
  parts: Part[];
  /** Set for a task with no model. */
  work?: Work;
  /** The push config that came with the message. */
  push?: StoredPushConfig;
  /** With `conversation: threaded`: what the model is told of earlier tasks in the context. */
  thread?: string;
  /** In every run but the first, which is number 0: what the run before handed on. */
  continued?: { runNumber: number; state: State };
  retry?: Retry;
  parent?: ParentLink;
}

/** The last run of the task that failed, with what that task had spent, and who retried it. */
export interface Retry {
  workflowId: string;
  runId: string;
  spent: Spend;
  by: Attribution;
}

/** The result of the task workflow. */
export type TaskResponse = { text: string } | { data: Json };

export type Outcome =
  | { state: 'completed'; response: TaskResponse }
  | { state: 'failed' | 'rejected'; message: string }
  | { state: 'canceled'; message?: string };

export type LiveStatus =
  | { state: 'submitted' }
  /** With `waiting`, the message is its label. */
  | { state: 'working'; message?: string; waiting?: WaitingCall }
  | { state: 'input-required'; round: Round };

/** A call whose tool waits for something outside. */
export interface WaitingCall {
  tool: string;
  label: string;
  since: string;
  expiresAt?: string;
}

/** A standing approval: later calls of the tool in this task run without asking. */
export interface Grant {
  tool: string;
  by: string[];
  at: string;
}

export type Status = (LiveStatus | Outcome) & { at: string };

export type TaskState = Status['state'];

export const TASK_STATES = [
  'submitted',
  'working',
  'input-required',
  'completed',
  'failed',
  'canceled',
  'rejected',
] as const satisfies TaskState[];

export const LIVE_STATES: readonly TaskState[] = ['submitted', 'working', 'input-required'];

/** A task as a reader finds it, with or without a worker. */
export interface Task extends TaskContext {
  /** The name of the agent whose task it is. */
  agent: string;
  /** The start of the first message, on one line. */
  title: string;
  createdAt: string;
  /** Who is expected to answer. It gives them no right to. */
  assignee?: string;
  /** For people to read, if the assignee took the task themselves. */
  assigneeName?: string;
  /** With `remote`: the id of the task there, once it has one. */
  remoteTaskId?: string;
  /** The standing approvals that hold, if any do. */
  grants?: Grant[];
  /** The tokens of all its model calls so far. */
  usage?: TaskUsage;
  /** What `usage` cost. Absent if a price is not known. */
  costUsd?: number;
  status: Status;
}

export interface TaskUsage extends Required<Usage> {
  /** The provider did not report some of them, so they and their cost are estimates. */
  estimated?: true;
}

export interface TaskPage {
  /** A page may be short and still not be the last. */
  tasks: Task[];
  total: number;
  /** A filtered list is counted only so far, and this one has more than `total`. */
  totalIsCapped?: boolean;
  nextPageToken?: string;
  /** Absent on the first page. */
  previousPageToken?: string;
  /** The record is still being filled, or is well behind Temporal, so tasks may be missing. */
  catchingUp?: boolean;
}

/** One step of a live view. Without `append`, a piece replaces all the text before it. */
export type TaskUpdate =
  | { type: 'status'; status: Status }
  /** The model's text, as it is written. */
  | { type: 'text'; text: string; append: boolean }
  /** A tool has attached it. */
  | { type: 'file'; file: FileRef }
  /** The transcript or the audit trail has grown. */
  | { type: 'progress' }
  /** The last piece, just before the status `completed`. With it, the pieces make the response. */
  | { type: 'response'; response: TaskResponse; append: boolean };

/** The answer to the `task` query. */
export interface WholeTask extends TaskContext {
  status: Status;
  turns: number;
  usage: Usage;
  /** As many entries as fit in a page, from the query's argument on. */
  transcript: Entry[];
  transcriptLength: number;
  /** The first part of the first message tells of the caller's earlier tasks. */
  threaded: boolean;
}

/** Data as JSON, and a file by its name. */
export function textOfParts(parts: Part[]): string {
  const texts = parts.map((part) => {
    if ('text' in part) return part.text;
    if ('file' in part) return `[${part.file.name}]`;
    return 'data' in part ? JSON.stringify(part.data) : `[${part.filename ?? part.mediaType}]`;
  });
  return texts.join('\n');
}

/** The parts with each file's name in place of its bytes. */
export function withoutFiles(parts: Part[]): Part[] {
  return parts.map((part) => ('raw' in part ? { text: textOfParts([part]) } : part));
}

export function hasEnded(status: Status): status is Outcome & { at: string } {
  return !LIVE_STATES.includes(status.state);
}

/** The task has ended or waits for a person: a held call returns, and a stream closes. */
export function isAtRest(status: Status): boolean {
  return status.state !== 'submitted' && status.state !== 'working';
}
