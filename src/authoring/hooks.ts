import type { InferenceEvent, TaskEndEvent, TaskStartEvent, ToolCallEvent } from '../core/hooks.js';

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
