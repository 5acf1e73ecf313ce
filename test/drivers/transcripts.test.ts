import { MockActivityEnvironment } from '@temporalio/testing';
import { pino } from 'pino';
import { afterAll, afterEach, expect, test } from 'vitest';
import { openProvider } from '../../activities/model/provider.js';
import { Meter } from '../../activities/model/spending.js';
import { startProvider } from '../support/provider/index.js';

const provider = await startProvider({ keyless: true });
afterAll(() => provider.close());
afterEach(() => expect(provider.violations.splice(0).map(({ reason }) => reason)).toEqual([]));

const MODELS = [
  ['anthropic', 'claude-sonnet-5'],
  ['openai-responses', 'gpt-5.5'],
  ['openai-chat', 'o3-mini'],
];

/** The next turn of a conversation in which a call with each id has had its result. */
async function turnAfter(ids: string[], [api, model]: string[], cue: string, later = []) {
  const driver = { api, model, endpoint: `${provider.url}/v1` };
  const ask = await openProvider(driver, { maxTokens: 4000 }, pino({ enabled: false }));
  const calls = ids.map((toolCallId) => ({ toolCallId, toolName: 't' }));
  const transcript = [
    { role: 'user', parts: [{ text: cue }] },
    {
      role: 'assistant',
      content: calls.map((call) => ({ type: 'tool-call', ...call, input: {} })),
    },
    ...calls.map((call) => ({ role: 'tool', ...call, text: call.toolCallId })),
    ...later,
  ];
  const call = {
    signal: new AbortController().signal,
    onText() {},
    onRestart() {},
    meter: new Meter(),
  };
  return new MockActivityEnvironment().run(() => ask(transcript, call));
}

test.each(MODELS)(
  "%s is sent another provider's call ids in a form that it takes",
  async (...model) => {
    const ids = ['functions.t:0', 'functions_t_0', 'functions.t.0', `call_${'x'.repeat(90)}`];
    const chat = provider.script(() => ({ text: 'Done.' }));
    await turnAfter(ids, model, chat.cue);
    await turnAfter(ids, model, chat.cue);
    const [first, second] = chat.requests;
    expect(first.results.map(({ tool, text }) => [tool, text])).toEqual(ids.map((id) => ['t', id]));
    expect(second.body).toEqual(first.body);
  },
);

test('a compatible server gets its own ids back', async () => {
  const chat = provider.script(() => ({ text: 'Done.' }));
  await turnAfter(['functions.t:0'], ['openai-chat', 'kimi-k2'], chat.cue);
  expect(chat.requests[0].messages[1].calls[0].id).toBe('functions.t:0');
});

test.each(MODELS)('%s takes a task that a hook reopened after an empty reply', async (...model) => {
  const chat = provider.script(({ turn }) => (turn < 3 ? {} : { text: 'Paid 5.' }));
  const { entry, usage } = await turnAfter(['a'], model, chat.cue);
  expect([entry.content, usage.outputTokens]).toEqual([[], 20]);

  const feedback = { role: 'user', parts: [{ text: 'Say what you did.' }] };
  const next = await turnAfter(['a'], model, chat.cue, [entry, feedback]);
  expect(next.entry.content).toMatchObject([{ text: 'Paid 5.' }]);
});
