import { setTimeout as sleep } from 'node:timers/promises';
import {
  type CallToolResult,
  type ElicitResult,
  type InputRequiredResult,
  isInputRequiredResult,
  type Tool as McpTool,
  UrlElicitationRequiredError,
} from '@modelcontextprotocol/client';
import type { InputRequest } from '../../../src/agents/authoring/input-required.js';
import type { RunContext } from '../../../src/agents/authoring/tool.js';
import { messageOf } from '../../../src/core/errors.js';
import { freeKey } from '../../../src/core/round.js';
import { mapValues } from '../json-value.js';
import { type Args, failure, notRun, type Step } from '../tool.js';
import { Answers, type ElicitationAnswer, fingerprint } from './answers.js';
import { type Ending, Exchange } from './exchange.js';
import type { Held, HeldCalls } from './held.js';
import type { Pool } from './pool.js';
import { elicitResultOf, forClient, outputOf, requestOf } from './translate.js';

/** Between requests to a server that says "not yet" and asks nothing. */
const POLL_MS = 250;

export interface Server {
  pool: Pool;
  held: HeldCalls;
}

export interface Invocation {
  definition: McpTool;
  /** What the tool does before it asks is safe to do again. */
  repeatable: boolean;
  args: Args;
  context: RunContext;
  /** What a result may take of the task's history. */
  maxBytes: number;
}

interface Call extends Server, Invocation {
  answers: Answers;
  /** The server has worked on an earlier request of this call, which may have had effects. */
  begun?: boolean;
  /** Each of these is tried once in a run, so that no server can keep it going round. */
  startedOver?: boolean;
  reconnected?: boolean;
}

/** What a request on the current protocol adds to the one before it. */
interface Continuation {
  inputResponses?: Record<string, ElicitResult>;
  requestState?: string;
}

type Waiting =
  | ({ on: 'retry' } & Continuation)
  | { on: 'held'; id: string }
  /** Error -32042: the server did nothing, and wants a page visited first. */
  | { on: 'visit' };

/** A call's state while a person answers. `asked` has the fingerprints of the open requests. */
type Memory = Waiting & { answers: ElicitationAnswer[]; asked: Record<string, string> };

/** Runs an MCP tool until it ends or needs a person, from the start or from where it stopped. */
export async function callTool(server: Server, invocation: Invocation): Promise<Step> {
  const { state, responses = {}, idempotencyKey } = invocation.context;
  const memory = state as Memory | undefined;
  const held = server.held.take(idempotencyKey, memory?.on === 'held' ? memory.id : undefined);
  if (!memory) return send({ ...server, ...invocation, answers: new Answers([]) });

  const fresh = mapValues(memory.asked, (question, key) => ({
    question,
    result: elicitResultOf(responses[key]),
  }));
  const results = mapValues(fresh, ({ result }) => result);
  const answers = [...memory.answers, ...(memory.on === 'visit' ? [] : Object.values(fresh))];
  const begun = memory.on !== 'visit' || answers.length > 0;
  const call = { ...server, ...invocation, answers: new Answers(answers), begun };
  switch (memory.on) {
    case 'retry': {
      const inputResponses = { ...memory.inputResponses, ...results };
      return send(call, { inputResponses, requestState: memory.requestState });
    }
    case 'held':
      return resumeHeld(call, held, Object.values(results)[0] ?? { action: 'cancel' });
    case 'visit':
      if (Object.values(results).every(({ action }) => action === 'accept')) return startOver(call);
      return stopped(call, 'It needs a person to open a link, and no one agreed to.');
  }
}

async function send(call: Call, continuation: Continuation = {}): Promise<Step> {
  const { pool, definition, args, context } = call;
  context.signal.throwIfAborted();
  const _meta = {
    'holdpoint/taskId': context.taskId,
    'holdpoint/idempotencyKey': context.idempotencyKey,
  };
  const params = { name: definition.name, arguments: args, _meta, ...continuation };
  return follow(call, new Exchange(pool, params, definition), continuation);
}

function startOver(call: Call): Promise<Step> {
  call.answers.startOver();
  return send(call);
}

async function follow(call: Call, exchange: Exchange, sent: Continuation = {}): Promise<Step> {
  const { definition, answers, context } = call;
  for (;;) {
    const news = await exchange.next(context.signal);
    if (news.type !== 'question') return conclude(call, news, sent);
    if (news.withdrawn.aborted) continue;
    const request = requestOf(news.params);
    const stored = answers.reuse(fingerprint(definition.name, request));
    if (!stored) {
      const id = call.held.hold(context, { exchange, question: news });
      return ask(call, { [definition.name]: request }, { on: 'held', id });
    }
    news.answer(stored);
  }
}

