// @ts-nocheck: tests have no types, and the type-checked soak imports this.
import { createHash } from 'node:crypto';
import { assistant, demand, demandKnownFields, event, fileOf, halves } from './rules.js';
import type { Dialect, Message, Wire } from './types.js';

const FIELDS = `model messages max_tokens system tools tool_choice stream thinking temperature top_p
  top_k stop_sequences metadata service_tier output_config cache_control context_management`;

const ERROR_TYPES = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

export const anthropic: Dialect = {
  callPrefix: 'toolu_',
  keyOf: (headers) => headers['x-api-key'] as string | undefined,
  unauthorized: (key) => ({
    status: 401,
    message: key ? 'invalid x-api-key' : 'x-api-key header is required',
  }),
  errorBody: ({ status, type = ERROR_TYPES[status] ?? 'api_error', code, message }) => ({
    type: 'error',
    error: { type, message, details: code && { error_code: code } },
    request_id: 'req_0',
  }),

  read(body, headers) {
    demand(headers['anthropic-version'], 'anthropic-version: header is required');
    demandKnownFields(body, FIELDS);
    demand(body.max_tokens >= 1, 'max_tokens: Field required');
    if (body.thinking?.type === 'enabled') {
      const budget = body.thinking.budget_tokens;
      demand(budget >= 1024, 'thinking.budget_tokens: Input should be at least 1024');
      demand(
        body.max_tokens > budget,
        '`max_tokens` must be greater than `thinking.budget_tokens`',
      );
    }
    const tools = body.tools ?? [];
    for (const { input_schema: schema } of tools) {
      demand(
        !(schema?.oneOf || schema?.anyOf || schema?.allOf),
        'input_schema does not support oneOf, allOf, or anyOf at the top level',
      );
    }
    const system = blocksOf(body.system ?? []);
    const blocks = [
      ...tools,
      ...system,
      ...body.messages.flatMap(({ content }) => blocksOf(content)),
    ];
    demand(
      blocks.filter((block) => block.cache_control).length <= 4,
      'A maximum of 4 blocks with cache_control may be provided',
    );
    return {
      system: system.map(textOf).join('\n') || undefined,
      tools: tools.map(({ name, description, input_schema }) => ({
        name,
        description,
        parameters: input_schema,
      })),
      messages: body.messages.flatMap(({ role, content }, index) => {
        demand(role === 'user' || role === 'assistant', `messages: Unexpected role "${role}"`);
        demand(content.length > 0, 'messages must have non-empty content');
        return role === 'user' ? readUser(blocksOf(content)) : readAssistant(body, index);
      }),
    };
  },

  stream({ reasoning, calls, stop, refusal, quirk, usage }, body) {
    let index = -1;
    let inText = false;
    const open = (content_block) =>
      event({ type: 'content_block_start', index: ++index, content_block });
    const add = (delta) => event({ type: 'content_block_delta', index, delta });
    const close = () => event({ type: 'content_block_stop', index });

    function call({ id, tool, json }) {
      const start = open({ type: 'tool_use', id, name: tool, input: {} });
      if (quirk === 'whole-input') return start.replace('{}', () => json) + close();
      const pieces = halves(json).map((partial_json) =>
        add({ type: 'input_json_delta', partial_json }),
      );
      return start + pieces.join('') + close();
    }

    return {
      start() {
        const message = {
          id: 'msg_0',
          type: 'message',
          role: 'assistant',
          model: body.model,
          content: [],
          stop_reason: null,
          usage: {
            input_tokens: usage.input - usage.cacheRead - usage.cacheWrite,
            cache_read_input_tokens: usage.cacheRead,
            cache_creation_input_tokens: usage.cacheWrite,
            output_tokens: 1,
          },
        };
        const head = event({ type: 'message_start', message }) + event({ type: 'ping' });
        if (reasoning === undefined) return head;
        const signature = sign(body, body.messages.length, reasoning);
        return [
          head,
          open({ type: 'thinking', thinking: '', signature: '' }),
          add({ type: 'thinking_delta', thinking: reasoning }),
          add({ type: 'signature_delta', signature }),
          close(),
        ].join('');
      },
      text(text) {
        const head = inText ? '' : open({ type: 'text', text: '' });
        inText = true;
        return head + add({ type: 'text_delta', text });
      },
      end: () =>
        [
          inText ? close() : '',
          ...calls.map(call),
          event({
            type: 'message_delta',
            delta: {
              stop_reason: stop ?? (calls.length > 0 ? 'tool_use' : 'end_turn'),
              stop_sequence: null,
              stop_details: refusal ? { type: 'refusal', ...refusal } : null,
            },
            usage: { output_tokens: usage.output },
          }),
          event({ type: 'message_stop' }),
        ].join(''),
      overloaded: () =>
        event({ type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } }),
    };
  },
};

function blocksOf(content: Wire): Wire[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content;
}

function textOf(block: Wire): string {
  demand(block.text?.trim(), 'text content blocks must contain non-whitespace text');
  return wellFormed(block.text);
}

function wellFormed(text: string) {
  demand(text.isWellFormed(), 'The request body is not valid JSON: no low surrogate in string');
  return text;
}

function readUser(blocks: Wire[]): Message[] {
  return blocks.map((block) => {
    if (block.type === 'text') return { role: 'user', text: textOf(block), files: [] };
    if (block.type === 'tool_result') {
      const { tool_use_id: id, content = '', is_error: isError = false } = block;
      const text = typeof content === 'string' ? wellFormed(content) : content.map(textOf).join('');
      demand(text || !isError, 'tool_result: content cannot be empty if `is_error` is true');
      return { role: 'tool', id, text, isError };
    }
    demand(['image', 'document'].includes(block.type), `Unexpected block "${block.type}"`);
    return { role: 'user', text: '', files: [fileOf(block.source.media_type, block.source.data)] };
  });
}

function readAssistant(body: Wire, index: number): Message {
  const message = assistant();
  for (const block of blocksOf(body.messages[index].content)) {
    if (block.type === 'thinking') {
      demand(
        block.signature === sign(body, index, block.thinking),
        `messages.${index}: Invalid \`signature\` in \`thinking\` block`,
      );
      message.reasoning = block.thinking;
    } else if (block.type === 'tool_use') {
      demand(/^[\w-]+$/.test(block.id), "tool_use.id: should match pattern '^[a-zA-Z0-9_-]+$'");
      demandKnownFields(block, 'type id name input cache_control');
      message.calls.push({ id: block.id, tool: block.name, args: block.input });
    } else {
      message.text += textOf(block);
    }
  }
  return message;
}

/** Binds thinking to the system prompt, the tools and the messages before it. */
function sign({ system, tools, messages }: Wire, index: number, thinking: string) {
  const bound = JSON.stringify([system, tools, messages.slice(0, index), thinking], (key, value) =>
    key === 'cache_control' ? undefined : value,
  );
  return createHash('sha256').update(bound).digest('base64');
}
