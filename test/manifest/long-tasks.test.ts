import { createAnthropic } from '@ai-sdk/anthropic';
import { expect, test } from 'vitest';
import { buildService } from '../../src/agents/service.js';
import { configOf, errorsOf, load, MANIFEST } from './support.js';

const NIGHTLY = 'name: nightly, cron: "0 2 * * *", message: Go.';

test('a manifest and a definition in code give the same settings', async () => {
  const fromManifest = await configOf(`${MANIFEST}
  price: { input: 3, output: "15.0", cached_input: .3 }
  compaction: { threshold: 0.5, system_prompt: "Keep \${AMOUNTS}." }
context: { max_tokens: 150_000 }
budget: { usd: 2.50, tokens: 3_000_000_000 }
schedules: [{ ${NIGHTLY}, timezone: asia/tokyo, overlap: Allow }]`);
  const agent = {
    name: 'payer',
    model: createAnthropic({ apiKey: 'made-up' })('claude-sonnet-5'),
    price: { input: 3, output: 15, cachedInput: 0.3 },
    compaction: { threshold: 0.5, systemPrompt: `Keep \${AMOUNTS}.` },
    context: { maxTokens: 150_000 },
    budget: { usd: 2.5, tokens: 3e9 },
    schedules: [
      {
        name: 'nightly',
        cron: '0 2 * * *',
        message: 'Go.',
        timezone: 'Asia/Tokyo',
        overlap: 'allow',
      },
    ],
  };
  const fromCode = (await buildService({ agents: [agent] }, 'all')).service.root;
  for (const config of [fromManifest, fromCode]) {
    expect(config).toMatchObject({
      inference: { price: agent.price, compaction: agent.compaction, contextTokens: 150_000 },
      budget: { ...agent.budget, roles: ['operator'] },
      schedules: agent.schedules,
    });
  }
});

test.each([
  ['budget:', 'budget is empty'],
  ['budget: { roles: [finance] }', 'budget needs usd, tokens or both'],
  ['budget: { usd: , tokens: 5 }', 'budget.usd is empty'],
  ['budget: { usd: $5 }', 'budget.usd must be an amount of USD above 0, such as 2.50'],
  ['budget: { usd: "2,50" }', 'budget.usd must be an amount of USD'],
  ['budget: { usd: 0 }', 'budget.usd must be an amount of USD above 0'],
  ['budget: { ust: 5 }', 'Did you mean usd?'],
  ['  compaction: { threshold: 80 }', 'threshold must be a share above 0 and up to 1'],
  ['  compaction: { system_prompt_file: ./none.md }', 'none.md'],
  ['  price: { input: 3 }', 'inference.price.output is missing'],
  ['schedules: [{ name: a, cron: "0 2 * *", message: Go. }]', 'cron must be five fields'],
  [`schedules: [{ ${NIGHTLY}, timezone: Berlin }]`, 'must be the name of a time zone'],
  [`schedules: [{ ${NIGHTLY}, timezone: "+01:00" }]`, 'must be the name of a time zone'],
  [`schedules: [{ ${NIGHTLY} }, { ${NIGHTLY} }]`, 'Each must differ'],
  [`schedules: [{ ${NIGHTLY} }]\nlifecycle: { task_acceptance: none }`, 'could start nothing'],
  ['  max_turns: 5\nschedules:\n  - name: a\n    cron: */5 * * * *\n    message: Go.', 'quotes'],
])('%j is refused', async (lines, error) => {
  expect((await errorsOf(MANIFEST + lines)).join('\n')).toContain(error);
});

test('a budget beside a list of agents is refused, since it would limit none of them', async () => {
  expect(await errorsOf('name: desk\nagents: [./a]\nbudget: { usd: 5 }')).toEqual([
    expect.stringContaining('does not reach the listed agents'),
  ]);
});

test("Murmur's further keys under context load, with a warning", async () => {
  const { config, warnings } = await load(`${MANIFEST}context: { max_tokens: 9000, record: off }`);
  expect(config.inference.contextTokens).toBe(9000);
  expect(warnings).toEqual([expect.stringContaining('context.record has no effect')]);
});

test.each(['operator', 'requester'])('%s cannot be an auditor role', async (role) => {
  const manifest = MANIFEST.replace(
    'network:',
    `network:\n  authentication: { auditor_roles: [${role}] }`,
  );
  expect(await errorsOf(manifest)).toEqual([expect.stringContaining('is a built-in role')]);
});
