import type { ToolResult } from '../../src/core/call.js';
import { messageOf } from '../../src/core/errors.js';
import { type Json, nestedDeeperThan } from '../../src/core/json.js';
import { formatBytes, LIMITS } from '../../src/core/limits.js';
import { toJson } from './json-value.js';
import type { Secrets } from './secrets.js';

/** What a tool gave, made fit for the model and for history: JSON, redacted, and within its limit. */
export function resultOf(
  given: { output: unknown; isError?: boolean },
  { secrets, maxBytes }: { secrets: Secrets; maxBytes: number },
): ToolResult {
  const { output, isError } = asJson(given);
  return { ...cut(secrets.redact(output), maxBytes), ...(isError && { isError }) };
}

function asJson({ output, isError }: { output: unknown; isError?: boolean }): ToolResult {
  if (output === undefined) return { output: 'The tool ran, and gave no result.', isError };
  try {
    const json = toJson(output);
    const tooDeep = nestedDeeperThan(LIMITS.jsonDepth, json);
    return { output: tooDeep ? JSON.stringify(json) : json, isError };
  } catch (error) {
    const cause = messageOf(error).split('\n')[0];
    return { output: `The tool ran, but its result is not JSON: ${cause}`, isError: true };
  }
}

/** Keeps as many whole characters as fit in `maxBytes`, and says that there were more. */
export function cut(output: Json, maxBytes: number): ToolResult {
  const text = typeof output === 'string' ? output : JSON.stringify(output);
  const bytes = Buffer.byteLength(text);
  if (bytes <= maxBytes) return { output };
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxBytes));
  const note = `[The result was cut here: it has ${bytes} bytes, and the limit is ${formatBytes(maxBytes)}.]`;
  return { output: `${text.slice(0, read)}\n${note}`, cut: true };
}
