/** A task, as the result of an MCP call. */

import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/server';
import { type FileRef, isText } from '../../core/files.js';
import { isObject, type Json } from '../../core/json.js';
import { taskLink } from '../../core/links.js';
import { type CallReport, MCP_RESULT } from '../../core/outside.js';
import type { Task } from '../../core/task.js';

export const RESULT_TOOL = 'holdpoint_result';

const MAY_HAVE_RUN = 'What it had begun may have taken effect: find out before you repeat it.';

type ReadFile = (id: string) => Promise<Buffer>;

export function failure(text: string): CallToolResult {
  return { content: [{ type: 'text', text }], isError: true };
}

export function whatHappens(task: Task, address: string): string {
  const what = task.status.state === 'input-required' ? 'waits for a person' : 'is still running';
  return `This call ${what}: ${taskLink(address, task.taskId)}`;
}

/** `refusal` says why an answer that the client gave did not count. */
export function stillWaits(task: Task, address: string, refusal?: string): CallToolResult {
  const { taskId, status } = task;
  const lines = [
    ...(refusal ? [`The answer was not taken: ${refusal}`] : []),
    whatHappens(task, address),
    `It has no result yet. Do not work around it. To wait again, call ${RESULT_TOOL} with ${JSON.stringify({ taskId })}.`,
  ];
  return {
    content: [{ type: 'text', text: lines.join('\n') }],
    structuredContent: {
      waiting: true,
      state: status.state,
      taskId,
      link: taskLink(address, taskId),
    },
  };
}

/** Of a task that has ended. */
export async function resultOf(task: Task, read: ReadFile): Promise<CallToolResult> {
  const { status, outside, files = [] } = task;
  if (status.state !== 'completed') {
    if (status.state === 'failed' && status.message === 'input-timeout' && outside === 'call') {
      return failure('No one answered in time, so the call was stopped.');
    }
    const cause = 'message' in status && status.message ? ` Cause: ${status.message}` : '';
    const doubt = status.state === 'rejected' ? '' : `\n${MAY_HAVE_RUN}`;
    return failure(
      `The task ${task.taskId} ended as ${status.state}, with no result.${cause}${doubt}`,
    );
  }

  const given = 'text' in status.response ? status.response.text : status.response.data;
  const { output, isError, note } =
    outside === 'call' ? (given as unknown as CallReport) : ({ output: given } as CallReport);
  const { content, ...rest } = await contentOf(output, read);
  const attached = files.filter(({ tool, restricted }) => tool && !restricted);
  const blocks = await Promise.all(
    attached.map(async (file) => blockOf(file, await read(file.id))),
  );
  return {
    ...rest,
    content: [...(note ? [{ type: 'text' as const, text: note }] : []), ...content, ...blocks],
    ...(isError && { isError }),
  };
}

async function contentOf(output: Json, read: ReadFile): Promise<CallToolResult> {
  if (typeof output === 'string') return { content: [{ type: 'text', text: output }] };
  const whole = isObject(output) ? output[MCP_RESULT] : undefined;
  if (typeof whole === 'string') return JSON.parse((await read(whole)).toString());
  if (isObject(whole)) return whole as CallToolResult;
  return { content: [{ type: 'text', text: JSON.stringify(output) }], structuredContent: output };
}

function blockOf({ name, mediaType: mimeType }: FileRef, bytes: Buffer): ContentBlock {
  const [type] = mimeType.split('/');
  if (type === 'image' || type === 'audio')
    return { type, mimeType, data: bytes.toString('base64') };
  const body = isText(mimeType) ? { text: bytes.toString() } : { blob: bytes.toString('base64') };
  const uri = `holdpoint:file/${encodeURIComponent(name.toWellFormed())}`;
  return { type: 'resource', resource: { uri, mimeType, ...body } };
}
