/** The record as JSON Lines: a header, the entries in the order of the chain, and a signed checkpoint. */

import { setImmediate as yieldThread } from 'node:timers/promises';
import { sql } from 'kysely';
import { UserError } from '../core/errors.js';
import { TaskError } from '../tasks/errors.js';
import { type Content, hashOf, type Link, linkOf, NO_TASK } from './chain.js';
import type { Database } from './database.js';
import { during } from './scope.js';
import type { Signer, Span } from './signing.js';

export const EXPORT_FORMAT = 1;

const PAGE = { entries: 500, bytes: 4 << 20 };

export interface Header {
  holdpoint: 'record';
  format: number;
  /** Set if the file is only a part of the record. */
  span?: Span;
}

/** It has its content, or the signed statement of its erasure, or lies outside the span and has neither. */
export interface EntryLine extends Link {
  hash: string;
  content?: Content;
  erasure?: string;
}

export interface LastLine {
  checkpoint: string | null;
}

export type Line = Header | EntryLine | LastLine;

/** Only a part of the record needs the private key. */
export async function* exportOf(
  database: Database,
  signer: () => Signer | Promise<Signer>,
  span: Omit<Span, 'first'>,
): AsyncGenerator<Line> {
  yield* span.from || span.to
    ? partOfRecord(database, await signer(), span)
    : wholeRecord(database);
}

/** It ends in the checkpoint that was signed when the last entry was added, so it vouches for nothing anew. */
async function* wholeRecord(database: Database): AsyncGenerator<Line> {
  const { length, checkpoint } = await headOf(database);
  yield { holdpoint: 'record', format: EXPORT_FORMAT };
  yield* linesOf(database, { first: 1, last: length });
  yield { checkpoint };
}

/**
 * The part of the chain that holds the entries of a span of time. Its checkpoint is a new one, which
 * is signed only if the chain leads on from that part to the record's own.
 */
async function* partOfRecord(
  database: Database,
  signer: Signer,
  { from, to }: Omit<Span, 'first'>,
): AsyncGenerator<Line> {
  const head = await headOf(database);
  const bounds = await database.read((db) =>
    db
      .selectFrom('entries')
      .select(({ fn }) => [fn.min('seq').as('first'), fn.max('seq').as('last')])
      .where(during(sql`at`, from, to))
      .where('seq', '<=', head.length)
      .executeTakeFirstOrThrow(),
  );
  const span = { first: bounds.first ?? head.length + 1, from, to };
  const length = bounds.last ?? head.length;
  yield { holdpoint: 'record', format: EXPORT_FORMAT, span };

  let [hash, reached] = [head.hash, span.first > head.length ? head.hash : undefined];
  for await (const line of linesOf(database, {
    first: span.first,
    last: head.length,
    upTo: length,
  })) {
    const { content, erasure, hash: _, ...link } = line;
    reached = hashOf({ ...link, prev: reached ?? link.prev });
    if (link.seq === length) hash = reached;
    if (link.seq <= length) yield isInSpan(link, span) ? line : { ...link, hash: line.hash };
  }
  const signed = await signer.trusted.read('checkpoint', head.checkpoint ?? '').catch(() => {});
  if (head.length > 0 && (signed?.hash !== reached || signed?.length !== head.length)) {
    throw new TaskError(
      'closed',
      'The record does not verify, so no part of it was signed. `holdpoint verify` says why.',
    );
  }
  const at = new Date().toISOString();
  yield { checkpoint: await signer.sign('checkpoint', { length, hash, at, span }) };
}

export function isInSpan({ at }: Pick<Link, 'at'>, { from, to }: Partial<Span>): boolean {
  const time = Date.parse(at);
  return !(from && time < Date.parse(from)) && !(to && time > Date.parse(to));
}

function headOf(database: Database) {
  return database.read((db) => db.selectFrom('head').selectAll().executeTakeFirstOrThrow());
}

/** Those after `upTo` come without their content. */
async function* linesOf(
  database: Database,
  { first, last, upTo = last }: { first: number; last: number; upTo?: number },
): AsyncGenerator<EntryLine> {
  let prev = '';
  for (let next = Math.max(1, first - 1); next <= last; await yieldThread()) {
    const rows = await pageFrom(database, next, last, upTo);
    if (rows.length === 0) return;
    for (const { content, erasure, hash, task_id, first_run, agent, ...entry } of rows) {
      const task = task_id === null ? NO_TASK : { task_id, first_run, agent };
      if (entry.seq >= first) {
        yield {
          ...linkOf(entry, task as typeof NO_TASK, prev),
          hash,
          ...(content ? { content: openContent(database, content) } : erasure && { erasure }),
        };
      }
      [prev, next] = [hash, entry.seq + 1];
    }
  }
}

/** What is damaged past reading goes out as it is, so that `verify` can name its entry. */
function openContent({ sealing }: Database, stored: string): Content {
  try {
    return sealing.open(stored);
  } catch (error) {
    if (error instanceof UserError) throw error;
    return stored as never;
  }
}

function pageFrom(database: Database, first: number, last: number, upTo: number) {
  return database.read(async (db) => {
    const sizes = await db
      .selectFrom('entries')
      .select(['seq', sql<number | null>`octet_length(content)`.as('bytes')])
      .where(sql<boolean>`seq between ${first} and ${last}`)
      .orderBy('seq')
      .limit(PAGE.entries)
      .execute();
    let total = 0;
    const end = sizes.find(({ bytes }) => {
      total += bytes ?? 0;
      return total > PAGE.bytes;
    });
    return db
      .selectFrom('entries')
      .leftJoin('tasks', 'tasks.no', 'task_no')
      .select(['seq', 'at', 'type', 'digest', 'hash', 'task_id', 'first_run', 'agent', 'erasure'])
      .select(sql<string | null>`case when seq <= ${upTo} then entries.content end`.as('content'))
      .where(sql<boolean>`seq between ${first} and ${(end ?? sizes.at(-1))?.seq ?? 0}`)
      .orderBy('seq')
      .execute();
  });
}
