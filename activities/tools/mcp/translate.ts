import type {
  CallToolResult,
  ContentBlock,
  ElicitRequestParams,
  ElicitResult,
} from '@modelcontextprotocol/client';
import type { InputRequest, InputResponse } from '../../../src/authoring/input-required.js';
import { canonical } from '../../../src/core/json.js';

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

/** The text, which is what servers write for models. Where that only repeats the data, the data. */
export function outputOf({ content = [], structuredContent: data }: CallToolResult): unknown {
  const text = content.map(textOf).join('\n');
  if (!text) return data;
  return data !== undefined && isJsonOf(text, data) ? data : text;
}

function textOf(block: ContentBlock): string {
  switch (block.type) {
    case 'text':
      return block.text;
    case 'resource_link':
      return `[Link to ${block.name}: ${block.uri}]`;
    case 'resource':
      return 'text' in block.resource ? block.resource.text : leftOut(block.resource.uri);
    default:
      return leftOut(block.mimeType);
  }
}

function leftOut(what: string): string {
  return `[Left out, as it is not text: ${what}]`;
}

function isJsonOf(text: string, data: unknown): boolean {
  try {
    return canonical(JSON.parse(text)) === canonical(data);
  } catch {
    return false;
  }
}
