// @ts-nocheck: tests have no types, and the type-checked soak imports this.
import { createHash } from 'node:crypto';
import { resultOf } from './openai.js';
import { assistant, demand, demandKnownFields, event, fileOf } from './rules.js';
import type { Dialect, Message, Wire } from './types.js';

const FIELDS = 'contents systemInstruction tools toolConfig generationConfig safetySettings labels';
const SCHEMA_FIELDS = `type format title description nullable enum items minItems maxItems properties
  required minProperties maxProperties minLength maxLength pattern example anyOf propertyOrdering
  default minimum maximum`;

const STATUSES = {
  400: 'INVALID_ARGUMENT',
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  429: 'RESOURCE_EXHAUSTED',
  503: 'UNAVAILABLE',
};
const FINISH_REASONS = { max_tokens: 'MAX_TOKENS', refusal: 'SAFETY' };

/** The Gemini API's `streamGenerateContent`, as Gemini 3 serves it. */
export const gemini: Dialect = {
  callPrefix: '',
  serves: (path) => /^\/v1beta\/models\/.+:streamGenerateContent$/.test(path),
  keyOf: (headers) => headers['x-goog-api-key'] as string | undefined,
  unauthorized: () => ({ status: 400, message: 'API key not valid. Please pass a valid API key.' }),
  errorBody: ({ status, type = STATUSES[status] ?? 'INTERNAL', message, details }) => ({
    error: { code: status, message, status: type, details },
  }),

  read(body) {
    demandKnownFields(body, FIELDS);
    const declarations = (body.tools ?? []).flatMap((tool) => tool.functionDeclarations);
    return {
      system: body.systemInstruction?.parts.map(textOf).join('\n'),
      tools: declarations.map(({ name, description, parameters = { type: 'object' } }) => {
        demand(/^[a-z_]/i.test(name), 'Invalid function name. Must start with a letter or _');
        checkSchema(parameters);
        return { name, description, parameters };
      }),
      messages: body.contents.flatMap(({ role, parts }, index) => {
        demand(role === 'user' || role === 'model', 'Please use a valid role: user, model.');
        demand(parts.length > 0, 'contents.parts must not be empty.');
        return role === 'user' ? readUser(body.contents, index) : readModel(body.contents, index);
      }),
    };
  },

  stream({ reasoning, calls, stop, usage }, { contents }) {
    const chunk = (parts, more = {}) =>
      event({ candidates: [{ content: { role: 'model', parts }, ...more }] });
    const thoughtSignature = sign(contents, contents.length);
    return {
      start: () => (reasoning ? chunk([{ text: reasoning, thought: true }]) : ''),
      text: (text) => chunk([{ text }]),
      end() {
        // Of several calls only the first is signed. With none, an empty text carries the signature.
        const called = calls.map(({ tool, json }, index) =>
          chunk([
            { functionCall: { name: tool, args: {} }, ...(index === 0 && { thoughtSignature }) },
          ]).replace('{}', () => json),
        );
        const last = { text: '', ...(calls.length === 0 && { thoughtSignature }) };
        const finishReason = FINISH_REASONS[stop] ?? stop ?? 'STOP';
        const usageMetadata = { promptTokenCount: usage.input, candidatesTokenCount: usage.output };
        return called.join('') + chunk([last], { finishReason }) + event({ usageMetadata });
      },
      overloaded: () =>
        event(gemini.errorBody({ status: 503, message: 'The model is overloaded.' })),
    };
  },
};

function checkSchema(schema: Wire) {
  demandKnownFields(schema, SCHEMA_FIELDS);
  const { type, items, properties = {}, required = [], anyOf = [] } = schema;
  demand(typeof type === 'string' || anyOf.length > 0, "schema didn't specify the type field");
  demand((type === 'array') === Boolean(items), 'items: missing field, or not an array');
  demand(
    (schema.enum ?? []).every((value) => typeof value === 'string'),
    'enum: Invalid value (TYPE_STRING)',
  );
  for (const name of required) demand(name in properties, `required: ${name} is not defined`);
  [...Object.values(properties), ...anyOf, ...(items ? [items] : [])].forEach(checkSchema);
}

function textOf({ text }: Wire): string {
  demand(text?.isWellFormed() && text !== '', 'Unable to submit request: a text is empty');
  return text;
}

/** Results are matched to calls by their place, so all must come at once and in order. */
function readUser(contents: Wire[], index: number): Message[] {
  const calls = (contents[index - 1]?.parts ?? []).filter((part) => part.functionCall);
  const { parts } = contents[index];
  demand(
    parts.filter((part) => part.functionResponse).length === calls.length,
    'Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.',
  );
  return parts.map(({ functionResponse: result, inlineData: file, text }, place) => {
    if (file) return { role: 'user', text: '', files: [fileOf(file.mimeType, file.data)] };
    if (!result) return { role: 'user', text: textOf({ text }), files: [] };
    const { id, name } = calls[place].functionCall;
    demand(result.name === name && result.id === id, 'function responses are out of order');
    return resultOf(id, result.response.content ?? result.response.error);
  });
}

/** The service also takes a word that skips the check of signatures, at the cost of the reasoning. */
function readModel(contents: Wire[], index: number): Message {
  const message = assistant();
  for (const { functionCall: call, thought, thoughtSignature, text } of contents[index].parts) {
    demand(
      !call || message.calls.length > 0 || thoughtSignature,
      'Function call is missing a thought_signature in functionCall parts.',
    );
    demand(
      !thoughtSignature || thoughtSignature === sign(contents, index),
      'Corrupted thought signature.',
    );
    if (call) message.calls.push({ id: call.id, tool: call.name, args: call.args });
    else if (thought) message.reasoning = textOf({ text });
    else message.text += textOf({ text });
  }
  return message;
}

function sign(contents: Wire[], index: number) {
  return createHash('sha256')
    .update(JSON.stringify(contents.slice(0, index)))
    .digest('base64');
}
