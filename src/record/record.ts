/** The record, as a gateway uses it: an index and an archive of tasks, copied from their histories. */

import { once } from 'node:events';
import { accessSync, constants } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type {
  AuditPage,
  Erasure,
  Insights,
  InsightsQuery,
  NewErasure,
  TaskTree,
} from '../core/api.js';
import type { AuditEntry } from '../core/audit.js';
import { OPERATOR } from '../core/caller.js';
import { messageOf, UserError } from '../core/errors.js';
import { hasEnded, TASK_STATES, type Task, type TaskPage, type TaskState } from '../core/task.js';
import type { Logger } from '../lib/log.js';
import { makeStateFolder } from '../lib/state-folder.js';
import { TaskError } from '../tasks/errors.js';
import type {
  ArchivedPage,
  ListRequest,
  TaskIndex,
  TaskKey,
  TaskStory,
  Viewer,
} from '../tasks/lists/task-index.js';
import type { TaskStore } from '../tasks/store.js';
import { type AuditRequest, archivedTask, auditPage, earlierTrail } from './audit.js';
import { Chain } from './chain.js';
import { Copier } from './copier.js';
import type { Database } from './database.js';
import { erase } from './erase.js';
import { exportOf, type Line } from './export.js';
import { insightsOf } from './insights.js';
import { listTasks } from './lists.js';
import { People } from './people.js';
import type { Writing } from './save.js';
import { scopeOf } from './scope.js';
import {
  describeLocation,
  type Location,
  needsSharedRecord,
  type RecordSettings,
} from './settings.js';
import { loadSigner, type PublicJwk, type Span } from './signing.js';
import { archivedPage } from './transcripts.js';
import { offshootsOf, treeOf } from './tree.js';

/** How long a new task may be held up by the question of whether its id was erased. */
const ERASED_CHECK_MS = 250;

export interface RecordDeps {
  settings: RecordSettings;
  /** Its caller closes it. */
  open(location: Location): Promise<Database>;
  stateDir: string;
  store: TaskStore;
  log: Logger;
}

/** A database that is away does not stop the start. A newer one, or a file that cannot be used, does. */
export async function openRecord(deps: RecordDeps): Promise<TaskRecord> {
  const scratch = await scratchIfReadOnly(deps);
  const stateDir = scratch ?? deps.stateDir;
  const location = scratch
    ? ({ engine: 'sqlite', file: join(scratch, 'record.db') } as const)
    : deps.settings.location;
  const database = await deps.open(location);
  const chain = new Chain(await loadSigner(stateDir), database.sealing);
  try {
    await database.read(async () => {});
  } catch (error) {
    const { cause } = error as Error;
    if (cause instanceof UserError || location.engine === 'sqlite') {
      throw new UserError(
        `The record, ${describeLocation(location)}, cannot be used: ${messageOf(cause)}`,
      );
    }
  }
  return new TaskRecord({ ...deps, database, chain }, async () => {
    if (scratch) await rm(scratch, { recursive: true, force: true });
  });
}

/** A gateway that is given all its keys has never needed a folder to write to, and still does not. */
async function scratchIfReadOnly({
  settings,
  stateDir,
  log,
}: RecordDeps): Promise<string | undefined> {
  if (settings.shared || settings.location.engine !== 'sqlite') return undefined;
  try {
    makeStateFolder(stateDir);
    accessSync(dirname(settings.location.file), constants.W_OK);
    return undefined;
  } catch {
    log.warn(
      `${stateDir} cannot be written to, so the record lasts only as long as this process. Set HOLDPOINT_DATABASE_URL to keep it.`,
    );
    return mkdtemp(join(tmpdir(), 'holdpoint-record-'));
  }
}

export class TaskRecord implements TaskIndex {
  readonly people: People;
  readonly #deps: RecordDeps & Writing;
  readonly #database: Database;
  readonly #copier: Copier;
  readonly #release: () => Promise<void>;

  constructor(deps: RecordDeps & Writing, release: () => Promise<void>) {
    this.#deps = deps;
    this.#database = deps.database;
    this.#copier = new Copier({ ...deps, keepMs: deps.settings.keepMs });
    this.#release = release;
    this.people = new People(deps.database);
  }

  get lagSecs(): number {
    return this.#copier.lagMs / 1000;
  }

  get publicKeys(): PublicJwk[] {
    return this.#deps.chain.signer.trusted.jwks;
  }

