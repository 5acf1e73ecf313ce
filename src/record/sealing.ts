import { UserError } from '../core/errors.js';
import { keyringIn, looksSealed } from '../lib/keyring.js';

const VARIABLE = 'HOLDPOINT_ENCRYPTION_KEY';
const SCOPE = 'record';

interface SealedBytes {
  key_id: string | null;
  bytes: Uint8Array;
}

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
    throw missingKey(stored.split(':')[2]);
  }

  sealBytes(plain: Uint8Array): SealedBytes {
    const { keyId = null, data = plain } = this.#keyring?.encrypt(plain, SCOPE) ?? {};
    return { key_id: keyId, bytes: Buffer.from(data.buffer, data.byteOffset, data.length) };
  }

  openBytes({ key_id: keyId, bytes }: SealedBytes): Buffer {
    // SQLite gives an ArrayBuffer.
    const data = Buffer.from(bytes);
    const plain = keyId === null ? data : this.#keyring?.decrypt({ keyId, data }, SCOPE);
    if (plain) return plain;
    throw missingKey(keyId);
  }
}

function missingKey(keyId: unknown): UserError {
  return new UserError(
    `The record has content that is encrypted with key ${keyId}, which ${VARIABLE} does not hold. Add that key, after a comma if it is an older one.`,
  );
}
