import { workflowInfo } from '@temporalio/workflow';
import type { AgentSetup } from '../../activities/types.js';
import type { Consent, Proposal } from '../../src/core/call.js';
import { type FileRef, newAmong } from '../../src/core/files.js';
import { LIMITS } from '../../src/core/limits.js';
import type { Outcome, TaskContext } from '../../src/core/task.js';
import { type Entry, textOf } from '../../src/core/transcript.js';
import type { Rules } from '../rules.js';
import { prepareCalls, runCall } from './activities.js';
import { type CallBase, type DoneCall, refused, resultText } from './call.js';
import { CallMemory } from './call-memory.js';
import type { Continuation } from './continuation.js';
import type { Conversation } from './conversation.js';
import type { Parent } from './delegation/parent.js';
import type { SubTasks } from './delegation/sub-tasks.js';
import type { Grants } from './grants.js';
import { HistoryLimit, pace, stopIfCanceled, stopNearHistoryLimit } from './guards.js';
import type { Hooks } from './hooks.js';
import { compactNow, takeModelTurn } from './model-turn.js';
import type { Publisher } from './publisher.js';
import type { LastStep } from './retry.js';
import type { Rounds } from './rounds.js';
import type { WorkflowState } from './state.js';
import type { Steering } from './steering.js';
import { type Effects, newTurn, playTurn } from './turn.js';
import type { Waits } from './waits.js';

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
  steering: Steering;
  grants: Grants;
  waits: Waits;
  continuation: Continuation;
  lastStep: LastStep;
  parent: Parent;
  subTasks: SubTasks;
}

/** Attempts, until one ends in a way that no hook reopens. They share one budget of turns. */
export async function runAgent(run: Run): Promise<Outcome> {
  const { state, agent, conversation, hooks, publisher, steering, lastStep } = run;
  const memory = new CallMemory(agent.system.tools, state.calls);
  for (;;) {
    const outcome = await attempt(run, memory);
    stopIfCanceled();
    steering.close();
    const feedback = await hooks.taskEnded(outcome, state.conversation.turns < agent.maxTurns);
    if (feedback === undefined) return outcome;

    publisher.publish(undefined, { facts: [{ type: 'task.reopened', feedback }] });
    conversation.add({ role: 'user', parts: [{ text: feedback }] });
    memory.forgetRejections();
    lastStep.forget();
    steering.open(agent.maxTurns);
  }
}

/** Model turns, until the model answers, a final tool does, or the task fails. */
async function attempt(run: Run, memory: CallMemory): Promise<Outcome> {
  const { state, agent, steering, continuation } = run;
  while (state.turn || state.conversation.turns < agent.maxTurns) {
    if (!state.turn) {
      if (continuation.isDue()) await continueAsNew(run);
      stopNearHistoryLimit();
      steering.tell();
      const turn = await takeModelTurn(run);
      if (!turn) continue;
      if ('state' in turn) return turn;

      // The id of the first run is the same in every later one.
      const keyPrefix = workflowInfo().firstExecutionRunId;
      const proposed = memory.propose(turn, state.conversation.nextPosition, keyPrefix);
      if (proposed.length === 0) {
        if (steering.unread().length > 0) continue;
        return { state: 'completed', response: { text: textOf(turn.entry) } };
      }
      const surplus = proposed.splice(LIMITS.turnCalls);
      state.turn = { ...newTurn(proposed), surplus };
    }
    const outcome = await playCalls(run, state.turn, memory);
    if (outcome) return outcome;
  }
  return failed('max-turns');
}

/** Returns only if this run must go on. */
async function continueAsNew(run: Run): Promise<void> {
  if (run.continuation.size() > LIMITS.compactedBytes) await compactNow(run);
  await run.continuation.leave();
}

