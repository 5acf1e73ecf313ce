// The tools of the long task. Each run writes a line to effects.log, and gives 60 KB that no other does.
import { randomBytes } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const tool = (name, fields) => ({
  name,
  description: name,
  parameters: { type: 'object', properties: { step: { type: 'number' }, ms: { type: 'number' } } },
  ...fields,
  async run({ step, ms }, { idempotencyKey }) {
    const effect = { tool: name, step, ms, idempotencyKey, at: Date.now(), pid: process.pid };
    appendFileSync('effects.log', `${JSON.stringify(effect)}\n`);
    if (ms > 0) await sleep(ms);
    return randomBytes(45_000).toString('base64');
  },
});

export default [tool('read'), tool('pay', { approval: true })];
