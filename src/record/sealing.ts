import { UserError } from '../core/errors.js';
import { keyringIn, looksSealed } from '../lib/keyring.js';

const VARIABLE = 'HOLDPOINT_ENCRYPTION_KEY';
const SCOPE = 'record';

/** With the key that encrypts Temporal's payloads, the record's content is encrypted too. */
export class Sealing {
  readonly #keyring = keyringIn(VARIABLE);

  get seals(): boolean {
    return this.#keyring !== undefined;
  }

  /** As JSON, which has no NUL for PostgreSQL to refuse. */
  seal(value: unknown): string {
    return this.#keyring?.seal(value as never, SCOPE) ?? JSON.stringify(value);
  }

  /** Reads what was stored before the key was set, too. */
  open<T>(stored: string): T {
    if (!looksSealed(stored)) return JSON.parse(stored);
    try {
      if (this.#keyring) return this.#keyring.open(stored, SCOPE) as T;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
    }
    throw new UserError(
      `The record has content that is encrypted with key ${stored.split(':')[2]}, which ${VARIABLE} does not hold. Add that key, after a comma if it is an older one.`,
    );
  }
}
