/** How a new task goes on from one that failed. */

import type { AgentSetup } from '../../activities/types.js';
import type { Piece } from '../../src/core/protocol.js';
import type { Retry } from '../../src/core/task.js';
import type { Entry } from '../../src/core/transcript.js';
import { readLastStep } from './activities.js';
import { type Call, refused } from './call.js';
import { CallMemory } from './call-memory.js';
import type { WorkflowState } from './state.js';
import type { TurnState } from './turn.js';

/** At three bytes each, these fit in one payload. */
const PIECE_CHARACTERS = 400_000;

const CUT_OFF = 'its task failed before it had finished';

/** In a task that fails: its state from just before the failure began to change it. */
export class LastStep {
  readonly #snapshot: () => WorkflowState;
  #json: string | undefined;

  constructor(snapshot: () => WorkflowState) {
    this.#snapshot = snapshot;
  }

  /** The task is about to give up on the calls of its turn. */
  keep(): void {
    this.#json ??= JSON.stringify(this.#snapshot());
  }

  /** A hook has reopened the task. */
  forget(): void {
    this.#json = undefined;
  }

  piece(from: number): Piece {
    const json = this.#json ?? JSON.stringify(this.#snapshot());
    return { text: json.slice(from, from + PIECE_CHARACTERS), length: json.length };
  }
}

/**
 * In the retry: its state, and the entries that its transcript begins with, which are what the model was
 * last sent. What was learned and spent carries over, and no consent does.
 */
export async function loadRetry(
  retry: Retry,
  fresh: WorkflowState,
  loadSetup: () => Promise<AgentSetup>,
): Promise<{ state: WorkflowState; opening: Entry[] }> {
  let json = '';
  for (let length = 1; json.length < length; ) {
    const piece = await readLastStep(retry, json.length);
    json += piece.text;
    length = piece.length;
  }
  const failed: WorkflowState = JSON.parse(json);
  const { context: opening, nextPosition, turns } = failed.conversation;
  if (opening.length === 0) return { state: fresh, opening };

  // The prompt and the tools stay as they were, or a provider would refuse the conversation.
  const { system: _, ...agent } = await loadSetup();
  const state: WorkflowState = {
    ...fresh,
    agent: { ...agent, maxTurns: turns + agent.maxTurns },
    conversation: { ...failed.conversation, context: [], sent: 0, nextPosition: 0 },
    calls: failed.calls,
    steering: { unread: failed.steering.unread, count: 0 },
  };
  if (failed.turn) {
    const moved = <T extends Call>(call: T): T => ({
      ...call,
      position: call.position - nextPosition + opening.length,
    });
    const pending = unfinished(failed, failed.turn, new CallMemory([], state.calls));
    state.turn = {
      pending: pending.map(unconsented).map(moved),
      done: failed.turn.done.map(moved),
      surplus: failed.turn.surplus.map(moved),
      timedOut: false,
    };
  }
  return { state, opening };
}

/** The calls that have no result yet, each with the answer that it got in the last round, if it got one. */
function unfinished(failed: WorkflowState, turn: TurnState, memory: CallMemory): Call[] {
  const slots = [...(failed.rounds.open?.slots ?? [])];
  const answered: Call[] = [];
  const pending = turn.pending.map((call) => {
    if (call.stage !== 'asking') return call;
    const { value, source } = slots.shift() ?? {};
    if (value) answered.push(value as Call);
    return (value ?? source ?? call) as Call;
  });
  memory.keepRejections(answered);

  // Their tasks have been canceled, and what those had done must not be done again unseen.
  const delegated = (turn.delegated ?? []).map(({ call, started }) =>
    started
      ? refused(call, `The delegation was canceled, as ${CUT_OFF}. What it had done stays done.`)
      : call,
  );
  const calls = [...delegated, ...(turn.current ? [turn.current.call] : []), ...pending];
  for (const call of calls) {
    const begun = call === turn.current?.call || (call.resumption && call.stage !== 'done');
    if (begun && !memory.doubtAbout(call)) memory.keepDoubt(call, CUT_OFF);
  }
  return calls;
}

/** What a person supplied is asked for again, since its secrets are sealed for the other task. */
function unconsented(call: Call): Call {
  if (call.stage === 'done') return { ...call, approval: undefined };
  const { id, key, position, proposal, note } = call;
  return {
    id,
    key,
    position,
    note,
    proposal: { ...proposal, supplied: undefined },
    stage: 'proposed',
  };
}
