/** Checks an export line by line. It needs no database, and holds only the line at hand. */

import { z } from 'zod';
import { messageOf, UserError } from '../core/errors.js';
import { tooNew } from '../core/format.js';
import { hashOf } from './chain.js';
import { type EntryLine, EXPORT_FORMAT, type Header, isInSpan } from './export.js';
import type { Span, Statements, TrustedKeys } from './signing.js';

const HeaderLine = z.strictObject({
  holdpoint: z.literal('record'),
  format: z.int(),
  span: z
    .strictObject({ first: z.int().min(1), from: z.string().optional(), to: z.string().optional() })
    .optional(),
});

const Entry = z.strictObject({
  seq: z.int(),
  at: z.string(),
  type: z.string(),
  agent: z.string(),
  taskId: z.string(),
  run: z.string(),
  digest: z.string(),
  prev: z.string(),
  hash: z.string(),
  content: z.unknown().optional(),
  erasure: z.string().optional(),
});

const LastLine = z.strictObject({ checkpoint: z.string().nullable() });

/** What is wrong with a record. Its message names the first entry that is. */
export class BrokenChain extends UserError {}

export interface Verified {
  /** The chain as its checkpoint has it. */
  length: number;
  hash: string;
  signedAt?: string;
  span?: Span;
  entries: number;
  erased: number;
}

/** `older` is what an earlier export was found to be. This one must hold the same chain up to there. */
export async function verifyLines(
  lines: AsyncIterable<unknown>,
  keys: TrustedKeys,
  older?: Verified,
): Promise<Verified> {
  let checker: Checker | undefined;
  let verified: Verified | undefined;
  for await (const line of lines) {
    if (verified)
      throw new BrokenChain(`There is more after the checkpoint at entry ${verified.length}.`);
    if (!checker) checker = new Checker(headerIn(line), keys, older);
    else if ('checkpoint' in Object(line)) verified = await checker.finish(line);
    else await checker.check(line);
  }
  if (verified) return verified;
  throw new BrokenChain(
    checker
      ? `It is cut off: no checkpoint follows entry ${checker.length}.`
      : 'It is empty, and so no export of a record.',
  );
}

function headerIn(line: unknown): Header {
  const { holdpoint, format } = Object(line);
  if (holdpoint === 'record' && format > EXPORT_FORMAT) {
    throw new UserError(tooNew(`The export is in format ${format}`, EXPORT_FORMAT));
  }
  const { data } = HeaderLine.safeParse(line);
  if (data) return data;
  throw new BrokenChain('Its first line is not the one that `holdpoint export` writes.');
}

class Checker {
  /** The number of the last entry that was found right. */
  length: number;
  /** Its hash. Before the first entry of a part, that is not known. */
  #hash: string | undefined;
  #erased = 0;
  #erasure: { signed: string; statement: Statements['erasure'] } | undefined;
  readonly #span: Span | undefined;
  readonly #keys: TrustedKeys;
  readonly #older: Verified | undefined;

  constructor({ span }: Header, keys: TrustedKeys, older?: Verified) {
    this.length = (span?.first ?? 1) - 1;
    this.#hash = this.length === 0 ? '' : undefined;
    this.#span = span;
    this.#keys = keys;
    this.#older = older;
    if (older && older.length < this.length) {
      throw new UserError(
        `It begins at entry ${this.length + 1}, and the older export ends at ${older.length}, so they cannot be compared. Export from an earlier time.`,
      );
    }
  }

