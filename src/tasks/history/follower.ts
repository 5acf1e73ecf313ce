import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { LRUCache } from 'lru-cache';
import { LIMITS } from '../../core/limits.js';
import { isLongPollRefusal } from '../../temporal/connection.js';
import { isPassingFault } from '../temporal-call.js';
import {
  type CallActivities,
  closesWorkflow,
  type Execution,
  type HistoryEvent,
  readEvents,
} from './events.js';
import { TaskLog } from './log.js';

/** The server answers an empty long poll after 20 seconds. */
const POLL_DEADLINE_MS = 30_000;
const RETRY_MS = 250;

/**
 * A namespace allows 1,200 long polls of history for each of Temporal's frontends, shared by all
 * gateways. Tasks beyond this many are followed by short reads, which that limit does not count.
 */
const LONG_POLLS = 400;
const SHORT_READS_A_SECOND = 200;
const AFTER_REFUSAL_MS = 20_000;

/** When a caller who expects news at once has a short read made, in case long polls are refused. */
const EXTRA_READS_AFTER_MS = [200, 400, 800, 1600];

/** How many of a process's followers are at work in each way. */
interface Load {
  longPolls: number;
  shortReaders: number;
  /** How many long polls the server has answered so far. */
  answered: number;
}

/** What a follower needs of the others. */
interface Shared {
  load: Load;
  followerOf(execution: Execution): Follower;
  onNews(taskId: string): void;
}

interface Waiter {
  holds(): boolean;
  settle(error?: unknown): void;
}

/**
 * Follows the history of one run of a task for everyone in this process who waits on it. It polls only while
 * someone does, and later goes on from where it stopped.
 */
export class Follower {
  readonly log = new TaskLog();
  readonly execution: Execution;
  readonly #client: Client;
  readonly #waiters = new Set<Waiter>();
  readonly #load: Load;
  readonly #shared: Shared;
  readonly #calls: CallActivities = new Map();
  #lastEventId = 0;
  /** The id of the last event that the log was told of. */
  #lastLoggedId = 0;
  #logging: Promise<unknown> = Promise.resolve();
  #pageToken: Uint8Array | undefined;
  #complete = false;
  #polling = false;
  /** Aborted when no one waits any more, and to end the rest between two short reads. */
  #idle = new AbortController();
  #restMs = 0;

  constructor(client: Client, execution: Execution, shared: Shared) {
    this.#shared = shared;
    this.#client = client;
    this.#load = shared.load;
    this.execution = execution;
  }

