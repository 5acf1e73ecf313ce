import { BaseChatModel } from '@langchain/core/language_models/chat_models';
import { AIMessage } from '@langchain/core/messages';
import {
  Annotation,
  Command,
  interrupt,
  MemorySaver,
  START,
  StateGraph,
} from '@langchain/langgraph';
import * as openai from '@openai/agents-core';
import * as ai from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import fc from 'fast-check';
import { createAgent, humanInTheLoopMiddleware, tool } from 'langchain';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { approvals as forAiSdk } from '../../src/adapters/ai-sdk.js';
import { approvals as forLangChain } from '../../src/adapters/langchain.js';
import { approvals as forOpenAi } from '../../src/adapters/openai-agents.js';
import { withinLimit } from '../../src/adapters/people.js';
import { createService, tokenOf, unique } from './service.js';

// No framework may send a trace anywhere, whatever this machine's environment says.
for (const name of Object.keys(process.env))
  if (/^LANG(CHAIN|SMITH)_/.test(name)) delete process.env[name];
openai.setTracingDisabled(true);

const service = await createService({});
await service.start();

const parameters = z.object({ euros: z.number() });
const APPROVE = { action: 'approve' };
const REJECT = { action: 'reject', text: 'Too much.' };

/** The user's side of one run. `start` and `restart` each build the agent anew, as a new process would. */
function scene(framework: Framework, amounts: number[], settings = {}) {
  const [paid, heard, waits] = [[] as number[], [] as string[], [] as string[]];
  const runId = unique('run');
  const options = {
    url: service.address,
    token: tokenOf('bot'),
    retryForMs: 120_000,
    Command,
    onWait: (taskId: string) => waits.push(taskId),
    ...settings,
  };
  const pay = async ({ euros }: { euros: number }) => {
    if (euros === 13) throw new Error('The bank is closed.');
    paid.push(euros);
    return `Paid ${euros}.`;
  };
  async function task(nth = 0) {
    await vi.waitUntil(() => waits[nth], { timeout: 150_000 });
    return waits[nth];
  }
  return { paid, heard, runId, task, ...framework({ amounts, pay, heard, runId, options }) };
}

type Framework = (given: {
  amounts: number[];
  pay(args: { euros: number }): Promise<string>;
  /** Gets all that the model is sent once its calls have results, as JSON. */
  heard: string[];
  runId: string;
  options: object;
}) => { start(signal?: AbortSignal): Promise<unknown>; restart(): Promise<unknown> };

function langChain(middleware = {}): Framework {
  return ({ amounts, pay, heard, runId, options }) => {
    class Model extends BaseChatModel {
      _llmType() {
        return 'fake';
      }
      bindTools = () => this;
      async _generate(messages) {
        const isOver = messages.at(-1).type === 'tool';
        if (isOver) heard.push(JSON.stringify(messages.map(({ content }) => content)));
        const calls = amounts.map((euros, n) => ({
          id: `call_${n}`,
          name: 'pay',
          args: { euros },
        }));
        const message = new AIMessage(isOver ? 'Done.' : { content: '', tool_calls: calls });
        return { generations: [{ text: '', message }] };
      }
    }
    const checkpointer = new MemorySaver();
    async function go(input, signal?: AbortSignal) {
      const agent = createAgent({
        model: new Model({}),
        tools: [tool(pay, { name: 'pay', description: 'Pays.', schema: parameters })],
        middleware: [humanInTheLoopMiddleware({ interruptOn: { pay: true }, ...middleware })],
        checkpointer,
      });
      const config = { configurable: { thread_id: runId }, signal };
      return (await forLangChain(options).invoke(agent, input, config)).messages.at(-1)?.content;
    }
    return {
      start: (signal) => go({ messages: [{ role: 'user', content: 'Pay the bills.' }] }, signal),
      restart: () => go(null),
    };
  };
}

