import { ApplicationFailure } from '@temporalio/common';
import type { Entry, ModelTurn } from '../../src/core/transcript.js';

/** Gives the next turn of a conversation, or fails with `fatal` or `transient`. */
export type Model = (transcript: Entry[], call: ModelCall) => Promise<ModelTurn>;

export interface ModelCall {
  signal: AbortSignal;
  /** Takes each new piece of the reply's text. */
  onText(text: string): void;
}

const FAILURE_TYPE = 'ModelFailure';

/** Ends the task, with this message as its status. */
export function fatal(message: string): ApplicationFailure {
  return ApplicationFailure.nonRetryable(message, FAILURE_TYPE);
}

/** Temporal tries again: after `nextRetryDelay` ms, or else by its back-off. */
export function transient(message: string, nextRetryDelay?: number): ApplicationFailure {
  return ApplicationFailure.create({ message, type: FAILURE_TYPE, nextRetryDelay });
}
