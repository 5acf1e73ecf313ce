/** `.holdpoint/`, beside the manifest. */

import { randomBytes, randomUUID } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { link, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf, UserError } from '../core/errors.js';
import { tooNew } from '../core/format.js';
import { writeWhole } from './files.js';

/** The version of all that the folder holds, which its file `format` states. */
const STATE_FORMAT = 1;

export const STATE_FILES = {
  database: 'temporal.db',
  /** Present from a database's first launch until it first serves. */
  unfinished: 'temporal.db.unfinished',
  /** The record of the latest embedded server, which stays after it stops. */
  server: 'temporal.json',
  key: 'key',
  /** It outlives the key, and so tells a key that was lost from one that is yet to be minted. */
  keyMinted: 'key.minted',
  record: 'record.db',
  signingKey: 'signing-key',
  /** The public half of every key that has signed the record from this folder. */
  publicKeys: 'public-keys.json',
} as const;

/** Whether an embedded server has ever served from the folder, even if its database is gone. */
export function hasServedTasks(stateDir: string): boolean {
  const { database, server, unfinished } = STATE_FILES;
  const has = (name: string): boolean => existsSync(join(stateDir, name));
  return [database, `${database}-wal`, server].some(has) && !has(unfinished);
}

export function stateFolderIn(dir: string): string {
  return join(dir, '.holdpoint');
}

/** Comes before any write. It holds keys and every task's text, so other users and git are kept out. */
export function makeStateFolder(stateDir: string): void {
  const formatFile = join(stateDir, 'format');
  if (existsSync(formatFile)) refuseNewer(stateDir, Number(readFileSync(formatFile, 'utf8')));
  else create(stateDir, formatFile);
}

function create(stateDir: string, formatFile: string): void {
  try {
    mkdirSync(stateDir, { recursive: true, mode: 0o700 });
    // A volume that is mounted here may be another user's.
    if (statSync(stateDir).uid === process.getuid?.()) chmodSync(stateDir, 0o700);
    writeWhole(join(stateDir, '.gitignore'), '*\n');
    writeWhole(formatFile, `${STATE_FORMAT}\n`);
  } catch (error) {
    throw new UserError(
      `Cannot write to ${stateDir}, where the agent's state is kept: ${messageOf(error)}. Make it a folder that this user can write to.`,
    );
  }
}

function refuseNewer(stateDir: string, format: number): void {
  if (format > STATE_FORMAT) {
    throw new UserError(tooNew(`${stateDir} is in format ${format}`, STATE_FORMAT));
  }
}

/** The random secret at `path` in the state folder. Processes that race to make it get the same one. */
export async function mintOnce(stateDir: string, path: string): Promise<string> {
  const file = join(stateDir, path);
  if (!existsSync(file)) {
    makeStateFolder(stateDir);
    await mkdir(dirname(file), { recursive: true, mode: 0o700 });
    const draft = `${file}.${randomUUID()}`;
    await writeFile(draft, randomBytes(32).toString('base64url'), { mode: 0o600, flush: true });
    try {
      // Unlike a rename, a link never replaces a secret that another process has begun to use.
      await link(draft, file);
    } catch (error) {
      if (!existsSync(file)) throw error;
    } finally {
      await rm(draft);
    }
  }
  return (await readFile(file, 'utf8')).trim();
}
