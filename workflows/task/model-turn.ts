import type { Budget } from '../../src/core/spending.js';
import type { Outcome } from '../../src/core/task.js';
import type { Compaction, ModelRequest, ModelTurn } from '../../src/core/transcript.js';
import { callModel, orElse } from './activities.js';
import type { Run } from './agent-loop.js';
import { askForMore, budgetRequest, isOverBudget } from './budget.js';
import { awaitPermit } from './delegation/budget.js';
import { spentInTree } from './delegation/parent.js';

/**
 * Has the model write its next turn, and adds that to the conversation. An outcome ends the attempt.
 * It gives `undefined` if the time went on a summary or on asking for more budget: call it again then.
 */
export async function takeModelTurn(run: Run): Promise<ModelTurn | Outcome | undefined> {
  const { state, agent, conversation, hooks, parent, steering } = run;
  if (agent.budget && !state.permit && isOverBudget(state)) return askForBudget(run, agent.budget);
  if (parent.terms?.budgeted) {
    const permitted = await awaitPermit(run);
    if (permitted !== true) return permitted || undefined;
    steering.tell();
  }

  const request = conversation.takeTail();
  const reply = await orElse(
    conversation.paying(callModel(request, ++state.conversation.turns)),
    failed,
  );
  if (parent.terms?.budgeted) parent.tell();
  if ('state' in reply) return reply;
  if (!('entry' in reply)) {
    state.conversation.turns--;
    takeSummary(run, reply, request);
    return undefined;
  }
  conversation.add(reply.entry);
  await hooks.inferred(reply, state.conversation.turns);
  return reply;
}

/**
 * Makes the conversation smaller, between two turns. It gives false, and changes nothing, if compaction
 * is off, too little can be replaced, the budget is spent or no summary could be had.
 */
export async function compactNow(run: Run): Promise<boolean> {
  const { state, conversation } = run;
  if (isOverBudget(state)) return false;
  const request = { ...conversation.takeTail(), compact: true };
  const calling = conversation.paying(callModel(request, state.conversation.turns + 1));
  const reply = await orElse(calling, () => undefined);
  return reply !== undefined && 'summary' in reply && takeSummary(run, reply, request);
}

function takeSummary(run: Run, { summary }: Compaction, { length }: ModelRequest): boolean {
  if (!summary) return false;
  const { turns } = run.conversation.addSummary(summary, length);
  const fact = { type: 'context.compacted', turns, tokens: summary.tokens } as const;
  run.publisher.publish(undefined, { facts: [fact] });
  return true;
}

async function askForBudget(run: Run, budget: Budget): Promise<Outcome | undefined> {
  const { state, agent } = run;
  const draft = budgetRequest(budget, state);
  const failure = await askForMore(run, { draft, policy: agent.patience });
  if (failure) return failed(failure);
  state.conversation.spentBeforeGrant = spentInTree(state);
  return undefined;
}

function failed(message: string): Outcome {
  return { state: 'failed', message };
}
