// @ts-nocheck: tests have no types, and the type-checked soak imports this.
import { createHash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { resultOf } from './openai.js';
import { assistant, demand, demandKnownFields, fileOf, halves } from './rules.js';
import type { Dialect, Message, Wire } from './types.js';

const FIELDS = `messages system inferenceConfig toolConfig guardrailConfig requestMetadata
  additionalModelRequestFields additionalModelResponseFieldPaths performanceConfig serviceTier`;

const EXCEPTIONS = {
  400: 'ValidationException',
  403: 'AccessDeniedException',
  404: 'ResourceNotFoundException',
  424: 'ModelErrorException',
  429: 'ThrottlingException',
  503: 'ServiceUnavailableException',
};

/** Bedrock's `ConverseStream`. The provider's key is the session token of a signed request. */
export const bedrock: Dialect = {
  callPrefix: 'tooluse_',
  contentType: 'application/vnd.amazon.eventstream',
  serves: (path) => /^\/model\/[^/]+\/converse-stream$/.test(path),
  keyOf: ({ authorization = '', 'x-amz-security-token': token }) =>
    /^AWS4-HMAC-SHA256 Credential=\w+\/\d{8}\/[\w-]+\/bedrock\/aws4_request, /.test(authorization)
      ? (token as string)
      : undefined,
  unauthorized: () => ({
    status: 403,
    type: 'UnrecognizedClientException',
    message: 'The security token included in the request is invalid.',
  }),
  errorHeaders: ({ status, type = EXCEPTIONS[status] ?? 'InternalServerException' }) => ({
    'x-amzn-errortype': `${type}:urn:bedrock`,
  }),
  errorBody: ({ status, message }) => (status === 403 ? { Message: message } : { message }),

  read(body) {
    demandKnownFields(body, FIELDS);
    const blocks = body.messages.flatMap(({ content }) => content);
    demand(
      body.toolConfig?.tools.length > 0 || !blocks.some((each) => each.toolUse || each.toolResult),
      'The toolConfig field must be defined when using toolUse and toolResult content blocks.',
    );
    const names = blocks.flatMap(({ document }) => document?.name ?? []);
    demand(new Set(names).size === names.length, "Messages can't contain duplicate document names");
    return {
      system: body.system?.map(textOf).join('\n') || undefined,
      tools: (body.toolConfig?.tools ?? []).map(({ toolSpec }) => {
        const { name, description, inputSchema } = toolSpec;
        demand(description !== '', 'toolSpec.description must have length of at least 1');
        return { name, description, parameters: inputSchema.json };
      }),
      messages: body.messages.flatMap(({ role, content }, index) => {
        demand(role === ['user', 'assistant'][index % 2], 'A conversation must alternate roles.');
        demand(content.length > 0, 'The content field in the Message object is empty.');
        return role === 'user' ? readUser(content) : readAssistant(body, index);
      }),
    };
  },

  stream({ reasoning, calls, stop, usage }, body) {
    let contentBlockIndex = 0;
    let inText = false;
    const add = (delta) => event('contentBlockDelta', { contentBlockIndex, delta });
    const close = () => event('contentBlockStop', { contentBlockIndex: contentBlockIndex++ });

    function call({ id: toolUseId, tool: name, json }) {
      const start = { toolUse: { toolUseId, name } };
      const pieces = halves(json).map((input) => add({ toolUse: { input } }));
      return event('contentBlockStart', { contentBlockIndex, start }) + pieces.join('') + close();
    }

    return {
      start() {
        const head = event('messageStart', { role: 'assistant' });
        if (reasoning === undefined) return head;
        const signature = sign(body, body.messages.length, reasoning);
        const thought = add({ reasoningContent: { text: reasoning } });
        return head + thought + add({ reasoningContent: { signature } }) + close();
      },
      text(text) {
        inText = true;
        return add({ text });
      },
      end() {
        const ending = stop === 'refusal' ? 'guardrail_intervened' : stop;
        const { input: inputTokens, output: outputTokens } = usage;
        const totalTokens = inputTokens + outputTokens;
        return [
          inText ? close() : '',
          ...calls.map(call),
          event('messageStop', { stopReason: ending ?? (calls[0] ? 'tool_use' : 'end_turn') }),
          event('metadata', { usage: { inputTokens, outputTokens, totalTokens } }),
        ].join('');
      },
      overloaded: () => exception('throttlingException', 'Too many tokens, please wait.'),
      invalid: (message) => exception('validationException', message),
    };
  },
};

function event(type: string, payload: object) {
  // The service pads each event with a field that means nothing.
  return frame({ ':message-type': 'event', ':event-type': type }, { ...payload, p: 'abcdef' });
}

function exception(type: string, message: string) {
  return frame({ ':message-type': 'exception', ':exception-type': type }, { message });
}

/** One message of AWS's event stream, with a character for each byte. */
function frame(fields: Record<string, string>, payload: object) {
  const STRING = 7;
  const headers = Buffer.concat(
    Object.entries({ ...fields, ':content-type': 'application/json' }).map(([name, value]) =>
      Buffer.of(name.length, ...Buffer.from(name), STRING, 0, value.length, ...Buffer.from(value)),
    ),
  );
  const body = Buffer.from(JSON.stringify(payload));
  const lengths = [16 + headers.length + body.length, headers.length].map(uint32);
  const prelude = withChecksum(Buffer.concat(lengths));
  return withChecksum(Buffer.concat([prelude, headers, body])).toString('latin1');
}

function withChecksum(bytes: Buffer) {
  return Buffer.concat([bytes, uint32(crc32(bytes))]);
}

function uint32(value: number) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function textOf({ text }: Wire): string {
  demand(text?.trim() && text.isWellFormed(), 'The text field in the ContentBlock object is blank');
  return text;
}

function readUser(blocks: Wire[]): Message[] {
  demand(
    blocks.some(({ text }) => text) || !blocks.some(({ document }) => document),
    'A text block must be included when using documents.',
  );
  return blocks.map((block) => {
    const { toolResult, image, document } = block;
    if (toolResult) return resultOf(toolResult.toolUseId, toolResult.content.map(textOf).join(''));
    if (!image && !document) return { role: 'user', text: textOf(block), files: [] };
    demand(
      image || (/^[\w ()[\]-]{1,200}$/.test(document.name) && !document.name.includes('  ')),
      'The document file name can only contain alphanumeric characters, single spaces, - ( ) [ ]',
    );
    const { format, source } = image ?? document;
    const file = fileOf(`${image ? 'image' : 'application'}/${format}`, source.bytes);
    return { role: 'user', text: '', files: [file] };
  });
}

function readAssistant(body: Wire, index: number): Message {
  const message = assistant();
  for (const block of body.messages[index].content) {
    if (block.reasoningContent) {
      const { text, signature } = block.reasoningContent.reasoningText;
      demand(signature === sign(body, index, text), 'Invalid `signature` in `thinking` block');
      message.reasoning = text;
    } else if (block.toolUse) {
      const { toolUseId: id, name: tool, input: args } = block.toolUse;
      demand(/^[\w-]{1,64}$/.test(id), 'toolUseId must satisfy the pattern [a-zA-Z0-9_-]+');
      message.calls.push({ id, tool, args });
    } else {
      message.text += textOf(block);
    }
  }
  return message;
}

/** Binds reasoning to all that came before it. */
function sign({ system, toolConfig, messages }: Wire, index: number, reasoning: string) {
  const bound = JSON.stringify([system, toolConfig, messages.slice(0, index), reasoning]);
  return createHash('sha256').update(bound).digest('base64');
}
