import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { type Config, hasOwnModel } from '../agents/config.js';
import { userTag } from '../core/access.js';
import type { Caller } from '../core/caller.js';
import type { FileRef } from '../core/files.js';
import { TASK_FORMAT } from '../core/format.js';
import { type JsonObject, jsonBytes } from '../core/json.js';
import { formatBytes, LIMITS } from '../core/limits.js';
import { ATTRIBUTES, TASK_WORKFLOW, taskQueueOf } from '../core/protocol.js';
import type { Snapshot } from '../core/snapshot.js';
import { contextOf, type Part, type TaskInput, textOfParts } from '../core/task.js';
import { markdownLine, oneLine } from '../core/text.js';
import { applyForPlace, queueDepthOf } from './admission.js';
import { TaskError } from './errors.js';
import { type FileStore, withFilesStored } from './files.js';
import { hashId } from './ids.js';
import type { TaskIndex } from './lists/task-index.js';
import { contextTag } from './lists/visibility.js';
import type { PushConfigs, PushRequest } from './push.js';
import { latestReceipt, type Receipt } from './receipt.js';
import type { TaskStore } from './store.js';
import { callTemporal } from './temporal-call.js';
import { threadOf } from './thread.js';

export interface FirstMessage {
  messageId: string;
  contextId?: string;
  parts: Part[];
  metadata?: JsonObject;
  push?: PushRequest;
}

export interface StartDeps {
  store: TaskStore;
  /** These two are absent in a worker, which starts scheduled tasks. */
  index?: TaskIndex;
  files?: FileStore;
  eagerClient?: Client;
  config: Config;
  pushConfigs: PushConfigs;
}

/** Starts the task that the message stands for, or finds it if the message was sent before. */
export async function startTask(
  deps: StartDeps,
  message: FirstMessage,
  caller: Caller,
): Promise<Receipt> {
  const { store, config, pushConfigs } = deps;
  if (!hasOwnModel(config)) {
    throw new TaskError(
      'not-accepting',
      `${config.name} has no model, so it takes no messages. It serves agents that run elsewhere.`,
    );
  }
  if (jsonBytes(message.parts) > LIMITS.messageBytes) {
    throw new TaskError(
      'invalid',
      `As JSON, a message is limited to ${formatBytes(LIMITS.messageBytes)}.`,
    );
  }
  // Someone who tries out an agent edits the manifest and sends the very same message again.
  const edition = config.network.authentication ? undefined : config.fingerprint;
  const { messageId, parts, metadata = {} } = message;
  const taskId = hashId('tsk', [
    config.name,
    edition,
    caller.id,
    messageId,
    message.contextId,
    parts,
    metadata,
  ]);
  const context = {
    taskId,
    contextId: message.contextId ?? hashId('ctx', taskId),
    caller,
    metadata,
  };

  const push = message.push && (await pushConfigs.seal(taskId, message.push, caller));
  const threaded = config.lifecycle.conversation === 'threaded' && message.contextId;
  const thread = threaded ? await threadOf(store, { ...context, agent: config.name }) : undefined;

  const input = { ...context, messageId, parts, thread, push };
  const receipt = await launchTask(deps, input, caller);
  if (receipt.repeat && message.push) await pushConfigs.attach(taskId, message.push, caller);
  return receipt;
}

/** Starts the task's workflow, or finds the task if it exists. */
export async function launchTask(
  { store, index, files, eagerClient, config }: StartDeps,
  given: Omit<TaskInput, 'format'>,
  caller: Caller,
): Promise<Receipt> {
  const { taskId } = given;
  if (config.lifecycle.taskAcceptance === 'none') {
    throw new TaskError('not-accepting', 'This agent takes no tasks: its task_acceptance is none.');
  }
  if (await index?.wasErased(taskId)) {
    throw new TaskError(
      'closed',
      'The task of this very message was erased. To start a new one, send it under a new id.',
    );
  }

  const task = files ? await withOwnFiles(files, given, caller) : given;
  const at = new Date().toISOString();
  const snapshot: Snapshot = {
    format: TASK_FORMAT,
    task: { ...contextOf(task), title: oneLine(textOfParts(task.parts), 200), createdAt: at },
    status: { state: 'submitted', at },
  };
  const input = { format: TASK_FORMAT, ...task };
  const starter = {
    client: eagerClient ?? store.client,
    agent: config.name,
    eager: eagerClient !== undefined,
  };
  const runId = await callTemporal(starter.client, () => startWorkflow(starter, input, snapshot));

  if (runId) {
    store.changed(taskId);
    const queueDepth = task.work ? undefined : queueDepthOf(config.lifecycle);
    if (queueDepth !== undefined) {
      await callTemporal(store.client, () =>
        applyForPlace(store.client, config.name, { taskId, queueDepth }),
      );
    }
    const follower = store.followers.of({ workflowId: taskId, runId }, jsonBytes(input));
    return {
      task: { ...snapshot.task, agent: config.name, status: snapshot.status },
      follower,
      next: 1,
    };
  }
  const found = await store.find(taskId, caller);
  return { ...latestReceipt(found.task, await store.follow(found)), repeat: true };
}

/** The task once the record holds its files for it: those that came inline, as uploads, or from a failed task. */
async function withOwnFiles(
  store: FileStore,
  task: Omit<TaskInput, 'format'>,
  caller: Caller,
): Promise<Omit<TaskInput, 'format'>> {
  const filesIn = (parts: Part[]): FileRef[] =>
    parts.flatMap((part) => ('file' in part ? part.file : []));
  const stored = task.files ?? filesIn(task.parts);
  if (stored.length > 0) await store.share(task.taskId, stored, caller);
  const parts = await withFilesStored(store, task.taskId, task.parts);
  const files = task.files ?? filesIn(parts);
  return files.length > 0 ? { ...task, parts, files } : task;
}

/** Returns the id of the new run, or `undefined` if the task exists. */
async function startWorkflow(
  { client, agent, eager }: { client: Client; agent: string; eager: boolean },
  input: TaskInput,
  snapshot: Snapshot,
): Promise<string | undefined> {
  try {
    const handle = await client.workflow.start(TASK_WORKFLOW, {
      workflowId: input.taskId,
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      taskQueue: taskQueueOf(agent),
      requestEagerStart: eager,
      args: [input],
      memo: { ...snapshot },
      staticSummary: markdownLine(snapshot.task.title, 90),
      typedSearchAttributes: [
        { key: ATTRIBUTES.agent, value: agent },
        { key: ATTRIBUTES.state, value: snapshot.status.state },
        { key: ATTRIBUTES.context, value: contextTag(input.contextId) },
        { key: ATTRIBUTES.statusTime, value: new Date(snapshot.status.at) },
        { key: ATTRIBUTES.viewers, value: [userTag(input.caller.id)] },
      ],
    });
    return handle.firstExecutionRunId;
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return undefined;
    throw error;
  }
}
