import { randomUUID } from 'node:crypto';
import type {
  AgentSummary,
  AuditPage,
  AuditQuery,
  AuditRow,
  Erasure,
  Insights,
  NewErasure,
  ScheduleSummary,
  Session,
  TaskQuery,
} from '../core/api.js';
import type { FileRef } from '../core/files.js';
import type { JsonObject } from '../core/json.js';
import { formatBytes, LIMITS } from '../core/limits.js';
import type { Task } from '../core/task.js';
import type { CallOptions, NewFile } from './api.js';
import { HoldpointError } from './errors.js';
import { type ConnectOptions, Link } from './link.js';
import { warnOfUnknown } from './options.js';
import { type Answers, type Asking, answersOf, submitRequests } from './outside.js';
import { TaskHandle } from './task.js';

const PAGE_SIZE = 100;

export interface SubmitOptions extends CallOptions {
  /** Which of a service's agents. By default the service's own, or the only one in reach. */
  agent?: string;
  /** Tools, hooks and webhooks get it. The model does not. */
  metadata?: JsonObject;
  contextId?: string;
  /** Files for the task, or what `upload` gave. */
  files?: (NewFile | FileRef)[];
  /** The same key and content find the same task. By default a new key, which retries share. */
  idempotencyKey?: string;
}

/** Both ends are included. */
export interface Span {
  from?: Date;
  to?: Date;
}

/** What a query's caller chooses. The client does the paging. */
type Filter<Query> = Omit<Query, keyof Span | 'pageSize' | 'pageToken'> & Span & CallOptions;

export type TaskFilter = Filter<TaskQuery>;
export type AuditFilter = Filter<Omit<AuditQuery, 'sort'>>;
export type InsightsFilter = Filter<{ agent?: string }>;

export type EraseOptions = NewErasure & CallOptions;

const INBOX_FILTERS = [
  'assignee',
  'idPrefix',
  'q',
  'tool',
  'caller',
  'contextId',
  'kind',
  'answerable',
  'sort',
] as const;
const TASK_FILTERS = ['state', ...INBOX_FILTERS] as const;
const AUDIT_FILTERS = ['q', 'actor', 'tool', 'type'] as const;

/** Every filter has these too. */
const COMMON = ['agent', 'from', 'to', 'signal'] as const;

export type WaitingTask = Task & { status: { state: 'input-required' } };

/** Makes no request yet. */
export function connect(options: ConnectOptions): AgentClient {
  warnOfUnknown('connect', options, ['url', 'agent', 'token', 'headers', 'retryForMs', 'onRetry']);
  return new AgentClient(new Link(options));
}

/** One agent, or a service of several, as one caller sees it. */
export class AgentClient {
  readonly #link: Link;
  readonly #aliases: ReadonlyMap<string, string>;

  /** `aliases` gives the name under which an agent is served, where that is not its own. */
  constructor(link: Link, aliases: ReadonlyMap<string, string> = new Map()) {
    this.#link = link;
    this.#aliases = aliases;
  }

  /** Resolves once the task is stored. From then on it runs whether or not anyone follows it. */
  async submit(text: string, options: SubmitOptions = {}): Promise<TaskHandle> {
    warnOfUnknown('submit', options, [
      'agent',
      'metadata',
      'contextId',
      'files',
      'idempotencyKey',
      'signal',
    ]);
    const { idempotencyKey = randomUUID(), contextId, metadata, signal } = options;
    const files = options.files?.length ? await this.#uploaded(options.files, signal) : undefined;
    const agent = this.#agentIn(options);
    const body = { text, agent, idempotencyKey, contextId, metadata, files };
    const { task } = await this.#link.call((api) => api.startTask(body, { signal }), options);
    return this.task(task.taskId);
  }