  /** Resolves with whether `holds` came true, or as soon as `signal` aborts. */
  async until(holds: () => boolean, signal: AbortSignal): Promise<boolean> {
    if (!holds() && !signal.aborted && !this.#complete) {
      await new Promise<void>((resolve, reject) => {
        const leave = (): void => waiter.settle();
        const waiter: Waiter = {
          holds,
          settle: (error) => {
            signal.removeEventListener('abort', leave);
            this.#waiters.delete(waiter);
            if (this.#waiters.size === 0) this.#idle.abort();
            if (error) reject(error);
            else resolve();
          },
        };
        signal.addEventListener('abort', leave);
        this.#waiters.add(waiter);
        void this.#poll();
      });
    }
    return holds();
  }

  /** Like `until`, for what should come at once. It does not depend on getting a long poll. */
  async soon(holds: () => boolean, signal: AbortSignal): Promise<boolean> {
    if (holds()) return true;
    const { answered } = this.#load;
    const read = (isLast: boolean): void => {
      // While long polls are answered, a delay is more likely load, which further reads would add to.
      if (isLast || this.#load.answered === answered) this.#readLatest().catch(() => {});
    };
    const timers = EXTRA_READS_AFTER_MS.map((ms, index, all) =>
      setTimeout(read, ms, index === all.length - 1),
    );
    if (this.#restMs > 0) this.#idle.abort();
    try {
      return await this.until(holds, signal);
    } finally {
      for (const timer of timers) clearTimeout(timer);
    }
  }

  /** Waits as `until` or `soon` does, in this run and the later ones. It gives the follower that it got to. */
  async across(
    how: 'until' | 'soon',
    holds: (log: TaskLog) => boolean,
    signal: AbortSignal,
  ): Promise<Follower> {
    if (await this[how](() => holds(this.log), signal)) return this;
    return (await this.successor(signal))?.across(how, holds, signal) ?? this;
  }

  /** If this run has continued as new: the next one's follower, once it has read that run's start. */
  async successor(signal: AbortSignal): Promise<Follower | undefined> {
    const { nextRunId: runId } = this.log;
    const next = runId ? this.#shared.followerOf({ ...this.execution, runId }) : undefined;
    return (await next?.soon(() => next.log.input !== undefined, signal)) ? next : undefined;
  }

  /** Waits until the log holds a history that is known to have `length` events. */
  catchUp(length: number, signal: AbortSignal): Promise<boolean> {
    return this.soon(() => this.#lastEventId >= length || this.#complete, signal);
  }

  /** Looks again at what everyone waits for. */
  wake(): void {
    for (const waiter of this.#waiters) if (this.#complete || waiter.holds()) waiter.settle();
  }

  async #poll(): Promise<void> {
    if (this.#polling) return;
    this.#polling = true;
    for (let refusedAt = 0; this.#waiters.size > 0; ) {
      this.#idle = new AbortController();
      const { signal } = this.#idle;
      try {
        const refused = Date.now() < refusedAt + AFTER_REFUSAL_MS;
        if (refused || this.#load.longPolls >= LONG_POLLS) await this.#readAndRest(signal);
        else await this.#longPoll(signal);
      } catch (error) {
        if (signal.aborted) {
          this.#restMs = 0;
          continue;
        }
        if (isLongPollRefusal(error)) refusedAt = Date.now();
        // Waiters ride out an outage. Each has a signal of its own to give up with.
        else if (isPassingFault(error)) await sleep(RETRY_MS);
        else for (const waiter of this.#waiters) waiter.settle(error);
      }
    }
    this.#restMs = 0;
    this.#polling = false;
  }

  async #longPoll(signal: AbortSignal): Promise<void> {
    const client = this.#client;
    this.#restMs = 0;
    this.#load.longPolls++;
    const { history, nextPageToken } = await client
      .withAbortSignal(signal, () =>
        client.withDeadline(Date.now() + POLL_DEADLINE_MS, () =>
          client.workflowService.getWorkflowExecutionHistory({
            namespace: client.options.namespace,
            execution: this.execution,
            nextPageToken: this.#pageToken,
            waitNewEvent: true,
          }),
        ),
      )
      .finally(() => this.#load.longPolls--);
    this.#load.answered++;
    // Logged first, so that the log and the token move on together or not at all.
    await this.#take(history?.events ?? [], nextPageToken.length === 0);
    this.#pageToken = nextPageToken;
  }

  /** The rest doubles while a task is quiet, up to what keeps all short readers within their rate. */
  async #readAndRest(signal: AbortSignal): Promise<void> {
    const known = this.#lastEventId;
    this.#load.shortReaders++;
    try {
      await this.#readLatest();
      const longest = Math.max(1, this.#load.shortReaders / SHORT_READS_A_SECOND) * 1000;
      const quiet = this.#lastEventId === known;
      this.#restMs = Math.min(Math.max(quiet ? 2 * this.#restMs : 0, 50), longest);
      await sleep(this.#restMs, undefined, { signal });
    } finally {
      this.#load.shortReaders--;
    }
  }

  /** Reads back from the end of history, as far as the log goes. */
  async #readLatest(): Promise<void> {
    const client = this.#client;
    const newestFirst: HistoryEvent[] = [];
    let nextPageToken: Uint8Array | undefined;
    do {
      const page = await client.withDeadline(Date.now() + POLL_DEADLINE_MS, () =>
        client.workflowService.getWorkflowExecutionHistoryReverse({
          namespace: client.options.namespace,
          execution: this.execution,
          maximumPageSize: nextPageToken ? 256 : 8,
          nextPageToken,
        }),
      );
      newestFirst.push(...(page.history?.events ?? []));
      nextPageToken = page.nextPageToken;
    } while (nextPageToken.length > 0 && Number(newestFirst.at(-1)?.eventId) > this.#lastLoggedId);
    await this.#take(newestFirst.toReversed(), closesWorkflow(newestFirst[0]));
  }

  /** Two reads may overlap, so they take turns, and each event is logged once. */
  #take(events: HistoryEvent[], complete: boolean): Promise<void> {
    const taking = this.#logging.then(async () => {
      const fresh = events.filter(({ eventId }) => Number(eventId) > this.#lastLoggedId);
      const converter = this.#client.options.loadedDataConverter;
      const news = await readEvents({ events: fresh }, converter, this.#calls);
      for (const event of news) {
        this.log.apply(event);
        this.#lastLoggedId = event.eventId;
      }
      this.#lastEventId = Math.max(this.#lastEventId, Number(events.at(-1)?.eventId ?? 0));
      this.#complete ||= complete;
      if (news.length > 0) this.#shared.onNews(this.execution.workflowId);
      this.wake();
    });
    this.#logging = taking.catch(() => {});
    return taking;
  }
}

/** One follower for each run: a cache, which changes nothing if it is lost. */
export class Followers {
  readonly #client: Client;
  readonly #shared: Shared;
  /** Keeps a follower findable for as long as anyone holds it. */
  readonly #held = new Map<string, WeakRef<Follower>>();
  readonly #collected = new FinalizationRegistry<string>((runId) => {
    if (!this.#held.get(runId)?.deref()) this.#held.delete(runId);
  });
  /** Keeps recent ones alive, so that the next call on a task reads only what is new. */
  readonly #recent = new LRUCache<string, Follower>({
    max: 200,
    maxSize: 32 << 20,
    ttl: 60_000,
    ttlAutopurge: true,
  });

  /** `onNews` is called whenever a follower has read more of a task. */
  constructor(client: Client, onNews: (taskId: string) => void) {
    const load = { longPolls: 0, shortReaders: 0, answered: 0 };
    // A later run begins with all that it was handed.
    const followerOf = (next: Execution): Follower => this.of(next, LIMITS.compactedBytes);
    this.#shared = { load, followerOf, onNews };
    this.#client = client;
  }

  /** What has been read of a run, if anyone has followed it lately. */
  logOf(runId: string): TaskLog | undefined {
    return this.#held.get(runId)?.deref()?.log;
  }

  /** `bytes` is the size of the task's history, which bounds that of its log. */
  of(execution: Execution, bytes: number): Follower {
    const { runId } = execution;
    let follower = this.#held.get(runId)?.deref();
    if (!follower) {
      follower = new Follower(this.#client, execution, this.#shared);
      this.#held.set(runId, new WeakRef(follower));
      this.#collected.register(follower, runId);
    }
    // The cache keeps the old size for a value that it already holds.
    this.#recent.delete(runId);
    this.#recent.set(runId, follower, { size: Math.max(1, bytes) });
    return follower;
  }
}
