/** What gateways share about people: who has signed in, and which sessions have been ended. */

import { LRUCache } from 'lru-cache';
import { userTag } from '../core/access.js';
import type { Caller } from '../core/caller.js';
import type { Database } from './database.js';

const MAX_KNOWN = 2000;
/** Someone's roles are known only as of their last visit, so they are not offered for ever. */
const KNOWN_FOR_MS = 90 * 86_400_000;

/** A caller, and the agents that they are confined to. */
export interface KnownPerson {
  caller: Caller;
  agents?: string[];
}

export class People {
  readonly #database: Database;
  readonly #noted = new LRUCache<string, string>({ max: MAX_KNOWN, ttl: 3_600_000 });

  constructor(database: Database) {
    this.#database = database;
  }

  /** It never fails, since no one's work depends on it. */
  async note(person: KnownPerson): Promise<void> {
    const id = userTag(person.caller.id);
    const text = JSON.stringify(person);
    if (this.#noted.get(id) === text) return;
    this.#noted.set(id, text);
    const row = { content: this.#database.sealing.seal(person), seen_at: Date.now() };
    await this.#database
      .read((db) =>
        db
          .insertInto('people')
          .values({ id, ...row })
          .onConflict((conflict) => conflict.column('id').doUpdateSet(row))
          .execute(),
      )
      .catch(() => this.#noted.delete(id));
  }

  /** The latest visitors first. */
  known(): Promise<KnownPerson[]> {
    return this.#database.read(async (db) => {
      const rows = await db
        .selectFrom('people')
        .select('content')
        .where('seen_at', '>', Date.now() - KNOWN_FOR_MS)
        .orderBy('seen_at', 'desc')
        .limit(MAX_KNOWN)
        .execute();
      return rows.map(({ content }) => this.#database.sealing.open<KnownPerson>(content));
    });
  }

  /** It is remembered until the session would have expired. */
  endSession(ids: string[], expiresAt: number): Promise<void> {
    return this.#database.read(async (db) => {
      await db.deleteFrom('ended_sessions').where('expires_at', '<', Date.now()).execute();
      await db
        .insertInto('ended_sessions')
        .values(ids.map((id) => ({ id, expires_at: expiresAt })))
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    });
  }

  async hasSessionEnded(ids: string[]): Promise<boolean> {
    const row = await this.#database.read((db) =>
      db.selectFrom('ended_sessions').select('id').where('id', 'in', ids).executeTakeFirst(),
    );
    return row !== undefined;
  }
}