  /** Stores a file, with which this caller may start tasks for a day. */
  async upload(file: NewFile, options?: CallOptions): Promise<FileRef> {
    warnOfUnknown('upload', options, ['signal']);
    const { bytes } = file;
    // A Blob would store anything else as its text, such as "undefined".
    const isBytes = ArrayBuffer.isView(bytes) || bytes instanceof ArrayBuffer;
    if (!isBytes && !(bytes instanceof Blob) && typeof bytes !== 'string') {
      throw new TypeError("A file's `bytes` must be bytes, a Blob or text.");
    }
    const blob = new Blob([bytes as Blob]);
    // The gateway may hang up on so large a body, which would look like an outage.
    if (blob.size > LIMITS.fileBytes) {
      const message = `A file is limited to ${formatBytes(LIMITS.fileBytes)}.`;
      throw new HoldpointError('too-large', 0, message);
    }
    return this.#link.call((api) => api.upload({ ...file, bytes: blob }, options), options);
  }

  async #uploaded(files: (NewFile | FileRef)[], signal?: AbortSignal): Promise<FileRef[]> {
    const stored: FileRef[] = [];
    for (const file of files)
      stored.push('id' in file ? file : await this.upload(file, { signal }));
    return stored;
  }

  /**
   * For an agent that runs elsewhere: asks people, and waits for them across restarts of the service. It
   * throws if the task is canceled.
   */
  async ask(asking: Asking): Promise<Answers> {
    const task = await this.submitRequests(asking);
    return answersOf(task.id, await task.result({ signal: asking.signal }));
  }

  /** As `ask`, but it resolves once the task is stored. */
  submitRequests(asking: Asking): Promise<TaskHandle> {
    return submitRequests(this.#link, { ...asking, agent: this.#agentIn(asking) });
  }

  task(id: string): TaskHandle {
    return new TaskHandle(this.#link, id);
  }

  /** The tasks that wait for a person, by default the newest first. */
  async inbox(filter: Omit<TaskFilter, 'state'> = {}): Promise<WaitingTask[]> {
    warnOfUnknown('inbox', filter, [...INBOX_FILTERS, ...COMMON]);
    const waiting: WaitingTask[] = [];
    for await (const task of this.#tasks({ ...filter, state: 'input-required' })) {
      waiting.push(task as WaitingTask);
    }
    return waiting;
  }

  /** By default the newest status first. Pages are fetched as they are needed. */
  tasks(filter: TaskFilter = {}): AsyncGenerator<Task> {
    warnOfUnknown('tasks', filter, [...TASK_FILTERS, ...COMMON]);
    return this.#tasks(filter);
  }

  async *#tasks(filter: TaskFilter): AsyncGenerator<Task> {
    const { signal } = filter;
    let pageToken: string | undefined;
    do {
      const query = { ...this.#queryOf(filter, TASK_FILTERS), pageSize: PAGE_SIZE, pageToken };
      const page = await this.#link.call((api) => api.listTasks(query, { signal }), { signal });
      yield* page.tasks;
      pageToken = page.nextPageToken;
    } while (pageToken);
  }

  /** What happened in a span, both ends included, oldest first. */
  async audit(filter: AuditFilter = {}): Promise<AuditRow[]> {
    warnOfUnknown('audit', filter, [...AUDIT_FILTERS, ...COMMON]);
    const { signal } = filter;
    const pages: AuditPage[] = [];
    do {
      const pageToken = pages.at(-1)?.nextPageToken;
      const query = { ...this.#queryOf(filter, AUDIT_FILTERS), pageToken };
      pages.push(await this.#link.call((api) => api.audit(query, { signal }), { signal }));
    } while (pages.at(-1)?.nextPageToken);
    // A gateway of release 0.1.0 gives them task by task.
    const entries = pages.flatMap((page) => page.entries);
    return entries.sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  }

  /** How requests ended, how long people took, what waits and what was spent. By default over 30 days. */
  insights(filter: InsightsFilter = {}): Promise<Insights> {
    warnOfUnknown('insights', filter, [...COMMON]);
    const { signal } = filter;
    const query = this.#queryOf(filter, []);
    return this.#link.call((api) => api.insights(query, { signal }), { signal });
  }

  /**
   * Removes the content of ended tasks for good. It goes on until none remains, except in a
   * `dryRun`, whose `remaining` counts those that it does not name.
   */
  async erase(options: EraseOptions): Promise<Erasure> {
    const known = ['taskIds', 'caller', 'contextId', 'dryRun', 'idempotencyKey', 'signal'] as const;
    // Elsewhere this is a warning, but a mistyped `dryRun` would erase.
    const unknown = Object.keys(options).find((name) => !known.includes(name as never));
    if (unknown) throw new TypeError(`erase() has no option ${JSON.stringify(unknown)}.`);
    const { signal, ...body } = options;
    const erased = new Set<string>();
    for (;;) {
      const before = erased.size;
      const step = await this.#link.call((api) => api.erase(body, { signal }), { signal });
      for (const taskId of step.erased) erased.add(taskId);
      const goesOn = step.remaining > 0 && !body.dryRun && erased.size > before;
      if (!goesOn) return { ...step, erased: [...erased] };
    }
  }

  /** The schedules, each with its next times. For operators and auditors. */
  async schedules(options: { agent?: string } & CallOptions = {}): Promise<ScheduleSummary[]> {
    warnOfUnknown('schedules', options, ['agent', 'signal']);
    const [query, { signal }] = [{ agent: this.#agentIn(options) }, options];
    return (await this.#link.call((api) => api.schedules(query, { signal }), { signal })).schedules;
  }

  /** Starts a schedule's task now. For operators. */
  async runSchedule(
    name: string,
    options: Pick<SubmitOptions, 'agent' | 'idempotencyKey' | 'signal'> = {},
  ): Promise<TaskHandle> {
    warnOfUnknown('runSchedule', options, ['agent', 'idempotencyKey', 'signal']);
    const { idempotencyKey = randomUUID(), signal } = options;
    const run = { agent: this.#agentIn(options), idempotencyKey };
    const { task } = await this.#link.call((api) => api.runSchedule(name, run, { signal }), {
      signal,
    });
    return this.task(task.taskId);
  }

  /** The agents that the caller may reach. */
  async agents(options?: CallOptions): Promise<AgentSummary[]> {
    warnOfUnknown('agents', options, ['signal']);
    return (await this.#link.call((api) => api.agents(options), options)).agents;
  }

  /** Which agent or service this is, and who it takes the caller to be. */
  session(options?: CallOptions): Promise<Session> {
    warnOfUnknown('session', options, ['signal']);
    return this.#link.call((api) => api.session(options), options);
  }

  /** For a `delegate` credential: the agent as one of its users sees it, with some of its roles. */
  as(user: string | number, lent: { roles?: string[] } = {}): AgentClient {
    warnOfUnknown('as', lent, ['roles']);
    if (typeof user !== 'string' && !Number.isSafeInteger(user)) {
      throw new TypeError("A user's id must be a string or a whole number.");
    }
    const { roles = [] } = lent;
    const { options } = this.#link;
    const headers = {
      ...options.headers,
      // A header is ASCII and gets trimmed. With % encoded too, no two names become one.
      'holdpoint-user': String(user).replace(/[^!-$&-~]/gu, encodeURIComponent),
      'holdpoint-roles': roles.join(','),
    };
    return new AgentClient(new Link({ ...options, headers }), this.#aliases);
  }

  /** Only the named filters are sent, since the API refuses what it does not know. */
  #queryOf<Given extends InsightsFilter, Name extends keyof Given>(
    filter: Given,
    names: readonly Name[],
  ): Pick<Given, Name> & Pick<TaskQuery, 'agent' | 'from' | 'to'> {
    const named = Object.fromEntries(names.map((name) => [name, filter[name]]));
    const [from, to] = [filter.from, filter.to].map((time) => time && new Date(time).toISOString());
    return { ...(named as Pick<Given, Name>), agent: this.#agentIn(filter), from, to };
  }

  #agentIn({ agent }: { agent?: string }): string | undefined {
    return agent && (this.#aliases.get(agent) ?? agent);
  }
}
