/**
 * Keeps the record up to date, from outside the workflows. It hears of a change in three ways: from
 * this gateway's own calls, from Temporal's index of workflows, and by looking again at live tasks.
 */

import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'kysely';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { messageOf } from '../core/errors.js';
import { LIVE_STATES, type Task } from '../core/task.js';
import type { Logger } from '../lib/log.js';
import { changedSince, liveTasks, type Sighting } from '../tasks/lists/visibility.js';
import { HISTORIES_AT_ONCE, type TaskStore } from '../tasks/store.js';
import { callTemporal } from '../tasks/temporal-call.js';
import { chunksOf } from './database.js';
import { dropAged } from './erase.js';
import { dropOldUploads } from './files.js';
import { isOutage, RECORDED, type Recorded, readCopy } from './read-copy.js';
import { saveCopies, saveLosses, type TaskCopy, type Writing } from './save.js';
import { isIn } from './scope.js';
import { copyTranscripts } from './transcripts.js';

const POLL_MS = 1000;
/** On a busy machine it polls less often, so that a short task is copied once and not at each step. */
const BUSY_POLL_MS = 5000;
/** A cluster allows few lists a second, so lists that follow this closely share a poll. */
const MIN_POLL_GAP_MS = 300;
/** Covers the usual lag of Temporal's index, and a small difference between clocks. */
const POLL_OVERLAP_MS = 2000;
const SWEEP_MS = 30_000;
const SWEEP_OVERLAP_MS = 120_000;
const TRANSCRIBE_MS = 5000;
const SAVE_CURSOR_MS = 10_000;
/** How long a list waits for the copier, before it is served as the record stands. */
const CATCH_UP_MS = 2500;
const BATCH = 50;

/** Calls, comments and a cancel with no worker leave no mark in Temporal's index. */
const RECHECK = { workingMs: 2000, waitingMs: 30_000, longestMs: 3_600_000, eachPoll: 10 };

export interface CopierDeps extends Writing {
  store: TaskStore;
  log: Logger;
  keepMs?: number;
}

export class Copier {
  /** Emits `written` after any gateway's write, and when the database is back. */
  readonly events = new EventEmitter().setMaxListeners(0);
  readonly #deps: CopierDeps;
  readonly #stop = new AbortController();
  readonly #running: Promise<unknown>;
  /** The tasks that this gateway has changed, or has seen change. */
  readonly #changed = new Set<string>();
  /** By run: how Temporal's index showed it when it was last copied. */
  readonly #seen = new LRUCache<string, number>({ max: 20_000 });
  /** By task: the time of the latest status that is copied, or is about to be. */
  readonly #statusTimes = new LRUCache<string, string>({ max: 5000 });
  readonly #rechecks = new Map<string, { dueAt: number; afterMs: number }>();
  #head = { epoch: '', revision: -1 };
  #namespaceId = '';
  #polledAt = Date.now();
  #cursorSavedAt = 0;
  /** Absent until the first sweep over this database is done. */
  #sweptAt: number | undefined;
  #sweeping: Promise<void> | undefined;
  #passing: Promise<void> = Promise.resolve();
  #nextPass: Promise<void> | undefined;
  /** What last failed, by the step that it failed in. */
  readonly #troubles = new Map<string, string>();
  readonly #startedAt = Date.now();

