import {
  APICallError,
  InvalidArgumentError,
  InvalidPromptError,
  InvalidResponseDataError,
  JSONParseError,
  LoadAPIKeyError,
  LoadSettingError,
  TypeValidationError,
  UnsupportedFunctionalityError,
} from '@ai-sdk/provider';
import { activityInfo } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import { messageOf, rootCause } from '../../src/core/errors.js';
import { isObject } from '../../src/core/json.js';
import { CONTEXT_LIMIT, fatal, type Hints, transient } from './model.js';
import { withoutSecrets } from './secrets.js';

const MAX_MESSAGE_LENGTH = 600;
const MAX_RETRY_AFTER_MS = 15 * 60_000;
/** A reply may be garbled by chance, but each further try is paid for. */
const UNREADABLE_ATTEMPTS = 3;

/** Providers share no code for this, so it is known by their wording. */
const CONTEXT_OVERFLOW = [
  /context[ _](length|window|limit|size)/i,
  /(prompt|input) is too long/i,
  /maximum (prompt length|number of tokens allowed)/i,
  /reduce the length of the messages|model token limit|request_too_large/i,
];
/** These come as a 429, or inside a stream, and no wait mends them. */
const LASTING_LIMITS = [
  /insufficient_quota|credit_balance_exhausted|billing_error/,
  /(spend|usage)_limit_(exceeded|reached)|reached your [\w ]{0,20}API usage limits/,
  /request too large/i,
];
/** An error inside a stream has a type, and no status. */
const LASTING_TYPE = /invalid|validation|authentication|permission|not_found|context_length/;
/** Bedrock answers 424 when the model behind it has failed. */
const PASSING_TYPE = /^Model(Stream)?ErrorException$/;
/** Bedrock's package, and `fetch`, report a missing or broken key as a plain error. */
const UNUSABLE_KEY = /^AWS SigV4 authentication requires|is an invalid header value/;

/** What is known of a request that failed. */
interface Fault {
  status?: number;
  /** The provider's names for the error, such as `rate_limit_error`, the most exact first. */
  names?: string[];
  message: string;
  /** The wait that the body asks for, in seconds. */
  retryDelay?: string;
}

/** The provider answered, but not as its API does. `sent` is the part at fault. */
export class UnreadableReply extends Error {
  constructor(
    reason: string,
    readonly sent?: unknown,
  ) {
    super(reason);
  }
}

/**
 * A new failure with no cause and a clean message: the libraries' errors hold the request, and a
 * provider may echo the key.
 */
export function failureOf(error: unknown, hints: Hints, secrets: string[]): ApplicationFailure {
  const clean = (message: string) => tidy(withoutSecrets(message, secrets));

  if (error instanceof ApplicationFailure) {
    return (error.nonRetryable ? fatal : transient)(clean(error.message));
  }
  if (isUnsendable(error)) {
    return fatal(clean(`The request cannot be sent to this model: ${messageOf(rootCause(error))}`));
  }
  const unreadable = unreadableIn(error);
  // An error in an unusual form is still the provider's own word on what went wrong.
  const reported = isObject(unreadable?.sent) && unreadable.sent.error;
  if (unreadable && !reported) {
    const sent =
      unreadable.sent === undefined ? '' : ` It sent: ${JSON.stringify(unreadable.sent)}`;
    return garbled(
      clean(
        `The model's reply cannot be read: ${unreadable.message}. Check that ${hints.endpoint} serves the API of this driver.${sent}`,
      ),
    );
  }

  const fault = reported ? readBody(reported) : faultOf(error);
  if (overflowsContext(fault)) return fatal(CONTEXT_LIMIT);
  const message = clean(describe(fault, hints));
  return canPass(fault) ? transient(message, retryAfter(error, fault)) : fatal(message);
}

/** For a reply that came whole and is of no use. It is tried again, but only a few times. */
export function garbled(message: string): ApplicationFailure {
  return activityInfo().attempt < UNREADABLE_ATTEMPTS ? transient(message) : fatal(message);
}

/** The provider's reason, if it found fault with what the request asks for. */
export function whyBadRequest(error: unknown): string | undefined {
  const { status, message } = faultOf(error);
  return status === 400 || status === 422 ? message : undefined;
}

function isUnsendable(error: unknown): boolean {
  const kinds = [
    UnsupportedFunctionalityError,
    InvalidPromptError,
    InvalidArgumentError,
    LoadAPIKeyError,
    LoadSettingError,
  ];
  if (kinds.some((kind) => kind.isInstance(error))) return true;
  return !APICallError.isInstance(error) && UNUSABLE_KEY.test(messageOf(error));
}

