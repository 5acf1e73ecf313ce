// The soak's tools. Each run writes a line to effects.log, lingers, and returns a receipt of its own.
import { randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';

const tool = (name, fields) => ({
  name,
  description: name,
  parameters: z.object({ ref: z.string(), amount: z.number(), ms: z.number() }),
  ...fields,
  async run({ ref, amount, ms }, { idempotencyKey }) {
    const run = { receipt: randomUUID(), at: Date.now(), pid: process.pid };
    const effect = { tool: name, ref, amount, ms, idempotencyKey, ...run };
    appendFileSync('effects.log', `${JSON.stringify(effect)}\n`);
    await sleep(ms);
    return effect.receipt;
  },
});

export default [
  tool('pay', { approval: { roles: ['finance'] } }),
  tool('note'),
  tool('sync', { idempotent: true }),
];