  async check(line: unknown): Promise<void> {
    const entry = Entry.safeParse(line).data as EntryLine | undefined;
    if (!entry) throw this.#wrong('cannot be read');
    const { hash, content, erasure, ...link } = entry;
    if (link.seq !== this.length + 1)
      throw this.#wrong(`is not in its place: ${link.seq} stands there`);
    if (link.prev !== (this.#hash ?? link.prev))
      throw this.#wrong('does not follow the one before it', entry);
    this.#compareAt(link.prev);
    if (hashOf(link) !== hash) throw this.#wrong('has been changed', entry);
    await this.#checkContent(entry);
    this.length++;
    this.#hash = hash;
  }

  async finish(line: unknown): Promise<Verified> {
    const { checkpoint } = LastLine.safeParse(line).data ?? {};
    const [span, entries] = [this.#span, this.length - (this.#span?.first ?? 1) + 1];
    const found = { length: this.length, span, entries, erased: this.#erased };
    if (checkpoint === null && entries === 0) {
      throw new BrokenChain('It has no entries and no checkpoint, so there is nothing to verify.');
    }
    const signed = await this.#keys.read('checkpoint', checkpoint ?? '').catch((error: unknown) => {
      throw new BrokenChain(`The checkpoint is ${messageOf(error)}.`);
    });
    if (signed.length > this.length) {
      throw this.#wrong(`is missing: the checkpoint is for ${signed.length} entries`);
    }
    if (signed.length < this.length) {
      throw new BrokenChain(
        `Entry ${signed.length + 1} was added: the checkpoint is for ${signed.length} entries.`,
      );
    }
    if (signed.hash !== (this.#hash ?? signed.hash)) {
      throw new BrokenChain(
        `The checkpoint is for another chain: an entry up to ${this.length} was changed, and the hashes after it were made anew.`,
      );
    }
    if (hashOf(signed.span ?? null) !== hashOf(span ?? null)) {
      throw new BrokenChain(
        'The checkpoint is for another part of the record than the first line names.',
      );
    }
    this.#compareAt(signed.hash);
    if (this.#older && this.#older.length > this.length) {
      throw this.#wrong(`is missing: the older export goes on to ${this.#older.length}`);
    }
    return { ...found, hash: signed.hash, signedAt: signed.at };
  }

  async #checkContent(entry: EntryLine): Promise<void> {
    const { content, erasure, digest, type } = entry;
    if (content !== undefined) {
      if (erasure || hashOf(content) !== digest) throw this.#wrong('has been changed', entry);
      if (content.entry.type === 'chain.resumed')
        await this.#checkResumption(entry, content.entry.checkpoint);
    } else if (erasure !== undefined) {
      await this.#checkErasure(entry, erasure);
      this.#erased++;
    } else if (type === 'chain.resumed' ? !this.#span : isInSpan(entry, this.#span ?? {})) {
      throw this.#wrong('has lost its content, and was not erased', entry);
    }
  }

  async #checkErasure(entry: EntryLine, signed: string): Promise<void> {
    if (this.#erasure?.signed !== signed) {
      const statement = await this.#keys.read('erasure', signed).catch((error: unknown) => {
        throw this.#wrong(`has lost its content, and its erasure is ${messageOf(error)}`, entry);
      });
      this.#erasure = { signed, statement };
    }
    const { taskId, run, upTo } = this.#erasure.statement;
    if (taskId === entry.taskId && run === entry.run && entry.seq <= upTo) return;
    throw this.#wrong(
      'has lost its content, and the erasure that it names is of other entries',
      entry,
    );
  }

  async #checkResumption({ prev }: EntryLine, checkpoint: string | null): Promise<void> {
    const broken = (how: string): BrokenChain =>
      new BrokenChain(
        `Entries up to ${this.length} are not vouched for: when entry ${this.length + 1} was added, their checkpoint was ${how}.`,
      );
    const signed = await this.#keys.read('checkpoint', checkpoint ?? '').catch((error: unknown) => {
      throw broken(messageOf(error));
    });
    if (signed.length !== this.length || signed.hash !== prev) throw broken('for another chain');
  }

  /** `hash` is that of the chain as far as it has been checked. */
  #compareAt(hash: string): void {
    if (this.#older?.length !== this.length || this.#older.hash === hash) return;
    throw new BrokenChain(
      `The chain up to entry ${this.length} is not the one in the older export: it was rewritten, and signed again.`,
    );
  }

  #wrong(how: string, entry?: EntryLine): BrokenChain {
    const about = entry ? ` (${entry.type} of ${entry.taskId}, at ${entry.at})` : '';
    return new BrokenChain(`Entry ${this.length + 1}${about} ${how}.`);
  }
}
