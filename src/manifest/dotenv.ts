import { statSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, UserError } from '../core/errors.js';
import { readTextFile } from '../lib/files.js';

/** The variables of the folder's `.env`, if it has one. */
export async function readDotenv(dir: string): Promise<Record<string, string>> {
  const file = join(dir, '.env');
  // A Python virtual environment is often a folder of the same name.
  if (statSync(file, { throwIfNoEntry: false })?.isDirectory() ?? true) return {};
  const text = await readTextFile(file).catch((error) => {
    throw new UserError(`Cannot read ${file}: ${messageOf(error)}`);
  });
  return (await import('dotenv')).parse(text);
}
