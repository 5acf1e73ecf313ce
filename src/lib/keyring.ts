import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { UserError } from '../core/errors.js';
import type { Json } from '../core/json.js';
import { mintOnce } from './minted.js';

const MIN_KEY_LENGTH = 16;
const IV_BYTES = 12;
const TAG_BYTES = 16;

interface Key {
  id: string;
  cipher: Buffer;
  mac: Buffer;
}

/** Seals values with the first of its keys, and opens what any of them sealed. */
export class Keyring {
  readonly #keys: [Key, ...Key[]];

  constructor(current: string, ...older: string[]) {
    this.#keys = [deriveKey(current), ...older.map(deriveKey)];
  }

  /** `scope` binds the result to one use, such as a task: it opens only with the same scope. */
  seal(value: Json, scope: string): string {
    const [key] = this.#keys;
    const iv = randomBytes(IV_BYTES);
    const cipher = createCipheriv('aes-256-gcm', key.cipher, iv).setAAD(Buffer.from(scope));
    const body = Buffer.concat([cipher.update(JSON.stringify(value)), cipher.final()]);
    return `sealed:1:${key.id}:${Buffer.concat([iv, cipher.getAuthTag(), body]).toString('base64url')}`;
  }

  open(sealed: string, scope: string): Json {
    const [, keyId, data = ''] = /^sealed:1:(\w+):(.+)$/.exec(sealed) ?? [];
    if (!keyId) throw new Error('The value is not sealed.');
    const key = this.#keys.find(({ id }) => id === keyId);
    if (!key) {
      throw new UserError(
        `A secret was sealed with key ${keyId}, which this process does not have. Give every gateway and worker the same HOLDPOINT_KEY.`,
      );
    }
    const bytes = Buffer.from(data, 'base64url');
    const decipher = createDecipheriv('aes-256-gcm', key.cipher, bytes.subarray(0, IV_BYTES), {
      authTagLength: TAG_BYTES,
    })
      .setAAD(Buffer.from(scope))
      .setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
    const body = bytes.subarray(IV_BYTES + TAG_BYTES);
    return JSON.parse(Buffer.concat([decipher.update(body), decipher.final()]).toString());
  }

  /** A digest under each key, the current one first. Without a key, guesses cannot be tested. */
  digests(text: string): string[] {
    return this.#keys.map(({ mac }) => createHmac('sha256', mac).update(text).digest('hex'));
  }
}

/** The keys in `HOLDPOINT_KEY`, separated by commas, or else one minted in the state folder. */
export async function loadKeyring(stateDir: string): Promise<Keyring> {
  const configured = process.env.HOLDPOINT_KEY || (await mintOnce(join(stateDir, 'key')));
  const [current = '', ...older] = configured.split(',').map((key) => key.trim());
  if ([current, ...older].some((key) => key.length < MIN_KEY_LENGTH)) {
    throw new UserError(
      `A key in HOLDPOINT_KEY is shorter than ${MIN_KEY_LENGTH} characters. Make one with: openssl rand -base64 32`,
    );
  }
  return new Keyring(current, ...older);
}

function deriveKey(secret: string): Key {
  const derive = (use: string, bytes: number): Buffer =>
    Buffer.from(hkdfSync('sha256', secret, 'holdpoint', use, bytes));
  return {
    id: derive('id', 4).toString('hex'),
    cipher: derive('cipher', 32),
    mac: derive('mac', 32),
  };
}
