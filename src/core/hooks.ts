import type { Json, JsonObject } from './json.js';
import type { Part, TaskContext } from './task.js';
import type { Usage } from './transcript.js';

export interface TaskStartEvent extends TaskContext {
  parts: Part[];
}

export interface InferenceEvent extends TaskContext {
  /** Counted from 1. */
  turn: number;
  text: string;
  toolCalls: { name: string; input: Json }[];
  usage: Usage;
}

/** Sent once a call has its result, whether or not the tool ran. */
export interface ToolCallEvent extends TaskContext {
  tool: string;
  /** With secrets masked. Absent if the call never passed validation. */
  args?: JsonObject;
  ran: boolean;
  result: Json;
  isError: boolean;
}

export interface TaskEndEvent extends TaskContext {
  state: 'completed' | 'failed' | 'canceled';
  /** Why the task failed. */
  message?: string;
  /** The answer's text, or a final tool's data. */
  response?: Json;
  /** How often the task has been reopened. */
  reopens: number;
}

export interface HookEvents {
  onTaskStart: TaskStartEvent;
  onInference: InferenceEvent;
  onToolCall: ToolCallEvent;
  onTaskEnd: TaskEndEvent;
}

export type HookName = keyof HookEvents;

export type HookCall = { [Name in HookName]: { name: Name; event: HookEvents[Name] } }[HookName];

/** What came of calling every module that has the hook. */
export interface HookReport {
  /** The feedback of the first `onTaskEnd` that asked to reopen the task. */
  reopen?: string;
  failures: { artifact: string; message: string }[];
}
