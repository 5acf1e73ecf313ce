import type { Caller } from '../../core/caller.js';
import { type Receipt, untilRest } from '../../tasks/receipt.js';
import type { TaskService } from '../../tasks/service.js';
import { type WireTask, wireHistory, wireTask } from '../../tasks/wire.js';
import { parse } from '../schemas.js';
import { readAnswer, readParts, sendMessageRequest, taskRequest } from './requests.js';

export interface CallContext {
  caller: Caller;
  /** Aborts when the client has gone or the gateway is closing. */
  signal: AbortSignal;
}

/** Takes and returns A2A's JSON, whatever the binding. */
export type Method = (params: unknown, context: CallContext) => Promise<object>;

export function createMethods(tasks: TaskService): Record<string, Method> {
  async function send(
    params: unknown,
    { caller, signal }: CallContext,
  ): Promise<{ task: WireTask }> {
    const { message, configuration = {} } = parse(sendMessageRequest, params, 'params');
    const { messageId, taskId, contextId, parts, metadata } = message;
    const hold = configuration.returnImmediately ? undefined : signal;
    const receipt = taskId
      ? await tasks.reply({ messageId, taskId, contextId, answer: readAnswer(parts) }, caller, {
          hold,
        })
      : await tasks.start({ messageId, contextId, metadata, parts: readParts(parts) }, caller);

    const task = wireReceipt(hold ? await untilRest(receipt, hold) : receipt);
    const { historyLength } = configuration;
    if (!historyLength) return { task };
    const { log } = await tasks.getWithLog(task.id, caller);
    return { task: { ...task, history: wireHistory(log, historyLength) } };
  }

  async function get(params: unknown, { caller }: CallContext): Promise<WireTask> {
    const { id, historyLength } = parse(taskRequest, params, 'params');
    if (!historyLength) return wireTask(await tasks.get(id, caller));
    const { task, log } = await tasks.getWithLog(id, caller);
    return { ...wireTask(task), history: wireHistory(log, historyLength) };
  }

  async function cancel(params: unknown, { caller }: CallContext): Promise<WireTask> {
    return wireTask(await tasks.cancel(parse(taskRequest, params, 'params').id, caller));
  }

  return { SendMessage: send, GetTask: get, CancelTask: cancel };
}

function wireReceipt({ task, repeat, queued }: Receipt): WireTask {
  return wireTask(task, { ...(repeat && { repeat }), ...(queued && { reply: 'queued' }) });
}
