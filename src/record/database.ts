import { closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { CompiledQuery, type Dialect, Kysely, PostgresDialect, SqliteDialect, sql } from 'kysely';
import { messageOf, UserError } from '../core/errors.js';
import { TaskError } from '../tasks/errors.js';
import { type Db, type Engine, type Head, migrate } from './schema.js';
import { Sealing } from './sealing.js';
import type { Location } from './settings.js';

/** Short enough that a caller hears within five seconds that the database is away. */
const CONNECT_MS = 3000;
const QUERY_MS = 30_000;

export class RecordUnavailable extends TaskError {
  constructor(cause: unknown) {
    const away = `The record's database is not answering: ${messageOf(cause)}.`;
    super('unavailable', cause instanceof UserError ? cause.message : away, { cause });
  }
}

/** The record's database. It connects when it is first used, and again after an outage. */
export class Database {
  readonly engine: Engine;
  readonly sealing = new Sealing();
  readonly #location: Location;
  #db: Promise<Db> | undefined;
  #migrated: Promise<void> | undefined;
  #closed = false;
  #away = false;

  constructor(location: Location) {
    this.engine = location.engine;
    this.#location = location;
  }

  /** Whether the latest query failed. */
  get isAway(): boolean {
    return this.#away;
  }

  /** Every failure of the database is thrown as `RecordUnavailable`, which says why. */
  async read<T>(queries: (db: Db) => Promise<T>): Promise<T> {
    try {
      const result = await queries(await this.#open());
      this.#away = false;
      return result;
    } catch (error) {
      if (error instanceof TaskError || error instanceof TypeError) throw error;
      // What comes back after a failure may be an empty database, or a newer one.
      this.#migrated = undefined;
      this.#away = !(error instanceof UserError);
      throw new RecordUnavailable(error);
    }
  }

  /** A transaction that holds the head, so that there is one writer at a time among all gateways. */
  write<T>(queries: (tx: Db, head: Head) => Promise<T>): Promise<T> {
    return this.read((db) =>
      db.transaction().execute(async (tx) => {
        const head = await tx
          .updateTable('head')
          .set({ revision: sql`revision + 1` })
          .returningAll()
          .executeTakeFirstOrThrow();
        const result = await queries(tx, head);
        await tx.updateTable('head').set(head).execute();
        return result;
      }),
    );
  }

  /** Clears what the database still holds of deleted text: SQLite's log, or PostgreSQL's samples. */
  scrub(): Promise<void> {
    return this.read(async (db) => {
      if (this.engine === 'postgres') return void (await sql`analyze tasks, entries`.execute(db));
      const { rows } = await sql<{ busy: number }>`pragma wal_checkpoint(truncate)`.execute(db);
      if (rows[0]?.busy) throw new Error('another program is reading its file');
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    await (await this.#db?.catch(() => undefined))?.destroy();
  }

  async #open(): Promise<Db> {
    if (this.#closed) throw new UserError('Holdpoint has been closed.');
    this.#db ??= dialectFor(this.#location).then((dialect) => new Kysely({ dialect }));
    const db = await this.#db.catch((error: unknown) => {
      this.#db = undefined;
      throw error;
    });
    this.#migrated ??= migrate(db, this.engine);
    await this.#migrated;
    return db;
  }
}

function dialectFor(location: Location): Promise<Dialect> {
  return location.engine === 'postgres' ? postgres(location.url) : sqlite(location.file);
}

async function sqlite(file: string): Promise<Dialect> {
  const { default: Sqlite } = await import('libsql');
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  // SQLite would make the file readable for all. Closing one that exists would drop this process's locks on it.
  try {
    closeSync(openSync(file, 'wx', 0o600));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
  const database = new Sqlite(file);
  database.exec('pragma busy_timeout = 2000; pragma journal_mode = wal; pragma secure_delete = on');
  return new (class extends SqliteDialect {
    override createDriver() {
      // A transaction that has read first cannot wait for another process's write, and would fail.
      return Object.assign(super.createDriver(), {
        beginTransaction: async (connection: { executeQuery(query: CompiledQuery): unknown }) =>
          void (await connection.executeQuery(CompiledQuery.raw('begin immediate'))),
      });
    }
  })({ database });
}

async function postgres(connectionString: string): Promise<Dialect> {
  const { default: pg } = await import('pg');
  const types = new pg.TypeOverrides();
  for (const type of [pg.types.builtins.INT8, pg.types.builtins.NUMERIC]) {
    types.setTypeParser(type, Number);
  }
  const pool = new pg.Pool({
    connectionString,
    types,
    fallback_application_name: 'holdpoint',
    connectionTimeoutMillis: CONNECT_MS,
    query_timeout: QUERY_MS,
    // A gateway that freezes while it holds the head must not hold up the others.
    idle_in_transaction_session_timeout: QUERY_MS,
    keepAlive: true,
    allowExitOnIdle: true,
  });
  // A lost connection fails the query that uses it. Unheard, its event would also end the process.
  pool.on('error', () => {});
  pool.on('connect', (client) => client.on('error', () => {}));
  return new PostgresDialect({ pool });
}

/** Lists go to the database in pieces, since a statement takes only so many values. */
export function* chunksOf<T>(items: T[], size = 500): Generator<T[]> {
  for (let at = 0; at < items.length; at += size) yield items.slice(at, at + size);
}
