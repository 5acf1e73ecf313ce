/** A2A 1.0 as JSON: how tasks look to clients. */

import type { AuditEntry } from '../core/audit.js';
import { type FileRef, pathOfFile } from '../core/files.js';
import type { Json, JsonObject } from '../core/json.js';
import { requestText } from '../core/plain-text.js';
import type { RoundRequest } from '../core/round.js';
import type { Part, Status, Task, TaskContext, TaskResponse, TaskState } from '../core/task.js';
import type { TaskLog } from './history/log.js';
import { hashId } from './ids.js';

export const INPUT_EXTENSION = 'urn:holdpoint:input:v1';

export const WIRE_STATES = {
  submitted: 'TASK_STATE_SUBMITTED',
  working: 'TASK_STATE_WORKING',
  'input-required': 'TASK_STATE_INPUT_REQUIRED',
  completed: 'TASK_STATE_COMPLETED',
  failed: 'TASK_STATE_FAILED',
  canceled: 'TASK_STATE_CANCELED',
  rejected: 'TASK_STATE_REJECTED',
} as const satisfies Record<TaskState, string>;

export type WirePart = (
  | { text: string }
  | { data: unknown }
  | { raw: string }
  | { url: string }
) & {
  mediaType?: string;
  filename?: string;
};

export interface WireMessage {
  messageId: string;
  taskId: string;
  contextId: string;
  role: 'ROLE_USER' | 'ROLE_AGENT';
  parts: WirePart[];
  extensions?: string[];
}

export interface WireArtifact {
  artifactId: string;
  name: string;
  parts: WirePart[];
}

export interface WireStatus {
  state: (typeof WIRE_STATES)[TaskState];
  message?: WireMessage;
  timestamp: string;
}

export interface WireTask {
  id: string;
  contextId: string;
  status: WireStatus;
  artifacts?: WireArtifact[];
  history?: WireMessage[];
  metadata?: JsonObject;
}

export type TaskIds = Pick<TaskContext, 'taskId' | 'contextId'>;

/** A file's `url` is below the service's address, until `withAddress` has put that before it. */
export function wireTask(task: Task, notes: JsonObject = {}): WireTask {
  const artifacts = artifactsOf(task);
  const request = Object.keys(task.metadata).length > 0 && { request: task.metadata };
  const metadata = { ...request, ...notes };
  return {
    id: task.taskId,
    contextId: task.contextId,
    status: wireStatus(task, task.status),
    ...(artifacts.length > 0 && { artifacts }),
    ...(Object.keys(metadata).length > 0 && { metadata }),
  };
}

/** Many clients read only the first artifact, so an empty response goes behind the files. */
function artifactsOf(task: Task): WireArtifact[] {
  const { status, files = [] } = task;
  const own = wireArtifact(status) ?? [];
  const attached = files.filter(({ tool }) => tool).map((file) => fileArtifact(task, file));
  const isEmpty =
    status.state === 'completed' && 'text' in status.response && !status.response.text;
  return (isEmpty ? [attached, own] : [own, attached]).flat();
}

export function wireStatus(task: TaskIds, status: Status): WireStatus {
  const message = statusMessage(task, status);
  return { state: WIRE_STATES[status.state], ...(message && { message }), timestamp: status.at };
}

/** A waiting task has the artifact `prompt`, and a completed one `response`. */
export function wireArtifact(status: Status): WireArtifact | undefined {
  if (status.state === 'completed') return responseArtifact(status.response);
  if (status.state !== 'input-required') return undefined;
  const text = requestText(status.round.requests[0] as RoundRequest);
  return { artifactId: 'prompt', name: 'prompt', parts: [wirePart({ text })] };
}

export function responseArtifact(response: TaskResponse): WireArtifact {
  return { artifactId: 'response', name: 'response', parts: [wirePart(response)] };
}

export function fileArtifact({ taskId }: TaskIds, file: FileRef): WireArtifact {
  const artifactId = hashId('file', [file.id, file.name, file.tool]);
  return { artifactId, name: file.name, parts: [wirePart({ file }, taskId)] };
}

/** A task or an event, with the whole address of each file in it. */
export function withAddress<T extends object>(wire: T, base: string): T {
  const {
    task,
    tasks,
    artifactUpdate,
    artifacts = [],
    history = [],
  } = wire as WireTask & {
    task?: WireTask;
    tasks?: WireTask[];
    artifactUpdate?: { artifact: WireArtifact };
  };
  for (const inner of tasks ?? (task ? [task] : [])) withAddress(inner, base);
  for (const { parts } of [
    ...artifacts,
    ...history,
    ...(artifactUpdate ? [artifactUpdate.artifact] : []),
  ]) {
    for (const part of parts) if ('url' in part) part.url = base + part.url;
  }
  return wire;
}

function statusMessage(task: TaskIds, status: Status): WireMessage | undefined {
  const say = (parts: Part[]): WireMessage => message(task, 'ROLE_AGENT', parts, status.at);
  if (status.state === 'input-required') {
    const { round } = status;
    const text = requestText(round.requests[0] as RoundRequest);
    return {
      ...say([{ text }, { data: round as unknown as Json }]),
      extensions: [INPUT_EXTENSION],
    };
  }
  return 'message' in status && status.message ? say([{ text: status.message }]) : undefined;
}

/**
 * The conversation as people had it: the first message, requests, answers, steering messages and the
 * response. `first` is the first message, and `earlier` the trail of the runs before this one.
 */
export function wireHistory(
  { input, trail, status }: TaskLog,
  { first, earlier }: { first: Part[]; earlier: AuditEntry[] },
  length: number,
): WireMessage[] {
  if (!input) return [];
  const { messageId } = input;
  const messages = [
    { ...message(input, 'ROLE_USER', first, ''), messageId },
    ...[...earlier, ...trail].flatMap((entry) => trailMessage(input, entry) ?? []),
  ];
  if (status?.state === 'completed') {
    messages.push(message(input, 'ROLE_AGENT', [status.response], status.at));
  }
  return messages.slice(-length);
}

function trailMessage(task: TaskIds, entry: AuditEntry): WireMessage | undefined {
  if (entry.type === 'input.requested') {
    return message(task, 'ROLE_AGENT', [{ text: requestText(entry.request) }], entry.at);
  }
  if (entry.type === 'task.steered')
    return message(task, 'ROLE_USER', [{ text: entry.text }], entry.at);
  if (entry.type !== 'input.answered') return undefined;
  const { roundId, request, response, at } = entry;
  const part =
    response.action === 'respond'
      ? { text: response.text }
      : { data: { roundId, responses: { [request.key]: response } } };
  return message(task, 'ROLE_USER', [part], at);
}

function message(
  { taskId, contextId }: TaskIds,
  role: WireMessage['role'],
  parts: Part[],
  at: string,
): WireMessage {
  const messageId = hashId('msg', [taskId, at, parts]);
  return { messageId, taskId, contextId, role, parts: parts.map((part) => wirePart(part, taskId)) };
}

function wirePart(part: Part, taskId = ''): WirePart {
  if ('file' in part) {
    const { name: filename, mediaType } = part.file;
    return { url: pathOfFile(taskId, part.file), filename, mediaType };
  }
  if ('raw' in part) return part;
  return { ...part, mediaType: 'text' in part ? 'text/plain' : 'application/json' };
}
