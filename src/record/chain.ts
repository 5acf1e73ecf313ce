/** The hash chain over every task's trail. docs/record.md says what it proves. */

import { createHash, randomBytes } from 'node:crypto';
import canonicalize from 'canonicalize';
import { type AuditEntry, RUNTIME_ACTOR } from '../core/audit.js';
import type { JsonObject } from '../core/json.js';
import type { TaskResponse } from '../core/task.js';
import { chunksOf } from './database.js';
import { indexOf } from './entry-index.js';
import type { Db, EntryRow, Head, TaskRow } from './schema.js';
import type { Sealing } from './sealing.js';
import type { Signer } from './signing.js';

/** What an entry's hash covers. It stays when a task is erased, so it holds nothing of anyone's text. */
export interface Link {
  seq: number;
  at: string;
  type: string;
  agent: string;
  taskId: string;
  /** The task's first run. */
  run: string;
  /** The hash of its `Content`. */
  digest: string;
  /** The hash of the entry before it, or '' for the first. */
  prev: string;
}

export interface Content {
  /** Without it, what was erased could be guessed from its digest. */
  salt: string;
  entry: AuditEntry | Resumption;
  /** With `task.started`. */
  message?: string;
  metadata?: JsonObject;
  contextId?: string;
  /** With the `task.ended` of a task that completed. */
  response?: TaskResponse;
}

/** The head as a gateway found it, when no key that it knew had signed that. It is of no task. */
export interface Resumption {
  type: 'chain.resumed';
  at: string;
  actor: string;
  checkpoint: string | null;
}

export type ChainedTask = Pick<TaskRow, 'no' | 'task_id' | 'first_run' | 'agent'>;

export interface NewEntry {
  task: ChainedTask;
  content: Omit<Content, 'salt'>;
  id?: string;
  runNo?: number;
  waitedMs?: number;
}

export const NO_TASK: ChainedTask = { no: 0, task_id: '', first_run: '', agent: '' };

/** SHA-256 of a value as RFC 8785 writes it. */
export function hashOf(value: unknown): string {
  return createHash('sha256')
    .update(canonicalize(value) as string)
    .digest('hex');
}

export function linkOf(
  { seq, at, type, digest }: Pick<EntryRow, 'seq' | 'at' | 'type' | 'digest'>,
  { agent, task_id: taskId, first_run: run }: Pick<TaskRow, 'agent' | 'task_id' | 'first_run'>,
  prev: string,
): Link {
  return { seq, at: new Date(at).toISOString(), type, agent, taskId, run, digest, prev };
}

export class Chain {
  readonly signer: Signer;
  readonly #sealing: Sealing;
  /** The head as this process last signed it, which needs no check. */
  #signed = '';

  constructor(signer: Signer, sealing: Sealing) {
    this.signer = signer;
    this.#sealing = sealing;
  }

  /** Adds the entries and signs the new length, within `Database.write`. */
  async append(tx: Db, head: Head, entries: NewEntry[]): Promise<void> {
    if (entries.length === 0) return;
    const all = [...(await this.#doubtAbout(head)), ...entries];
    const rows = all.map((entry) => this.#extend(head, entry));
    for (const chunk of chunksOf(rows)) await tx.insertInto('entries').values(chunk).execute();
    const { length, hash } = head;
    const at = new Date().toISOString();
    head.checkpoint = await this.signer.sign('checkpoint', { length, hash, at });
    this.#signed = `${length} ${hash}`;
  }

  #extend(head: Head, { task, content, id, runNo = 0, waitedMs }: NewEntry): EntryRow {
    const salted: Content = { salt: randomBytes(16).toString('base64url'), ...content };
    const { type, at } = content.entry;
    const row = { seq: ++head.length, at: Date.parse(at), type, digest: hashOf(salted) };
    head.hash = hashOf(linkOf(row, task, head.hash));
    return {
      ...row,
      ...indexOf(salted, task.task_id, this.#sealing.seals),
      task_no: task.no,
      run_no: runNo,
      hash: head.hash,
      id: id ?? randomBytes(16).toString('base64url'),
      content: this.#sealing.seal(salted),
      waited_ms: waitedMs ?? null,
    };
  }

  /**
   * A signature vouches for all that comes before it. So a head that no known key has signed, be it
   * forged or of a key that was replaced, goes into the chain as it was found, for `verify` to judge.
   */
  async #doubtAbout({ length, hash, checkpoint }: Head): Promise<NewEntry[]> {
    if ((length === 0 && hash === '') || this.#signed === `${length} ${hash}`) return [];
    const signed = await this.signer.trusted.read('checkpoint', checkpoint ?? '').catch(() => {});
    if (signed?.length === length && signed.hash === hash && !signed.span) return [];
    const at = new Date().toISOString();
    const entry: Resumption = { type: 'chain.resumed', at, actor: RUNTIME_ACTOR, checkpoint };
    return [{ task: NO_TASK, content: { entry } }];
  }
}
