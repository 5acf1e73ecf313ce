import { randomBytes } from 'node:crypto';
import { messageOf } from '../../src/core/errors.js';
import {
  isObject,
  type Json,
  type JsonObject,
  jsonBytes,
  nestedDeeperThan,
} from '../../src/core/json.js';
import { formatBytes, LIMITS } from '../../src/core/limits.js';
import { inexactNumberIn, mayBeRounded, whyInexact } from '../../src/core/numbers.js';
import type { AssistantPart, Entry, ModelTurn } from '../../src/core/transcript.js';
import { garbled, UnreadableReply } from './failure.js';
import { CONTEXT_LIMIT, type Connection, fatal, transient } from './model.js';
import type { Reply } from './reply.js';

/** What compatible servers say in place of `stop`. */
const OTHER_STOPS = ['eos', 'eos_token', 'end_turn', 'stop_sequence'];
/** The reasons with which a server gives up a reply that it may well finish next time. */
const INTERRUPTIONS = /error|abort|pause_turn|insufficient_system_resource/;
/** Gemini and Bedrock parse a model's calls themselves, and say so when they cannot. */
const MALFORMED = /^(malformed_|unexpected_tool_call)/i;

export function isCutOff({ finish }: Reply): boolean {
  const { unified, raw } = finish?.finishReason ?? {};
  return unified === 'length' && raw !== 'model_context_window_exceeded';
}

/**
 * The reply as the next turn of the transcript, with no content if it has neither text nor a call.
 * Throws unless the model finished it.
 */
export function turnOf(
  reply: Reply,
  transcript: Entry[],
  { mayRound }: Pick<Connection, 'mayRound'>,
): Omit<ModelTurn, 'usage'> {
  requireFinished(reply);
  const speaks = reply.parts.some(
    (part) => part.type === 'tool-call' || (part.type === 'text' && part.text.trim()),
  );
  if (!speaks) return { entry: { role: 'assistant', content: [] } };

  const usedIds = new Set(transcript.map((entry) => entry.role === 'tool' && entry.toolCallId));
  const malformed = new Map<string, string>();
  const roundedInWrappers = new Map(
    reply.parts
      .map(wrapperOf)
      .filter(({ input }) => input)
      .map(({ toolCallId, input }) => [toolCallId, inexactNumberIn(String(input))]),
  );

  const content = reply.parts.map((part): AssistantPart => {
    if (part.type !== 'tool-call') return part;
    const usable = part.toolCallId.trim() && !usedIds.has(part.toolCallId);
    const toolCallId = usable ? part.toolCallId : freshId();
    usedIds.add(toolCallId);
    const rounded = roundedInWrappers.get(wrapperOf(part).toolCallId);
    const args = rounded ? { fault: whyInexact(rounded) } : readArguments(part.input, mayRound);
    if ('fault' in args) malformed.set(toolCallId, args.fault);
    // Providers refuse to be sent arguments that are not an object, their own model's included.
    return { ...part, toolCallId, input: 'fault' in args ? {} : args.value };
  });

  if (jsonBytes(content) > LIMITS.replyBytes) {
    throw fatal(`The model's reply is over the limit of ${formatBytes(LIMITS.replyBytes)}.`);
  }
  return {
    entry: { role: 'assistant', content },
    ...(malformed.size > 0 && { malformed: Object.fromEntries(malformed) }),
  };
}

function requireFinished(reply: Reply): void {
  const { unified, raw = '' } = reply.finish?.finishReason ?? {};
  if (raw === 'model_context_window_exceeded') throw fatal(CONTEXT_LIMIT);
  if (unified === 'content-filter') throw fatal(describeRefusal(reply));
  const finished = unified === 'tool-calls' || unified === 'stop' || OTHER_STOPS.includes(raw);
  if (finished && raw !== 'pause_turn') return;
  if (MALFORMED.test(raw)) throw garbled(`The model wrote a malformed call or reply (${raw}).`);
  if (raw && !INTERRUPTIONS.test(raw)) {
    throw new UnreadableReply(`it ends for the unknown reason "${raw}"`);
  }
  throw transient(`The model's reply ended before it was complete${raw ? ` (${raw})` : ''}.`);
}

/** Anthropic gives its reason beside the reply, OpenAI as its text, and others as how it ended. */
function describeRefusal({ finish, parts }: Reply): string {
  const details = finish?.providerMetadata?.anthropic?.stopDetails;
  const ending = finish?.finishReason.raw?.replace(/^(refusal|content_filter)$/, '');
  const { category = ending, explanation } = isObject(details) ? details : ({} as JsonObject);
  const text = parts.map((part) => (part.type === 'text' ? part.text : '')).join('');
  const said = [explanation, text].filter(Boolean).join(' It wrote: ');
  return `The model refused to answer, or its reply was filtered${category ? ` (${category})` : ''}${said ? `: ${said}` : '.'}`;
}

/**
 * OpenAI's models may wrap several calls in one. The package unwraps them, which rounds their
 * numbers, and keeps the wrapper's own text with the first.
 */
function wrapperOf({ providerOptions }: AssistantPart): JsonObject {
  const wrapper = providerOptions?.openai?.parallelToolCall;
  return isObject(wrapper) ? wrapper : {};
}

function readArguments(text: string, mayRound = false): { value: JsonObject } | { fault: string } {
  try {
    const value: unknown = JSON.parse(text.trim() || '{}');
    if (!isObject(value)) return { fault: 'The arguments must be a JSON object.' };
    const inexact = inexactNumberIn(text);
    if (inexact) return { fault: whyInexact(inexact) };
    if (nestedDeeperThan(LIMITS.jsonDepth, value)) {
      return { fault: `The arguments are nested more than ${LIMITS.jsonDepth} deep.` };
    }
    const suspect = mayRound && longNumberIn(value);
    if (!suspect) return { value };
    return {
      fault: `The number ${suspect} may have been rounded on its way. Write it as a string, or with at most 15 digits.`,
    };
  } catch (error) {
    return { fault: `The arguments are not valid JSON: ${messageOf(error)}` };
  }
}

function longNumberIn(value: Json): Json | undefined {
  if (typeof value !== 'object' || value === null) return mayBeRounded(value) ? value : undefined;
  return Object.values(value).map(longNumberIn).find(Boolean);
}

/** Nine letters and digits, the one form that every provider takes. */
function freshId(): string {
  return `c${randomBytes(4).toString('hex')}`;
}
