import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { UserError } from '../core/errors.js';
import type { Json } from '../core/json.js';
import { hasServedTasks, mintOnce, STATE_FILES } from './state-folder.js';

const MIN_KEY_LENGTH = 16;
const IV_BYTES = 12;
const TAG_BYTES = 16;
const SEALED = /^sealed:1:(\w+):([\w-]+)$/;

interface Key {
  id: string;
  cipher: Buffer;
  mac: Buffer;
}

export interface Encrypted {
  keyId: string;
  data: Uint8Array;
}

/** Seals values with the first of its keys, and opens what any of them sealed. */
export class Keyring {
  readonly #keys: [Key, ...Key[]];

  constructor(current: string, ...older: string[]) {
    this.#keys = [deriveKey(current), ...older.map(deriveKey)];
  }

  /** `scope` binds the result to one use, such as a task: it opens only with the same scope. */
  seal(value: Json, scope: string): string {
    const { keyId, data } = this.encrypt(Buffer.from(JSON.stringify(value)), scope);
    return `sealed:1:${keyId}:${Buffer.from(data).toString('base64url')}`;
  }

  open(sealed: string, scope: string): Json {
    const [, keyId, data = ''] = SEALED.exec(sealed) ?? [];
    if (!keyId) throw new Error('The value is not sealed.');
    const plain = this.decrypt({ keyId, data: Buffer.from(data, 'base64url') }, scope);
    if (plain) return JSON.parse(plain.toString());
    throw new UserError(
      `A secret was sealed with key ${keyId}, which this process does not have. Give every gateway and worker the same HOLDPOINT_KEY.`,
    );
  }

  encrypt(plain: Uint8Array, scope: string): Encrypted {
    const [key] = this.#keys;
    const iv = randomBytes(IV_BYTES);
    const cipher = createCipheriv('aes-256-gcm', key.cipher, iv).setAAD(Buffer.from(scope));
    const body = Buffer.concat([cipher.update(plain), cipher.final()]);
    return { keyId: key.id, data: Buffer.concat([iv, cipher.getAuthTag(), body]) };
  }

  /** `undefined` if the key is not on the ring. Throws if the data or the scope has been changed. */
  decrypt({ keyId, data }: Encrypted, scope: string): Buffer | undefined {
    const key = this.#keys.find(({ id }) => id === keyId);
    if (!key) return undefined;
    const options = { authTagLength: TAG_BYTES };
    const decipher = createDecipheriv(
      'aes-256-gcm',
      key.cipher,
      data.subarray(0, IV_BYTES),
      options,
    )
      .setAAD(Buffer.from(scope))
      .setAuthTag(data.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
    return Buffer.concat([decipher.update(data.subarray(IV_BYTES + TAG_BYTES)), decipher.final()]);
  }

  /** A digest under each key, the current one first. Without a key, guesses cannot be tested. */
  digests(text: string): string[] {
    return this.#keys.map(({ mac }) => createHmac('sha256', mac).update(text).digest('hex'));
  }
}

export function looksSealed(value: unknown): boolean {
  return typeof value === 'string' && SEALED.test(value);
}

/** The keys in `HOLDPOINT_KEY`, or else one minted in the state folder. */
export async function loadKeyring(stateDir: string): Promise<Keyring> {
  return keyringIn('HOLDPOINT_KEY') ?? new Keyring(await keyIn(stateDir));
}

/** A new key in place of a lost one would fail only later, when a sealed secret is needed. */
async function keyIn(stateDir: string): Promise<string> {
  const file = join(stateDir, STATE_FILES.key);
  const marker = join(stateDir, STATE_FILES.keyMinted);
  const lost = (how: string): UserError =>
    new UserError(
      `${file} is ${how}, and the secrets of this folder's tasks were sealed with a key. Restore the file from a backup, or set HOLDPOINT_KEY to that key. If it is lost for good, so are those secrets: make a new one with \`openssl rand -base64 32\`, and put it in either place.`,
    );
  const hadKey = existsSync(marker) || hasServedTasks(stateDir);
  if (hadKey && !existsSync(file)) throw lost('missing');
  const key = await mintOnce(stateDir, STATE_FILES.key);
  if (!key) throw lost('empty');
  // A folder that has its key may be mounted read-only, and then cannot lose it.
  await writeFile(marker, '').catch(() => {});
  return key;
}

export function keyringIn(variable: string): Keyring | undefined {
  const [current, ...older] = secretsIn(variable) ?? [];
  return current === undefined ? undefined : new Keyring(current, ...older);
}

/** The keys in an environment variable, separated by commas, the current one first. */
export function secretsIn(variable: string): string[] | undefined {
  const configured = process.env[variable];
  if (!configured) return undefined;
  const secrets = configured.split(',').map((key) => key.trim());
  if (secrets.every((key) => key.length >= MIN_KEY_LENGTH)) return secrets;
  throw new UserError(
    `A key in ${variable} is shorter than ${MIN_KEY_LENGTH} characters. Make one with: openssl rand -base64 32`,
  );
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
