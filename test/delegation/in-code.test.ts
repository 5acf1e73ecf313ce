import { randomUUID } from 'node:crypto';
import { expect, inject, test } from 'vitest';
import { scratchFolder } from '../support/agent.js';
import { cleanUp } from '../support/cleanup.js';
import { runCommand } from '../support/command.js';
import { startProvider } from '../support/provider/index.js';
import { startCourier } from './courier.js';

test('agents in code delegate, get files back, and need a price under a budget in USD', async () => {
  const [provider, courier] = await Promise.all([startProvider(), startCourier('0.3')]);
  cleanUp(() => provider.close());
  const repeat = ({ results }) => ({ text: results.map(({ text }) => text).join(' | ') });
  const job = courier.job({ state: 'completed', response: 'Shipped.' });
  const below = provider.script([{ calls: [{ tool: 'bill', args: {} }] }, repeat]);
  const billing = `billing-${randomUUID()}`;
  const calls = [
    { tool: billing, args: { message: below.cue } },
    { tool: 'courier', args: { message: job.cue } },
  ];
  const { cue } = provider.script([{ calls }, repeat]);

  const { stdout, stderr } = await runCommand([billing, courier.url, cue], {
    cwd: await scratchFolder(),
    cli: new URL('program.mjs', import.meta.url).pathname,
    env: {
      ANTHROPIC_API_KEY: provider.apiKey,
      ANTHROPIC_BASE_URL: `${provider.url}/v1`,
      TEMPORAL_ADDRESS: inject('temporalAddress'),
      HOLDPOINT_DATABASE_URL: 'file:record.db',
    },
  });
  expect(stdout, stderr).not.toBe('');
  expect(JSON.parse(stdout)).toEqual({
    unpriced: expect.stringMatching(/billing.*needs the price of a-model-of-our-own/),
    asked: [['courier'], ['bill', billing]],
    response: 'It gave this task "bill.txt".\n\nBilled. | Shipped.',
    file: '900 euros',
  });
});
