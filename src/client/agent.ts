import { randomUUID } from 'node:crypto';
import type { AuditPage, Session, TaskQuery } from '../core/api.js';
import type { JsonObject } from '../core/json.js';
import type { Task } from '../core/task.js';
import type { CallOptions } from './api.js';
import { type ConnectOptions, Link } from './link.js';
import { TaskHandle } from './task.js';

const PAGE_SIZE = 100;

export interface SubmitOptions extends CallOptions {
  /** Tools, hooks and webhooks get it. The model does not. */
  metadata?: JsonObject;
  contextId?: string;
  /** The same key and content find the same task. By default a new key, which retries share. */
  idempotencyKey?: string;
}

export type TaskFilter = Pick<TaskQuery, 'state' | 'assignee' | 'idPrefix'> & CallOptions;

export type WaitingTask = Task & { status: { state: 'input-required' } };

/** Makes no request yet. */
export function connect(options: ConnectOptions): AgentClient {
  return new AgentClient(new Link(options));
}

/** One agent, as one caller sees it. */
export class AgentClient {
  readonly #link: Link;

  constructor(link: Link) {
    this.#link = link;
  }

  /** Resolves once the task is stored. From then on it runs whether or not anyone follows it. */
  async submit(text: string, options: SubmitOptions = {}): Promise<TaskHandle> {
    const { idempotencyKey = randomUUID(), contextId, metadata, signal } = options;
    const body = { text, idempotencyKey, contextId, metadata };
    const { task } = await this.#link.call((api) => api.startTask(body, { signal }), options);
    return this.task(task.taskId);
  }

  task(id: string): TaskHandle {
    return new TaskHandle(this.#link, id);
  }

  /** The tasks that wait for a person, newest first. */
  async inbox(filter: Omit<TaskFilter, 'state'> = {}): Promise<WaitingTask[]> {
    const waiting: WaitingTask[] = [];
    for await (const task of this.tasks({ ...filter, state: 'input-required' })) {
      waiting.push(task as WaitingTask);
    }
    return waiting;
  }

  /** Newest status first. Pages are fetched as they are needed. */
  async *tasks({ signal, ...filter }: TaskFilter = {}): AsyncGenerator<Task> {
    let pageToken: string | undefined;
    do {
      const query = { ...filter, pageSize: PAGE_SIZE, pageToken };
      const page = await this.#link.call((api) => api.listTasks(query, { signal }), { signal });
      yield* page.tasks;
      pageToken = page.nextPageToken;
    } while (pageToken);
  }

  /** What happened in a span, both ends included, oldest first. */
  async audit(span: { from?: Date; to?: Date } & CallOptions = {}): Promise<AuditPage['entries']> {
    const { from, to, signal } = span;
    const pages: AuditPage[] = [];
    do {
      const pageToken = pages.at(-1)?.nextPageToken;
      const query = { from: from?.toISOString(), to: to?.toISOString(), pageToken };
      pages.push(await this.#link.call((api) => api.audit(query, { signal }), span));
    } while (pages.at(-1)?.nextPageToken);
    const entries = pages.flatMap((page) => page.entries);
    return entries.sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  }

  /** Which agent this is, and who it takes the caller to be. */
  session(options?: CallOptions): Promise<Session> {
    return this.#link.call((api) => api.session(options), options);
  }

  /** For a `delegate` credential: the agent as one of its users sees it, with some of its roles. */
  as(user: string, { roles = [] }: { roles?: string[] } = {}): AgentClient {
    const { options } = this.#link;
    const headers = {
      ...options.headers,
      // A header is ASCII and gets trimmed. With % encoded too, no two names become one.
      'holdpoint-user': user.replace(/[^!-$&-~]/gu, encodeURIComponent),
      'holdpoint-roles': roles.join(','),
    };
    return connect({ ...options, headers });
  }
}
