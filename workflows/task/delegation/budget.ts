/**
 * A budget covers a task and all below it. Before each model call, a sub-agent's check rises to every task
 * above that has one. If one is spent, that task has the first to check put its question, and holds the rest.
 */

import { workflowInfo } from '@temporalio/workflow';
import type { Notice, Permit } from '../../../src/core/delegation.js';
import { agentOf, PERMIT_SIGNAL } from '../../../src/core/protocol.js';
import type { Outcome } from '../../../src/core/task.js';
import type { Run } from '../agent-loop.js';
import { askForMore, budgetRequest, isOverBudget } from '../budget.js';
import { stopIfCanceled } from '../guards.js';
import type { WorkflowState } from '../state.js';
import type { Outbox } from './outbox.js';
import { type Parent, spentInTree } from './parent.js';

/** In a sub-agent: true once it may call its model, and false if it must check again. */
export async function awaitPermit(run: Run): Promise<boolean | Outcome> {
  const { state, parent, continuation } = run;
  const { taskId } = run.task;
  if (!state.permit) {
    state.permit = 'awaited';
    parent.tell({ type: 'budget.check', taskId });
  }
  await continuation.until(() => state.permit !== 'awaited');
  stopIfCanceled();
  const permit = state.permit as Permit;
  const failure = 'draft' in permit ? await askForMore(run, permit) : undefined;
  state.permit = undefined;
  if ('granted' in permit) return true;
  parent.tell({ type: 'budget.answer', taskId, budgetOf: permit.budgetOf, failure });
  return failure ? { state: 'failed', message: failure } : false;
}

/** In a task above: deals with the notices that concern its budget, and gives those that rise further. */
export function checkBudget(
  state: WorkflowState,
  notices: Notice[],
  { parent, outbox }: { parent: Parent; outbox: Outbox },
): Notice[] {
  const send = (taskId: string, permit: Permit): void =>
    outbox.signal(taskId, PERMIT_SIGNAL, permit);
  const { workflowId } = workflowInfo();
  const rising: Notice[] = [];
  for (const notice of notices) {
    const { taskId } = notice;
    const isAnswer = notice.type === 'budget.answer' && notice.budgetOf === workflowId;
    if (notice.type === 'budget.check') state.held = [...(state.held ?? []), { taskId }];
    else if (!isAnswer) rising.push(notice);

    if (isAnswer && !notice.failure) state.conversation.spentBeforeGrant = spentInTree(state);
    else if (isAnswer && state.turn) state.turn.failure ??= notice.failure;
    if (isAnswer || notice.type === 'ended')
      state.held = state.held?.filter((each) => each.taskId !== taskId);
  }

  const [first] = state.held ?? [];
  const { budget, patience: policy } = state.agent ?? {};
  if (!first || state.turn?.failure) return rising;
  if (budget && policy && isOverBudget(state)) {
    const draft = { ...budgetRequest(budget, state), budgetOf: agentOf(workflowInfo().taskQueue) };
    if (!first.asks) send(first.taskId, { budgetOf: workflowId, draft, policy });
    first.asks = true;
    return rising;
  }
  for (const { taskId } of state.held?.splice(0) ?? []) {
    if (parent.terms?.budgeted) rising.push({ type: 'budget.check', taskId });
    else send(taskId, { granted: true });
  }
  return rising;
}
