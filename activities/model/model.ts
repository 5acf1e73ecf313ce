import type { LanguageModelV3, SharedV3ProviderOptions } from '@ai-sdk/provider';
import { ApplicationFailure, type ApplicationFailureOptions } from '@temporalio/common';
import type { ProviderDriver } from '../../src/agents/config.js';
import type { Entry, ModelTurn } from '../../src/core/transcript.js';
import type { Listing, Meter } from './spending.js';

/** Gives the next turn of a conversation, or fails with `fatal` or `transient`. */
export type Model = (transcript: Entry[], call: ModelCall) => Promise<ModelTurn>;

export interface ModelCall {
  signal: AbortSignal;
  /** Takes each new piece of the reply's text. */
  onText(text: string): void;
  /** The reply so far is set aside, and the model is asked again. */
  onRestart(): void;
  /** Counts every request, those that fail too. */
  meter: Meter;
  /** It is no turn of the agent's, so a reply that is cut off at the agent's limit may have more. */
  mayExceed?: boolean;
}

/** The message with which a model fails when its provider says that the request is too long. */
export const CONTEXT_LIMIT = 'context-limit';

/** Whose rules a prompt follows. `ai-sdk` stands for a user's model that has none of the others'. */
export type Api = ProviderDriver['api'] | 'ai-sdk';

/** A provider's model, and what must be known of it to call it well. */
export interface Connection {
  model: Pick<LanguageModelV3, 'doStream'>;
  /** What its list price is looked up by. */
  listing: Listing;
  api: Api;
  hints: Hints;
  providerOptions?: SharedV3ProviderOptions;
  /** The ids of calls that the API takes. Absent: any, and a server may need its own back. */
  callIds?: RegExp;
  /** Its package may read a call's arguments and write them anew, which rounds long numbers. */
  mayRound?: boolean;
}

/** How messages point to the settings at fault. `key` and `model` are sentences, the others names. */
export type Hints = Record<'key' | 'model' | 'endpoint' | 'maxTokens', string>;

/** Ends the task, with this message as its status. */
export function fatal(message: string): ApplicationFailure {
  return failure({ message, nonRetryable: true });
}

/** Temporal tries again: after `nextRetryDelay` ms, or else by its back-off. */
export function transient(message: string, nextRetryDelay?: number): ApplicationFailure {
  return failure({ message, nextRetryDelay });
}

export function isOverflow(error: unknown): boolean {
  return error instanceof ApplicationFailure && error.message === CONTEXT_LIMIT;
}

/** The same failure, with another message or with details. */
export function amended(
  { message, nonRetryable, nextRetryDelay }: ApplicationFailure,
  changes: Pick<ApplicationFailureOptions, 'message' | 'details'>,
): ApplicationFailure {
  return failure({
    message,
    nonRetryable: nonRetryable ?? false,
    nextRetryDelay: nextRetryDelay ?? undefined,
    ...changes,
  });
}

/** The fault is not in this code, so a stack would only bury the message in logs and history. */
function failure(options: ApplicationFailureOptions): ApplicationFailure {
  const error = ApplicationFailure.create({ ...options, type: 'ModelFailure' });
  error.stack = '';
  return error;
}
