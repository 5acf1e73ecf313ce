import { workflowInfo } from '@temporalio/workflow';
import type { AgentSetup } from '../../activities/types.js';
import type { Consent, Proposal } from '../../src/core/call.js';
import { LIMITS } from '../../src/core/limits.js';
import type { Outcome, TaskContext } from '../../src/core/task.js';
import { type Entry, textOf } from '../../src/core/transcript.js';
import type { Rules } from '../rules.js';
import { prepareCalls, runCall } from './activities.js';
import { type CallBase, type DoneCall, refused, resultText } from './call.js';
import { CallMemory } from './call-memory.js';
import type { Conversation } from './conversation.js';
import { pace, stopIfCanceled, stopNearHistoryLimit } from './guards.js';
import type { Hooks } from './hooks.js';
import { takeModelTurn } from './model-turn.js';
import type { Publisher } from './publisher.js';
import type { Rounds } from './rounds.js';
import type { WorkflowState } from './state.js';
import { type Effects, playTurn } from './turn.js';

const TOO_MANY = `A turn is limited to ${LIMITS.turnCalls} calls. Make this one in a later turn.`;

export interface Run {
  task: TaskContext;
  rules: Rules;
  state: WorkflowState;
  agent: AgentSetup;
  conversation: Conversation;
  rounds: Rounds;
  hooks: Hooks;
  publisher: Publisher;
}

/** Attempts, until one ends in a way that no hook reopens. They share one budget of turns. */
export async function runAgent(run: Run): Promise<Outcome> {
  const { state, agent, conversation, hooks, publisher } = run;
  const memory = new CallMemory(agent.system.tools, state.calls);
  for (;;) {
    const outcome = await attempt(run, memory);
    stopIfCanceled();
    const feedback = await hooks.taskEnded(outcome, state.conversation.turns < agent.maxTurns);
    if (feedback === undefined) return outcome;

    publisher.publish(undefined, { facts: [{ type: 'task.reopened', feedback }] });
    conversation.add({ role: 'user', parts: [{ text: feedback }] });
    memory.forgetRejections();
  }
}

/** Model turns, until the model answers, a final tool does, or the task fails. */
async function attempt(run: Run, memory: CallMemory): Promise<Outcome> {
  const { rules, state, agent, conversation } = run;
  while (state.conversation.turns < agent.maxTurns) {
    stopNearHistoryLimit();
    const turn = await takeModelTurn(run);
    if (!turn) continue;
    if ('state' in turn) return turn;

    const proposed = memory.propose(turn, state.conversation.nextPosition);
    if (proposed.length === 0)
      return { state: 'completed', response: { text: textOf(turn.entry) } };

    const surplus = proposed.splice(LIMITS.turnCalls);
    const { calls, timedOut } = await playTurn(proposed, {
      memory,
      effects: effectsOf(run),
      rules,
    }).finally(() => conversation.releaseResults());
    // There may be thousands, and each await costs a workflow dearly, so no hook hears of these.
    for (const call of surplus) conversation.add(resultEntry(refused(call, TOO_MANY)));
    if (timedOut) return failed('input-timeout');
    const allWell = surplus.length === 0 && calls.every(({ fate }) => fate === 'succeeded');
    const final = (allWell || !rules.finalCallsLast) && calls.findLast(isResponse);
    if (final) return completedBy(final);
  }
  return failed('max-turns');
}

function effectsOf({ task, rules, agent, conversation, rounds, hooks, publisher }: Run): Effects {
  const consentTo = ({ approval }: CallBase): Consent | undefined =>
    approval && rounds.consentOf(approval.gate, approval.settlement);

  /** A call that was approved, or has begun, keeps the arguments that it has. */
  function proposalOf(call: CallBase): Proposal {
    const { proposal, action, approval, resumption } = call;
    if (!action || !(approval || resumption)) return proposal;
    const { origin, args } = action;
    return { ...proposal, shown: { origin, args, consent: consentTo(call) } };
  }

  return {
    async prepare(calls) {
      const prepared = await prepareCalls(task, calls.map(proposalOf));
      await pace(prepared);
      return prepared;
    },
    pause: (inquiries, onStop) => rounds.ask(inquiries, agent.patience, onStop),
    proceed() {
      stopIfCanceled();
      stopNearHistoryLimit();
    },
    run(call) {
      const { proposal, action, resumption, position, repeats = position } = call;
      const idempotencyKey = `${workflowInfo().firstExecutionRunId}-${repeats}`;
      const consent = consentTo(call);
      return runCall({ task, proposal, action, idempotencyKey, resumption, consent }, rules);
    },
    report({ proposal: { tool }, approval }, outcome) {
      if (!approval) return;
      const fact = { type: 'call.finished', tool, approval: approval.settlement, outcome } as const;
      publisher.publish(undefined, { facts: [fact] });
    },
    async finish(call) {
      conversation.addResult(call.position, resultEntry(call));
      stopNearHistoryLimit();
      await hooks.toolCalled(call);
    },
  };
}

function resultEntry(call: DoneCall): Entry {
  const { id: toolCallId, proposal, result } = call;
  const text = resultText(call);
  const { isError } = result;
  const fromPerson = call.rejected || call.madeUp ? text.length : call.note?.length;
  return { role: 'tool', toolCallId, toolName: proposal.tool, text, isError, fromPerson };
}

/** Part of a result is no response. The model reads that it was cut, and goes on. */
function isResponse({ action, fate, result }: DoneCall): boolean {
  return action?.final === true && fate === 'succeeded' && !result.cut;
}

function completedBy({ result: { output } }: DoneCall): Outcome {
  const response = typeof output === 'string' ? { text: output } : { data: output };
  return { state: 'completed', response };
}

function failed(message: string): Outcome {
  return { state: 'failed', message };
}
