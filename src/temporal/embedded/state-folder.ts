import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { z } from 'zod';
import { messageOf, UserError } from '../../core/errors.js';

/** It holds keys and every task's text, so other users and git are kept out. */
export function makeStateFolder(stateDir: string): void {
  try {
    mkdirSync(stateDir, { recursive: true, mode: 0o700 });
    writeFileSync(join(stateDir, '.gitignore'), '*\n');
  } catch (error) {
    throw new UserError(
      `Cannot write to ${stateDir}, where the agent's state is kept: ${messageOf(error)}. Make it a folder that this user can write to.`,
    );
  }
}

/** A reader sees the old record or the new one, never a part. The draft is made in `stateDir`. */
export function writeRecord(stateDir: string, file: string, record: object): void {
  const draft = join(stateDir, `draft-${randomUUID()}`);
  writeFileSync(draft, `${JSON.stringify(record, null, 2)}\n`);
  renameSync(draft, file);
}

/** Undefined if it is missing, or was cut short by a power failure. */
export function readRecord<T>(file: string, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.parse(JSON.parse(readFileSync(file, 'utf8')));
  } catch {
    return undefined;
  }
}