  constructor(deps: CopierDeps) {
    this.#deps = deps;
    deps.store.onChange((taskId) => this.#changed.add(taskId));
    this.#running = Promise.all([this.#run(), this.#transcribe()]);
  }

  /** Every change from before this long ago is in the record. */
  get lagMs(): number {
    return Date.now() - (this.#sweptAt === undefined ? this.#startedAt : this.#polledAt);
  }

  get isCatchingUp(): boolean {
    return this.#sweptAt === undefined || this.lagMs > 3 * BUSY_POLL_MS;
  }

  /** Waits, briefly, until the record has all that this gateway has done or told anyone of. */
  async catchUp(): Promise<void> {
    if (this.#troubles.has('poll')) return;
    const done = new AbortController();
    const passed = this.#pass().then(() => (this.#sweptAt ? undefined : this.#sweeping));
    await Promise.race([passed, sleep(CATCH_UP_MS, 0, done).catch(() => {})]);
    done.abort();
  }

  /** A read that follows no history may be the first to see a status. */
  shown({ taskId, status }: Task): void {
    if (this.#statusTimes.get(taskId) !== status.at) this.#changed.add(taskId);
    this.#statusTimes.set(taskId, status.at);
  }

  /** Copies these tasks now. Throws if Temporal or the database is away. */
  async copy(taskIds: string[]): Promise<void> {
    for (const batch of chunksOf([...new Set(taskIds)], BATCH)) {
      if (!this.#stop.signal.aborted) await this.#copyBatch(batch);
    }
  }

  /** It copies its last changes first, so that another gateway of the same record need not look for them. */
  async close(): Promise<void> {
    if (this.#changed.size > 0) await this.catchUp();
    this.#stop.abort();
    await Promise.race([
      Promise.all([this.#running, this.#sweeping]),
      sleep(500, 0, { ref: false }),
    ]);
  }

  async #run(): Promise<void> {
    const { signal } = this.#stop;
    while (!signal.aborted) {
      const began = Date.now();
      await this.#pass();
      if (!this.#troubles.has('poll')) await this.#attempt('recheck', () => this.#recheck());
      const rest = Math.min(Math.max(POLL_MS, 15 * (Date.now() - began)), BUSY_POLL_MS);
      await sleep(rest, 0, { signal, ref: false }).catch(() => {});
    }
  }

  /** Apart from the rest, since it needs a worker and may wait for one. */
  async #transcribe(): Promise<void> {
    const { signal } = this.#stop;
    while (!signal.aborted) {
      await sleep(TRANSCRIBE_MS, 0, { signal, ref: false }).catch(() => {});
      if (this.#troubles.has('poll')) continue;
      await this.#attempt('transcripts', () => copyTranscripts(this.#deps, signal));
    }
  }

  /** Resolves after a pass that began after this call. Callers who come during one share the next. */
  #pass(): Promise<void> {
    this.#nextPass ??= this.#passing.then(() => {
      this.#nextPass = undefined;
      this.#passing = this.#attempt('poll', () => this.#poll());
      return this.#passing;
    });
    return this.#nextPass;
  }

  async #poll(): Promise<void> {
    await this.#readHead();
    const now = Date.now();
    const polls = now - this.#polledAt >= MIN_POLL_GAP_MS;
    if (now >= (this.#sweptAt ?? 0) + SWEEP_MS) {
      this.#sweeping ??= this.#attempt('sweep', () => this.#sweep()).finally(() => {
        this.#sweeping = undefined;
      });
    }

    const own = [...this.#changed];
    this.#changed.clear();
    let left = own;
    try {
      for await (const page of polls ? this.#changes(this.#polledAt - POLL_OVERLAP_MS) : []) {
        await this.#copySighted(page, left);
        left = [];
      }
      await this.copy(left);
    } catch (error) {
      for (const taskId of left) this.#changed.add(taskId);
      // What this gateway has done can be copied even while Temporal's index does not answer.
      await this.copy(left).catch(() => {});
      throw error;
    }
    if (polls) this.#polledAt = now;
    if (now >= this.#cursorSavedAt + SAVE_CURSOR_MS) await this.#saveCursor();
  }

  /** Finds what the polls have missed, or all that happened while no gateway ran. */
  async #sweep(): Promise<void> {
    const { database, store } = this.#deps;
    const [startedAt, { epoch }] = [Date.now(), this.#head];
    const since = this.#sweptAt ?? (await this.#readCursor());
    await this.#compareLive();
    for await (const page of this.#changes(since - SWEEP_OVERLAP_MS, true)) {
      await this.#copySighted(page);
    }
    const unread = await database.read((db) =>
      db.selectFrom('unread').select('task_id').where(isIn(sql`agent`, store.agents)).execute(),
    );
    await this.copy(unread.map(({ task_id }) => task_id));
    if (epoch !== this.#head.epoch || this.#stop.signal.aborted) return;
    this.#sweptAt = startedAt;
    await this.#saveCursor();
    await dropAged(this.#deps);
    await dropOldUploads(database);
  }

  /** A workflow that was deleted or reset shows in no window of time, only in what is running. */
  async #compareLive(): Promise<void> {
    const { database, store } = this.#deps;
    const recorded = await database.read((db) =>
      db
        .selectFrom('tasks')
        .select(['task_id', 'agent'])
        .where('state', 'in', LIVE_STATES)
        .execute(),
    );
    const own = recorded.filter(({ agent }) => store.agents.includes(agent));
    const missing = new Set(own.map(({ task_id }) => task_id));
    for (const taskId of missing) {
      if (!this.#rechecks.has(taskId)) this.#rechecks.set(taskId, { dueAt: 0, afterMs: 0 });
    }
    if ((await store.visibility.count(liveTasks(store.agents))) === missing.size) return;
    for await (const page of store.visibility.sightings(liveTasks(store.agents))) {
      await this.copy(page.map(({ taskId }) => taskId).filter((each) => !missing.delete(each)));
    }
    await this.copy([...missing]);
  }

  async #recheck(): Promise<void> {
    const now = Date.now();
    const due: string[] = [];
    for (const [taskId, { dueAt }] of this.#rechecks) {
      if (dueAt <= now && due.push(taskId) === RECHECK.eachPoll) break;
    }
    await this.copy(due);
  }

  async *#changes(since: number, withLateNotes = false): AsyncGenerator<Sighting[]> {
    const { agents, visibility } = this.#deps.store;
    for (const query of changedSince(agents, since, withLateNotes)) {
      yield* visibility.sightings(query);
    }
  }

  async #copySighted(sightings: Sighting[], more: string[] = []): Promise<void> {
    const fresh = sightings.filter(({ runId, mark }) => this.#seen.get(runId) !== mark);
    const recorded = await this.#recorded(fresh.map(({ taskId }) => taskId));
    const isCopied = ({ runId, mark, events }: Sighting): boolean =>
      recorded.some(
        (row) =>
          row.run_id === runId &&
          row.events > 0 &&
          (events === undefined ? row.status_at === mark : row.events >= events),
      );
    await this.copy([...more, ...fresh.flatMap((each) => (isCopied(each) ? [] : each.taskId))]);
    for (const { runId, mark } of fresh) this.#seen.set(runId, mark);
  }

  async #recorded(taskIds: string[]): Promise<Recorded[]> {
    const { database, store } = this.#deps;
    if (taskIds.length === 0) return [];
    const rows = await database.read((db) =>
      db
        .selectFrom('tasks')
        .select([...RECORDED, 'agent'])
        .where('task_id', 'in', taskIds)
        .execute(),
    );
    // Another service may keep its agents' tasks in the same database.
    return rows.filter(({ agent }) => store.agents.includes(agent));
  }

  async #copyBatch(taskIds: string[]): Promise<void> {
    const { database, store, log } = this.#deps;
    const recorded = await this.#recorded(taskIds);
    const copies: TaskCopy[] = [];
    const lost: Recorded[] = [];
    const unread = new Map<string, string>();
    await pLimit(HISTORIES_AT_ONCE).map(taskIds, async (taskId) => {
      const rows = recorded.filter(({ task_id }) => task_id === taskId);
      try {
        const reading = await readCopy(this.#deps, taskId, rows);
        if (reading.copy) copies.push(reading.copy);
        lost.push(...reading.lost);
        this.#planRecheck(taskId, reading.state, reading.copy !== undefined);
      } catch (error) {
        if (isOutage(error)) throw error;
        unread.set(taskId, messageOf(error));
        this.#rechecks.delete(taskId);
      }
    });
    // In the order of their starts, so that the chain follows time as far as it can.
    copies.sort((a, b) => a.task.createdAt.localeCompare(b.task.createdAt));
    if (lost.length > 0) await saveLosses(this.#deps, lost);
    if (copies.length > 0) await saveCopies(this.#deps, copies);
    for (const { task } of copies) this.#statusTimes.set(task.taskId, task.status.at);
    if (copies.length + lost.length > 0) this.events.emit('written');

    await database.read(async (db) => {
      const read = taskIds.filter((taskId) => !unread.has(taskId));
      if (read.length > 0) await db.deleteFrom('unread').where('task_id', 'in', read).execute();
      for (const [taskId, cause] of unread) {
        const { numInsertedOrUpdatedRows: isNew } = await db
          .insertInto('unread')
          .values({
            task_id: taskId,
            agent: store.agents[0] ?? '',
            cause: cause.replaceAll('\0', ''),
          })
          .onConflict((conflict) => conflict.doNothing())
          .executeTakeFirstOrThrow();
        if (isNew) log.warn({ taskId }, `A task is left out of the record for now: ${cause}`);
      }
    });
  }

  /** A task that stays as it is gets a look less and less often. */
  #planRecheck(taskId: string, state: string | undefined, changed: boolean): void {
    const last = this.#rechecks.get(taskId)?.afterMs ?? 0;
    this.#rechecks.delete(taskId);
    if (!LIVE_STATES.some((live) => live === state)) return;
    const least = state === 'working' ? RECHECK.workingMs : RECHECK.waitingMs;
    const afterMs = changed ? least : Math.min(Math.max(2 * last, least), RECHECK.longestMs);
    this.#rechecks.set(taskId, { dueAt: Date.now() + afterMs, afterMs });
  }

  async #readHead(): Promise<void> {
    const head = await this.#deps.database.read((db) =>
      db.selectFrom('head').select(['epoch', 'revision']).executeTakeFirstOrThrow(),
    );
    if (head.epoch !== this.#head.epoch) {
      this.#sweptAt = undefined;
      this.#seen.clear();
    }
    const news = head.revision !== this.#head.revision || this.#troubles.has('poll');
    this.#head = head;
    if (news) this.events.emit('written');
  }

  /** 0 if any agent is new to the record, or the namespace is not the one that it was copied from. */
  async #readCursor(): Promise<number> {
    const { database, store } = this.#deps;
    const { workflowService, options } = store.client;
    const { namespaceInfo } = await callTemporal(store.client, () =>
      workflowService.describeNamespace({ namespace: options.namespace }),
    );
    this.#namespaceId = namespaceInfo?.id ?? options.namespace;
    const cursors = await database.read((db) =>
      db.selectFrom('cursors').selectAll().where('namespace_id', '=', this.#namespaceId).execute(),
    );
    const of = (name: string): number =>
      cursors.find(({ agent }) => agent === name)?.copied_to ?? 0;
    return Math.min(Date.now(), ...store.agents.map(of));
  }

  async #saveCursor(): Promise<void> {
    const { database, store } = this.#deps;
    if (this.#sweptAt === undefined || store.agents.length === 0) return;
    const cursor = { namespace_id: this.#namespaceId, copied_to: this.#polledAt };
    const { epoch } = this.#head;
    await database.write(async (tx, head) => {
      if (head.epoch !== epoch) return;
      await tx
        .insertInto('cursors')
        .values(store.agents.map((agent) => ({ agent, ...cursor })))
        .onConflict((conflict) => conflict.column('agent').doUpdateSet(cursor))
        .execute();
    });
    this.#cursorSavedAt = Date.now();
  }

  /** Logs a failure once, however often it is tried again. */
  async #attempt(step: string, work: () => Promise<void>): Promise<void> {
    const { log } = this.#deps;
    try {
      await work();
      if (this.#troubles.delete(step) && step === 'poll') log.warn('The record is catching up');
    } catch (error) {
      const cause = messageOf(error);
      const isNews = ![...this.#troubles.values()].includes(cause) && !this.#stop.signal.aborted;
      if (isNews) log.warn({ err: error }, 'The record cannot be brought up to date');
      this.#troubles.set(step, cause);
    }
  }
}
