import type { IncomingHttpHeaders } from 'node:http';

export type Api =
  'anthropic' | 'openai-responses' | 'openai-chat' | 'deepseek' | 'gemini' | 'bedrock';

// biome-ignore lint/suspicious/noExplicitAny: JSON off the wire, whose shape is what is under test
export type Wire = any;

export interface Turn {
  text?: string;
  /** Empty for a signed or encrypted block with no readable text, the newest models' default. */
  reasoning?: string;
  /** `rawArgs` is sent as it is. `id` replaces the fresh id that a call otherwise gets. */
  calls?: { tool: string; args?: unknown; rawArgs?: string; id?: string }[];
  /** Text, piece by piece. A promise, or a function that gives one, holds the stream. */
  chunks?: (string | Promise<unknown> | (() => Promise<unknown>))[];
  /** How the stream fails after its text. */
  then?: 'drop' | 'end-early' | 'overloaded' | { invalid: string };
  stop?: 'max_tokens' | 'refusal';
  /** Anthropic's `stop_details` of a refusal. */
  refusal?: { category: string; explanation: string };
  /** The tokens that the reply takes. Under a lower limit, it is cut off before its calls. */
  tokens?: number;
  /** What the provider reports, in place of its own count. With `false`, Chat Completions reports nothing. */
  usage?: false | Partial<Tokens>;
  /** Calls as imitations send them: whole and as an object, or with no `index` or no `id` either. */
  quirk?: 'whole-input' | 'no-index' | 'no-index-or-id';
  error?: ErrorTurn;
}

/** `input` includes the tokens read from the cache, and those written to it. */
export type Tokens = Record<'input' | 'output' | 'cacheRead' | 'cacheWrite', number>;

export interface ErrorTurn {
  status: number;
  type?: string;
  /** OpenAI's `code`, or Anthropic's `details.error_code`, where that says more than the type. */
  code?: string;
  message?: string;
  /** Google's `details`. */
  details?: object[];
  headers?: Record<string, string>;
  /** Sent in place of the provider's JSON, as a proxy would. */
  body?: string;
}

export type Message =
  | { role: 'user'; text: string; files: { mediaType: string; data: string }[] }
  | { role: 'assistant'; text: string; reasoning?: string; calls: Call[] }
  | { role: 'tool'; id: string; text: string; isError: boolean };

export interface Call {
  id: string;
  tool: string;
  args: Wire;
}

export interface Conversation {
  system?: string;
  tools: { name: string; description?: string; parameters: Wire }[];
  messages: Message[];
}

export interface ModelRequest extends Conversation {
  api: Api;
  /** How many assistant messages it holds. */
  turn: number;
  /** How many requests for this turn of this conversation came before it. */
  attempt: number;
  userTexts: string[];
  /** On APIs with no flag for it, a result is an error if it starts with `Error: `. */
  results: { tool: string; text: string; isError: boolean }[];
  maxTokens: number;
  /** Its size, at four bytes a token. */
  tokens: number;
  /** It was refused as too long for the script's `window`. */
  overflowed: boolean;
  /** The path and the query. */
  url: string;
  body: Wire;
  headers: IncomingHttpHeaders;
  /** The client hung up before the reply was complete. */
  aborted: boolean;
}

/** A turn with its calls as they go on the wire. */
export interface Reply extends Pick<Turn, 'reasoning' | 'stop' | 'refusal' | 'quirk'> {
  calls: { id: string; tool: string; json: string }[];
  usage?: Tokens;
}

/** One wire format. */
export interface Dialect {
  callPrefix: string;
  /** For a stream that is not of server-sent events. Its strings have a character for each byte. */
  contentType?: string;
  /** For an API that names the model, and asks for a stream, in the path. */
  serves?(path: string): boolean;
  keyOf(headers: IncomingHttpHeaders): string | undefined;
  unauthorized(key: string | undefined): ErrorTurn;
  errorHeaders?(error: ErrorTurn): Record<string, string>;
  errorBody(error: ErrorTurn): unknown;
  /** Throws a `Violation` for a rule that this API alone has. */
  read(body: Wire, headers: IncomingHttpHeaders): Conversation;
  /** The events of a reply. */
  stream(
    reply: Reply,
    body: Wire,
  ): {
    start(): string;
    text(piece: string): string;
    end(): string;
    overloaded(): string;
    invalid?(message: string): string;
  };
}
