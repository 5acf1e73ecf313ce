import { UnsupportedOperationError } from '@a2a-js/sdk/errors';
import type { Config } from '../../agents/config.js';
import type { MethodName } from '../../core/a2a-methods.js';
import type { Caller } from '../../core/caller.js';
import { hasEnded, isAtRest, type TaskUpdate } from '../../core/task.js';
import { type Receipt, untilRest } from '../../tasks/receipt.js';
import type { TaskService } from '../../tasks/service.js';
import { orAbsent } from '../../tasks/temporal-call.js';
import { type WireTask, wireTask } from '../../tasks/wire.js';
import type { OpenCalls } from '../open-calls.js';
import { parse } from '../schemas.js';
import type { AgentCard } from './card.js';
import { listTasks } from './list.js';
import { createPushMethods, readInlinePush } from './push-methods.js';
import {
  readAnswer,
  readParts,
  readSteering,
  type SendMessageRequest,
  sendMessageRequest,
  taskRequest,
} from './requests.js';
import { type WireEvent, wireStream } from './stream.js';

export interface CallContext {
  caller: Caller;
  /** The only agents that the caller may reach. Absent: all. */
  agents?: string[];
  /** Aborts when the client has gone or the gateway is closing. */
  signal: AbortSignal;
  /** The name under which the client reached the gateway. */
  host: string;
  /** What the client speaks. Params and results are 1.0's all the same. */
  version: '1.0' | '0.3';
}

/** Takes and returns A2A's JSON, whatever the binding. A stream is an async iterable of it. */
export type Method = (params: unknown, context: CallContext) => Promise<object>;

interface MethodDeps {
  tasks: TaskService;
  agent: Config;
  /** Absent if the public card says it all. */
  extendedCard?(host: string): AgentCard;
  openCalls: OpenCalls;
}

type Stream = AsyncIterable<WireEvent>;

export function createMethods(deps: MethodDeps): Record<MethodName, Method> {
  const { tasks, agent, openCalls } = deps;

  async function send(params: unknown, context: CallContext): Promise<{ task: WireTask }> {
    const request = parse(sendMessageRequest, params, 'params');
    const { returnImmediately, historyLength } = request.configuration ?? {};
    const hold = returnImmediately ? undefined : context.signal;
    if (hold) openCalls.countStream(hold);
    const receipt = await deliver(request, context, hold);
    const rested = hold ? await untilRest(receipt, hold) : receipt;
    return { task: await show(rested, historyLength) };
  }

  async function sendStreaming(params: unknown, context: CallContext): Promise<Stream> {
    const request = parse(sendMessageRequest, params, 'params');
    openCalls.countStream(context.signal);
    const receipt = await deliver(request, context);
    const task = await show(receipt, request.configuration?.historyLength);
    return wireStream(task, consequences(receipt, context.signal));
  }

  async function* consequences(sent: Receipt, signal: AbortSignal): AsyncGenerator<TaskUpdate> {
    const receipt = (await sent.judged?.(signal)) ?? sent;
    const { status } = receipt.task;
    if (sent.queued && !receipt.queued) yield { type: 'status', status };
    // A repeat, or a reply that leaves its round open, has set nothing going.
    if (!isAtRest(status)) yield* tasks.watch(receipt, { signal });
  }

  /** Starts a task, steers one, or replies to one. */
  async function deliver(
    { message, configuration }: SendMessageRequest,
    context: CallContext,
    hold?: AbortSignal,
  ): Promise<Receipt> {
    const { caller } = context;
    const { messageId, taskId, contextId, parts, metadata } = message;
    const push = readInlinePush(configuration?.taskPushNotificationConfig, context);
    if (metadata?.steer === true && taskId) {
      const steering = { text: readSteering(parts), idempotencyKey: messageId };
      if (push) await tasks.pushConfigs.attach(taskId, push, caller);
      const receipt = await tasks.steer(taskId, steering, caller);
      return (hold && (await receipt.judged?.(hold))) || receipt;
    }
    if (taskId) {
      const reply = { messageId, taskId, contextId, answer: readAnswer(parts), push };
      return tasks.reply(reply, caller, { hold, agents: context.agents });
    }
    const first = { messageId, contextId, metadata, parts: readParts(parts), push };
    const receipt = await tasks.start(agent, first, caller);
    // A new task's log is empty until it is first read.
    if (configuration?.historyLength) await tasks.subscribe(receipt.task.taskId, caller);
    return receipt;
  }

  async function show(receipt: Receipt, historyLength?: number): Promise<WireTask> {
    const { task, repeat, queued } = receipt;
    const shown = wireTask(task, { ...(repeat && { repeat }), ...(queued && { reply: 'queued' }) });
    if (!historyLength) return shown;
    return { ...shown, history: await tasks.messages(receipt, historyLength) };
  }

  async function get(params: unknown, { caller }: CallContext): Promise<WireTask> {
    const { id, historyLength } = parse(taskRequest, params, 'params');
    // A task that Temporal has dropped is shown without its messages.
    const receipt = historyLength && (await tasks.subscribe(id, caller).catch(orAbsent));
    return receipt ? show(receipt, historyLength) : wireTask(await tasks.get(id, caller));
  }

  async function cancel(params: unknown, { caller }: CallContext): Promise<WireTask> {
    return wireTask(await tasks.cancel(parse(taskRequest, params, 'params').id, caller));
  }

  async function subscribe(params: unknown, { caller, signal }: CallContext): Promise<Stream> {
    openCalls.countStream(signal);
    const receipt = await tasks.subscribe(parse(taskRequest, params, 'params').id, caller);
    const { status } = receipt.task;
    if (hasEnded(status)) {
      throw new UnsupportedOperationError(`The task has ended (${status.state}). Use GetTask.`);
    }
    return wireStream(wireTask(receipt.task), tasks.watch(receipt, { signal }));
  }

  async function extendedCard(_: unknown, { host }: CallContext): Promise<AgentCard> {
    if (deps.extendedCard) return deps.extendedCard(host);
    throw new UnsupportedOperationError('With no authentication, the public card says it all.');
  }

  return {
    SendMessage: send,
    SendStreamingMessage: sendStreaming,
    GetTask: get,
    ListTasks: (params, { caller }) => listTasks(tasks, params, caller),
    CancelTask: cancel,
    SubscribeToTask: subscribe,
    GetExtendedAgentCard: extendedCard,
    ...createPushMethods(tasks.pushConfigs),
  };
}