const openAiAgents: Framework = ({ amounts, pay, heard, runId, options }) => {
  async function getResponse({ input }) {
    const isOver = input.at(-1).type === 'function_call_result';
    if (isOver) heard.push(JSON.stringify(input));
    const calls = amounts.map((euros, n) => ({
      type: 'function_call',
      callId: `call_${n}`,
      name: 'pay',
      arguments: JSON.stringify({ euros }),
    }));
    const content = [{ type: 'output_text', text: 'Done.' }];
    const done = { type: 'message', role: 'assistant', status: 'completed', content };
    return { usage: new openai.Usage(), output: isOver ? [done] : calls };
  }
  let saved = '';
  async function go(begin: (agent, run) => Promise<unknown>, signal?: AbortSignal) {
    const tools = [
      openai.tool({
        name: 'pay',
        description: 'Pays.',
        parameters,
        needsApproval: true,
        execute: pay,
      }),
    ];
    const agent = new openai.Agent({ name: 'payer', model: { getResponse }, tools });
    const modelProvider = { getModel: () => agent.model };
    const runner = new openai.Runner({ modelProvider, tracingDisabled: true });
    const run = (input) => runner.run(agent, input);
    const onPause = (state: object) => {
      saved = state.toString();
    };
    const from = await begin(agent, run);
    return (await forOpenAi(options).finish(from, run, { runId, signal, onPause })).finalOutput;
  }
  return {
    start: (signal) => go((_, run) => run('Pay the bills.'), signal),
    restart: () => go(async (agent, run) => run(await openai.RunState.fromString(agent, saved))),
  };
};

const aiSdk: Framework = ({ amounts, pay, heard, runId, options }) => {
  const model = new MockLanguageModelV3({
    async doGenerate({ prompt }) {
      const isOver = prompt.at(-1)?.role === 'tool';
      if (isOver) heard.push(JSON.stringify(prompt));
      const calls = amounts.map((euros, n) => ({
        type: 'tool-call',
        toolCallId: `call_${n}`,
        toolName: 'pay',
        input: JSON.stringify({ euros }),
      }));
      return {
        content: isOver ? [{ type: 'text', text: 'Done.' }] : calls,
        finishReason: { unified: isOver ? 'stop' : 'tool-calls' },
        usage: { inputTokens: {}, outputTokens: {} },
        warnings: [],
      };
    },
  });
  const tools = { pay: ai.tool({ inputSchema: parameters, needsApproval: true, execute: pay }) };
  let saved = '';
  async function go(history: ai.ModelMessage[], signal?: AbortSignal) {
    const onPause = (messages: object) => {
      saved = JSON.stringify(messages);
    };
    const result = await forAiSdk(options).run(
      history,
      (messages) => ai.generateText({ model, tools, messages }),
      { contextId: runId, signal, onPause },
    );
    return result.text;
  }
  return {
    start: (signal) => go([{ role: 'user', content: 'Pay the bills.' }], signal),
    restart: () => go(JSON.parse(saved)),
  };
};

const ALL_FOUR = ['approve', 'edit', 'reject', 'respond'];
const FRAMEWORKS: [string, Framework, string[]][] = [
  ['LangChain', langChain(), ALL_FOUR],
  [
    'LangChain, with an interrupt for each call',
    langChain({ interruptMode: 'per_call' }),
    ALL_FOUR,
  ],
  ['the OpenAI Agents SDK', openAiAgents, ['approve', 'reject']],
  ['the AI SDK', aiSdk, ['approve', 'reject']],
];

