/** The record's tables. Times are milliseconds, and a name that users chose is percent-encoded. */

import { type Kysely, sql } from 'kysely';
import { UserError } from '../core/errors.js';
import { tooNew } from '../core/format.js';
import type { TaskState } from '../core/task.js';

export type Db = Kysely<Tables>;
export type Engine = 'sqlite' | 'postgres';

export interface Tables {
  migrations: { version: number };
  head: Head;
  tasks: TaskRow;
  entries: EntryRow;
  open_requests: OpenRequestRow;
  /** How many tasks there are of each sort. Each counts twice: under its caller, and under ''. */
  tallies: Pick<TaskRow, 'agent' | 'state' | 'audience' | 'caller'> & { count: number };
  /** The runs that have continued as new, and whose trail is whole here. */
  runs: { run_id: string; task_no: number; transcribed: number };
  transcripts: { task_no: number; position: number; content: string };
  /** For each agent: the time before which every change in that namespace has been copied. */
  cursors: { agent: string; namespace_id: string; copied_to: number };
  /** Tasks to try again, as they need a key or a newer release. `agent` is one of their service's. */
  unread: { task_id: string; agent: string; cause: string };
  /** A task that was made from another, as a retry is, and so has some of its text. */
  offshoots: { origin: string; task_id: string };
  files: { id: string; key_id: string | null; bytes: Uint8Array };
  file_holders: FileHolderRow;
  people: { id: string; content: string; seen_at: number };
  ended_sessions: { id: string; expires_at: number };
}

/** The one row that every writer of tasks and entries locks first. */
export interface Head {
  /** Changes with a rebuild, and in a new database. Copiers then start from the beginning. */
  epoch: string;
  /** Counts writes. */
  revision: number;
  tasks: number;
  /** The chain's length and last hash, and the signature over the two. */
  length: number;
  hash: string;
  checkpoint: string | null;
}

export interface TaskRow {
  no: number;
  /** An id is free again once Temporal has dropped its task, so it takes both to name one. */
  task_id: string;
  first_run: string;
  agent: string;
  state: TaskState;
  caller: string;
  /** The tags of those who see it besides its caller, sorted and joined by spaces. */
  audience: string;
  context: string;
  assignee: string | null;
  created_at: number;
  status_at: number;
  /** Its place when the most urgent come first. */
  urgency: number;
  /** How far it has been copied: the latest run, and its number of events. 0 has it read again. */
  run_id: string;
  events: number;
  /** The head's revision when a list last had reason to change for it. */
  revision: number;
  input_tokens: number;
  output_tokens: number;
  cached_tokens: number;
  cost_usd: number | null;
  /** The `Task`. Null once it has been erased. */
  content: string | null;
  /** The signed statement that it was erased, and whether an operator did that or its age. */
  erasure: string | null;
  erased_by: 'operator' | 'age' | null;
}

export interface EntryRow extends EntryIndex {
  seq: number;
  task_no: number;
  /** Which of its task's runs it is of, from 0. */
  run_no: number;
  type: string;
  at: number;
  digest: string;
  hash: string;
  /** The same however often the entry is read from history. Null once it has been erased. */
  id: string | null;
  content: string | null;
  /** For an answer or an expiry: how long the request had been open. */
  waited_ms: number | null;
}

/** What is derived from an entry's content, to find and count it by. The chain does not cover it. */
export interface EntryIndex {
  actor: string | null;
  tool: string | null;
  /** 1 if it is only for those who may read the transcript. */
  restricted: number;
  words: string | null;
  /** Of the request that it is about. `outcome` is set on the entry that closed it. */
  kind: string | null;
  roles: string | null;
  outcome: string | null;
}

export interface OpenRequestRow extends Pick<EntryIndex, 'tool'> {
  task_no: number;
  kind: string;
  roles: string;
  since: number;
  /** Tags between spaces: who may answer, and who of them may not. */
  open_to: string;
  closed_to: string;
}

export interface FileHolderRow {
  /** A task's id, or the tag of a caller who uploaded it. */
  holder: string;
  file_id: string;
  size: number;
  /** Set for an upload. */
  expires_at: number | null;
  /** 0 for an upload that a task has taken. It then neither counts towards a limit nor keeps the bytes. */
  counts: number;
  /** The `FileRef`. */
  content: string;
}

