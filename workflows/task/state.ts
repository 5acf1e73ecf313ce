import type { Caller } from '../../src/core/caller.js';
import type { Json } from '../../src/core/json.js';
import type { Status } from '../../src/core/task.js';
import { type ConversationState, emptyConversation } from './conversation.js';

/**
 * All that a task knows between two model turns. It is plain JSON, so a run can hand it to the next.
 * What lasts only for a turn, such as an open round, stays with the code that plays the turn.
 */
export interface WorkflowState {
  conversation: ConversationState;
  calls: CallsState;
  rounds: RoundsState;
  published: PublishedState;
  /** How often a hook has reopened the task. */
  reopens: number;
}

export interface CallsState {
  /** The latest result of each tool. `madeUp` is set if one person gave it, under a gate of that quorum. */
  results: { tool: string; output: Json; madeUp?: { quorum: number } }[];
  /** The signatures of the calls that stand rejected. */
  rejected: string[];
  doubts: Doubt[];
}

/** A call that may or may not have taken effect. */
export interface Doubt {
  signatures: string[];
  cause: string;
  position: number;
}

export interface RoundsState {
  /** How many rounds have been opened. Round ids come from it. */
  opened: number;
  /** How many `reply` signals have come. The ids of bare replies come from it. */
  signals: number;
  /** The id of every reply that has come, so that a repeat counts once. */
  replyIds: string[];
  /** Everyone whose answer has counted, with the roles that they last had. */
  people: Caller[];
  /** By round id: the further roles that it was escalated to. */
  escalations: Record<string, string[]>;
}

export interface PublishedState {
  status: Status;
  /** How many changes the memo holds beside its status, and how many bytes of further ones may join. */
  changes: { count: number; room: number };
  /** The latest answers, as lines for the Temporal UI. */
  answers: string[];
}

export function initialState(startedAt: Date): WorkflowState {
  const status = { state: 'submitted', at: startedAt.toISOString() } as const;
  return {
    conversation: emptyConversation(),
    calls: { results: [], rejected: [], doubts: [] },
    rounds: { opened: 0, signals: 0, replyIds: [], people: [], escalations: {} },
    published: { status, changes: { count: 0, room: 0 }, answers: [] },
    reopens: 0,
  };
}
