// @ts-nocheck: tests have no types, and the type-checked soak imports this.
import { createHash, randomUUID } from 'node:crypto';
import { argumentsOf, fileOfUrl, openai, resultOf } from './openai.js';
import { assistant, demand, demandKnownFields, event, halves } from './rules.js';
import type { Dialect, Message, Wire } from './types.js';

const FIELDS = `model input instructions max_output_tokens tools tool_choice parallel_tool_calls stream
  store include reasoning text temperature top_p metadata service_tier truncation user
  safety_identifier prompt_cache_key prompt_cache_retention`;

/** OpenAI's Responses API, for an account that stores nothing. */
export const responses: Dialect = {
  ...openai,

  read(body) {
    demandKnownFields(body, FIELDS);
    demand(!(body.max_output_tokens < 16), "Invalid 'max_output_tokens': expected a value >= 16");
    const isSystem = ({ role }) => role === 'system' || role === 'developer';
    const messages: Message[] = [];
    for (const item of body.input.filter((item) => !isSystem(item))) {
      if (item.role === 'user') messages.push(readUser(item.content));
      else if (item.type === 'function_call_output') {
        messages.push(resultOf(item.call_id, item.output));
      } else {
        if (messages.at(-1)?.role !== 'assistant') messages.push(assistant());
        addOutput(messages.at(-1), item);
      }
    }
    return {
      system: body.instructions ?? body.input.find(isSystem)?.content,
      tools: (body.tools ?? []).map(({ name, description, parameters }) => ({
        name,
        description,
        parameters,
      })),
      messages,
    };
  },

  stream({ reasoning, calls, stop, usage }, body) {
    let sequence = 0;
    let output_index = -1;
    let written: string | undefined;
    const emit = (type, data) => event({ type, sequence_number: sequence++, ...data });
    const open = (item) =>
      emit('response.output_item.added', { output_index: ++output_index, item });
    const close = (item) => emit('response.output_item.done', { output_index, item });
    const response = { id: 'resp_0', object: 'response', created_at: 1, model: body.model };
    const message = { type: 'message', id: `msg_${randomUUID()}`, role: 'assistant' };
    const kind = stop === 'refusal' ? 'refusal' : 'output_text';

    function think() {
      const item = { type: 'reasoning', id: `rs_${randomUUID()}`, summary: [] };
      const part = { type: 'summary_text', text: reasoning };
      const wanted = body.include?.includes('reasoning.encrypted_content');
      const head = open(item);
      const encrypted_content = wanted ? encrypt(item.id) : null;
      if (!reasoning) return head + close({ ...item, encrypted_content });
      const at = { item_id: item.id, output_index, summary_index: 0 };
      return [
        head,
        emit('response.reasoning_summary_part.added', { ...at, part: { ...part, text: '' } }),
        emit('response.reasoning_summary_text.delta', { ...at, delta: reasoning }),
        emit('response.reasoning_summary_part.done', { ...at, part }),
        close({ ...item, summary: [part], encrypted_content }),
      ].join('');
    }

    function call({ id, tool, json }) {
      const item = { type: 'function_call', id: `fc_${randomUUID()}`, call_id: id, name: tool };
      return [
        open({ ...item, arguments: '', status: 'in_progress' }),
        ...halves(json).map((delta) =>
          emit('response.function_call_arguments.delta', { item_id: item.id, output_index, delta }),
        ),
        close({ ...item, arguments: json, status: 'completed' }),
      ].join('');
    }

    return {
      start: () =>
        emit('response.created', { response: { ...response, status: 'in_progress' } }) +
        (reasoning === undefined ? '' : think()),
      text(delta) {
        const head = written === undefined ? open({ ...message, content: [] }) : '';
        written = (written ?? '') + delta;
        const at = { item_id: message.id, output_index, content_index: 0 };
        return head + emit(`response.${kind}.delta`, { ...at, delta });
      },
      end() {
        const status = stop === 'max_tokens' ? 'incomplete' : 'completed';
        const part = { type: kind, [kind === 'refusal' ? 'refusal' : 'text']: written };
        return [
          written === undefined ? '' : close({ ...message, status, content: [part] }),
          ...calls.map(call),
          emit(`response.${status}`, {
            response: {
              ...response,
              status,
              incomplete_details: stop === 'max_tokens' ? { reason: 'max_output_tokens' } : null,
              usage: { input_tokens: usage.input, output_tokens: usage.output },
            },
          }),
        ].join('');
      },
      overloaded: () =>
        emit('response.failed', {
          response: {
            ...response,
            status: 'failed',
            error: { code: 'server_error', message: 'Overloaded' },
          },
        }),
    };
  },
};

function readUser(content: Wire): Message {
  const parts = typeof content === 'string' ? [{ type: 'input_text', text: content }] : content;
  return {
    role: 'user',
    text: parts.flatMap((part) => part.text ?? []).join('\n\n'),
    files: parts
      .filter((part) => part.type !== 'input_text')
      .map((part) => fileOfUrl(part.image_url ?? part.file_data)),
  };
}

function addOutput(message: Wire, item: Wire) {
  if (item.type === 'function_call') {
    demand(item.call_id?.length <= 64, "Invalid 'call_id': expected a string of at most 64");
    message.calls.push({ id: item.call_id, tool: item.name, args: argumentsOf(item.arguments) });
  } else if (item.role === 'assistant') {
    const { content } = item;
    message.text +=
      typeof content === 'string' ? content : content.map(({ text }) => text).join('');
  } else {
    demand(
      item.type === 'reasoning' && item.encrypted_content,
      `Item with id '${item.id}' not found. Items are not persisted when \`store\` is set to false.`,
    );
    demand(
      item.encrypted_content === encrypt(item.id),
      `The encrypted content for item ${item.id} could not be verified.`,
    );
    message.reasoning = item.summary.map(({ text }) => text).join('');
  }
}

function encrypt(id: string) {
  return createHash('sha256').update(`reasoning ${id}`).digest('base64');
}
