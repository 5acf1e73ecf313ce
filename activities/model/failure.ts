import {
  APICallError,
  InvalidArgumentError,
  InvalidPromptError,
  UnsupportedFunctionalityError,
} from '@ai-sdk/provider';
import { ApplicationFailure } from '@temporalio/common';
import { messageOf, rootCause } from '../../src/core/errors.js';
import { isObject } from '../../src/core/json.js';
import { fatal, transient } from './model.js';

const MAX_MESSAGE_LENGTH = 600;
const MAX_RETRY_AFTER_MS = 15 * 60_000;

/** Providers share no code for this, so it is known by their wording. */
const CONTEXT_OVERFLOW = [
  /context[ _](length|window|limit|size)/i,
  /(prompt|input) is too long/i,
  /maximum (prompt length|number of tokens allowed)/i,
  /reduce the length of the messages|model token limit|request_too_large/i,
];
/** Both come as a 429, and no wait mends them. */
const LASTING_LIMIT = /insufficient_quota|request too large/i;
/** An error inside a stream has a type, and no status. */
const LASTING_TYPE = /invalid|authentication|permission|not_found|billing|context_length/;

const HINTS: Record<number, string> = {
  401: 'Check gateway.api_key.',
  404: 'Check inference.model and gateway.endpoint.',
};

/** What is known of a request that failed. */
interface Fault {
  status?: number;
  /** The provider's name for the error, such as `rate_limit_error`. */
  type?: string;
  message: string;
}

/**
 * A new failure with no cause and a clean message: the libraries' errors hold the request, and a
 * provider may echo the key.
 */
export function failureOf(error: unknown, apiKey: string | undefined): ApplicationFailure {
  const clean = (message: string) =>
    tidy(apiKey ? message.replaceAll(apiKey.trim(), '[key]') : message);

  if (error instanceof ApplicationFailure) {
    return (error.nonRetryable ? fatal : transient)(clean(error.message));
  }
  const unsendable = [UnsupportedFunctionalityError, InvalidPromptError, InvalidArgumentError];
  if (unsendable.some((kind) => kind.isInstance(error))) {
    return fatal(clean(`The request cannot be sent to this model: ${messageOf(rootCause(error))}`));
  }

  const fault = faultOf(error);
  if (overflowsContext(fault)) return fatal('context-limit');
  const message = clean(describe(fault));
  return canPass(fault) ? transient(message, retryAfter(error)) : fatal(message);
}

function faultOf(error: unknown): Fault {
  if (APICallError.isInstance(error) && (error.statusCode ?? 0) >= 300) {
    const body = parsed(error.responseBody || error.message);
    return { ...readBody(error.data ?? body), status: error.statusCode };
  }
  return error instanceof Error ? { message: messageOf(rootCause(error)) } : readBody(error);
}

/** Providers nest the same few fields in different ways. */
function readBody(body: unknown): Fault {
  if (Array.isArray(body) && body.length > 0) return readBody(body[0]);
  if (!isObject(body)) return { message: String(body) };
  const { message, type, code, statusCode } = body;
  if (typeof message !== 'string') {
    const inner = body.error ?? body.response ?? body.detail;
    return inner ? readBody(inner) : { message: JSON.stringify(body) };
  }
  return {
    status: [statusCode, code].find(
      (n): n is number => typeof n === 'number' && n >= 400 && n < 600,
    ),
    type: [code, type].find((name): name is string => typeof name === 'string'),
    message,
  };
}

function overflowsContext({ status = 400, type, message }: Fault): boolean {
  const said = `${type} ${message}`;
  return [400, 413, 422].includes(status) && CONTEXT_OVERFLOW.some((words) => words.test(said));
}

function canPass({ status, type = '', message }: Fault): boolean {
  if (LASTING_LIMIT.test(`${type} ${message}`)) return false;
  if (status === undefined) return !LASTING_TYPE.test(type);
  return status >= 500 || [408, 409, 429].includes(status);
}

function describe({ status, type, message }: Fault): string {
  const what = status ? `The model provider answered ${status}` : 'The call to the model failed';
  const hint = status && HINTS[status];
  const cause = hint ? `${message.replace(/\.$/, '')}. ${hint}` : message;
  return `${what}${type ? ` (${type})` : ''}: ${cause}`;
}

/** `retry-after` is in seconds, or a date. */
function retryAfter(error: unknown): number | undefined {
  const value = APICallError.isInstance(error) && error.responseHeaders?.['retry-after'];
  if (!value) return undefined;
  const ms = Number.isNaN(Number(value)) ? Date.parse(value) - Date.now() : Number(value) * 1000;
  return ms > 0 ? Math.min(Math.ceil(ms), MAX_RETRY_AFTER_MS) : undefined;
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function tidy(message: string): string {
  const line = message.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  if (line.length <= MAX_MESSAGE_LENGTH) return line;
  return `${line.slice(0, MAX_MESSAGE_LENGTH - 1).toWellFormed()}…`;
}
