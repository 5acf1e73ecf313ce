/** A2A 1.0 as JSON: how tasks look to clients. */

import type { AuditEntry } from '../core/audit.js';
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

export type WirePart = ({ text: string } | { data: unknown } | { raw: string }) & {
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

export function wireTask(task: Task, notes: JsonObject = {}): WireTask {
  const artifact = wireArtifact(task.status);
  const request = Object.keys(task.metadata).length > 0 && { request: task.metadata };
  const metadata = { ...request, ...notes };
  return {
    id: task.taskId,
    contextId: task.contextId,
    status: wireStatus(task, task.status),
    ...(artifact && { artifacts: [artifact] }),
    ...(Object.keys(metadata).length > 0 && { metadata }),
  };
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
 * response. `earlier` is the trail of the runs before this one.
 */
export function wireHistory(
  { input, trail, status }: TaskLog,
  earlier: AuditEntry[],
  length: number,
): WireMessage[] {
  if (!input) return [];
  const { messageId, parts } = input;
  const messages = [
    { ...message(input, 'ROLE_USER', parts, ''), messageId },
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
  return { messageId, taskId, contextId, role, parts: parts.map(wirePart) };
}

function wirePart(part: Part): WirePart {
  if ('raw' in part) return part;
  return { ...part, mediaType: 'text' in part ? 'text/plain' : 'application/json' };
}
