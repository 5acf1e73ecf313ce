/** When a task has spent its budget, and how a person is asked for more. */

import { workflowInfo } from '@temporalio/workflow';
import { agentOf } from '../../src/core/protocol.js';
import type { ApprovalRequest, Draft, WaitPolicy } from '../../src/core/round.js';
import { type Budget, formatUsd, isUsedUp, tokensOf } from '../../src/core/spending.js';
import { listed } from '../../src/core/text.js';
import { spentInTree } from './delegation/parent.js';
import type { Rounds } from './rounds.js';
import type { WorkflowState } from './state.js';

export function isOverBudget(state: WorkflowState): boolean {
  const { budget } = state.agent ?? {};
  const { spentBeforeGrant } = state.conversation;
  return budget !== undefined && isUsedUp(budget, spentInTree(state), spentBeforeGrant);
}

/** Gives the message with which the task fails, unless more was granted. */
export async function askForMore(
  { rounds }: { rounds: Rounds },
  { draft, policy }: { draft: Draft<ApprovalRequest>; policy: WaitPolicy },
): Promise<string | undefined> {
  const { values, timedOut } = await rounds.ask(
    [{ draft, unanswered: false, interpret: ({ action }) => ({ value: action === 'approve' }) }],
    policy,
  );
  if (values[0]) return undefined;
  return timedOut ? 'input-timeout' : 'budget-exceeded';
}

export function budgetRequest(
  { usd, tokens, roles }: Budget,
  state: WorkflowState,
): Draft<ApprovalRequest> {
  const amounts = (dollars: number | undefined, count: number | undefined): string[] => [
    ...(dollars === undefined ? [] : [formatUsd(dollars)]),
    ...(count === undefined ? [] : [`${count.toLocaleString('en-US')} tokens`]),
  ];
  const spent = spentInTree(state);
  const used = listed(amounts(spent.costUsd, tokensOf(spent)), 'and');
  const more = listed(amounts(usd, tokens), 'or');
  const who =
    tokensOf(spent) > tokensOf(state.conversation.spent)
      ? `The task of ${agentOf(workflowInfo().taskQueue)} and its sub-agents have`
      : 'This task has';
  return {
    kind: 'approval',
    key: 'budget',
    tool: 'budget',
    reason: 'budget',
    prompt: `${who} used ${spent.estimated ? 'about ' : ''}${used}. Allow another ${more}?`,
    args: { ...(usd !== undefined && { usd }), ...(tokens !== undefined && { tokens }) },
    decisions: ['approve', 'reject'],
    schema: { type: 'object' },
    roles,
    quorum: 1,
    onApprove: `The task goes on, and asks again after another ${more}.`,
    onReject: 'The task fails with budget-exceeded. What it has done stays done.',
  };
}
