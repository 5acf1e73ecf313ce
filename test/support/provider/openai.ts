// @ts-nocheck: tests have no types, and the type-checked soak imports this.
import { demand, fileOf, Violation } from './rules.js';
import type { Dialect, Message } from './types.js';

/** What Responses, Chat Completions and their imitators have in common. */
export const openai: Pick<Dialect, 'callPrefix' | 'keyOf' | 'unauthorized' | 'errorBody'> = {
  callPrefix: 'call_',
  keyOf: (headers) => headers.authorization?.replace(/^Bearer ?/, ''),
  unauthorized: (key) => ({
    status: 401,
    type: key && 'invalid_api_key',
    message: key
      ? `Incorrect API key provided: ${key.slice(0, 3)}***${key.slice(-4)}.`
      : "You didn't provide an API key.",
  }),
  errorBody({ status, type, code: exact, message }) {
    const code = type ?? (status === 429 ? 'rate_limit_exceeded' : null);
    const family = status >= 500 ? 'server_error' : status === 429 ? code : 'invalid_request_error';
    return { error: { message, type: family, param: null, code: exact ?? code } };
  },
};

export function isReasoningModel(model: string) {
  return /^(o\d|gpt-[5-9])/.test(model);
}

export function fileOfUrl(url: string) {
  const match = /^data:([^;]+);base64,(.*)$/s.exec(url);
  demand(match, 'Expected a base64-encoded data URL');
  return fileOf(match[1], match[2]);
}

export function resultOf(id: string, text: unknown): Message {
  demand(typeof text === 'string', 'the result of a tool call must be a string');
  const isError = text.startsWith('Error: ');
  return { role: 'tool', id, text: isError ? text.slice('Error: '.length) : text, isError };
}

export function argumentsOf(json: string) {
  try {
    return JSON.parse(json);
  } catch {
    throw new Violation('the arguments of a tool call must be valid JSON');
  }
}
