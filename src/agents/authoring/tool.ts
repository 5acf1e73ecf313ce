import type { Channel } from '../../core/caller.js';
import type { FileRef } from '../../core/files.js';
import type {
  InferenceEvent,
  TaskEndEvent,
  TaskStartEvent,
  ToolCallEvent,
} from '../../core/hooks.js';
import type { Json } from '../../core/json.js';
import type { Decision, OnTimeout, Preview } from '../../core/round.js';
import type { TaskContext } from '../../core/task.js';
import type { InputResponse } from './input-required.js';
import type { ArgsOf, JsonSchema, Schema } from './schema.js';

/** Only adds types: it returns the tool as it is. */
export function defineTool<const S extends Schema = JsonSchema>(
  tool: ToolDefinition<S>,
): ToolDefinition<S> {
  return tool;
}

export interface ToolDefinition<S extends Schema = JsonSchema> {
  /** Up to 64 letters, digits, `_` and `-`. */
  name: string;
  description: string;
  /** A zod 4 object or a JSON Schema. Absent: the tool takes no arguments. */
  parameters?: S;
  /** Arguments that a person supplies. The model neither sees nor sets them. */
  ask?: { [Field in keyof ArgsOf<NoInfer<S>>]?: Ask };
  /** Arguments that are the latest result of the tool named. The model neither sees nor sets them. */
  needs?: { [Field in keyof ArgsOf<NoInfer<S>>]?: string };
  approval?: boolean | Approval<ArgsOf<NoInfer<S>>>;
  /** The result, or with no `run` the arguments, is the task's response. */
  final?: boolean;
  /** A call that was cut off may be run again unasked, with the same `idempotencyKey`. */
  idempotent?: boolean;
  /** How long one run may take. The default is 300. */
  timeoutSecs?: number;
  /** A string reaches the model as it is, anything else as JSON, and a throw as an error result. */
  run?(args: ArgsOf<NoInfer<S>>, context: RunContext): unknown;
}

export interface Ask {
  prompt: string;
  /** The value reaches `run` and nothing else. */
  secret?: boolean;
}

/** The manifest's fields, in its spelling or in camel case, and two functions. */
export interface Approval<Args = Record<string, unknown>> {
  decisions?: readonly Decision[];
  roles?: readonly string[];
  quorum?: number;
  excludeRequester?: boolean;
  exclude_requester?: boolean;
  /** An approver may say `always`, which covers later calls of the tool in that task. */
  standing?: boolean;
  /** Where it may be decided. Absent: anywhere. */
  channels?: readonly Channel[];
  timeoutSecs?: number;
  timeout_secs?: number;
  onTimeout?: OnTimeout;
  on_timeout?: OnTimeout;
  /** Only `false` lets the call through unasked. Secrets in `args` are masked. */
  when?(args: Args, context: ToolContext): boolean | Promise<boolean>;
  /** What the approver reads. Secrets in `args` are masked. */
  describe?(args: Args, context: ToolContext): Description | Promise<Description>;
}

export interface Description {
  prompt?: string;
  /** A string is shown as plain text. `file` is one of the context's `files`, or its name. */
  preview?: Omit<Preview, 'file'> | string | { file: FileRef | string | undefined };
  onApprove?: string;
  onReject?: string;
}

export interface TaskFile extends FileRef {
  bytes(): Promise<Buffer>;
  /** Its bytes, read as UTF-8. */
  text(): Promise<string>;
}

export interface Attachment {
  name: string;
  /** By default that of the name's ending. */
  mediaType?: string;
  /** Text is stored as UTF-8. */
  bytes: Uint8Array | ArrayBuffer | string;
}

export interface ToolContext extends TaskContext {
  files: TaskFile[];
}

export interface RunContext extends ToolContext {
  /** Gives the task a file, which whoever sees the task may open. */
  attach(file: Attachment): Promise<TaskFile>;
  /** The same for every run and resumption of one call, and for no other call. */
  idempotencyKey: string;
  /** Aborted when the task is canceled or the call times out. */
  signal: AbortSignal;
  /** Posting JSON here ends a wait of this call. Absent if the worker does not know the service's address. */
  callbackUrl?: string;
  /** After `inputRequired`: the answers to its requests. */
  responses?: Record<string, InputResponse>;
  /** After `waiting`: what was posted to `callbackUrl`, unless it was time that ended the wait. */
  callback?: Json;
  /** After either: its state. */
  state?: Json;
}

/** Only adds types: it returns the hooks as they are. */
export function defineHooks(hooks: Hooks): Hooks {
  return hooks;
}

export interface Hooks {
  onTaskStart?(event: TaskStartEvent): unknown;
  onInference?(event: InferenceEvent): unknown;
  onToolCall?(event: ToolCallEvent): unknown;
  // biome-ignore lint/suspicious/noConfusingVoidType: a hook that only watches has no return statement
  onTaskEnd?(event: TaskEndEvent): Reopen | void | Promise<Reopen | void>;
}

/** Sends the task back to the model with this feedback. */
export interface Reopen {
  reopen: string;
}
