import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const AIM_MS = 10_000;

/** One run of a tool, as tools.mjs wrote it down. */
export interface Effect {
  tool: string;
  ref: string;
  amount: number;
  ms: number;
  idempotencyKey: string;
  receipt: string;
  at: number;
  pid: number;
}

export function readEffects<T = Effect>(dir: string): T[] {
  const text = readFileSync(join(dir, 'effects.log'), { encoding: 'utf8', flag: 'a+' });
  return text
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

/** Waits until the worker is between a call's effect and its result. An idle one may never be. */
export async function untilMidCall(dir: string, worker: number): Promise<void> {
  const isUnderWay = ({ tool, pid, at, ms }: Effect): boolean =>
    pid === worker && tool !== 'sync' && at + ms > Date.now() + 100;
  const deadline = Date.now() + AIM_MS;
  while (Date.now() < deadline && !readEffects(dir).some(isUnderWay)) await sleep(100);
}
