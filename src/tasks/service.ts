import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { Config } from '../agents/config.js';
import { oversees } from '../core/access.js';
import type {
  Acknowledgement,
  CommentAcknowledgement,
  NewComment,
  NewMessage,
  NewOutcome,
  NewRequests,
  ScheduleSummary,
  TranscriptPage,
} from '../core/api.js';
import type { Caller } from '../core/caller.js';
import type { Json } from '../core/json.js';
import { hasEnded, type Task, type TaskPage, type TaskUpdate, textOfParts } from '../core/task.js';
import type { Keyring } from '../lib/keyring.js';
import { assignTask } from './assign.js';
import { postCallback } from './callbacks.js';
import { requestCancel } from './cancel.js';
import { addComment } from './comments.js';
import { notFound, TaskError } from './errors.js';
import { asGiven, type FileStore, type StoredFile } from './files.js';
import { trailBefore, wholeTrail } from './history/earlier-runs.js';
import { readHistory, type TaskHistory } from './history/task-history.js';
import type { ListRequest, TaskIndex, TaskStory } from './lists/task-index.js';
import { liveTasks, tasksEndedSince } from './lists/visibility.js';
import { createMcpGate, type McpGate } from './mcp-gate/index.js';
import { reportOutcome, startRequests, statusFor } from './outside.js';
import { PushConfigs } from './push.js';
import { latestReceipt, type Receipt, type WatchOptions, watch } from './receipt.js';
import { type ReplyMessage, type ReplyOptions, sendReply } from './reply.js';
import { retryTask } from './retry.js';
import { revokeGrant } from './revoke.js';
import { listSchedules } from './schedules.js';
import { type FirstMessage, startTask } from './start.js';
import { type SteeringReceipt, steerTask } from './steer.js';
import type { FoundTask, TaskStore } from './store.js';
import { cancelBelow } from './sub-tasks.js';
import { orAbsent } from './temporal-call.js';
import { readTranscript } from './transcript.js';
import { type WireMessage, wireHistory } from './wire.js';

/** Time for a client that polls to read a result, and for notifications to go out. */
const LINGER_SECS = 3;

export interface TaskServiceDeps {
  store: TaskStore;
  index: TaskIndex;
  files: FileStore;
  /** If this process has a worker: hands it a new task without a trip to the queue. */
  eagerClient?: Client;
  keyring: Keyring;
  pushAllow: string[];
}

/**
 * All that can be done with the tasks of some agents. Every binding calls this, and it keeps no state
 * of its own. Each method throws a `TaskError` for what the caller may not do or see.
 */
export class TaskService {
  readonly pushConfigs: PushConfigs;
  readonly #deps: TaskServiceDeps & { pushConfigs: PushConfigs };

  constructor(deps: TaskServiceDeps) {
    this.pushConfigs = new PushConfigs(deps);
    this.#deps = { ...deps, pushConfigs: this.pushConfigs };
  }

