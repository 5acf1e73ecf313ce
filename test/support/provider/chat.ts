// @ts-nocheck: tests have no types, and the type-checked soak imports this.
import { argumentsOf, fileOfUrl, isReasoningModel, openai, resultOf } from './openai.js';
import { demand, event, halves } from './rules.js';
import type { Dialect, Message, Wire } from './types.js';

/** Chat Completions: as OpenAI serves it for its reasoning models, and else as other servers do. */
export const chat: Dialect = {
  ...openai,

  read(body) {
    demand(
      !isReasoningModel(body.model) || body.max_tokens === undefined,
      "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    );
    demand(
      !(/^gpt-[6-9]/.test(body.model) && body.tools),
      `Function tools are not supported for ${body.model} in /v1/chat/completions. Please use /v1/responses instead.`,
    );
    demand(body.tools?.length !== 0, "Invalid 'tools': empty array");
    // Mistral's rule, and that of many chat templates.
    const roles = body.messages.map(({ role }) => role).join(' ');
    demand(!roles.includes('tool user'), "Unexpected role 'user' after role 'tool'");
    const isSystem = ({ role }) => role === 'system' || role === 'developer';
    return {
      system: body.messages.find(isSystem)?.content,
      tools: (body.tools ?? []).map(({ function: { name, description, parameters } }) => ({
        name,
        description,
        parameters,
      })),
      messages: body.messages.filter((message) => !isSystem(message)).map(readMessage),
    };
  },

  stream({ reasoning, calls, stop, quirk, usage }, body) {
    const head = {
      id: 'chatcmpl-0',
      object: 'chat.completion.chunk',
      created: 1,
      model: body.model,
    };
    const chunk = (delta, finish_reason = null) =>
      event({ ...head, choices: [{ index: 0, delta, finish_reason }] });
    // OpenAI's own models refuse in a field of their own. Other servers filter.
    const refuses = stop === 'refusal' && isReasoningModel(body.model);
    const cut = refuses
      ? 'stop'
      : ({ max_tokens: 'length', refusal: 'content_filter' }[stop] ?? stop);

    function call({ id, tool, json }, position: number) {
      const index = quirk?.startsWith('no-index') ? undefined : position;
      const start = { type: 'function', function: { name: tool, arguments: '' } };
      return [
        quirk === 'no-index-or-id' ? start : { id, ...start },
        ...halves(json).map((piece) => ({ function: { arguments: piece } })),
      ].map((delta) => chunk({ tool_calls: [{ index, ...delta }] }));
    }

    return {
      start: () =>
        chunk({ role: 'assistant', content: '' }) +
        (reasoning ? chunk({ content: null, reasoning_content: reasoning }) : ''),
      text: (text) => chunk(refuses ? { refusal: text } : { content: text }),
      end: () =>
        [
          ...calls.flatMap(call),
          chunk({}, cut ?? (calls.length > 0 ? 'tool_calls' : 'stop')),
          body.stream_options?.include_usage && usage
            ? event({
                ...head,
                choices: [],
                usage: {
                  prompt_tokens: usage.input,
                  prompt_tokens_details: { cached_tokens: usage.cacheRead },
                  completion_tokens: usage.output,
                  total_tokens: usage.input + usage.output,
                },
              })
            : '',
          'data: [DONE]\n\n',
        ].join(''),
      overloaded: () => event(openai.errorBody({ status: 503, message: 'Overloaded' })),
    };
  },
};

export const deepseek: Dialect = {
  ...chat,
  unauthorized: (key = '') => ({
    status: 401,
    message: `Authentication Fails, Your api key: ****${key.slice(-4)} is invalid`,
  }),
};

function readMessage(message: Wire): Message {
  const { role, content } = message;
  if (role === 'tool') return resultOf(message.tool_call_id, content);
  if (role === 'assistant') {
    demand(message.tool_calls?.length !== 0, "Invalid 'tool_calls': empty array");
    const calls = (message.tool_calls ?? []).map(({ id, function: call }) => {
      demand(id?.length <= 40, "Invalid 'tool_calls.id': expected a string of at most 40");
      return { id, tool: call.name, args: argumentsOf(call.arguments) };
    });
    return { role, text: content ?? '', reasoning: message.reasoning_content, calls };
  }
  demand(role === 'user', `Invalid value for 'role': '${role}'`);
  const parts = typeof content === 'string' ? [{ type: 'text', text: content }] : content;
  return {
    role,
    text: parts.flatMap((part) => part.text ?? []).join('\n\n'),
    files: parts
      .filter((part) => part.type !== 'text')
      .map((part) => fileOfUrl(part.image_url?.url ?? part.file.file_data)),
  };
}
