import type { ToolSpec } from './call.js';
import { type Json, type JsonObject, jsonBytes } from './json.js';
import type { Spend } from './spending.js';
import type { Part } from './task.js';

/** The first entry of every transcript: the prompt and the tools, fixed when the task starts. */
export interface SystemEntry {
  role: 'system';
  prompt?: string;
  tools: ToolSpec[];
}

export interface UserEntry {
  role: 'user';
  parts: Part[];
  /** Its first part tells of the caller's earlier tasks, which not every reader of this one may see. */
  threaded?: boolean;
}

/** `providerOptions` holds signatures and encrypted reasoning, and must go back unchanged. */
export type AssistantPart = { providerOptions?: Record<string, JsonObject> } & (
  | { type: 'text'; text: string }
  | { type: 'reasoning'; text: string }
  | { type: 'tool-call'; toolCallId: string; toolName: string; input: Json }
);

export interface AssistantEntry {
  role: 'assistant';
  /** Empty if the model had nothing to say. */
  content: AssistantPart[];
  /** What the model was told after an empty reply. It is sent before this entry ever after. */
  nudge?: string;
  /** The provider's count of the request that led to this entry, and of the entry itself. */
  tokens?: number;
}

/** One call's result. A turn's results follow its assistant entry, in the order of the calls. */
export interface ToolEntry {
  role: 'tool';
  toolCallId: string;
  toolName: string;
  text: string;
  isError?: boolean;
  /** How many characters at its start tell what a person answered, rejected or edited. */
  fromPerson?: number;
}

/** From here on, the model is sent this in place of all between the first message and it. */
export interface SummaryEntry {
  role: 'summary';
  /** A model wrote it, so it grants nothing. */
  text: string;
  /** How many model turns it stands for. */
  turns: number;
  /** What people said, rejected and edited in those turns, in order and word for word. */
  said: ({ message: string } | RetoldCall)[];
  /** The calls of the last of those turns, whose results the model has yet to read. */
  latest: RetoldCall[];
}

/** A call as text. Its arguments and its result may have been shortened. */
export interface RetoldCall {
  tool: string;
  args: string;
  result: string;
  isError?: boolean;
}

/** A transcript only ever grows, so a copy of its start stays true. */
export type Entry = SystemEntry | UserEntry | AssistantEntry | ToolEntry | SummaryEntry;

export interface Usage {
  /** With the cached ones. */
  inputTokens: number;
  outputTokens: number;
  cachedInputTokens?: number;
}

/** A model's whole reply. One that was cut off or refused is a failure, never a `ModelTurn`. */
export interface ModelTurn {
  entry: AssistantEntry;
  /** It includes the replies that were set aside on the way to this one. */
  usage: Spend;
  /** By call id: why a call's arguments could not be read as JSON. */
  malformed?: Record<string, string>;
}

/** What a model call gives in place of a turn when the conversation had to be compacted first. */
export interface Compaction {
  /** Absent if the workflow asked for one, and compaction is off or there is nothing to replace. */
  summary?: Summary;
  usage: Spend;
}

export interface Summary {
  text: string;
  /** How much of the latest turn's calls fits beside it. */
  latestCharacters: number;
  /** The size of the conversation before it. */
  tokens: number;
}

/** How a model activity learns what the model is sent, without the whole of it entering history again. */
export interface TranscriptTail {
  length: number;
  /** The last entries: those added since the previous turn, or none if they are large. */
  entries: Entry[];
  /** How often the conversation has been compacted. Between compactions it only grows. */
  compactions?: number;
}

/** What an explanation must know of its task, to read what the model is sent. */
export interface ContextState extends TranscriptTail {
  overBudget: boolean;
}

export interface ModelRequest extends TranscriptTail {
  /** Asks for a summary, however small the conversation is. */
  compact?: boolean;
}

export function textOf(entry: AssistantEntry): string {
  return entry.content.map((part) => (part.type === 'text' ? part.text : '')).join('');
}

/** The entries from `from` on that fit in `maxBytes`, and always at least one. */
export function pageOf(transcript: Entry[], from: number, maxBytes: number): Entry[] {
  const page: Entry[] = [];
  let bytes = 0;
  for (const entry of transcript.slice(from)) {
    bytes += jsonBytes(entry);
    if (bytes > maxBytes && page.length > 0) break;
    page.push(entry);
  }
  return page;
}
