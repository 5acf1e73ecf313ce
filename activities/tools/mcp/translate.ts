import type {
  CallToolResult,
  ContentBlock,
  ElicitRequestParams,
  ElicitResult,
} from '@modelcontextprotocol/client';
import type { InputRequest, InputResponse } from '../../../src/agents/authoring/input-required.js';
import type { RunContext } from '../../../src/agents/authoring/tool.js';
import { nameFor } from '../../../src/core/files.js';
import { canonical, isObject, type Json, jsonBytes } from '../../../src/core/json.js';
import { LIMITS } from '../../../src/core/limits.js';
import { quoteInexactNumbers } from '../../../src/core/numbers.js';
import { MCP_RESULT } from '../../../src/core/outside.js';
import { dataOf } from './incoming.js';

export function requestOf(params: ElicitRequestParams): InputRequest {
  const prompt = params.message.trim() || 'The tool needs your input.';
  if (params.mode === 'url') return { kind: 'url', prompt, url: params.url };
  // MCP lets an answer hold only flat values, which an extra field might not be.
  return {
    kind: 'form',
    prompt,
    schema: { ...params.requestedSchema, additionalProperties: false },
  };
}

export function elicitResultOf(response: InputResponse | undefined): ElicitResult {
  if (response?.action === 'accept') return response as ElicitResult;
  return { action: response?.action === 'decline' ? 'decline' : 'cancel' };
}

/** The text and the data, or just one of them where the other adds nothing. */
export async function outputOf(
  result: CallToolResult,
  { attach }: Pick<RunContext, 'attach'>,
): Promise<unknown> {
  const { content = [] } = result;
  const data = dataOf(result);
  const texts = await Promise.all(content.map((block) => textOf(block, attach)));
  const text = texts.join('\n');
  if (!text) return data;
  if (data === undefined || data === null) return text;
  if (canonical(parsed(text)) === canonical(data)) return data;
  const repeats = [text, parsed(text), texts, texts.map(parsed), content].map(canonical);
  return repeats.includes(canonical(unwrapped(data))) ? text : `${text}\n${JSON.stringify(data)}`;
}

/** The result as it is, for a client of the MCP gate. It gives `undefined` for one that cannot be kept so. */
export async function forClient(
  result: CallToolResult,
  { attach }: Pick<RunContext, 'attach'>,
  maxBytes: number,
): Promise<object | undefined> {
  const whole = { content: result.content ?? [], structuredContent: dataOf(result) };
  if (jsonBytes({ [MCP_RESULT]: whole }) <= maxBytes) return { [MCP_RESULT]: whole };
  return attach({ name: 'result.json', bytes: JSON.stringify(whole) }).then(
    ({ id }) => ({ [MCP_RESULT]: id }),
    () => undefined,
  );
}

/** Older protocols take only an object as data, so servers put any other value under one key. */
function unwrapped(data: Json): Json {
  const [only, ...others] = isObject(data) ? Object.values(data) : [];
  return only !== undefined && others.length === 0 ? only : data;
}

async function textOf(block: ContentBlock, attach: RunContext['attach']): Promise<string> {
  if (block.type === 'text') return block.text;
  if (block.type === 'resource_link') return `[Link to ${block.name}: ${block.uri}]`;
  if (block.type !== 'resource') {
    const { type, mimeType, data } = block;
    return keep(
      { name: nameFor(type, mimeType), mediaType: mimeType, data, what: mimeType },
      attach,
    );
  }
  const { resource } = block;
  if ('text' in resource) return resource.text;
  const { uri, mimeType, blob } = resource;
  const name = uri.split('/').at(-1)?.slice(-LIMITS.fileNameLength) || 'resource';
  return keep({ name, mediaType: mimeType, data: blob, what: uri }, attach);
}

/** The call has taken effect, so a file that cannot be kept does not fail it. */
function keep(
  { data, what, ...file }: { name: string; mediaType?: string; data: string; what: string },
  attach: RunContext['attach'],
): Promise<string> {
  return attach({ ...file, bytes: Buffer.from(data, 'base64') }).then(
    ({ name }) => `[Not text, so it is kept as the task's file ${JSON.stringify(name)}: ${what}]`,
    () => `[Left out, as it is not text: ${what}]`,
  );
}

/** The text as JSON, read as the data is, or else as it is. */
function parsed(text: string): unknown {
  try {
    return JSON.parse(quoteInexactNumbers(text));
  } catch {
    return text;
  }
}