  async list(request: ListRequest, viewer: Viewer): Promise<TaskPage> {
    await this.#copier.catchUp();
    const page = await listTasks(this.#database, request, viewer);
    return this.#copier.isCatchingUp ? { ...page, catchingUp: true } : page;
  }

  async audit(request: AuditRequest, viewer: Viewer): Promise<AuditPage> {
    await this.#copier.catchUp();
    return auditPage(this.#database, request, viewer);
  }

  async insights(query: Omit<InsightsQuery, 'agent'>, viewer: Viewer): Promise<Insights> {
    await this.#copier.catchUp();
    return insightsOf(this.#database, query, viewer);
  }

  tree(task: Task, viewer: Viewer): Promise<TaskTree> {
    return treeOf(
      { database: this.#database, copy: (ids) => this.#copier.copy(ids) },
      task,
      viewer,
    );
  }

  async archived(taskId: string, viewer: Viewer): Promise<TaskStory | undefined> {
    const archived = await archivedTask(this.#database, taskId, viewer);
    if (!archived || hasEnded(archived.task.status)) return archived;
    // The copier has not yet noticed that it is gone.
    await this.#copier.copy([taskId]);
    return archivedTask(this.#database, taskId, viewer);
  }

  async trail(task: TaskKey, beforeRun: number): Promise<AuditEntry[]> {
    await this.#copier.catchUp();
    return earlierTrail(this.#database, task, beforeRun);
  }

  transcript(task: TaskKey, from: number): Promise<ArchivedPage | undefined> {
    return archivedPage(this.#database, task, from);
  }

  shown(task: Task): void {
    this.#copier.shown(task);
  }

  async wasErased(taskId: string): Promise<boolean> {
    if (!this.#deps.settings.shared || this.#database.isAway) return false;
    const asking = this.#database.read((db) =>
      db
        .selectFrom('tasks')
        .select('no')
        .where('task_id', '=', taskId)
        .where('erased_by', '=', 'operator')
        .executeTakeFirst(),
    );
    const overdue = sleep(ERASED_CHECK_MS, false, { ref: false });
    return Promise.race([asking.then(Boolean, () => false), overdue]);
  }

  /** Only a change to a task that the viewer may see counts, so that it tells them of no other. */
  async *changes(viewer: Viewer, signal: AbortSignal): AsyncGenerator<void, void, undefined> {
    const look = (since: number) => changedSince(this.#database, since, viewer).catch(() => {});
    let last = await look(Number.MAX_SAFE_INTEGER);
    for (let changed = true; !signal.aborted; ) {
      const written = once(this.#copier.events, 'written', { signal }).catch(() => {});
      const now = await look(last?.revision ?? 0);
      // A database that is back, or has been replaced, counts too.
      changed ||= Boolean(now?.changed) || now?.epoch !== last?.epoch;
      last = now;
      if (changed) yield;
      changed = false;
      await written;
    }
  }

  countByState(agent: string): Promise<[TaskState, number][]> {
    return this.#database.read(async (db) => {
      const scope = await scopeOf(db, { caller: OPERATOR, agents: [agent] });
      return TASK_STATES.map((state) => [state, scope.count([state])]);
    });
  }

  async erase(request: NewErasure, viewer: Viewer): Promise<Erasure> {
    if (!this.#deps.settings.shared) throw new TaskError('closed', needsSharedRecord('Erasing'));
    await this.#copier.catchUp();
    if (!request.taskIds && this.#copier.isCatchingUp) {
      throw new TaskError(
        'unavailable',
        'The record is catching up, and may lack some of those tasks. Try again shortly.',
      );
    }
    for (
      let ids = request.taskIds ?? [];
      ids.length > 0;
      ids = await offshootsOf(this.#database, ids)
    ) {
      await this.#copier.copy(ids);
    }
    return erase(this.#deps, request, viewer);
  }

  async *export(span: Omit<Span, 'first'>): AsyncGenerator<Line> {
    await this.#copier.catchUp();
    yield* exportOf(this.#database, () => this.#deps.chain.signer, span);
  }

  async close(): Promise<void> {
    await this.#copier.close();
    await this.#release();
  }
}

function changedSince(database: Database, since: number, viewer: Viewer) {
  return database.read(async (db) => {
    const head = await db
      .selectFrom('head')
      .select(['epoch', 'revision'])
      .executeTakeFirstOrThrow();
    if (head.revision <= since) return { ...head, changed: false };
    const { tasks } = await scopeOf(db, viewer);
    const query = db.selectFrom('tasks').select('no').where('revision', '>', since).where(tasks);
    return { ...head, changed: (await query.limit(1).executeTakeFirst()) !== undefined };
  });
}
