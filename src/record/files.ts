/** Files' bytes, kept by their hash. They are the one thing that is in the record first. */

import { createHash } from 'node:crypto';
import { sql } from 'kysely';
import { userTag } from '../core/access.js';
import type { Caller } from '../core/caller.js';
import { type FileRef, mediaTypeOf } from '../core/files.js';
import { formatBytes, LIMITS } from '../core/limits.js';
import { TaskError } from '../tasks/errors.js';
import type { FileStore, NewFile, StoredFile } from '../tasks/files.js';
import { chunksOf, type Database } from './database.js';
import type { Db } from './schema.js';
import { type Condition, isIn } from './scope.js';

/** How long an upload waits for a task that takes it. */
const UPLOAD_MS = 86_400_000;

/** A file lasts while a task or an uploader holds it. */
export class RecordedFiles implements FileStore {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  async put(holder: string | Caller, { bytes, ...about }: NewFile): Promise<FileRef> {
    if (bytes.length > LIMITS.fileBytes) {
      throw new TaskError('invalid', `A file is limited to ${formatBytes(LIMITS.fileBytes)}.`);
    }
    const id = createHash('sha256').update(bytes).digest('hex');
    const file = {
      ...about,
      id,
      mediaType: mediaTypeOf(about.name, about.mediaType),
      size: bytes.length,
    };
    const sealed = this.#database.sealing.sealBytes(bytes);
    await this.#database.write(async (tx) => {
      await this.#hold(tx, typeof holder === 'string' ? holder : userTag(holder.id), [file]);
      await tx
        .insertInto('files')
        .values({ id, ...sealed })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    });
    return file;
  }

  uploadsOf(caller: Caller, ids: string[]): Promise<(FileRef | undefined)[]> {
    return this.#database.read(async (db) => {
      const rows = await db
        .selectFrom('file_holders')
        .select(['file_id', 'content'])
        .where('holder', '=', userTag(caller.id))
        .where(isIn(sql`file_id`, ids))
        .execute();
      const contents = new Map(rows.map(({ file_id, content }) => [file_id, content]));
      return ids
        .map((id) => contents.get(id))
        .map((each) => (each ? this.#database.sealing.open(each) : undefined));
    });
  }

  share(taskId: string, files: FileRef[], from: Caller): Promise<void> {
    return this.#database.write(async (tx) => {
      await this.#hold(tx, taskId, files);
      // The upload stays, so that the message can be sent again, but it now counts as the task's.
      await tx
        .updateTable('file_holders')
        .set({ counts: 0 })
        .where('holder', '=', userTag(from.id))
        .where(
          isIn(
            sql`file_id`,
            files.map(({ id }) => id),
          ),
        )
        .execute();
    });
  }

  async open(taskId: string, id: string): Promise<StoredFile | undefined> {
    const row = await this.#database.read((db) =>
      db
        .selectFrom('file_holders')
        .select('content')
        .where('holder', '=', taskId)
        .where('file_id', '=', id)
        .executeTakeFirst(),
    );
    return (
      row && { ...this.#database.sealing.open<FileRef>(row.content), bytes: () => this.read(id) }
    );
  }

  read(id: string): Promise<Buffer> {
    return this.#database.read(async (db) => {
      const row = await db.selectFrom('files').selectAll().where('id', '=', id).executeTakeFirst();
      if (row) return this.#database.sealing.openBytes(row);
      throw new TaskError('not-found', 'The record no longer has that file.');
    });
  }

  async #hold(tx: Db, holder: string, files: FileRef[]): Promise<void> {
    const { sealing } = this.#database;
    const isTask = holder.startsWith('tsk_');
    for (const file of files) {
      const row = {
        size: file.size,
        counts: 1,
        expires_at: isTask ? null : Date.now() + UPLOAD_MS,
        content: sealing.seal(file),
      };
      await tx
        .insertInto('file_holders')
        .values({ holder, file_id: file.id, ...row })
        .onConflict((conflict) => {
          const same = conflict.columns(['holder', 'file_id']);
          // Bytes that all may open stay so, if an MCP tool gives them too.
          return file.restricted ? same.doNothing() : same.doUpdateSet(row);
        })
        .execute();
    }
    const held = await tx
      .selectFrom('file_holders')
      .select(({ fn }) => [fn.countAll<number>().as('count'), fn.sum<number>('size').as('bytes')])
      .where('holder', '=', holder)
      .where('counts', '=', 1)
      .executeTakeFirstOrThrow();
    if (held.count <= LIMITS.taskFiles && held.bytes <= LIMITS.taskFileBytes) return;
    const whose = isTask ? 'The files of one task' : 'Your uploads that no task has taken';
    throw new TaskError(
      'invalid',
      `${whose} are limited to ${formatBytes(LIMITS.taskFileBytes)}, and to ${LIMITS.taskFiles} files.`,
    );
  }
}

/** Lets go of a holder's files, and deletes those that nothing else holds. */
export function releaseFiles(tx: Db, holder: string): Promise<void> {
  return release(tx, sql`holder = ${holder}`);
}

export async function dropOldUploads(database: Database): Promise<void> {
  const old = sql<boolean>`expires_at < ${Date.now()}`;
  const any = await database.read((db) =>
    db.selectFrom('file_holders').select('holder').where(old).limit(1).executeTakeFirst(),
  );
  if (any) await database.write((tx) => release(tx, old));
}

async function release(tx: Db, holders: Condition): Promise<void> {
  const released = await tx
    .deleteFrom('file_holders')
    .where(holders)
    .returning('file_id')
    .execute();
  for (const ids of chunksOf(released.map(({ file_id }) => file_id))) await deleteUnheld(tx, ids);
}

async function deleteUnheld(tx: Db, ids: string[]): Promise<void> {
  const isHeld = sql`exists (select 1 from file_holders where file_id = files.id and counts = 1)`;
  const gone = await tx
    .deleteFrom('files')
    .where(isIn(sql`id`, ids))
    .where(sql<boolean>`not ${isHeld}`)
    .returning('id')
    .execute();
  await tx
    .deleteFrom('file_holders')
    .where(
      isIn(
        sql`file_id`,
        gone.map(({ id }) => id),
      ),
    )
    .execute();
}
