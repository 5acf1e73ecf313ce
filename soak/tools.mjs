// The soak's tools. Each run writes a line to effects.log, lingers, and returns a receipt of its own.
import { randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import * as holdpoint from 'holdpoint';
import { z } from 'zod';

const tool = (name, fields) => ({
  name,
  description: name,
  parameters: z.object({ ref: z.string(), amount: z.number(), ms: z.number() }),
  run: (args, context) => takeEffect(name, args, context),
  ...fields,
});

async function takeEffect(name, { ref, amount, ms }, { idempotencyKey }) {
  const run = { receipt: randomUUID(), at: Date.now(), pid: process.pid };
  const effect = { tool: name, ref, amount, ms, idempotencyKey, ...run };
  appendFileSync('effects.log', `${JSON.stringify(effect)}\n`);
  await sleep(ms);
  return effect.receipt;
}

/** Hands its receipt to an outside job, and waits until that posts it back. */
async function build(args, context) {
  const { callback, callbackUrl } = context;
  if (callback) return callback.receipt;
  const body = JSON.stringify({ callbackUrl, receipt: await takeEffect('build', args, context) });
  await fetch(process.env.JOB_URL, { method: 'POST', body });
  return holdpoint.waiting({ label: 'The build is running' });
}

export default [
  tool('pay', { approval: { roles: ['finance'] } }),
  tool('deploy', { approval: { roles: ['sre'] } }),
  tool('note'),
  tool('build', { run: build }),
  tool('sync', { idempotent: true }),
];
