import type { ModelRequest, Provider } from '../../test/support/provider/index.js';

export const CONTEXT_TOKENS = 100_000;

export interface Plan {
  /** The last turn answers. Each before it makes one call, with its own number as `step`. */
  turns: number;
  needsApproval(step: number): boolean;
  /** How long the call of this step lingers. */
  ms?(step: number): number;
  onTurn(step: number): void;
}

/**
 * Has the provider play a long task, and gives its first message. It keeps no state: the request says
 * which step is next, also after a summary, so a conversation that lost its place would repeat a call.
 */
export function scriptLongTask(provider: Provider, plan: Plan): string {
  const options = { window: CONTEXT_TOKENS, keep: false };
  // A request for a summary may or may not quote the first message, and so the cue.
  const summary = { text: 'The steps so far are done.' };
  provider.script(summary, { ...options, cue: '' });
  return provider.script((request: ModelRequest) => {
    if (request.tools.length === 0) return summary;
    const step = lastStep(request) + 1;
    plan.onTurn(step);
    if (step >= plan.turns) return { text: 'Done.' };
    const tool = plan.needsApproval(step) ? 'pay' : 'read';
    return {
      reasoning: `Step ${step} is next.`,
      calls: [{ tool, args: { step, ms: plan.ms?.(step) ?? 0 } }],
    };
  }, options).cue;
}

function lastStep({ messages, userTexts }: ModelRequest): number {
  const last = messages.findLast((message) => message.role === 'assistant');
  if (last) return last.calls[0]?.args.step;
  const retold = [...userTexts.join().matchAll(/step\\":(\d+)/g)];
  return Math.max(0, ...retold.map(([, step]) => Number(step)));
}