/** Each is a list of statements. One that has been released never changes. */
const MIGRATIONS: ((engine: Engine) => string[])[] = [
  (engine) => {
    // Ids are compared by their bytes, whatever language the server was set up for.
    const name = engine === 'postgres' ? 'text collate "C"' : 'text';
    // In SQLite, only this spelling makes a key the row's own number.
    const key = `${engine === 'postgres' ? 'bigint' : 'integer'} primary key`;
    const indexes = (table: string, ...lists: string[]): string[] =>
      lists.map((list) => `create index ${table}_by_${list.split(',')[0]} on ${table} (${list})`);
    return [
      `create table head (epoch text not null, revision bigint not null, tasks bigint not null,
        length bigint not null, hash text not null, checkpoint text)`,
      `insert into head values ('${crypto.randomUUID()}', 0, 0, 0, '', null)`,
      `create table tasks (no ${key}, task_id ${name} not null, first_run text not null,
        agent text not null, state text not null, caller ${name} not null, audience text not null,
        context ${name} not null, assignee ${name}, created_at bigint not null,
        status_at bigint not null, urgency bigint not null, run_id text not null,
        events bigint not null, revision bigint not null,
        input_tokens bigint not null, output_tokens bigint not null, cached_tokens bigint not null,
        cost_usd double precision, content text, erasure text, erased_by text,
        unique (task_id, first_run))`,
      ...indexes('tasks', 'status_at', 'urgency', 'created_at', 'revision', 'context', 'audience'),
      ...indexes('tasks', 'state, status_at', 'agent, status_at', 'caller, status_at', 'assignee'),
      `create table entries (seq ${key}, task_no bigint not null, run_no integer not null,
        type text not null, at bigint not null, digest text not null, hash text not null,
        id ${name} unique, content text, waited_ms bigint, actor ${name}, tool ${name},
        restricted integer not null, words text, kind text, roles text, outcome text)`,
      ...indexes('entries', 'task_no', 'at, seq', 'type, at', 'actor, at', 'tool, at'),
      'create index entries_by_kind on entries (kind) where kind is not null',
      `create table open_requests (task_no bigint not null, kind text not null, tool text,
        roles text not null, since bigint not null, open_to text not null, closed_to text not null)`,
      ...indexes('open_requests', 'task_no'),
      `create table tallies (caller ${name} not null, agent text not null, state text not null,
        audience text not null, count bigint not null, primary key (caller, agent, state, audience))`,
      `create table runs (run_id text primary key, task_no bigint not null,
        transcribed integer not null)`,
      ...indexes('runs', 'task_no', 'transcribed'),
      `create table transcripts (task_no bigint not null, position bigint not null,
        content text not null, primary key (task_no, position))`,
      `create table cursors (agent text primary key, namespace_id text not null,
        copied_to bigint not null)`,
      'create table unread (task_id text primary key, agent text not null, cause text not null)',
      `create table files (id text primary key, key_id text,
        bytes ${engine === 'postgres' ? 'bytea' : 'blob'} not null)`,
      `create table file_holders (holder text not null, file_id text not null, size bigint not null,
        expires_at bigint, counts integer not null,
        content text not null, primary key (holder, file_id))`,
      ...indexes('file_holders', 'file_id', 'expires_at'),
      `create table offshoots (origin ${name} not null, task_id ${name} not null,
        primary key (origin, task_id))`,
      'create table people (id text primary key, content text not null, seen_at bigint not null)',
      'create table ended_sessions (id text primary key, expires_at bigint not null)',
      ...(engine === 'postgres' ? POSTGRES_SEARCH : SQLITE_SEARCH),
    ];
  },
];

const POSTGRES_SEARCH = [
  'create extension if not exists pg_trgm with schema public',
  'create index entries_by_words on entries using gin (words public.gin_trgm_ops)',
  // The planner's statistics keep samples of a column, and these are never searched.
  ...['entries', 'tasks', 'transcripts', 'people', 'file_holders'].map(
    (table) => `alter table ${table} alter content set statistics 0`,
  ),
  'alter table files alter bytes set statistics 0',
  'alter table entries alter words set statistics 1000',
];

const SQLITE_SEARCH = [
  `create virtual table entry_words using fts5 (words, content = entries, content_rowid = seq,
    tokenize = 'trigram case_sensitive 1', detail = none, columnsize = 0)`,
  `insert into entry_words (entry_words, rank) values ('secure-delete', 1)`,
  `create trigger entry_added after insert on entries begin
    insert into entry_words (rowid, words) values (new.seq, new.words); end`,
  `create trigger entry_changed after update of words on entries begin
    insert into entry_words (entry_words, rowid, words) values ('delete', old.seq, old.words);
    insert into entry_words (rowid, words) values (new.seq, new.words); end`,
];

/** Any number, as long as every release takes the same. */
const MIGRATION_LOCK = 4_801_377;

/** Brings the tables up to this release, in one transaction. Gateways that start together take turns. */
export async function migrate(db: Db, engine: Engine): Promise<void> {
  if ((await versionOf(db).catch(() => 0)) === MIGRATIONS.length) return;
  await db.transaction().execute(async (tx) => {
    if (engine === 'postgres')
      await sql`select pg_advisory_xact_lock(${MIGRATION_LOCK})`.execute(tx);
    await sql`create table if not exists migrations (version integer primary key)`.execute(tx);
    const version = await versionOf(tx);
    if (version > MIGRATIONS.length) {
      throw new UserError(tooNew(`The record is in format ${version}`, MIGRATIONS.length));
    }
    for (const [at, migration] of [...MIGRATIONS.entries()].slice(version)) {
      for (const statement of migration(engine)) await sql.raw(statement).execute(tx);
      await tx
        .insertInto('migrations')
        .values({ version: at + 1 })
        .execute();
    }
  });
}

async function versionOf(db: Db): Promise<number> {
  const rows = await db.selectFrom('migrations').select('version').execute();
  return Math.max(0, ...rows.map(({ version }) => version));
}
