import { randomBytes } from 'node:crypto';
import type { LanguageModelV3Usage } from '@ai-sdk/provider';
import { activityInfo } from '@temporalio/activity';
import { messageOf } from '../../src/core/errors.js';
import { isObject, type JsonObject, jsonBytes, nestedDeeperThan } from '../../src/core/json.js';
import { formatBytes, LIMITS } from '../../src/core/limits.js';
import type { AssistantPart, Entry, ModelTurn } from '../../src/core/transcript.js';
import { fatal, transient } from './model.js';
import type { Reply } from './reply.js';

/** An empty reply is often a fluke, but each further try is paid for. */
const EMPTY_ATTEMPTS = 3;

/** What compatible servers say in place of `stop`. */
const OTHER_STOPS = ['eos', 'eos_token', 'end_turn', 'stop_sequence'];

/** The reply as the next turn of the transcript. Throws unless the model finished it. */
export function turnOf(reply: Reply, transcript: Entry[], maxTokens: number): ModelTurn {
  const { inputTokens, outputTokens } = requireFinished(reply, maxTokens);
  const usedIds = new Set(transcript.map((entry) => entry.role === 'tool' && entry.toolCallId));
  const malformed = new Map<string, string>();

  const content = reply.parts.map((part): AssistantPart => {
    if (part.type !== 'tool-call') return part;
    const usable = part.toolCallId.trim() && !usedIds.has(part.toolCallId);
    const toolCallId = usable ? part.toolCallId : freshId();
    usedIds.add(toolCallId);
    const args = readArguments(part.input);
    if ('fault' in args) malformed.set(toolCallId, args.fault);
    // Providers refuse to be sent arguments that are not an object, their own model's included.
    return { ...part, toolCallId, input: 'fault' in args ? {} : args.value };
  });

  if (jsonBytes(content) > LIMITS.replyBytes) {
    throw fatal(`The model's reply is over the limit of ${formatBytes(LIMITS.replyBytes)}.`);
  }
  return {
    entry: { role: 'assistant', content },
    usage: {
      inputTokens: inputTokens.total ?? 0,
      outputTokens: outputTokens.total ?? 0,
      ...(inputTokens.cacheRead ? { cachedInputTokens: inputTokens.cacheRead } : {}),
    },
    ...(malformed.size > 0 && { malformed: Object.fromEntries(malformed) }),
  };
}

function requireFinished({ finish, parts }: Reply, maxTokens: number): LanguageModelV3Usage {
  const { unified = 'other', raw } = finish?.finishReason ?? {};
  if (raw === 'model_context_window_exceeded') throw fatal('context-limit');
  if (unified === 'length') {
    throw fatal(
      `The model's reply was cut off at max_tokens (${maxTokens}). Raise inference.max_tokens.`,
    );
  }
  if (unified === 'content-filter') {
    const said = parts.map((part) => (part.type === 'text' ? part.text : '')).join('');
    throw fatal(
      `The model refused to answer, or its reply was filtered${said ? `: ${said}` : '.'}`,
    );
  }
  const finished =
    unified === 'tool-calls' ||
    (unified === 'stop' && raw !== 'pause_turn') ||
    OTHER_STOPS.includes(raw ?? '');
  if (!finish || !finished) {
    throw transient(`The model's reply ended before it was complete${raw ? ` (${raw})` : ''}.`);
  }
  if (
    !parts.some((part) => part.type === 'tool-call' || (part.type === 'text' && part.text.trim()))
  ) {
    const fail = activityInfo().attempt < EMPTY_ATTEMPTS ? transient : fatal;
    throw fail('The model gave an empty reply.');
  }
  return finish.usage;
}

function readArguments(text: string): { value: JsonObject } | { fault: string } {
  try {
    const value: unknown = JSON.parse(text.trim() || '{}');
    if (!isObject(value)) return { fault: 'The arguments must be a JSON object.' };
    return nestedDeeperThan(LIMITS.jsonDepth, value)
      ? { fault: `The arguments are nested more than ${LIMITS.jsonDepth} deep.` }
      : { value };
  } catch (error) {
    return { fault: `The arguments are not valid JSON: ${messageOf(error)}` };
  }
}

/** Nine letters and digits, the one form that every provider takes. */
function freshId(): string {
  return `c${randomBytes(4).toString('hex')}`;
}
