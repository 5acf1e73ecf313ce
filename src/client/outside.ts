/** Asking people on behalf of an agent that runs elsewhere. */

import { randomUUID } from 'node:crypto';
import type { NewRequests } from '../core/api.js';
import type { OutsideResponses } from '../core/outside.js';
import type { CallOptions } from './api.js';
import { HoldpointError } from './errors.js';
import type { Link } from './link.js';
import { TaskHandle, type TaskResult } from './task.js';

export interface Asking extends Omit<NewRequests, 'idempotencyKey' | 'waitSecs'>, CallOptions {
  /** Asking again with the same key finds the same task, and its answers. By default a new key. */
  idempotencyKey?: string;
}

export interface Answers {
  taskId: string;
  /** By key. Only `approve` and `edit` are consent: take every other action for a no. */
  responses: OutsideResponses;
}

/** The body goes as it is, so the API names a mistyped field, and no quorum is lost to a typo. */
export async function submitRequests(link: Link, asking: Asking): Promise<TaskHandle> {
  const { signal, idempotencyKey = randomUUID(), ...content } = asking;
  const body = { ...content, idempotencyKey };
  const { task } = await link.call((api) => api.ask(body, { signal }), { signal });
  return new TaskHandle(link, task.taskId);
}

/** Throws if the task was canceled or failed, since it then has no answers to act on. */
export function answersOf(taskId: string, result: TaskResult): Answers {
  if (result.state === 'completed' && 'data' in result.response) {
    return { taskId, responses: Object(result.response.data).responses };
  }
  const cause = 'message' in result && result.message ? ` Cause: ${result.message}` : '';
  const message = `${taskId} ended (${result.state}) before it was answered.${cause}`;
  throw new HoldpointError('closed', 0, message);
}
