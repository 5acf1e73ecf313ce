import { createAmazonBedrock } from '@ai-sdk/amazon-bedrock';
import { createAnthropic } from '@ai-sdk/anthropic';
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { createOpenAI } from '@ai-sdk/openai';
import { MockActivityEnvironment } from '@temporalio/testing';
import { defaultSettingsMiddleware, simulateReadableStream, wrapLanguageModel } from 'ai';
import { pino } from 'pino';
import { afterAll, afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { summarise } from '../../activities/model/compaction.js';
import { openProvider } from '../../activities/model/provider.js';
import { Meter } from '../../activities/model/spending.js';
import { summaryEntry } from '../../src/core/compaction.js';
import { ask, startProvider, type Turn } from '../support/provider/index.js';

// What differs for a model that the user brings. conversation.test.ts has what is the same.

const provider = await startProvider();
const { url, apiKey } = provider;
afterAll(() => provider.close());
afterEach(() => expect(provider.violations.splice(0).map(({ reason }) => reason)).toEqual([]));

const google = createGoogleGenerativeAI({ baseURL: `${url}/v1beta`, apiKey });
const gemini = google('gemini-3-pro');
const bedrock = createAmazonBedrock({
  baseURL: url,
  region: 'eu-west-1',
  // An empty key keeps the package from taking one from the environment.
  apiKey: '',
  accessKeyId: 'MADEUPKEYID',
  secretAccessKey: 'made-up-secret',
  sessionToken: apiKey,
})('eu.anthropic.claude-sonnet-5');
const claude = createAnthropic({ baseURL: `${url}/v1`, apiKey })('claude-sonnet-5');
const gpt = createOpenAI({ baseURL: `${url}/v1`, apiKey })('gpt-5.5');
const wrapped = (model, middleware = {}) => wrapLanguageModel({ model, middleware });

const ASK = { name: 'tool-request-input', description: 'Asks.', parameters: { type: 'object' } };

function open(model, providerOptions?) {
  const driver = {
    api: 'ai-sdk',
    artifact: 'agent payer',
    providerOptions,
    load: async () => model,
  };
  return openProvider(driver, {}, pino({ enabled: false }));
}

/** Plays the turns to their end, and answers each call with a failure. Each turn is stored as JSON. */
async function converse(model, turns, options = {}) {
  const { tools = [ASK], parts = [], providerOptions, attempt = 1, signal } = options;
  const { cue, requests } = provider.script(turns);
  const next = await open(model, providerOptions);
  const transcript = [
    { role: 'system', prompt: 'Be brief.', tools },
    { role: 'user', parts: [{ text: cue }] },
    ...(parts.length > 0 ? [{ role: 'user', parts }] : []),
  ];
  const streamed = [];
  const call = { signal: signal ?? new AbortController().signal, onRestart() {} };
  const activity = new MockActivityEnvironment({ attempt }, { logger: pino({ enabled: false }) });
  for (const taken = []; ; ) {
    const turn = await activity.run(next, transcript, {
      ...call,
      meter: new Meter(),
      onText: (t) => streamed.push(t),
    });
    taken.push(turn);
    transcript.push(JSON.parse(JSON.stringify(turn.entry)));
    const calls = turn.entry.content.filter(({ type }) => type === 'tool-call');
    if (calls.length === 0) return { requests, turns: taken, streamed };
    for (const { toolCallId, toolName } of calls) {
      transcript.push({ role: 'tool', toolCallId, toolName, text: 'No.', isError: true });
    }
  }
}

function failure(model, turn: Turn, options?) {
  return converse(model, [turn], options).then(
    () => expect.unreachable(),
    ({ message, nonRetryable, nextRetryDelay }) => ({ message, nonRetryable, nextRetryDelay }),
  );
}

/** A model written by hand, which streams these parts. */
function playing(specificationVersion: string, chunks: object[]) {
  const sent = [];
  async function doStream(options) {
    sent.push(options);
    return { stream: simulateReadableStream({ chunks }) };
  }
  return { specificationVersion, provider: 'acme', modelId: 'one', doStream, sent };
}

const twoCalls = { calls: [...ask('A?').calls, { tool: 'constructor' }], reasoning: 'Unsure.' };

describe.each(Object.entries({ gemini, bedrock, claude, gpt }))('%s', (_name, model) => {
  test('says when it overflows, writes a summary, and reasons on after it', async () => {
    const steps = ({ tools, turn }) =>
      tools.length > 0 && turn === 0 ? twoCalls : { text: 'Fine.' };
    const { cue } = provider.script(steps, { window: 2000 });
    const next = await open(model);
    const call = {
      signal: new AbortController().signal,
      onText() {},
      onRestart() {},
      meter: new Meter(),
    };
    const opening = [
      { role: 'system', tools: [ASK] },
      { role: 'user', parts: [{ text: cue }] },
    ];
    async function withTurn(context, text) {
      const { entry } = await next(context, call);
      const calls = entry.content.filter(({ type }) => type === 'tool-call');
      const results = calls.map(({ toolCallId, toolName }) => ({
        role: 'tool',
        toolCallId,
        toolName,
        text,
      }));
      return [...context, entry, ...results];
    }

    const long = await withTurn(opening, 'word '.repeat(1000));
    await expect(next(long, call)).rejects.toThrow('context-limit');
    const summary = await summarise(long, { model: next, threshold: 0.8 }, call);
    const steered = { role: 'user', parts: [{ text: 'Hurry.' }] };
    const after = await withTurn(
      [...opening, summaryEntry(long.slice(2), summary), steered],
      'No.',
    );
    expect((await next(after, call)).entry.content).toMatchObject([{ text: 'Fine.' }]);
  });

  test.each([
    ['as it is', model],
    ['in middleware', wrapped(model)],
  ])('%s, it streams, and gets back its reasoning and each result', async (_how, given) => {
    const { requests, turns, streamed } = await converse(given, [
      twoCalls,
      { chunks: ['Gave ', 'up €.'] },
    ]);
    expect(streamed.join('|')).toMatch(/^Gave \|up €\.\|?$/);
    expect(turns[1].usage).toMatchObject({ outputTokens: 10 });
    expect(requests[1].messages[1].reasoning).toBe('Unsure.');
    expect(requests[1].results).toEqual(
      [ASK.name, '_constructor'].map((tool) => ({ tool, text: 'No.', isError: true })),
    );
  });

  test('an error points to settings that such a model has, and never shows its key', async () => {
    expect(await failure(model, { error: { status: 401, message: `Not ${apiKey}` } })).toEqual({
      nonRetryable: true,
      message: expect.stringMatching(/ 401 .*: Not \[key\]\. Check the key .* created with\.$/),
    });
    const page = { status: 200, headers: { 'content-type': 'text/html' }, body: '' };
    for (const turn of [{ error: { status: 404 } }, { error: page }]) {
      expect((await failure(model, turn)).message).toMatch(/Check .*provider's baseURL\.$/);
    }
    expect((await failure(model, { text: 'And', tokens: 1e6 })).message).toMatch(/Raise maxTokens/);
  });

  test('a number that may have been rounded is refused, and a short one is kept', async () => {
    const numbers = ['9007199254740993', '0.12345678901234567891', '9007199254740991'];
    const calls = numbers.map((n) => ({ tool: ASK.name, rawArgs: `{"a":[{"n":${n}}]}` }));
    const { turns } = await converse(model, [{ calls, quirk: 'whole-input' }, { text: 'Sorry.' }]);
    const inputs = turns[0].entry.content.filter(({ input }) => input).map(({ input }) => input);
    expect(inputs.pop()).toEqual({ a: [{ n: Number.MAX_SAFE_INTEGER }] });
    expect(Object.values(turns[0].malformed)).toEqual(
      inputs.map(() => expect.stringContaining('Write it as a string')),
    );
  });
});

test.each([
  [gemini, { status: 400, message: 'Bad.' }, true, /400 \(INVALID_ARGUMENT\): Bad\.$/],
  [
    gemini,
    { status: 400, message: 'It exceeds the maximum number of tokens allowed' },
    true,
    /^context-limit$/,
  ],
  [
    bedrock,
    { status: 403, message: 'No access.' },
    true,
    /403 \(AccessDeniedException\): No access\.$/,
  ],
  [
    bedrock,
    { status: 400, message: 'Input is too long for requested model.' },
    true,
    /^context-limit$/,
  ],
  [bedrock, { status: 429 }, false, /429 \(ThrottlingException\)/],
  [bedrock, { status: 424 }, false, /424 \(ModelErrorException\)/],
])(
  "a provider's error is named, and retried if it can pass (%#)",
  async (model, error, nonRetryable, cause) => {
    const message = expect.stringMatching(cause);
    expect(await failure(model, { error })).toEqual({ nonRetryable, message });
  },
);

test("an exception inside Bedrock's stream is judged by its name", async () => {
  expect(await failure(bedrock, { then: 'overloaded' })).toEqual({
    nonRetryable: false,
    message: 'The call to the model failed (throttlingException): Too many tokens, please wait.',
  });
  expect(await failure(bedrock, { then: { invalid: 'Bad schema.' } })).toEqual({
    nonRetryable: true,
    message: 'The call to the model failed (validationException): Bad schema.',
  });
});

test("the wait that Gemini asks for in an error's body is honoured", async () => {
  const details = [{ '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay: '36.5s' }];
  expect(await failure(gemini, { error: { status: 429, details } })).toMatchObject({
    nonRetryable: false,
    nextRetryDelay: 36_500,
  });
});

test.each([
  [gemini, 'MALFORMED_FUNCTION_CALL'],
  [bedrock, 'malformed_tool_use'],
])(
  'a call that the provider could not parse is asked for three times (%#)',
  async (model, stop) => {
    const message = `The model wrote a malformed call or reply (${stop}).`;
    expect(await failure(model, { stop }, { attempt: 2 })).toEqual({
      message,
      nonRetryable: false,
    });
    expect(await failure(model, { stop }, { attempt: 3 })).toEqual({ message, nonRetryable: true });
  },
);

test('a key that cannot be sent fails the task at once, and is not shown', async () => {
  const model = createGoogleGenerativeAI({ baseURL: url, apiKey: 'made-up\n"key"' })(
    'gemini-3-pro',
  );
  expect(await failure(model, {})).toEqual({
    nonRetryable: true,
    message: expect.stringMatching(/^The request cannot be sent[^"]*\[key\] is an invalid header/),
  });
});

function setVariable(name: string, value?: string) {
  vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

test('a key that is missing fails the task at once', async () => {
  setVariable('GOOGLE_GENERATIVE_AI_API_KEY', undefined);
  expect(await failure(createGoogleGenerativeAI({ baseURL: url })('gemini-3-pro'), {})).toEqual({
    nonRetryable: true,
    message: expect.stringContaining('API key is missing'),
  });
});

test.each([
  [403, true],
  [503, false],
])(
  "a package's own error is judged by its status %i, and shows no key",
  async (status, nonRetryable) => {
    setVariable('ACME_API_KEY', 'made-up-acme-key');
    const error = Object.assign(new Error('Not made-up-acme-key.'), { status });
    const model = { ...playing('v3', []), doStream: () => Promise.reject(error) };
    const message = `The model provider answered ${status}: Not [key].`;
    expect(await failure(model, {})).toEqual({ nonRetryable, message });
  },
);

test('Gemini is sent schemas within its subset', async () => {
  const schema = z.object({
    any: z.array(z.unknown()),
    pair: z.tuple([z.string(), z.number()]),
    items: z.array(z.object({ size: z.literal([1, 2]), note: z.string().max(9).nullable() })),
  });
  const loose = { type: 'object', required: ['id'], properties: { tags: { type: 'array' } } };
  const tools = [z.toJSONSchema(schema), loose].map((parameters, index) => ({
    name: `tool${index}`,
    parameters,
  }));
  const { requests } = await converse(gemini, [{ text: 'Fine.' }], { tools });
  expect(requests[0].tools[0].parameters).toMatchObject({
    required: ['any', 'pair', 'items'],
    properties: { pair: { items: { anyOf: [{ type: 'string' }, { type: 'number' }] } } },
  });
});

test('Bedrock is sent documents under names that it takes', async () => {
  const parts = ['Q1  report #2.final.pdf', '請求書.pdf', '請求書.pdf', undefined].map(
    (filename) => ({
      raw: btoa('%PDF-1.7'),
      mediaType: 'application/pdf',
      filename,
    }),
  );
  const { requests } = await converse(bedrock, [{ text: 'Seen.' }], { parts });
  const names = requests[0].body.messages[0].content.flatMap(
    ({ document }) => document?.name ?? [],
  );
  expect(names).toEqual(['Q1 report 2 final pdf (1)', 'pdf (2)', 'pdf (3)', '(4)']);
});

test.each([
  ['its own', claude],
  ['another', wrapped(claude, { overrideProvider: () => 'acme' })],
])("Anthropic's cache is used under %s name", async (_whose, model) => {
  const { requests } = await converse(model, [twoCalls, twoCalls, { text: 'Done.' }]);
  const { system, messages } = requests[2].body;
  const marked = messages.map(
    ({ content }) => content.filter((block) => block.cache_control).length,
  );
  expect([system[0].cache_control, marked]).toEqual([{ type: 'ephemeral' }, [0, 0, 1, 0, 1]]);
});

test('OpenAI is not asked to store what a task needs after a long pause', async () => {
  const providerOptions = { openai: { reasoningEffort: 'high' } };
  const { requests } = await converse(gpt, [{ text: 'Done.' }], { providerOptions });
  expect(requests[0].body).toMatchObject({ store: false, reasoning: { effort: 'high' } });
});

test("provider options and a middleware's settings reach the request", async () => {
  const model = wrapped(gemini, defaultSettingsMiddleware({ settings: { temperature: 0.2 } }));
  const providerOptions = { google: { thinkingConfig: { thinkingLevel: 'low' } } };
  const { requests } = await converse(model, [{ text: 'Done.' }], { providerOptions });
  expect(requests[0].body.generationConfig).toMatchObject({
    temperature: 0.2,
    ...providerOptions.google,
  });
});

// The tests above prove something only if the fakes refuse what the services refuse.
test.each([
  [gemini, /missing a thought_signature/, (b) => delete b.contents[1].parts[1].thoughtSignature],
  [gemini, /Corrupted/, (b) => (b.contents[1].parts[1].thoughtSignature = 'AAAA')],
  [
    gemini,
    /number of function response/,
    (b) => b.contents.push({ role: 'user', parts: [b.contents[2].parts.pop()] }),
  ],
  [gemini, /out of order/, (b) => b.contents[2].parts.reverse()],
  [
    gemini,
    /items: missing/,
    (b) => (b.tools[0].functionDeclarations[0].parameters = { type: 'array' }),
  ],
  [bedrock, /toolConfig field must be defined/, (b) => delete b.toolConfig],
  [
    bedrock,
    /signature/,
    (b) => (b.messages[1].content[0].reasoningContent.reasoningText.text += '!'),
  ],
  [bedrock, /must be passed back/, (b) => b.messages[1].content.shift()],
  [bedrock, /no result immediately after/, (b) => b.messages[2].content.pop()],
])('the fake refuses a spoiled request (%#)', async (model, reason, spoil) => {
  const { requests } = await converse(model, [twoCalls, { text: 'Done.' }]);
  const {
    url: path,
    body,
    headers: { 'content-length': _, ...headers },
  } = requests[1];
  spoil(body);
  const response = await fetch(url + path, { method: 'POST', headers, body: JSON.stringify(body) });
  expect([response.status, await response.text()]).toEqual([400, expect.stringMatching(reason)]);
  expect(provider.violations.splice(0)).toHaveLength(1);
});

describe('specifications', () => {
  const text = { type: 'text-delta', id: '0', delta: 'Done.' };
  const usage = { inputTokens: 7, outputTokens: 3, cachedInputTokens: 2 };
  const v2 = (finishReason) => playing('v2', [text, { type: 'finish', finishReason, usage }]);

  test.each([
    ['as it is', (model) => model],
    ['in middleware', wrapped],
  ])('a model of v2, %s, has its endings and usage read', async (_how, wrap) => {
    const { turns } = await converse(wrap(v2('stop')), []);
    expect(turns).toMatchObject([{ entry: { content: [{ text: 'Done.' }] }, usage }]);
    expect((await failure(wrap(v2('length')), {})).message).toMatch(/cut off/);
    expect(await failure(wrap(v2('unknown')), {})).toMatchObject({ nonRetryable: false });
  });

  test('a model of v4 gets files in its own form', async () => {
    const model = playing('v4', [text, { type: 'finish', finishReason: { unified: 'stop' } }]);
    await converse(model, [], { parts: [{ raw: 'AAAA', mediaType: 'image/png' }] });
    expect(model.sent[0].prompt[2].content[0].data).toEqual({ type: 'data', data: 'AAAA' });
  });

  test.each([
    ['google/gemini-3-pro', /^Cannot use the model of agent payer: it is of type string, and not/],
    [google, /it is a provider or a function/],
    [google.embedding('gemini-embedding-001'), /it is another kind of model/],
    [undefined, /it is of type undefined/],
    [playing('v1', []), /specification v1\. Use a release/],
  ])('what is no usable model is refused at the start (%#)', async (model, reason) => {
    await expect(open(model)).rejects.toThrow(reason);
  });
});

test('a cancel ends the turn of a model that takes no notice of it', async () => {
  const cancel = new AbortController();
  const stream = new ReadableStream({ pull: () => cancel.abort() }, { highWaterMark: 0 });
  const model = { ...playing('v3', []), doStream: async () => ({ stream }) };
  expect((await failure(model, {}, { signal: cancel.signal })).message).toMatch(/aborted/);
});
