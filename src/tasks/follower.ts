import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { LRUCache } from 'lru-cache';
import { readEvents } from './history.js';
import { TaskLog } from './task-log.js';
import { isPassingFault } from './temporal-call.js';

/** The server answers an empty long poll after 20 seconds. */
const POLL_DEADLINE_MS = 30_000;
const RETRY_MS = 250;

export interface Execution {
  workflowId: string;
  runId: string;
}

interface Waiter {
  holds(): boolean;
  settle(error?: unknown): void;
}

/**
 * Follows one task's history for everyone in this process who waits on it. It polls only while
 * someone does, and later goes on from where it stopped.
 */
export class Follower {
  readonly log = new TaskLog();
  readonly execution: Execution;
  readonly #client: Client;
  readonly #waiters = new Set<Waiter>();
  #lastEventId = 0;
  #pageToken: Uint8Array | undefined;
  #complete = false;
  #polling = false;
  #idle = new AbortController();

  constructor(client: Client, execution: Execution) {
    this.#client = client;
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

  /** Waits until the log holds a history that is known to have `length` events. */
  catchUp(length: number, signal: AbortSignal): Promise<boolean> {
    return this.until(() => this.#lastEventId >= length || this.#complete, signal);
  }

  /** Looks again at what everyone waits for. */
  wake(): void {
    for (const waiter of this.#waiters) if (this.#complete || waiter.holds()) waiter.settle();
  }

  async #poll(): Promise<void> {
    if (this.#polling) return;
    this.#polling = true;
    while (this.#waiters.size > 0) {
      this.#idle = new AbortController();
      try {
        await this.#readPage(this.#idle.signal);
        this.wake();
      } catch (error) {
        if (this.#idle.signal.aborted) continue;
        // Waiters ride out an outage. Each has a signal of its own to give up with.
        if (isPassingFault(error)) await sleep(RETRY_MS);
        else for (const waiter of this.#waiters) waiter.settle(error);
      }
    }
    this.#polling = false;
  }

  async #readPage(signal: AbortSignal): Promise<void> {
    const client = this.#client;
    const { namespace, loadedDataConverter } = client.options;
    const { history, nextPageToken } = await client.withAbortSignal(signal, () =>
      client.withDeadline(Date.now() + POLL_DEADLINE_MS, () =>
        client.workflowService.getWorkflowExecutionHistory({
          namespace,
          execution: this.execution,
          nextPageToken: this.#pageToken,
          waitNewEvent: true,
        }),
      ),
    );
    // Decoded first, so that the log and the token move on together or not at all.
    for (const event of await readEvents(history, loadedDataConverter)) this.log.apply(event);
    this.#lastEventId = Number(history?.events?.at(-1)?.eventId ?? this.#lastEventId);
    this.#pageToken = nextPageToken;
    this.#complete = nextPageToken.length === 0;
  }
}

/** One follower for each task: a cache, which changes nothing if it is lost. */
export class Followers {
  readonly #client: Client;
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

  constructor(client: Client) {
    this.#client = client;
  }

  /** `bytes` is the size of the task's history, which bounds that of its log. */
  of(execution: Execution, bytes: number): Follower {
    const { runId } = execution;
    let follower = this.#held.get(runId)?.deref();
    if (!follower) {
      follower = new Follower(this.#client, execution);
      this.#held.set(runId, new WeakRef(follower));
      this.#collected.register(follower, runId);
    }
    // The cache keeps the old size for a value that it already holds.
    this.#recent.delete(runId);
    this.#recent.set(runId, follower, { size: Math.max(1, bytes) });
    return follower;
  }
}
