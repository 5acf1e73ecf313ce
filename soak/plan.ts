/** What each task's model will do and what its people will say, drawn from the seed. */

import { type Random, randomFor } from './random.js';

export interface Plan {
  /** The first message, by which the model knows the task. */
  name: string;
  turns: Step[][];
  /** The requester cancels at the first pause of this turn, if it has one. */
  cancelAt?: number;
  /** Whether the first message brings a push config. */
  push: boolean;
}

/** One tool call. Its `ref` is unique in the soak, and is what all witnesses know it by. */
export type Step = { ref: string; turn: number } & (
  | { tool: 'ask' }
  /** `note` and `sync` need no approval, and only `sync` is idempotent. */
  | { tool: 'note' | 'sync'; amount: number; ms: number }
  /** `race`: one approver approves while another rejects. */
  | { tool: 'pay'; amount: number; ms: number; decision: 'approve' | 'edit' | 'reject' | 'race' }
);

export function planTask(seed: number, index: number): Plan {
  const name = `task-${index}.`;
  const random = randomFor(seed, name);
  const some = <T>(most: number, make: (at: number) => T): T[] =>
    Array.from({ length: 1 + random.below(most) }, (_, at) => make(at));
  const turns = some(3, (turn) => some(2, (at) => planStep(random, `${name}${turn}.${at}`, turn)));
  const pausing = turns.findLastIndex((steps) => steps.some(waitsForPerson));
  const cancelAt = pausing >= 0 && random.chance(0.05) ? pausing : undefined;
  return { name, turns, cancelAt, push: random.chance(0.25) };
}

function planStep(random: Random, ref: string, turn: number): Step {
  const tool = random.pick(['ask', 'ask', 'pay', 'pay', 'pay', 'note', 'sync'] as const);
  if (tool === 'ask') return { ref, turn, tool };
  // A call lingers for `ms` after its effect, so that kills land between the effect and the result.
  const call = { ref, turn, amount: 100 + random.below(900), ms: random.below(2000) };
  if (tool !== 'pay') return { ...call, tool };
  const decision = random.pick(['approve', 'approve', 'edit', 'reject', 'race'] as const);
  return { ...call, tool, decision };
}

export function waitsForPerson({ tool }: Step): boolean {
  return tool === 'ask' || tool === 'pay';
}

export function answerTo({ ref }: Step): string {
  return `The answer to ${ref}`;
}

export function responseTo({ name }: Plan): string {
  return `Finished ${name}`;
}
