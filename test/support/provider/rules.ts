import type { Conversation, Message, Wire } from './types.js';

/** A request that the real provider would answer with a 400. */
export class Violation extends Error {}

export function demand(rule: unknown, reason: string): asserts rule {
  if (!rule) throw new Violation(reason);
}

const TOOL_NAME = /^[a-zA-Z0-9_-]{1,64}$/;

/** The rules that all the providers share. `reasoned` holds the ids of calls that had reasoning. */
export function checkConversation(
  { tools, messages }: Conversation,
  reasoned: Map<string, string>,
) {
  for (const { name, parameters } of tools) {
    demand(TOOL_NAME.test(name), `tool name "${name}" should match pattern ${TOOL_NAME.source}`);
    demand(parameters?.type === 'object', `the schema of "${name}" must be of type "object"`);
  }
  demand(new Set(tools.map(({ name }) => name)).size === tools.length, 'tool names must be unique');
  demand(messages[0]?.role === 'user', 'the first message must use the "user" role');
  demand(messages.at(-1)?.role !== 'assistant', 'the conversation must end with a user message');

  const seen = new Set<string>();
  const open = new Set<string>();
  const demandResults = () =>
    demand(open.size === 0, `tool calls have no result immediately after: ${[...open].join(', ')}`);

  for (const message of messages) {
    if (message.role === 'tool') {
      demand(open.delete(message.id), `the result for "${message.id}" answers no open tool call`);
      continue;
    }
    demandResults();
    const parts = message.role === 'user' ? message.files : message.calls;
    demand(message.text.trim() || parts.length > 0, 'messages must have non-empty content');
    if (message.role === 'user') continue;
    for (const { id, tool, args } of message.calls) {
      demand(id && !seen.has(id), `tool call ids must be unique and not empty: "${id}"`);
      demand(
        TOOL_NAME.test(tool),
        `called name "${tool}" should match pattern ${TOOL_NAME.source}`,
      );
      demand(isMap(args), `the arguments of "${id}" should be a valid dictionary`);
      demand(
        !reasoned.has(id) || reasoned.get(id) === message.reasoning,
        `the reasoning that came with "${id}" must be passed back to the API`,
      );
      seen.add(id);
      open.add(id);
    }
  }
  demandResults();
}

function isMap(value: unknown) {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function demandKnownFields(body: Wire, known: string) {
  const fields = known.split(/\s+/);
  for (const field of Object.keys(body)) {
    demand(fields.includes(field), `${field}: Extra inputs are not permitted`);
  }
}

export function fileOf(mediaType: string, data: string) {
  demand(
    /^(image\/(png|jpeg|gif|webp)|application\/pdf)$/.test(mediaType),
    `media type "${mediaType}" is not supported`,
  );
  demand(data && Buffer.from(data, 'base64').toString('base64') === data, 'invalid base64 data');
  return { mediaType, data };
}

export function assistant(): Extract<Message, { role: 'assistant' }> {
  return { role: 'assistant', text: '', calls: [] };
}

/** One server-sent event, named after its data's type if it has one. */
export function event(data: Wire) {
  return `${data.type ? `event: ${data.type}\n` : ''}data: ${JSON.stringify(data)}\n\n`;
}

/** Providers stream arguments in pieces that are not JSON on their own. */
export function halves(text: string) {
  const middle = Math.floor(text.length / 2);
  return [text.slice(0, middle), text.slice(middle)];
}
