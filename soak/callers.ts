/** Those who start a task, in each way that a plan can have, and what they are given at its end. */

import { randomUUID } from 'node:crypto';
import type { TaskTree } from '../src/core/api.js';
import type { Task } from '../src/core/task.js';
import type { Wire } from '../test/support/provider/types.js';
import type { Answer, Client, mcpOf, Sender } from './client.js';
import { argsOf, firstMessageOf, hasModel, type Plan, type Step } from './plan.js';
import type { Random } from './random.js';

export interface Callers {
  requester: Client;
  pushUrl: string;
  /** The operator API, as the requester and as an outside agent. */
  api: Sender;
  outsider: Sender;
  mcp: ReturnType<typeof mcpOf>;
}

export interface Result {
  text: string;
  isError?: boolean;
}

/** Gives the task as A2A has it, or as much of that as the caller is told. */
export async function start(plan: Plan, callers: Callers, random: Random): Promise<Wire> {
  if (!hasModel(plan)) {
    const id =
      plan.way === 'mcp' ? await callGate(plan, callers) : (await ask(plan, callers)).task.taskId;
    return { id, status: { state: 'TASK_STATE_SUBMITTED' } };
  }
  const configuration = {
    returnImmediately: random.chance(0.3),
    ...(plan.push && { taskPushNotificationConfig: { url: callers.pushUrl } }),
  };
  const message = messageOf([{ text: firstMessageOf(plan) }]);
  return resultOf(await callers.requester('SendMessage', { message, configuration })).task;
}

export async function finish(
  plan: Plan,
  taskId: string,
  callers: Callers,
): Promise<{ callingTaskId: string; results?: Result[] }> {
  if (plan.way === 'delegated') {
    const { tasks } = await callers.api<TaskTree>(`/tasks/${taskId}/tree`);
    if (tasks.length !== 2) throw new Error(`it has ${tasks.length - 1} sub-agents`);
    return { callingTaskId: (tasks[1] as Task).taskId };
  }
  if (plan.way === 'mcp') {
    const { content, isError } = await callers.mcp('holdpoint_result', { taskId });
    return { callingTaskId: taskId, results: [{ text: content.at(-1)?.text ?? '', isError }] };
  }
  if (plan.way === 'message') return { callingTaskId: taskId };
  // As after a restart of its own, the agent asks again.
  const { task, responses = {} } = await ask(plan, callers);
  if (task.taskId !== taskId) throw new Error(`asking again made the task ${task.taskId}`);
  const results = plan.turns.flat().map((_, at) => ({ text: JSON.stringify(responses[`r${at}`]) }));
  return { callingTaskId: taskId, results };
}

function ask(
  { name, turns }: Plan,
  { outsider }: Callers,
): Promise<{ task: Task; responses?: Record<string, object> }> {
  const requests = turns.flat().map((step, at) => ({
    key: `r${at}`,
    ...(step.tool === 'ask'
      ? { kind: 'question', prompt: step.ref }
      : { kind: 'approval', tool: step.tool, args: argsOf(step) }),
  }));
  return outsider('/requests', { idempotencyKey: name, requests });
}

async function callGate({ turns }: Plan, { mcp }: Callers): Promise<string> {
  const step = turns[0]?.[0] as Step & { tool: 'pay' };
  const result = await mcp(step.tool, argsOf(step));
  if (result.structuredContent?.taskId) return result.structuredContent.taskId;
  throw new Error(`the gate answered ${JSON.stringify(result)}`);
}

export function messageOf(parts: object[], taskId?: string): object {
  return { messageId: randomUUID(), role: 'ROLE_USER', parts, taskId };
}

export function resultOf(answer: Answer): Wire {
  if ('result' in answer) return answer.result;
  throw new Error(`a call was refused with ${answer.error.code}: ${answer.error.message}`);
}
