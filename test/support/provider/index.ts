// @ts-nocheck: tests have no types, and the type-checked soak imports this.
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { anthropic } from './anthropic.js';
import { bedrock } from './bedrock.js';
import { chat, deepseek } from './chat.js';
import { gemini } from './gemini.js';
import { isReasoningModel } from './openai.js';
import { sendError, sendStream } from './play.js';
import { responses } from './responses.js';
import { checkConversation, demand } from './rules.js';
import type { Api, Conversation, ErrorTurn, ModelRequest, Turn, Wire } from './types.js';

export type { Api, ModelRequest, Turn };
export type Provider = Awaited<ReturnType<typeof startProvider>>;

type Step = Turn | ((request: ModelRequest) => Turn | Promise<Turn>);

interface Script {
  cue: string;
  requests: ModelRequest[];
  steps: Step[] | Step;
  /** The model's context, in tokens. */
  window: number;
  /** Whether `requests` is filled. A long run would hold every conversation in memory. */
  keep: boolean;
  /** By turn and first message. */
  attempts: Map<string, number>;
}

const DIALECTS = {
  anthropic,
  'openai-responses': responses,
  'openai-chat': chat,
  deepseek,
  gemini,
  bedrock,
};

/** The turn that asks a person. */
export function ask(prompt: string): Turn {
  return { calls: [{ tool: 'tool-request-input', args: { prompt } }] };
}

/**
 * A model provider on loopback that speaks six wire formats and refuses what the real ones do.
 * The path picks the format, and a model named `deepseek…` gets DeepSeek's.
 */