function unreadableIn(error: unknown): UnreadableReply | undefined {
  if (error instanceof UnreadableReply) return error;
  if (JSONParseError.isInstance(error)) {
    return new UnreadableReply('a part of it is not JSON', error.text);
  }
  if (TypeValidationError.isInstance(error)) {
    return new UnreadableReply('a part of it has an unknown form', error.value);
  }
  // Anthropic's package passes either of those off as a 500, if the stream starts with it.
  const body = APICallError.isInstance(error) && parsed(error.responseBody ?? '');
  if (isObject(body) && /^AI_(JSONParse|TypeValidation)Error$/.test(String(body.name))) {
    return new UnreadableReply('its start has an unknown form', body.value ?? body.text);
  }
  // With no data, it stands for a stream that broke off.
  if (InvalidResponseDataError.isInstance(error) && error.data !== undefined) {
    return new UnreadableReply('a part of it is incomplete', error.data);
  }
  return error instanceof Error ? unreadableIn(error.cause) : undefined;
}

function faultOf(error: unknown): Fault {
  if (APICallError.isInstance(error) && (error.statusCode ?? 0) >= 300) {
    const { names = [], ...fault } = readBody(parsed(error.responseBody || error.message));
    // AWS names the error in a header, before a colon.
    const named = error.responseHeaders?.['x-amzn-errortype']?.split(':', 1) ?? [];
    return { ...fault, names: [...named, ...names], status: error.statusCode };
  }
  if (!(error instanceof Error)) return readBody(error);
  if (APICallError.isInstance(error.cause)) return faultOf(error.cause);
  // Some packages throw errors of their own, with the status as a field.
  const { statusCode, status } = Object(error);
  return { status: [statusCode, status].find(isErrorStatus), message: messageOf(rootCause(error)) };
}

function isErrorStatus(value: unknown): value is number {
  return typeof value === 'number' && value >= 400 && value < 600;
}

/** Providers nest the same few fields in different ways. */
function readBody(body: unknown): Fault {
  if (Array.isArray(body) && body.length > 0) return readBody(body[0]);
  if (!isObject(body)) return { message: String(body) };
  const { message = body.Message, type, code, status, statusCode, details } = body;
  if (typeof message !== 'string') {
    const inner = body.error ?? body.response ?? body.detail;
    return inner ? readBody(inner) : { message: JSON.stringify(body) };
  }
  return {
    status: [statusCode, code].find(isErrorStatus),
    names: [isObject(details) && details.error_code, code, type, status].filter(
      (name) => typeof name === 'string',
    ),
    message,
    retryDelay: /"retryDelay":"([\d.]+)s"/.exec(JSON.stringify(details ?? null))?.[1],
  };
}

function overflowsContext(fault: Fault): boolean {
  return [400, 413, 422].includes(fault.status ?? 400) && says(fault, CONTEXT_OVERFLOW);
}

function canPass(fault: Fault): boolean {
  const { status, names: [name = ''] = [] } = fault;
  if (says(fault, LASTING_LIMITS)) return false;
  if (status === undefined) return !LASTING_TYPE.test(name);
  return status >= 500 || [408, 409, 429].includes(status) || PASSING_TYPE.test(name);
}

function says({ names = [], message }: Fault, patterns: RegExp[]): boolean {
  const said = [...names, message].join(' ');
  return patterns.some((pattern) => pattern.test(said));
}

function describe({ status, names: [name] = [], message }: Fault, hints: Hints): string {
  const what = status ? `The model provider answered ${status}` : 'The call to the model failed';
  const hint = status === 401 ? hints.key : status === 404 && hints.model;
  const cause = hint ? `${message.replace(/\.$/, '')}. ${hint}` : message;
  return `${what}${name ? ` (${name})` : ''}: ${cause}`;
}

/** `retry-after` is in seconds, or a date. */
function retryAfter(error: unknown, { retryDelay }: Fault): number | undefined {
  const header = APICallError.isInstance(error) && error.responseHeaders?.['retry-after'];
  const value = header || retryDelay;
  if (!value) return undefined;
  const ms = Number.isNaN(Number(value)) ? Date.parse(value) - Date.now() : Number(value) * 1000;
  return ms > 0 ? Math.min(Math.ceil(ms), MAX_RETRY_AFTER_MS) : undefined;
}

/** The text as JSON, or else as it is. */
export function parsed(text: string): unknown {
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
