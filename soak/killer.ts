import { setTimeout as sleep } from 'node:timers/promises';
import type { Member } from './cluster.js';
import type { Random } from './random.js';

const MAX_DOWNTIME_MS = 3000;

/** Waits for the worst moment to kill a worker. */
type Aim = (pid: number) => Promise<void>;

/** Kills the members in random order, each once before any again, and brings each back. */
export class Killer {
  readonly kills = { gateway: 0, worker: 0, temporal: 0, database: 0 };
  readonly #members: Member[];
  readonly #random: Random;
  readonly #aim?: Aim;
  readonly #returns = new Map<Member, Promise<void>>();
  #due: Member[] = [];

  constructor(members: Member[], random: Random, aim?: Aim) {
    this.#members = members;
    this.#random = random;
    this.#aim = aim;
  }

  get total(): number {
    return Object.values(this.kills).reduce((sum, count) => sum + count);
  }

  /** Resolves once every victim serves again. */
  async allBack(): Promise<void> {
    await Promise.all(this.#returns.values());
  }

  /** Does not wait for the victim's return, so several may be down at once. */
  async strike(): Promise<void> {
    if (this.#due.length === 0) this.#due = this.#members;
    const victim = this.#random.pick(this.#due);
    this.#due = this.#due.filter((member) => member !== victim);
    await this.#returns.get(victim);
    await sleep(this.#random.below(1000));
    if (victim.role === 'worker') await this.#aim?.(victim.pid?.() ?? 0);
    await victim.kill();
    this.kills[victim.role]++;
    this.#returns.set(victim, sleep(this.#random.below(MAX_DOWNTIME_MS)).then(victim.start));
  }
}
