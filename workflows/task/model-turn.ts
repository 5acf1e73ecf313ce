import type { Inquiry } from '../../src/core/pause.js';
import { type Budget, formatUsd, isUsedUp, type Spend, tokensOf } from '../../src/core/spending.js';
import type { Outcome } from '../../src/core/task.js';
import { listed } from '../../src/core/text.js';
import type { Compaction, ModelRequest, ModelTurn } from '../../src/core/transcript.js';
import { callModel, orElse } from './activities.js';
import type { Run } from './agent-loop.js';

/**
 * Has the model write its next turn, and adds that to the conversation. An outcome ends the attempt.
 * It gives `undefined` if the time went on a summary or on asking for more budget: call it again then.
 */
export async function takeModelTurn(run: Run): Promise<ModelTurn | Outcome | undefined> {
  const { state, agent, conversation, hooks } = run;
  if (agent.budget && isOverBudget(run)) return askForBudget(run, agent.budget);

  const request = conversation.takeTail();
  const reply = await orElse(
    conversation.paying(callModel(request, ++state.conversation.turns)),
    failed,
  );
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
  if (isOverBudget(run)) return false;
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

export function isOverBudget({ agent, state: { conversation } }: Run): boolean {
  const { spent, spentBeforeGrant } = conversation;
  return agent.budget !== undefined && isUsedUp(agent.budget, spent, spentBeforeGrant);
}

async function askForBudget(run: Run, budget: Budget): Promise<Outcome | undefined> {
  const { conversation } = run.state;
  const inquiry = budgetInquiry(budget, conversation.spent);
  const { values, timedOut } = await run.rounds.ask([inquiry], run.agent.patience);
  if (!values[0]) return failed(timedOut ? 'input-timeout' : 'budget-exceeded');
  conversation.spentBeforeGrant = conversation.spent;
  return undefined;
}

function budgetInquiry({ usd, tokens, roles }: Budget, spent: Spend): Inquiry<boolean> {
  const amounts = (dollars: number | undefined, count: number | undefined): string[] => [
    ...(dollars === undefined ? [] : [formatUsd(dollars)]),
    ...(count === undefined ? [] : [`${count.toLocaleString('en-US')} tokens`]),
  ];
  const used = listed(amounts(spent.costUsd, tokensOf(spent)), 'and');
  const more = listed(amounts(usd, tokens), 'or');
  return {
    draft: {
      kind: 'approval',
      key: 'budget',
      tool: 'budget',
      reason: 'budget',
      prompt: `This task has used ${spent.estimated ? 'about ' : ''}${used}. Allow another ${more}?`,
      args: { ...(usd !== undefined && { usd }), ...(tokens !== undefined && { tokens }) },
      decisions: ['approve', 'reject'],
      schema: { type: 'object' },
      roles,
      quorum: 1,
      onApprove: `The task goes on, and asks again after another ${more}.`,
      onReject: 'The task fails with budget-exceeded. What it has done stays done.',
    },
    unanswered: false,
    interpret: ({ action }) => ({ value: action === 'approve' }),
  };
}

function failed(message: string): Outcome {
  return { state: 'failed', message };
}