  /** The service for some of its agents. To it, the tasks of the others do not exist. */
  of(agents: string[]): TaskService {
    return new TaskService({ ...this.#deps, store: this.#deps.store.of(agents) });
  }

  start(agent: Config, message: FirstMessage, caller: Caller): Promise<Receipt> {
    return startTask({ ...this.#deps, config: agent }, message, caller);
  }

  ask(agent: Config, requests: NewRequests, caller: Caller): Promise<Receipt> {
    return startRequests({ ...this.#deps, config: agent }, requests, caller);
  }

  /** It keeps the list of the agent's tools, so make it once. */
  gateOf(agent: Config): McpGate {
    return createMcpGate({ ...this.#deps, config: agent });
  }

  /** A file of a call at the MCP gate, whose result is its caller's to read in whole. */
  async resultFile(task: Task, id: string): Promise<Buffer> {
    const file = await this.#deps.files.open(task.taskId, id);
    if (file) return file.bytes();
    throw new TaskError('not-found', 'The call has ended, but a file of its result is gone.');
  }

  reportOutcome(taskId: string, outcome: NewOutcome, caller: Caller): Promise<Acknowledgement> {
    return reportOutcome(this.#deps.store, taskId, outcome, caller);
  }

  /** The task with the secret answers to an outside request opened, if `reader` is who asked. */
  asReadBy(reader: Caller, task: Task): Task {
    return { ...task, status: statusFor(reader, task, this.#deps.keyring) };
  }

  reply(message: ReplyMessage, caller: Caller, options?: ReplyOptions): Promise<Receipt> {
    return sendReply(this.#deps, message, caller, options);
  }

  async get(taskId: string, caller: Caller): Promise<Task> {
    const found = await this.#deps.store.find(taskId, caller).catch(orAbsent);
    if (found) this.#deps.index.shown(found.task);
    return this.asReadBy(caller, (found ?? (await this.archived(taskId, caller))).task);
  }

  /** The record's copy, for a task that Temporal has dropped. */
  async archived(taskId: string, caller: Caller): Promise<TaskStory> {
    const { index, store } = this.#deps;
    const story = await index.archived(taskId, { caller, agents: store.agents });
    if (story) return story;
    throw notFound(taskId);
  }

  /** The task with its log, and with what was noted after its end. */
  history(taskId: string, caller: Caller): Promise<TaskHistory> {
    return readHistory(this.#deps.store, taskId, caller);
  }

  /** The task's first message and its trail, over all its runs. */
  async story(history: TaskHistory): Promise<TaskStory> {
    const message = textOfParts(history.log.input?.parts ?? []);
    return { task: history.task, message, trail: await wholeTrail(this.#deps, history) };
  }

  /** The latest messages of the task's A2A `history`, over all its runs. */
  async messages({ follower }: Receipt, length: number): Promise<WireMessage[]> {
    const { log } = follower;
    const first = await asGiven(this.#deps.files, log.input?.parts ?? []);
    return wireHistory(log, { first, earlier: await trailBefore(this.#deps, follower) }, length);
  }

  async file(taskId: string, id: string, caller: Caller): Promise<StoredFile> {
    const task = await this.get(taskId, caller);
    const file = await this.#deps.files.open(taskId, id);
    if (file && (!file.restricted || oversees(caller, task))) return file;
    throw new TaskError('not-found', 'The task has no such file.');
  }

  /** The task as it stands, as a receipt to `watch` from. */
  async subscribe(taskId: string, caller: Caller): Promise<Receipt> {
    const found = await this.#deps.store.find(taskId, caller);
    return latestReceipt(found.task, await this.#deps.store.follow(found));
  }

  /**
   * The updates that follow a receipt, until the task enters a pause or ends, or `signal` aborts.
   * From a task that is paused already, it goes on to the next pause.
   */
  watch(receipt: Receipt, options: WatchOptions): AsyncGenerator<TaskUpdate, void, undefined> {
    return watch(this.#deps.store.client, receipt, options);
  }

  async transcript(taskId: string, from: number, caller: Caller): Promise<TranscriptPage> {
    return readTranscript(this.#deps, await this.overseen(taskId, caller), { from, caller });
  }

  async assign(taskId: string, name: string | undefined, caller: Caller): Promise<Receipt> {
    return assignTask(this.#deps.store, await this.overseen(taskId, caller), { name, caller });
  }

  async comment(
    taskId: string,
    message: NewComment,
    caller: Caller,
  ): Promise<CommentAcknowledgement> {
    const history = await this.history(taskId, caller);
    const { task } = history;
    requireOverseer(caller, task);
    const { id, repeat } = await addComment(this.#deps.store, history, message, caller);
    return { task, commentId: id, ...(repeat && { repeat }) };
  }

  async steer(taskId: string, message: NewMessage, caller: Caller): Promise<SteeringReceipt> {
    const { store } = this.#deps;
    return steerTask(store, await store.find(taskId, caller), message, caller);
  }

  async revoke(taskId: string, tool: string, caller: Caller): Promise<Receipt> {
    const { store } = this.#deps;
    return revokeGrant(store, await store.find(taskId, caller), tool, caller);
  }

  /** Gives the new task. `agents` must have the agent of the one that failed. */
  retry(taskId: string, agents: Config[], caller: Caller): Promise<Receipt> {
    return retryTask(this.#deps, { taskId, agents }, caller);
  }

  callback(token: string, body: Json): Promise<{ repeat?: true }> {
    return postCallback(this.#deps, token, body);
  }

  /** Takes effect at once and for good, with or without a worker. Repeating it is harmless. */
  async cancel(taskId: string, caller: Caller): Promise<Task> {
    const { store } = this.#deps;
    let { task, execution, delegates } = await store.find(taskId, caller);
    if (!hasEnded(task.status)) {
      await requestCancel(store.client, execution, caller);
      store.changed(taskId);
      // The task may have finished first.
      task = await this.get(taskId, caller);
    }
    if (task.status.state === 'canceled') {
      const below = delegates ? await cancelBelow(store.client, taskId, caller) : [];
      for (const id of below) store.changed(id);
      return task;
    }
    throw new TaskError('not-cancelable', `The task has already ended (${task.status.state}).`);
  }

  list(request: ListRequest, caller: Caller): Promise<TaskPage> {
    return this.#deps.index.list(request, { caller, agents: this.#deps.store.agents });
  }

  schedules(agents: Config[]): Promise<ScheduleSummary[]> {
    return listSchedules(this.#deps.store.client, agents);
  }

  /** For `after_task: exit`: resolves once a task of `agent` has ended, and for a while none has been live. */
  async untilWorkIsDone(agent: string): Promise<void> {
    const { agents, visibility } = this.#deps.store;
    const ended = tasksEndedSince([agent], Date.now());
    const isDone = async (): Promise<boolean> =>
      (await visibility.count(ended)) > 0 && (await visibility.count(liveTasks(agents))) === 0;
    for (let quietSecs = 0; quietSecs < LINGER_SECS; ) {
      await sleep(1000);
      const done = await isDone().catch(() => false);
      quietSecs = done ? quietSecs + 1 : 0;
    }
  }

  /** The task, for a caller who may read its transcript and assign it. */
  async overseen(taskId: string, caller: Caller): Promise<FoundTask> {
    const found = await this.#deps.store.find(taskId, caller);
    requireOverseer(caller, found.task);
    return found;
  }
}

function requireOverseer(caller: Caller, task: Task): void {
  if (oversees(caller, task)) return;
  throw new TaskError(
    'forbidden',
    'That is for operators and approvers, not whoever started the task.',
  );
}
