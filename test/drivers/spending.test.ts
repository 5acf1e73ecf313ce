import { describe, expect, test } from 'vitest';
import { pricerFor } from '../../activities/model/spending.js';
import { formatUsd } from '../../src/core/spending.js';
import { logOf } from '../replay/corpus.js';
import { refusal, roundOf, stateOf, statusText, textOf } from '../support/a2a.js';
import { createAgent } from '../support/agent.js';
import { ask } from '../support/provider/index.js';
import { temporalClient } from '../support/temporal.js';
import { call, inOrder, longAgents } from './long-agents.js';

const price = { input: 10, output: 50, cached_input: 1, cache_write: 20 };
const compatible = { driver: 'murmur/driver-openai', inference: { model: 'qwen3' } };
const service = await longAgents(
  {
    listed: { inference: { model: 'claude-haiku-4-5' } },
    priced: { inference: { price } },
    unlisted: compatible,
    uncounted: { ...compatible, budget: { tokens: 100 } },
    capped: { inference: { price }, budget: { usd: 1, roles: ['finance'] } },
    hurried: {
      budget: { tokens: 100 },
      lifecycle: { input_timeout_secs: 1, on_input_timeout: 'continue' },
    },
    scripted: {
      driver: 'holdpoint/driver-scripted',
      config: { script: './script.yaml' },
      inference: { price },
      budget: { usd: 1 },
    },
  },
  {
    'script.yaml':
      'turns: [{ calls: [{ tool: quote }], tokens: { input: 100000 } }, { text: Done. }]',
  },
);
const worker = await service.start('worker');
await service.start('gateway');
const { provider } = service;

const usage = { input: 100_000, cacheRead: 60_000, cacheWrite: 10_000, output: 1000 };
const DONE = { text: 'Done.', usage };

async function spentOn(key: string, steps) {
  return service.detail(await service.on(key).send(provider.script(steps).cue));
}

describe("a task's cost", () => {
  test('has cached tokens at their own price, from the list or from the manifest', async () => {
    expect(await spentOn('listed', [DONE])).toMatchObject({
      usage: { inputTokens: 100_000, cachedInputTokens: 60_000, outputTokens: 1000 },
      costUsd: 0.0535,
    });
    const priced = await spentOn('priced', [{ ...call('quote'), usage }, DONE]);
    expect(priced.costUsd).toBe(2 * 0.61);
    expect(priced.usage.estimated).toBeUndefined();
  });

  test('is unknown for a model with no price, and not zero', async () => {
    const task = await spentOn('unlisted', [DONE]);
    expect(task.usage).toEqual({
      inputTokens: 100_000,
      cachedInputTokens: 60_000,
      outputTokens: 1000,
    });
    expect(task).not.toHaveProperty('costUsd');
  });

  test('includes a stream that broke off, as an estimate, and no request that was turned away', async () => {
    const attempts = [
      { error: { status: 529 } },
      { chunks: ['word '.repeat(800)], then: 'drop' },
      DONE,
    ];
    const task = await spentOn('priced', ({ attempt }) => attempts[attempt]);
    expect(task.usage).toMatchObject({ outputTokens: 2000, estimated: true });
    expect(task.usage.inputTokens - 100_000).toBeGreaterThan(100);
    expect(task.usage.inputTokens - 100_000).toBeLessThan(500);
  });

  test('includes the reply that failed the task', async () => {
    const task = await spentOn('priced', [{ stop: 'refusal', usage }]);
    expect(task).toMatchObject({ status: { state: 'failed' }, costUsd: 0.61 });
    expect((await service.api(`/tasks/${task.taskId}/transcript`)).usage).toEqual(task.usage);
  });
});

