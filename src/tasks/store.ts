import {
  type Client,
  type WorkflowExecutionDescription,
  type WorkflowExecutionInfo,
  WorkflowNotFoundError,
} from '@temporalio/client';
import type proto from '@temporalio/proto';
import { LRUCache } from 'lru-cache';
import { maySee } from '../core/access.js';
import type { AuditEntry } from '../core/audit.js';
import type { Caller } from '../core/caller.js';
import { whyUnreadable } from '../core/format.js';
import { jsonBytes } from '../core/json.js';
import {
  ATTRIBUTES,
  agentOf,
  MODEL_ACTIVITY,
  TASK_WORKFLOW,
  taskQueueOf,
} from '../core/protocol.js';
import { type Snapshot, statusIn } from '../core/snapshot.js';
import { hasEnded, type Status, type Task } from '../core/task.js';
import { decodeOptionalFailureToOptionalError } from '../temporal/sdk-internals.js';
import { notFound, TaskError } from './errors.js';
import { type Execution, readCancel, readEnding } from './history/events.js';
import { type Follower, Followers } from './history/follower.js';
import { Visibility } from './lists/visibility.js';
import { callTemporal, deadline, unavailable } from './temporal-call.js';

/** How many whole histories one request reads at a time. Each may be tens of megabytes. */
export const HISTORIES_AT_ONCE = 4;

/** A task that a caller may see, as Temporal described it a moment ago. */
export interface FoundTask {
  task: Task;
  execution: Execution;
  /** The tags of those who may see it. */
  viewers: string[];
  /** It had live sub-agents, or may have by now. */
  delegates: boolean;
  historyLength: number;
  historyBytes: number;
}

/** What is worth keeping of a run that has continued as new. */
export interface ClosedRun {
  execution: Execution;
  previousRunId?: string;
  /** Where its own entries begin in the transcript. */
  firstPosition: number;
  trail: AuditEntry[];
}

/** What the stores of one process share. */
interface Caches {
  followers: Followers;
  visibility: Visibility;
  /** By run. A closed workflow never changes. */
  endings: LRUCache<string, Status>;
  closedRuns: LRUCache<string, ClosedRun>;
  listeners: Set<(taskId: string) => void>;
}

/** Finds the tasks of some agents in Temporal, and signals them. No read needs a worker, or wakes a task. */
export class TaskStore {
  readonly client: Client;
  readonly agents: string[];
  readonly #caches: Caches;