async function resumeHeld(call: Call, held: Held | undefined, answer: ElicitResult): Promise<Step> {
  const wanted = held && !held.exchange.ending && !held.question.withdrawn.aborted;
  if (wanted) {
    held.question.answer(answer);
    return follow(call, held.exchange);
  }
  if (held && !held.exchange.ending) {
    call.answers.takeBackLast();
    return follow(call, held.exchange);
  }
  if (call.repeatable) return startOver(call);

  const ending = held?.exchange.ending;
  if (ending?.type === 'result' && !ending.result.isError) {
    const output = await outputOf(ending.result as CallToolResult, call.context);
    const note = 'The server finished the call without waiting for the answer to its question.';
    return { type: 'result', output: { note, result: output } };
  }
  const cause =
    ending && ending.type !== 'lost'
      ? 'the MCP server gave up the call before the answer to its question came'
      : 'the connection to the MCP server was lost while the call waited for an answer';
  return { type: 'unknown', cause };
}

async function conclude(call: Call, ending: Ending, sent: Continuation): Promise<Step> {
  switch (ending.type) {
    case 'result': {
      const { result } = ending;
      if (isInputRequiredResult(result)) return answerOrAsk(call, result);
      const { context, maxBytes } = call;
      const whole = context.outside === 'call' && (await forClient(result, context, maxBytes));
      const output = whole || (await outputOf(result, context));
      return { type: 'result', output, isError: result.isError };
    }
    case 'error': {
      const { error } = ending;
      if (error instanceof UrlElicitationRequiredError) return askToVisit(call, error);
      // The server refuses an expired state before it runs anything.
      const expired = sent.requestState && Object(error.data).reason === 'invalid_request_state';
      if (expired && !call.startedOver) return startOver({ ...call, startedOver: true });
      return failure(messageOf(error));
    }
    case 'refused':
      if (ending.stale && !call.reconnected) return send({ ...call, reconnected: true }, sent);
      return stopped(call, `The MCP server did not take the call: ${ending.cause}`);
    case 'unreadable':
      return { type: 'unknown', cause: "the MCP server's answer is not a valid result" };
    case 'lost':
      return { type: 'unknown', cause: `the MCP server gave no answer: ${ending.cause}` };
  }
}

async function answerOrAsk(call: Call, result: InputRequiredResult): Promise<Step> {
  const { inputRequests = {}, requestState } = result;
  const reused: [string, ElicitResult][] = [];
  const open: [string, InputRequest][] = [];
  for (const [key, wanted] of Object.entries(inputRequests)) {
    if (wanted.method !== 'elicitation/create') {
      return failure(`The MCP server asked for ${wanted.method}, which Holdpoint does not offer.`);
    }
    const request = requestOf(wanted.params);
    const stored = call.answers.reuse(fingerprint(key, request));
    if (stored) reused.push([key, stored]);
    else open.push([key, request]);
  }
  const inputResponses = reused.length > 0 ? Object.fromEntries(reused) : undefined;
  if (open.length > 0) {
    return ask(call, Object.fromEntries(open), { on: 'retry', inputResponses, requestState });
  }
  if (!inputResponses) await sleep(POLL_MS);
  return send({ ...call, begun: true }, { inputResponses, requestState });
}

/** The end of a call whose latest request the server is known not to have acted on. */
function stopped({ begun }: Call, reason: string): Step {
  return begun
    ? failure(`The call had begun, and could not go on. ${reason}`)
    : notRun(`The call did not run. ${reason}`);
}

function askToVisit(call: Call, { elicitations }: UrlElicitationRequiredError): Step {
  const requests = new Map<string, InputRequest>();
  for (const params of elicitations) {
    requests.set(freeKey(call.definition.name, new Set(requests.keys())), requestOf(params));
  }
  return ask(call, Object.fromEntries(requests), { on: 'visit' });
}

function ask(call: Call, requests: Record<string, InputRequest>, waiting: Waiting): Step {
  const asked = mapValues(requests, (request, key) => fingerprint(key, request));
  const state: Memory = { ...waiting, answers: call.answers.given, asked };
  return { type: 'asks', requests, state, held: waiting.on === 'held' };
}
