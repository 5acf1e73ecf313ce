import { createHash } from 'node:crypto';

export interface Random {
  /** A whole number from 0 to `bound` - 1. */
  below(bound: number): number;
  chance(probability: number): boolean;
  pick<T>(items: readonly T[]): T;
}

/** Each topic has a sequence of its own, so what one task draws does not depend on timing. */
export function randomFor(seed: number, topic: string): Random {
  let draws = 0;
  const next = (): number =>
    createHash('sha256').update(`${seed} ${topic} ${draws++}`).digest().readUInt32BE() / 2 ** 32;
  const below = (bound: number): number => Math.floor(next() * bound);
  return {
    below,
    chance: (probability) => next() < probability,
    pick: (items) => items[below(items.length)] as (typeof items)[number],
  };
}
