import type { OutsideKind } from '../src/core/outside.js';
import type { AgentSetup } from './types.js';

/** The agent's setup as it counts for a task that an outside agent started with `credential`. */
export function setupFor(setup: AgentSetup, kind: OutsideKind, credential: string): AgentSetup {
  const patience = { ...setup.patience, excludeCredential: credential };
  if (kind === 'message') return { ...setup, patience };
  // With no model, it needs no prompt, no budget and no place in the agent's queue.
  const { notifies, runEvents, hooks } = setup;
  const system = { role: 'system' as const, tools: [] };
  const bare = { system, maxTurns: 0, maxReopens: 0, notifies, runEvents };
  if (kind === 'call') return { ...bare, patience, hooks };
  // The agent's hooks have no part in another agent's request, and silence is one of its answers.
  return { ...bare, patience: { ...patience, onTimeout: 'continue' }, hooks: [] };
}