describe.concurrent.each(FRAMEWORKS)('%s', (_, framework, decisions) => {
  test('each decision reaches its own call, and the trail has the story', async () => {
    const run = scene(framework, [900, 40, 13]);
    const result = run.start();
    const id = await run.task();
    expect((await service.roundOf(id)).requests).toMatchObject([
      { key: 'pay', args: { euros: 900 }, decisions },
      { key: 'pay_2', args: { euros: 40 } },
      { key: 'pay_3', args: { euros: 13 } },
    ]);
    await service.answer('ana', id, { pay_3: APPROVE, pay_2: APPROVE });
    expect(run.paid).toEqual([]);
    await service.answer('ana', id, { pay: REJECT });
    // LangChain lets a tool's error end the run if a middleware wraps the call.
    const threw = await result.then(
      () => undefined,
      (error) => error,
    );
    expect(threw?.message ?? run.heard.join()).toMatch(/The bank is closed|An error occurred/);
    if (!threw) expect(run.heard.join()).toContain('Reason: Too much.');
    expect(run.paid).toEqual([40]);

    const task = await service.as('ana').task(id).get();
    expect(task).toMatchObject({ title: 'Pay the bills.', contextId: run.runId });
    expect(task.trail[1]).toMatchObject({
      conversation: expect.arrayContaining([{ role: 'user', text: 'Pay the bills.' }]),
    });
    expect(task.trail.flatMap((entry) => ('outcome' in entry ? entry.outcome : []))).toEqual(
      threw ? ['not-run', 'unknown', 'unknown'] : ['not-run', 'succeeded', 'failed'],
    );
  });

  test.runIf(decisions.includes('edit'))('an edit runs, and an answer stands in', async () => {
    const run = scene(framework, [900, 40]);
    const result = run.start();
    await service.answer('ana', await run.task(), {
      pay: { action: 'edit', args: { euros: 90 } },
      pay_2: { action: 'respond', text: 'That was paid in cash.' },
    });
    await result;
    expect(run.paid).toEqual([90]);
    expect(run.heard.join()).toContain('That was paid in cash.');
  });

  test('an expiry, a cancel and an error are no yes', async () => {
    const late = scene(framework, [40], { timeoutSecs: 1 });
    const canceled = scene(framework, [40]);
    const refused = scene(framework, [40], { roles: ['board'] });
    const results = [late.start(), canceled.start()];
    await expect(refused.start()).rejects.toThrow('may ask only');
    await service
      .as('operator')
      .task(await canceled.task())
      .cancel();
    expect(await Promise.all(results)).toEqual(['Done.', 'Done.']);
    expect([late.paid, canceled.paid, refused.paid]).toEqual([[], [], []]);
    expect(late.heard.join()).toContain('No one approved this call in time');
    expect(canceled.heard.join()).toContain('was canceled');
  });

  test('after a restart it finds its request, and another run with the same calls asks anew', async () => {
    const run = scene(framework, [40, 50]);
    const dying = new AbortController();
    const first = run.start(dying.signal);
    const id = await run.task();
    dying.abort();
    await expect(first).rejects.toThrow();
    await service.answer('ana', id, { pay: APPROVE });
    const result = run.restart();
    expect(await run.task(1)).toBe(id);
    await service.answer('ana', id, { pay_2: REJECT });
    expect(await result).toBe('Done.');
    expect(run.paid).toEqual([40]);

    const other = scene(framework, [40, 50], { timeoutSecs: undefined });
    const ended = other.start();
    expect(await other.task()).not.toBe(id);
    await service
      .as('operator')
      .task(await other.task())
      .cancel();
    await ended;
  });
});