/** Gives an outcome if the turn's calls end the attempt. */
export async function playCalls(
  run: Run,
  turn: NonNullable<WorkflowState['turn']>,
  memory: CallMemory,
): Promise<Outcome | undefined> {
  const { rules, state, conversation, grants, steering, lastStep } = run;
  const { done, surplus } = turn;
  // A run that was handed the turn lacks the results that waited for that of an earlier call.
  for (const call of done.filter(({ position }) => position >= state.conversation.nextPosition)) {
    conversation.addResult(call.position, resultEntry(call));
  }
  try {
    await playTurn(turn, { memory, grants, effects: effectsOf(run), rules });
  } catch (error) {
    if (error instanceof HistoryLimit) lastStep.keep();
    throw error;
  } finally {
    conversation.releaseResults();
    state.turn = undefined;
  }
  // There may be thousands, and each await costs a workflow dearly, so no hook hears of these.
  for (const call of surplus) conversation.add(resultEntry(refused(call, TOO_MANY)));
  if (turn.timedOut) return failed('input-timeout');
  if (turn.failure) return failed(turn.failure);
  const allWell = surplus.length === 0 && done.every(({ fate }) => fate === 'succeeded');
  const final = (allWell || !rules.finalCallsLast) && done.findLast(isResponse);
  return final && steering.unread().length === 0 ? completedBy(final) : undefined;
}

function effectsOf(run: Run): Effects {
  const { rules, state, agent, conversation, rounds, hooks, publisher, waits } = run;
  const task = (): TaskContext => ({ ...run.task, ...(state.files && { files: state.files }) });
  const consentTo = ({ approval }: CallBase): Consent | undefined =>
    approval && rounds.consentOf(approval);

  /** A call that was approved, or has begun, keeps the arguments that it has. */
  function proposalOf(call: CallBase): Proposal {
    const { proposal, action, approval, resumption } = call;
    if (!action || !(approval || resumption)) return proposal;
    const { origin, args } = action;
    return { ...proposal, shown: { origin, args, consent: consentTo(call) } };
  }

  return {
    async prepare(calls) {
      const prepared = await prepareCalls(task(), calls.map(proposalOf));
      await pace(prepared);
      return prepared;
    },
    pause: (inquiries, options) => rounds.ask(inquiries, agent.patience, options),
    wait: (call, waiting) => waits.wait(call, waiting),
    async delegate() {
      const { call, ending } = await run.subTasks.next();
      if (ending?.files) keepFiles(run, ending.files);
      return call;
    },
    unread: () => run.steering.unread().length,
    proceed() {
      stopIfCanceled();
      stopNearHistoryLimit();
    },
    async run(call) {
      const { proposal, action, resumption, key } = call;
      const consent = consentTo(call);
      state.openCall = { key };
      const request = { task: task(), proposal, action, idempotencyKey: key, resumption, consent };
      const outcome = await runCall(request, rules);
      if (outcome.files) keepFiles(run, outcome.files);
      // If it is run again, it begins anew, and so does its time to wait.
      if (outcome.type === 'unknown') state.wait = undefined;
      const goesOn = outcome.type === 'asks' || outcome.type === 'waits';
      if (goesOn && !consent) {
        const soFar = outcome.type === 'asks' ? 'failed' : 'unknown';
        state.openCall.ungated = { tool: proposal.tool, args: action.args, outcome: soFar };
      }
      if (outcome.type === 'delegates') state.openCall = undefined;
      return outcome;
    },
    report({ proposal: { tool }, approval, action, delegated }, outcome) {
      if (!approval && delegated && action) {
        publisher.publish(undefined, {
          facts: [{ type: 'call.ran', tool, args: action.args, outcome }],
        });
      }
      if (!approval) return;
      const fact = { type: 'call.finished', tool, approval: approval.settlement, outcome } as const;
      // No request showed the arguments of a call that a standing approval covered.
      const covered = approval.standing && { standing: true as const, args: action?.args };
      publisher.publish(undefined, { facts: [{ ...fact, ...covered }] });
    },
    async finish(call) {
      waits.end();
      conversation.addResult(call.position, resultEntry(call));
      stopNearHistoryLimit();
      await hooks.toolCalled(call);
    },
  };
}

function keepFiles({ task, state, publisher }: Run, attached: FileRef[]): void {
  const known = state.files ?? task.files ?? [];
  const added = newAmong(attached, known);
  state.files = [...known, ...added];
  const facts = added.map((file) => ({ type: 'file.added', file }) as const);
  const forAll = added.some(({ restricted }) => !restricted);
  const files = state.files.filter(({ restricted }) => !restricted);
  publisher.publish(undefined, { facts }, forAll ? { files } : {});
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
