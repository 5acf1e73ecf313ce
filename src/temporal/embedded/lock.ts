/**
 * One `run` at a time in a folder. The lock is the folder `lock`, which holds one file, named at
 * random, that describes the holder. It is taken by renaming a filled folder into place, which fails
 * while another holder's file is there. A dead holder's file is removed by its own name, so a slow
 * claimant can never remove a live one's.
 */

import { randomUUID } from 'node:crypto';
import { mkdir, readdir, rename, rm, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { UserError } from '../../core/errors.js';
import { readJsonFile, writeWhole } from '../../lib/files.js';
import { makeStateFolder } from '../../lib/state-folder.js';
import { describeOwner, isAlive, ownerSchema } from './owner.js';

const holderSchema = ownerSchema.extend({
  url: z.string().optional(),
  credentialsIn: z.string().optional(),
});

export interface RunningAgent {
  pid: number;
  /** Absent while it is starting. */
  url?: string;
  /** Its manifest, if that has authentication. A client of any other agent need not read it. */
  credentialsIn?: string;
}

export interface Claim {
  /** Tells client commands, and any second `run`, where this one serves. */
  announce(info: Omit<RunningAgent, 'pid'> & { url: string }): Promise<void>;
  release(): Promise<void>;
}

const MAX_ATTEMPTS = 10;

export async function claimFolder(stateDir: string): Promise<Claim> {
  makeStateFolder(stateDir);
  const lock = join(stateDir, 'lock');
  const name = `${randomUUID()}.json`;
  const self = describeOwner(process.pid, stateDir);
  const draft = join(stateDir, `draft-${randomUUID()}`);
  await mkdir(draft);
  try {
    writeWhole(join(draft, name), JSON.stringify(self));
    await take(lock, draft, stateDir);
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
  return {
    // A draft inside the lock would pass for a dead holder's file.
    announce: async (info) =>
      writeWhole(join(lock, name), JSON.stringify({ ...self, ...info }), stateDir),
    release: () => vacate(lock, [name]),
  };
}

/** The `run` that holds the folder, if one does. */
export async function findRunning(stateDir: string): Promise<RunningAgent | undefined> {
  return (await inspect(join(stateDir, 'lock'), stateDir)).holder;
}

async function take(lock: string, draft: string, stateDir: string): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await rename(draft, lock);
    } catch (error) {
      if (attempt === MAX_ATTEMPTS) throw error;
    }
    const { holder, names } = await inspect(lock, stateDir);
    if (holder) {
      throw new UserError(
        `Holdpoint is already running in ${dirname(stateDir)} (pid ${holder.pid}, ${holder.url ?? 'still starting'}). Stop that one first, or run this one in another folder.`,
      );
    }
    await vacate(lock, names);
  }
}

async function inspect(
  lock: string,
  stateDir: string,
): Promise<{ holder?: RunningAgent; names: string[] }> {
  const names = await readdir(lock).catch(() => []);
  const live = names
    .map((name) => readJsonFile(join(lock, name), holderSchema))
    .find((record) => record && isAlive(record, stateDir));
  if (!live) return { names };
  const { pid, url, credentialsIn } = live;
  return { names, holder: { pid, url, credentialsIn } };
}

async function vacate(lock: string, names: string[]): Promise<void> {
  for (const name of names) await rm(join(lock, name), { force: true });
  // This fails, as it should, if another claimant has moved in since.
  await rmdir(lock).catch(() => {});
}