describe.concurrent('LangGraph', () => {
  /** A graph of one node, whose result is what that gives. */
  function graphOf(node: () => unknown, settings = {}) {
    return scene(
      ({ options, runId }) => {
        const graph = new StateGraph(Annotation.Root({ got: Annotation<unknown> }))
          .addNode('node', async () => ({ got: await node() }))
          .addEdge(START, 'node')
          .compile({ checkpointer: new MemorySaver() });
        const config = { configurable: { thread_id: runId } };
        const start = async () => (await forLangChain(options).invoke(graph, {}, config)).got;
        return { start, restart: start };
      },
      [],
      settings,
    );
  }

  test('a bare interrupt is a question, a yes or no, a form, or a request as it is written', async () => {
    const run = graphOf(() => [
      interrupt('Which city?'),
      interrupt('Which city?'),
      interrupt({ question: 'Send it?', to: 'Oslo' }, { responseSchema: z.boolean() }),
      interrupt('How much?', { responseSchema: parameters }),
      interrupt({ kind: 'approval', tool: 'send', roles: ['legal'] }),
    ]);
    const result = run.start();
    const answers = [
      { question: { action: 'respond', text: 'Oslo' } },
      { question: { action: 'respond', text: 'Rome' } },
      { interrupt: REJECT },
      { form: { action: 'accept', content: { euros: 4 } } },
      { send: APPROVE },
    ];
    for (const [nth, answer] of answers.entries())
      await service.answer('lea', await run.task(nth), answer);
    expect(await result).toEqual([
      'Oslo',
      'Rome',
      false,
      { euros: 4 },
      { ...APPROVE, by: ['lea'] },
    ]);
  });

  test('one answer never counts twice in a release that gives two interrupts one id', async () => {
    const run = scene(({ options, runId }) => {
      const graph = {
        invoke: async () => ({ __interrupt__: [{ id: runId, value: 'Refund 40?' }] }),
      };
      const start = () => forLangChain(options).invoke(graph, {}, {});
      return { start, restart: start };
    }, []);
    const refused = expect(run.start()).rejects.toThrow('one answer could count for both');
    await service.answer('ana', await run.task(), { question: { action: 'respond', text: 'Yes' } });
    await refused;
  });

  test('an interrupt is never resumed with a guess', async () => {
    const unclear = () => interrupt({ question: 'Go on?' });
    await expect(graphOf(unclear).start()).rejects.toThrow("bare: 'approval'");
    const [yesOrNo, question] = [{ bare: 'approval' }, { bare: 'question' }].map((settings) =>
      graphOf(unclear, { ...settings, timeoutSecs: 1 }).start(),
    );
    const interruptOn = { pay: { allowedDecisions: ['approve'] } };
    const unrefusable = scene(langChain({ interruptOn }), [40], { timeoutSecs: 1 });
    await Promise.all([
      expect(yesOrNo).resolves.toBe(false),
      expect(question).rejects.toThrow('expired'),
      expect(unrefusable.start()).rejects.toThrow('cannot be rejected'),
    ]);
    expect(unrefusable.paid).toEqual([]);
  });

  test('a node that runs again on resume raises the same request, and no one is asked twice', async () => {
    const [bot, tool] = [service.as('bot'), unique('ship')];
    const asking = {
      idempotencyKey: tool,
      requests: [{ key: 'k', kind: 'approval' as const, tool }],
    };
    const tasks: string[] = [];
    const graph = new StateGraph(Annotation.Root({ got: Annotation<unknown> }))
      .addNode('node', async () => {
        tasks.push((await bot.ask(asking)).taskId);
        return { got: interrupt('And then?') };
      })
      .addEdge(START, 'node')
      .compile({ checkpointer: new MemorySaver() });
    const config = { configurable: { thread_id: tool } };
    const stopped = graph.invoke({}, config);
    const { id } = await bot.submitRequests(asking);
    await service.answer('ana', id, { k: APPROVE });
    await stopped;
    await graph.invoke(new Command({ resume: 'Rest.' }), config);
    expect(tasks).toEqual([id, id]);
    const { trail } = await bot.task(id).get();
    expect(trail.filter(({ type }) => type === 'input.requested')).toHaveLength(1);
  });
});

test('every adapter waits through a kill -9 of the service', async () => {
  const runs = FRAMEWORKS.map(([, framework]) => scene(framework, [40]));
  const results = runs.map((run) => run.start());
  for (const run of runs) await service.roundOf(await run.task());
  await service.restart();
  for (const run of runs) await service.answer('ana', await run.task(), { pay: APPROVE });
  await Promise.all(results);
  expect(runs.map(({ paid }) => paid)).toEqual(runs.map(() => [40]));
});

test('a conversation of any length is cut to its latest messages, within the limit', () => {
  const text = fc.tuple(fc.string({ unit: 'binary', minLength: 1 }), fc.nat(3000));
  fc.assert(
    fc.property(fc.array(text, { minLength: 1, maxLength: 80, size: 'max' }), (texts) => {
      const all = texts.map(([piece, times], n) => ({
        role: 'user' as const,
        text: `${n} ${piece.repeat(times)}`,
      }));
      const kept = withinLimit(all);
      expect(Buffer.byteLength(JSON.stringify(kept))).toBeLessThanOrEqual(256 * 1024);
      expect(kept.map(({ text }) => Number.parseInt(text, 10))).toEqual(
        [...all.keys()].slice(-kept.length),
      );
    }),
    { seed: 18, numRuns: 20 },
  );
});