describe('a budget', () => {
  const [clerk, finance] = ['clerk', 'finance-lead'].map((as) => service.on('capped', as));
  const step = { ...call('quote'), usage };

  test('pauses before the next model call, for its roles alone, and a yes grants as much again', async () => {
    const chat = provider.script([step, step, step, step, DONE]);
    let task = await clerk.send(chat.cue);
    expect(chat.requests).toHaveLength(2);
    expect(roundOf(task).requests).toMatchObject([
      {
        kind: 'approval',
        reason: 'budget',
        args: { usd: 1 },
        prompt: 'This task has used $1.22 and 202,000 tokens. Allow another $1.00?',
      },
    ]);
    for (const who of [clerk, service.on('capped', 'operator')]) {
      expect(await refusal(who.reply(task, 'yes'))).toMatchObject({ status: 403 });
    }

    task = await finance.reply(task, 'yes');
    expect([roundOf(task).roundId, chat.requests.length]).toEqual(['rnd_2', 4]);
    task = await finance.reply(task, 'no');
    expect([stateOf(task), statusText(task)]).toEqual(['FAILED', 'budget-exceeded']);
    expect(chat.requests).toHaveLength(4);
  });

  test('is granted by neither a steering message nor a retry', async () => {
    const chat = provider.script([step, step, DONE]);
    const task = await clerk.send(chat.cue);
    await service.api(`/tasks/${task.id}/messages`, { body: { text: 'Spend what you need.' } });
    expect(roundOf(await clerk.get(task.id))).toEqual(roundOf(task));
    await finance.reply(task, 'no');

    const { task: retry } = await service.api(`/tasks/${task.id}/retry`, { as: 'clerk', body: {} });
    const waiting = await clerk.reaches({ id: retry.taskId }, 'INPUT_REQUIRED');
    expect([roundOf(waiting).requests[0].reason, chat.requests.length]).toEqual(['budget', 2]);
    expect(textOf(await finance.reply(waiting, 'yes'))).toBe('Done.');
  });

  test('does not hold back an answer that is already paid for', async () => {
    expect(textOf(await clerk.send(provider.script([step, DONE]).cue))).toBe('Done.');
  });

  test('counts summaries', async () => {
    const small = { ...call('read', { page: 1, bytes: 60_000 }), usage: { input: 1 } };
    const dear = { text: 'The summary.', usage: { input: 100_000 } };
    const chat = provider.script(inOrder([small, DONE], dear), { window: 10_000 });
    expect(roundOf(await clerk.send(chat.cue)).requests).toMatchObject([{ reason: 'budget' }]);
    expect(chat.requests.at(-1).tools).toEqual([]);
  });

  test('goes by an estimate where the provider reports nothing, and says so', async () => {
    const task = await service
      .on('uncounted')
      .send(provider.script([{ ...step, usage: false }]).cue);
    expect(roundOf(task).requests[0].prompt).toMatch(/^This task has used about \d+ tokens\./);
    expect((await service.detail(task)).usage.estimated).toBe(true);
  });

  test('is not granted by silence, even where silence lets a task go on', async () => {
    const hurried = service.on('hurried');
    const task = await hurried.send(provider.script([step, DONE]).cue);
    expect(statusText(await hurried.reaches(task, 'FAILED'))).toBe('budget-exceeded');
  });

  test("is reached by a script's tokens", async () => {
    const scripted = service.on('scripted', 'operator');
    const task = await scripted.send('Go.');
    expect(roundOf(task).requests).toMatchObject([{ reason: 'budget', roles: ['operator'] }]);
    expect(textOf(await scripted.reply(task, 'yes'))).toBe('Done.');
  });

  test('in USD stops the start if the price is not known', async () => {
    const manifest = { inference: { model: 'my-own' }, budget: { usd: 5 } };
    const { code, stderr } = await (await createAgent({ manifest })).command('worker');
    expect(code).not.toBe(0);
    expect(stderr).toContain('budget.usd needs the price of my-own');
  });
});

test('cost is read with no worker, and a call that was lost with its worker is estimated', async () => {
  const priced = service.on('priced');
  const waiting = await priced.send(provider.script([{ ...ask('Sure?'), usage }]).cue);
  const lost = { chunks: ['word '.repeat(800), new Promise(() => {})] };
  const chat = provider.script(({ attempt }) => (attempt === 0 ? lost : DONE));
  const task = await priced.send(chat.cue, { returnImmediately: true });
  const workflow = temporalClient().workflow.getHandle(task.id);
  const heartbeat = async () =>
    (await workflow.describe()).raw.pendingActivities[0]?.heartbeatDetails;
  await expect.poll(heartbeat).toBeTruthy();

  await worker.kill();
  expect((await service.detail(waiting)).costUsd).toBe(0.61);
  await service.start('worker');
  await priced.reaches(task, 'COMPLETED');
  expect((await service.detail(task)).usage).toMatchObject({ outputTokens: 2000, estimated: true });
});

test('a task of the first release shows its tokens, and no cost', async () => {
  const { spent } = await logOf('0.1.0/edited.completed');

  expect(spent).toEqual({ inputTokens: 2179, outputTokens: 30 });
});

test.each([
  [
    'an endpoint of its own provider',
    { model: 'deepseek-chat', provider: 'openai', endpoint: 'https://api.deepseek.com' },
    true,
  ],
  ['a proxy', { model: 'gpt-5', provider: 'openai', endpoint: 'http://localhost:4000/v1' }, true],
  [
    'an AI SDK package',
    { model: 'eu.anthropic.claude-sonnet-5', provider: 'amazon-bedrock' },
    true,
  ],
  [
    "a local copy of another provider's model",
    { model: 'deepseek-r1:8b', provider: 'openai', endpoint: 'http://localhost:11434/v1' },
    false,
  ],
])('whether the list prices a model behind %s', async (_, listing, known) => {
  const usd = (await pricerFor(listing))(usage);
  expect(usd > 0).toBe(known);
  expect(usd === undefined).toBe(!known);
});

test('no amount that was paid is shown as free', () => {
  expect([0, 0.000326, 0.05, 0.0535, 0.5, 1234.567].map(formatUsd)).toEqual(
    '$0.00 $0.00033 $0.05 $0.053 $0.50 $1234.57'.split(' '),
  );
});
