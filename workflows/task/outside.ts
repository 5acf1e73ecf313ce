/** A task with no model. It has the pause and the turn of any other, once. */

import { workflowInfo } from '@temporalio/workflow';
import type { Json } from '../../src/core/json.js';
import type { CallReport, OutsideResponse, RequestWork, Work } from '../../src/core/outside.js';
import type { Inquiry } from '../../src/core/pause.js';
import type { Draft } from '../../src/core/round.js';
import { asksAgainAfterEdit } from '../../src/core/round.js';
import type { Outcome } from '../../src/core/task.js';
import { playCalls, type Run } from './agent-loop.js';
import { CallMemory } from './call-memory.js';
import { stopIfCanceled } from './guards.js';
import { newTurn } from './turn.js';

export async function runWithoutModel(run: Run, work: Work): Promise<Outcome> {
  const outcome = await ('call' in work ? playCall(run, work.call) : askPeople(run, work));
  stopIfCanceled();
  await run.hooks.taskEnded(outcome);
  return outcome;
}

async function askPeople({ rounds, agent }: Run, { requests }: RequestWork): Promise<Outcome> {
  const { values } = await rounds.ask(
    requests.map((draft) => inquiryOf({ draft })),
    agent.patience,
  );
  const responses = Object.fromEntries(requests.map(({ key }, at) => [key, values[at]]));
  return { state: 'completed', response: { data: { responses } as unknown as Json } };
}

interface Asked {
  draft: Draft;
  /** The draft's arguments are someone's edit, so approving them is not approving the caller's own. */
  edited?: true;
}

function inquiryOf(source: Asked): Inquiry<OutsideResponse> {
  const { draft, edited } = source;
  return {
    draft,
    source,
    restore: (saved) => inquiryOf(saved as Asked),
    unanswered: { action: 'expired', by: [] },
    interpret(response, { by }) {
      if (draft.kind === 'form' && response.action === 'accept' && draft.secrets) {
        return { value: { ...response, by, secrets: draft.secrets } };
      }
      if (draft.kind !== 'approval') return { value: { ...response, by } };
      if (response.action === 'approve' && edited) {
        return { value: { action: 'edit', args: draft.args, by } };
      }
      if (response.action !== 'edit' || !asksAgainAfterEdit(draft))
        return { value: { ...response, by } };
      // The caller's own words told of the old arguments, and it is not here to write new ones.
      const { preview: _, ...terms } = draft;
      const prompt = `Run ${draft.tool} with the edited arguments?`;
      const onApprove = `The outside agent is told that it may run ${draft.tool} with these.`;
      const again = { ...terms, prompt, onApprove, args: response.args, approvedBy: by };
      return { next: inquiryOf({ draft: again, edited: true }) };
    },
  };
}

async function playCall(
  run: Run,
  { tool, args }: Extract<Work, { call: unknown }>['call'],
): Promise<Outcome> {
  const { state, conversation } = run;
  const memory = new CallMemory([], state.calls);
  if (!state.turn) {
    const call = { type: 'tool-call', toolCallId: 'call', toolName: tool, input: args } as const;
    const entry = { role: 'assistant' as const, content: [call] };
    conversation.add(entry);
    const { firstExecutionRunId } = workflowInfo();
    const proposed = memory.propose(
      { entry },
      state.conversation.nextPosition,
      firstExecutionRunId,
    );
    state.turn = { ...newTurn(proposed), surplus: [] };
  }
  const { turn } = state;
  const outcome = await playCalls(run, turn, memory);
  const [done] = turn.done;
  // A caller who heard only that no one answered would repeat a call that may have taken effect.
  if (!done || (outcome?.state === 'failed' && done.fate !== 'unknown')) return outcome as Outcome;
  const report: CallReport = { tool, outcome: done.fate, ...done.result, note: done.note };
  return { state: 'completed', response: { data: report as unknown as Json } };
}