  constructor(client: Client, agents: string[], caches?: Caches) {
    this.client = client;
    this.agents = agents;
    this.#caches = caches ?? {
      followers: new Followers(client, (taskId) => this.changed(taskId)),
      closedRuns: new LRUCache<string, ClosedRun>({
        maxSize: 32 << 20,
        sizeCalculation: jsonBytes,
      }),
      listeners: new Set(),
      visibility: new Visibility(client),
      endings: new LRUCache<string, Status>({ maxSize: 8 << 20, sizeCalculation: jsonBytes }),
    };
  }

  get followers(): Followers {
    return this.#caches.followers;
  }

  /** By run id. */
  get closedRuns(): Caches['closedRuns'] {
    return this.#caches.closedRuns;
  }

  get visibility(): Visibility {
    return this.#caches.visibility;
  }

  /** The store for some of its agents. */
  of(agents: string[]): TaskStore {
    const kept = this.agents.filter((agent) => agents.includes(agent));
    return new TaskStore(this.client, kept, this.#caches);
  }

  /** Tells of each task that this process has written to, or has read something new of. */
  onChange(listener: (taskId: string) => void): void {
    this.#caches.listeners.add(listener);
  }

  changed(taskId: string): void {
    for (const listener of this.#caches.listeners) listener(taskId);
  }

  /** The task in its latest run, or in the one that is named. */
  async find(taskId: string, caller: Caller, runId?: string): Promise<FoundTask> {
    if (!/^tsk_\w+$/.test(taskId)) throw notFound(taskId);
    return callTemporal(this.client, async () => {
      const info = await describe(this.client, taskId, runId);
      if (!info || !this.shows(info, caller)) throw notFound(taskId);
      const unreadable = whyUnreadable(snapshotOf(info).format);
      if (unreadable) throw new TaskError('unavailable', unreadable);
      const execution = { workflowId: taskId, runId: info.runId };
      const task = taskOf(info, await this.#statusOf(info, execution));
      return {
        task,
        execution,
        viewers: info.typedSearchAttributes.get(ATTRIBUTES.viewers) ?? [],
        delegates: snapshotOf(info).subTasks !== undefined,
        historyLength: info.historyLength,
        historyBytes: info.historySize ?? 0,
      };
    });
  }

  /** Stores a signal in a workflow's latest run, with or without a worker. False if that has closed. */
  async signal(workflowId: string, name: string, payload: unknown): Promise<boolean> {
    const workflow = this.client.workflow.getHandle(workflowId);
    try {
      await callTemporal(this.client, () => workflow.signal(name, payload));
      this.changed(workflowId.split('/')[0] as string);
      return true;
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return false;
      throw error;
    }
  }

  /** A follower whose log is at least as new as `found`. */
  async follow({ execution, historyLength, historyBytes }: FoundTask): Promise<Follower> {
    const follower = this.followers.of(execution, historyBytes);
    if (!(await follower.catchUp(historyLength, deadline()))) throw unavailable();
    return follower;
  }

  /** Whether the workflow is a task of these agents that the caller may see. */
  shows(info: Omit<WorkflowExecutionInfo, 'raw'>, caller: Caller): boolean {
    return (
      info.type === TASK_WORKFLOW &&
      this.agents.some((agent) => info.taskQueue === taskQueueOf(agent)) &&
      info.memo?.task !== undefined &&
      maySee(caller, info.typedSearchAttributes.get(ATTRIBUTES.viewers) ?? [])
    );
  }

  /** How a closed workflow ended. */
  async #ending(execution: Execution): Promise<Status> {
    const { closed, status: followed } = this.followers.logOf(execution.runId) ?? {};
    // A log dates a cancel by its request, and the workflow may have closed in another way after that.
    if (closed && followed && followed.state !== 'canceled') return followed;
    const known = this.#caches.endings.get(execution.runId);
    if (known) return known;
    const status = await readEnding(this.client, execution);
    this.#caches.endings.set(execution.runId, status);
    return status;
  }

  /** Goes by the execution's status, then a requested cancel, and only then the memo. */
  async #statusOf(info: WorkflowExecutionDescription, execution: Execution): Promise<Status> {
    if (info.status.name === 'CONTINUED_AS_NEW') return statusIn(snapshotOf(info));
    if (info.closeTime) return this.#ending(execution);
    if (!isLive(info)) return readCancel(this.client, execution);
    const status = statusIn(snapshotOf(info));
    if (status.state !== 'working') return status;

    const modelCall = info.raw.pendingActivities?.find(
      (each) => each.activityType?.name === MODEL_ACTIVITY,
    );
    const message = await troubleOf(modelCall, this.client);
    return message ? { ...status, message } : status;
  }
}

/** Why the model is being tried again, if it is. History says nothing until the last attempt. */
export async function troubleOf(
  modelCall: proto.temporal.api.workflow.v1.IPendingActivityInfo | undefined,
  { options }: Client,
): Promise<string | undefined> {
  const { lastFailure } = modelCall ?? {};
  const failure = await decodeOptionalFailureToOptionalError(
    options.loadedDataConverter,
    lastFailure,
  );
  return failure && `Trying the model again after: ${failure.message}`;
}

export async function describe(
  client: Client,
  workflowId: string,
  runId?: string,
): Promise<WorkflowExecutionDescription | undefined> {
  try {
    return await client.workflow.getHandle(workflowId, runId).describe();
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

export function isLive({ closeTime, raw }: WorkflowExecutionDescription): boolean {
  return !closeTime && !raw.workflowExtendedInfo?.cancelRequested;
}

function taskOf(info: Omit<WorkflowExecutionInfo, 'raw'>, status: Status): Task {
  const assignee = info.typedSearchAttributes.get(ATTRIBUTES.assignee);
  const { task, assigneeName, files, grants = [], remoteTask } = snapshotOf(info);
  return {
    ...task,
    agent: agentOf(info.taskQueue),
    ...(files && { files }),
    ...(remoteTask && { remoteTaskId: remoteTask.id }),
    ...(assignee && { assignee: decodeURIComponent(assignee) }),
    ...(assignee && assigneeName && { assigneeName }),
    ...(grants.length > 0 && !hasEnded(status) && { grants }),
    status,
  };
}

function snapshotOf({ memo }: Pick<WorkflowExecutionInfo, 'memo'>): Snapshot {
  return memo as unknown as Snapshot;
}
