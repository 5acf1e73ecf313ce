import { randomUUID } from 'node:crypto';
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { z } from 'zod';
import { messageOf } from '../core/errors.js';
import { formatBytes, LIMITS } from '../core/limits.js';

const READ_FAILURES: Record<string, string> = {
  ENOENT: 'there is no such file. Create it, or correct the path.',
  EISDIR: 'it is a folder. Name the file in it.',
  EACCES: 'this user may not read it. Change its permissions.',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not UTF-8 text. Save it as UTF-8.',
};

/**
 * A file that a person wrote, without a BOM and with plain line ends. A failure's message ends the
 * caller's sentence.
 */
export async function readTextFile(path: string): Promise<string> {
  try {
    if ((await stat(path)).size > LIMITS.manifestBytes) {
      throw new Error(`it is over the limit of ${formatBytes(LIMITS.manifestBytes)}. Shorten it.`);
    }
    const text = new TextDecoder('utf-8', { fatal: true }).decode(await readFile(path));
    return text.replace(/\r\n?/g, '\n');
  } catch (error) {
    throw new Error(READ_FAILURES[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error));
  }
}

/** A file that a program wrote. Undefined if it is missing, or not of the schema. */
export function readJsonFile<T>(file: string, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.parse(JSON.parse(readFileSync(file, 'utf8')));
  } catch {
    return undefined;
  }
}

/** A reader sees the old content or the new, never a part. The draft is made in `draftDir`. */
export function writeWhole(
  file: string,
  content: string | Uint8Array,
  draftDir = dirname(file),
): void {
  const draft = join(draftDir, `${basename(file)}.${randomUUID()}`);
  writeFileSync(draft, content, { flush: true });
  renameSync(draft, file);
}
