/** A language model that the user made with an AI SDK package, whose requests we cannot mend. */

import type {
  LanguageModelV2StreamPart,
  LanguageModelV3,
  LanguageModelV3Message,
  LanguageModelV3StreamPart,
  SharedV3ProviderOptions,
} from '@ai-sdk/provider';
import type { AiSdkDriver } from '../../src/agents/config.js';
import { UserError } from '../../src/core/errors.js';
import { isObject, type Json, type JsonObject } from '../../src/core/json.js';
import type { Logger } from '../../src/lib/log.js';
import { type Connection, fatal, type Hints } from './model.js';
import { NAME_MARK } from './prompt.js';

const SPECIFICATIONS = ['v2', 'v3', 'v4'];

const HINTS: Hints = {
  key: 'Check the key or credentials that the model was created with.',
  model: "Check the model's id, and its provider's baseURL.",
  endpoint: "its provider's baseURL",
  maxTokens: 'maxTokens (in a manifest, inference.max_tokens)',
};

/** Gemini demands `items` of every array, and has no way to say that anything will do. */
const ANY_SCALAR = { anyOf: [{ type: 'string' }, { type: 'number' }, { type: 'boolean' }] };

export async function connectAiSdk(driver: AiSdkDriver, log: Logger): Promise<Connection> {
  const model = languageModelOf(await driver.load(log), driver);
  const provider = String(model.provider);
  const isAnthropic = /(^|\.)anthropic(\.|$)/.test(provider);
  const isBedrock = provider === 'amazon-bedrock';
  const isResponses = provider.endsWith('.responses');
  const isV4 = String(model.specificationVersion) === 'v4';
  // From v4 on, Google's package sends JSON Schema as it is.
  const needsGeminiSchemas = !isV4 && /^google\.(generative-ai|vertex\.chat)/.test(provider);

  return {
    api: isAnthropic ? 'anthropic' : isResponses ? 'openai-responses' : 'ai-sdk',
    hints: HINTS,
    listing: { model: String(model.modelId), provider },
    mayRound: true,
    providerOptions: providerOptionsOf(driver, isResponses),
    callIds: isAnthropic || isBedrock ? /^[\w-]{1,64}$/ : isResponses ? /^.{1,64}$/ : undefined,
    model: {
      async doStream(options) {
        let prompt = withResultsJoined(options.prompt.map(withoutNameMarks));
        if (isBedrock) prompt = withBedrockDocuments(prompt);
        if (isV4) prompt = prompt.map(withTaggedFiles);
        const tools = options.tools?.map((tool) =>
          needsGeminiSchemas && tool.type === 'function'
            ? { ...tool, inputSchema: geminiSchemaOf(tool.inputSchema as Json) as JsonObject }
            : tool,
        );
        const sent = { ...options, prompt, tools, includeRawChunks: isBedrock };
        const { stream, response } = await model.doStream(sent);
        if (response?.headers?.['content-type']?.startsWith('text/html')) {
          throw fatal(`The model provider answered with a web page. Check ${HINTS.endpoint}.`);
        }
        const current = new TransformStream<StreamPart, LanguageModelV3StreamPart>({
          transform: (part, output) => output.enqueue(currentFormOf(part)),
        });
        // With the signal, a cancel also ends a model that takes no notice of it.
        return { stream: stream.pipeThrough(current, { signal: options.abortSignal }) };
      },
    },
  };
}

function languageModelOf(given: unknown, { artifact }: AiSdkDriver): LanguageModelV3 {
  const { specificationVersion: version, doStream } = Object(given);
  const refuse = (reason: string) =>
    new UserError(`Cannot use the model of ${artifact}: ${reason}`);
  if (typeof doStream !== 'function') {
    const kind =
      typeof given === 'function' ? 'a provider or a function' : `of type ${typeof given}`;
    throw refuse(
      `it is ${version && typeof given === 'object' ? 'another kind of model' : kind}, and not an AI SDK language model such as google('gemini-3-pro').`,
    );
  }
  if (!SPECIFICATIONS.includes(version)) {
    throw refuse(
      `it follows the AI SDK's specification ${version}. Use a release of its package for AI SDK 5, 6 or 7 (${SPECIFICATIONS.join(', ')}).`,
    );
  }
  return given as LanguageModelV3;
}

function providerOptionsOf(driver: AiSdkDriver, isResponses: boolean): SharedV3ProviderOptions {
  const options = { ...driver.providerOptions };
  // The package would refer to items that OpenAI has stored, and a task may wait for longer than they last.
  if (isResponses) options.openai = { store: false, ...(options.openai as JsonObject) };
  return options as SharedV3ProviderOptions;
}

