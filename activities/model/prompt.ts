import { createHash, randomUUID } from 'node:crypto';
import type {
  LanguageModelV3FilePart,
  LanguageModelV3FunctionTool,
  LanguageModelV3Message,
  LanguageModelV3TextPart,
} from '@ai-sdk/provider';
import { type Part, textOfParts } from '../../src/core/task.js';
import type { AssistantPart, Entry, ToolEntry } from '../../src/core/transcript.js';
import { type Api, fatal } from './model.js';
import { type Sendable, withSummaryFolded } from './retell.js';

/** Stands for a reply with nothing in it, which providers refuse to be sent. */
const NO_REPLY = '(no reply)';

/**
 * The packages look names up in plain objects, where `constructor` is always found. Such a name
 * passes through them behind this mark, which must be cut from the request's body.
 */
export const NAME_MARK = randomUUID();

/**
 * The transcript in a form that the provider accepts. An entry always gives the same message:
 * providers bind reasoning, and their caches, to the exact text that came before. `callIds` is the
 * form that this provider demands of an id, which another provider may have given.
 */
export function promptOf(
  transcript: Entry[],
  api: Api,
  callIds?: RegExp,
): LanguageModelV3Message[] {
  const messages = withSummaryFolded(transcript)
    .flatMap((entry) =>
      entry.role === 'assistant' && entry.nudge ? [...entriesOfNudge(entry.nudge), entry] : entry,
    )
    .flatMap((entry) => messagesOf(entry, api, callIds));
  // Other packages pass over the marks, and a user's model may be Anthropic's under another name.
  return api === 'anthropic' || api === 'ai-sdk' ? withCacheBreakpoints(messages) : messages;
}

/** The empty reply is kept, since some servers take no user's message right after a tool's. */
export function entriesOfNudge(text: string): Sendable[] {
  return [
    { role: 'assistant', content: [] },
    { role: 'user', parts: [{ text }] },
  ];
}

export function toolsOf(transcript: Entry[], api: Api): LanguageModelV3FunctionTool[] {
  const [first] = transcript;
  return (first?.role === 'system' ? first.tools : []).map((tool) => ({
    type: 'function',
    name: tool.name,
    description: tool.description,
    inputSchema: tool.parameters,
    // Responses is strict unless told otherwise, and then makes every optional argument required.
    ...(api === 'openai-responses' && { strict: false }),
  }));
}

function messagesOf(entry: Sendable, api: Api, callIds?: RegExp): LanguageModelV3Message[] {
  switch (entry.role) {
    case 'system':
      return entry.prompt?.trim() ? [{ role: 'system', content: sendable(entry.prompt) }] : [];
    case 'user':
      return [{ role: 'user', content: userContent(entry.parts, api) }];
    case 'assistant': {
      const content = entry.content.flatMap((part) => assistantContent(part, callIds));
      if (content.length === 0) content.push({ type: 'text', text: NO_REPLY });
      return [{ role: 'assistant', content }];
    }
    case 'tool': {
      const { text, isError } = entry;
      // Only Anthropic has a flag for a failed call.
      const value = isError && api !== 'anthropic' ? `Error: ${sendable(text)}` : sendable(text);
      const output = { type: isError ? 'error-text' : 'text', value } as const;
      return [
        { role: 'tool', content: [{ type: 'tool-result', ...namesOf(entry, callIds), output }] },
      ];
    }
  }
}

type UserContent = (LanguageModelV3TextPart | LanguageModelV3FilePart)[];

function userContent(parts: Part[], api: Api): UserContent {
  const content: UserContent = [];
  for (const part of parts) {
    if ('raw' in part) {
      if (api === 'deepseek' && !part.mediaType.startsWith('image/')) {
        throw fatal(`DeepSeek's API takes no ${part.mediaType} files. Send the text instead.`);
      }
      const { raw: data, mediaType, filename } = part;
      content.push({ type: 'file', data, mediaType, filename });
      continue;
    }
    const text = textOfParts([part]).toWellFormed();
    if (!text.trim()) continue;
    // Some APIs take one string, and would run the parts together.
    const last = content.at(-1);
    if (last?.type === 'text') last.text += `\n\n${text}`;
    else content.push({ type: 'text', text });
  }
  return content.length > 0 ? content : [{ type: 'text', text: sendable('') }];
}

function assistantContent(part: AssistantPart, callIds?: RegExp): AssistantPart[] {
  if (part.type === 'text') return part.text.trim() ? [{ ...part, text: sendable(part.text) }] : [];
  if (part.type === 'reasoning') return [part];
  return [{ ...part, ...namesOf(part, callIds) }];
}

type CallNames = Pick<ToolEntry, 'toolCallId' | 'toolName'>;

function namesOf({ toolCallId, toolName }: CallNames, callIds?: RegExp): CallNames {
  const id = !callIds || callIds.test(toolCallId) ? toolCallId : standInFor(toolCallId);
  // A model may invent a name that its own provider refuses to be sent.
  const name = toolName.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';
  return { toolCallId: marked(id), toolName: marked(name) };
}

function standInFor(id: string): string {
  return `call_${createHash('sha256').update(id).digest('hex').slice(0, 24)}`;
}

function marked(name: string): string {
  return name in Object.prototype ? NAME_MARK + name : name;
}

/** Providers refuse blank text, and half of a surrogate pair. */
function sendable(text: string): string {
  return text.trim() ? text.toWellFormed() : '(empty)';
}

/**
 * Marks the system prompt, which tasks share; the end of the conversation, for the next turn to
 * read; and the previous turn's end, as Anthropic looks back only 20 blocks for a cached prefix.
 */
function withCacheBreakpoints(messages: LanguageModelV3Message[]): LanguageModelV3Message[] {
  const previousEnd = messages.findLastIndex(({ role }) => role === 'assistant') - 1;
  return messages.map((message, index) =>
    message.role === 'system' || index === previousEnd || index === messages.length - 1
      ? { ...message, providerOptions: { anthropic: { cacheControl: { type: 'ephemeral' } } } }
      : message,
  );
}
