import { randomBytes, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { link, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { makeStateFolder } from './state-folder.js';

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