export async function startProvider({ keyless = false } = {}) {
  const apiKey = `sk-fake-${unique()}`;
  const scripts = new Map<string, Script>();
  const violations: { api: Api; reason: string; body: Wire }[] = [];
  /** By call id: the reasoning that must come back with it. */
  const reasoned = new Map<string, string>();

  async function serve(incoming: IncomingMessage, response: ServerResponse) {
    const { headers, url } = incoming;
    const body: Wire = await json(incoming).catch(() => undefined);
    const api = incoming.method === 'POST' ? apiOf(url.split('?')[0], body) : undefined;
    if (!api) return sendError(response, chat, { status: 404 });
    const dialect = DIALECTS[api];
    const refuse = (message: string) => sendError(response, dialect, { status: 400, message });

    const key = dialect.keyOf(headers);
    if (!keyless && key !== apiKey) return sendError(response, dialect, dialect.unauthorized(key));

    let conversation: Conversation;
    try {
      if (!dialect.serves) {
        demand(typeof body?.model === 'string', 'the body must be JSON that names a model');
        demand(body.stream === true, 'this provider only streams');
      }
      conversation = dialect.read(body, headers);
      for (const option of ['tool_choice', 'parallel_tool_calls']) {
        demand(
          !(option in body) || conversation.tools.length > 0,
          `'${option}' is only allowed when 'tools' are specified`,
        );
      }
      checkConversation(conversation, reasoned);
    } catch (error) {
      violations.push({ api, reason: error.message, body });
      return refuse(error.message);
    }

    const opening = openingOf(conversation);
    const script = scriptFor(opening, scripts);
    if (!script) return refuse('no script has a cue that the first message contains');
    const summary = summarise(conversation);
    const attempt = count(script.attempts, digestOf(`${summary.turn} ${opening}`));
    const maxTokens =
      body.max_tokens ??
      body.max_completion_tokens ??
      body.max_output_tokens ??
      body.generationConfig?.maxOutputTokens ??
      body.inferenceConfig?.maxTokens;
    const tokens = Math.ceil(Number(headers['content-length'] ?? 0) / 4);
    const sent = { maxTokens, tokens, overflowed: tokens > script.window, url, body, headers };
    const request = { api, ...conversation, ...summary, ...sent, attempt, aborted: false };
    if (script.keep) script.requests.push(request);
    if (request.overflowed)
      return sendError(response, dialect, overflow(api, tokens, script.window));

    let dropped = false;
    response.on('close', () => {
      request.aborted = !response.writableEnded && !dropped;
    });

    try {
      const step = Array.isArray(script.steps) ? script.steps[request.turn] : script.steps;
      const whole = await (typeof step === 'function' ? step(request) : step);
      if (!whole) return refuse(`the script has no turn ${request.turn}`);
      const turn: Turn =
        whole.tokens > maxTokens ? { ...whole, calls: [], stop: 'max_tokens' } : whole;
      if (turn.error) return sendError(response, dialect, turn.error);

      const reasoning = reasoningOf(turn, api, body.model);
      const calls = (turn.calls ?? []).map(({ id, tool, args = {}, rawArgs }) => ({
        id: id ?? dialect.callPrefix + unique(),
        tool,
        json: rawArgs ?? JSON.stringify(args),
      }));
      if (reasoning !== undefined) for (const { id } of calls) reasoned.set(id, reasoning);
      const output = Math.min(turn.tokens ?? 10, maxTokens ?? Infinity);
      const counted = { input: tokens, output, cacheRead: 0, cacheWrite: 0, ...turn.usage };
      const usage = turn.usage === false ? undefined : counted;
      const reply = { ...turn, reasoning, calls, usage };
      await sendStream(response, { dialect, turn, reply, body });
      dropped = turn.then === 'drop';
    } catch (error) {
      if (response.headersSent) response.destroy();
      else refuse(`the script threw: ${error.message}`);
    }
  }

  // An idle connection that the server closes can race with a request, and cost a retry.
  const server = createServer({ keepAliveTimeout: 0 }, serve).listen(0, '127.0.0.1');
  await once(server, 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    apiKey,
    /** Requests that were refused for breaking a rule. A wrong key is not counted. */
    violations,
    /** Plays `steps` to every conversation whose first message contains the cue. */
    script(steps: Step[] | Step, { cue = `cue-${unique()}`, window = Infinity, keep = true } = {}) {
      const requests: ModelRequest[] = [];
      scripts.set(cue, { cue, requests, steps, window, keep, attempts: new Map() });
      return { cue, requests };
    },
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}

function apiOf(path: string, body: Wire): Api | undefined {
  if (path === '/v1/messages') return 'anthropic';
  if (gemini.serves(path)) return 'gemini';
  if (bedrock.serves(path)) return 'bedrock';
  const route = path.replace(/^\/v1/, '');
  if (route === '/responses') return 'openai-responses';
  if (route !== '/chat/completions') return undefined;
  return String(body?.model).startsWith('deepseek') ? 'deepseek' : 'openai-chat';
}

/** How each API says that a request is too long. */
function overflow(api: Api, tokens: number, window: number): ErrorTurn {
  const messages: Partial<Record<Api, string>> = {
    anthropic: `prompt is too long: ${tokens} tokens > ${window} maximum`,
    gemini: `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${window}).`,
    bedrock: 'Input is too long for requested model.',
  };
  if (messages[api]) return { status: 400, message: messages[api] };
  const message = `This model's maximum context length is ${window} tokens. You requested ${tokens}.`;
  return { status: 400, code: 'context_length_exceeded', message };
}

/** Chat Completions has reasoning only as plain text, and none from OpenAI's own models. */
function reasoningOf({ reasoning }: Turn, api: Api, model: string) {
  if (api !== 'openai-chat' && api !== 'deepseek') return reasoning;
  return isReasoningModel(model) ? undefined : reasoning || undefined;
}

/** All that the user said before the model first spoke. */
function openingOf({ messages }: Conversation) {
  const end = messages.findIndex(({ role }) => role !== 'user');
  return (end < 0 ? messages : messages.slice(0, end)).map(({ text }) => text).join('\n');
}

/** The script whose cue ends last in the text, or else the one with an empty cue. */
function scriptFor(text: string, scripts: Map<string, Script>) {
  const endOf = ({ cue }: Script) => text.lastIndexOf(cue) + cue.length;
  const matching = [...scripts.values()].filter(({ cue }) => cue && text.includes(cue));
  matching.sort((a, b) => endOf(b) - endOf(a) || b.cue.length - a.cue.length);
  return matching[0] ?? scripts.get('');
}

function summarise({ messages }: Conversation) {
  const replies = messages.filter((message) => message.role === 'assistant');
  const toolOf = new Map(replies.flatMap(({ calls }) => calls.map(({ id, tool }) => [id, tool])));
  return {
    turn: replies.length,
    userTexts: messages.flatMap(({ role, text }) => (role === 'user' && text ? text : [])),
    results: messages
      .filter((message) => message.role === 'tool')
      .map(({ id, text, isError }) => ({ tool: toolOf.get(id), text, isError })),
  };
}

/** How often the key was counted before. */
function count(counts: Map<string, number>, key: string) {
  const before = counts.get(key) ?? 0;
  counts.set(key, before + 1);
  return before;
}

function digestOf(text: string) {
  return createHash('sha256').update(text).digest('base64');
}

function unique() {
  return randomBytes(12).toString('hex');
}