/** The mark cannot be cut from this model's requests, so the name goes with an underscore before it. */
function withoutNameMarks(message: LanguageModelV3Message): LanguageModelV3Message {
  if (message.role === 'system') return message;
  const plain = (name: string) => name.replace(NAME_MARK, '_');
  const content = message.content.map((part) =>
    'toolName' in part
      ? { ...part, toolName: plain(part.toolName), toolCallId: plain(part.toolCallId) }
      : part,
  );
  return { ...message, content } as LanguageModelV3Message;
}

/** Packages expect a turn's results in one message, as the SDK sends them. Gemini takes no other form. */
function withResultsJoined(prompt: LanguageModelV3Message[]): LanguageModelV3Message[] {
  const joined: LanguageModelV3Message[] = [];
  for (const message of prompt) {
    const last = joined.at(-1);
    if (message.role === 'tool' && last?.role === 'tool') {
      joined[joined.length - 1] = { ...message, content: [...last.content, ...message.content] };
    } else {
      joined.push(message);
    }
  }
  return joined;
}

/** Bedrock takes a document only beside text, and under a unique name of a few plain characters. */
function withBedrockDocuments(prompt: LanguageModelV3Message[]): LanguageModelV3Message[] {
  let count = 0;
  return prompt.map((message) => {
    if (message.role !== 'user') return message;
    const content = message.content.map((part) => {
      if (part.type !== 'file') return part;
      const words = part.filename?.slice(0, 100).match(/[a-z\d-]+/gi) ?? [];
      return { ...part, filename: [...words, `(${++count})`].join(' ') };
    });
    if (content.every(({ type }) => type === 'file')) {
      content.push({ type: 'text', text: '(attached)' });
    }
    return { ...message, content };
  });
}

/** Of what Holdpoint sends, a file's data is all that has another form in specification v4. */
function withTaggedFiles(message: LanguageModelV3Message): LanguageModelV3Message {
  if (message.role !== 'user') return message;
  const content = message.content.map((part) =>
    part.type === 'file' ? { ...part, data: { type: 'data', data: part.data } } : part,
  );
  return { ...message, content } as LanguageModelV3Message;
}

/**
 * Mends what Google's package passes on and Gemini refuses: an array with no one schema for its
 * items, and a required property that is not described. Arguments are checked against the original.
 */
function geminiSchemaOf(schema: Json): Json {
  if (Array.isArray(schema)) return schema.map(geminiSchemaOf);
  if (!isObject(schema)) return schema;
  const mended = { ...schema };
  for (const key of ['items', 'prefixItems', 'anyOf', 'oneOf', 'allOf']) {
    if (schema[key]) mended[key] = geminiSchemaOf(schema[key]);
  }
  for (const key of ['properties', '$defs', 'definitions']) {
    if (!isObject(schema[key])) continue;
    const entries = Object.entries(schema[key]).map(([name, each]) => [name, geminiSchemaOf(each)]);
    mended[key] = Object.fromEntries(entries);
  }
  const { type, items, prefixItems = items, required, properties } = mended;
  if ([type].flat().includes('array') && !(isObject(items) && Object.keys(items).length > 0)) {
    mended.items = Array.isArray(prefixItems) ? { anyOf: prefixItems } : ANY_SCALAR;
  }
  if (Array.isArray(required)) {
    mended.required = required.filter((name) => Object.hasOwn(Object(properties), String(name)));
  }
  return mended;
}

type StreamPart = LanguageModelV2StreamPart | LanguageModelV3StreamPart;

/** The part's own shape decides, since middleware calls a model v3 whatever it wraps. */
function currentFormOf(part: StreamPart): LanguageModelV3StreamPart {
  if (part.type === 'raw' && isObject(part.rawValue)) {
    // Bedrock's package reports an exception in the stream without its name, which says if it can pass.
    const [type = '', fields] = Object.entries(part.rawValue)[0] ?? [];
    if (type.endsWith('Exception')) return { type: 'error', error: { ...Object(fields), type } };
  }
  if (part.type !== 'finish' || typeof part.finishReason !== 'string') {
    return part as LanguageModelV3StreamPart;
  }
  const { finishReason, usage } = part as Extract<LanguageModelV2StreamPart, { type: 'finish' }>;
  return {
    ...part,
    finishReason: { unified: finishReason === 'unknown' ? 'other' : finishReason, raw: undefined },
    usage: {
      inputTokens: {
        total: usage.inputTokens,
        noCache: undefined,
        cacheRead: usage.cachedInputTokens,
        cacheWrite: undefined,
      },
      outputTokens: { total: usage.outputTokens, text: undefined, reasoning: undefined },
    },
  };
}
