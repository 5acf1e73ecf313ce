/** How a message's files get into the record, and out of it again. */

import type { Caller } from '../core/caller.js';
import { type FileRef, mediaTypeOf, nameFor, SHOWN_TYPES } from '../core/files.js';
import type { Part } from '../core/task.js';
import { oneLine } from '../core/text.js';
import { TaskError } from './errors.js';

export interface NewFile extends Pick<FileRef, 'name' | 'tool' | 'restricted'> {
  /** By default that of the name's ending. */
  mediaType?: string;
  bytes: Uint8Array;
}

export interface StoredFile extends FileRef {
  bytes(): Promise<Buffer>;
}

/** Each method throws a `TaskError`: past a limit, with no shared record, or while its database is away. */
export interface FileStore {
  /** Stores a file for the task of that id, or for a day as a caller's upload. */
  put(holder: string | Caller, file: NewFile): Promise<FileRef>;
  uploadsOf(caller: Caller, ids: string[]): Promise<(FileRef | undefined)[]>;
  /** Gives a task files that are stored already. */
  share(taskId: string, files: FileRef[], from: Caller): Promise<void>;
  /** `undefined` unless it is a file of that task. */
  open(taskId: string, id: string): Promise<StoredFile | undefined>;
  read(id: string): Promise<Buffer>;
}

/** To know a file's hash gives no right to it, so a message takes only what its own caller uploaded. */
export async function uploadedParts(
  files: FileStore,
  named: (Pick<FileRef, 'id'> & Partial<Pick<FileRef, 'name' | 'mediaType'>>)[],
  caller: Caller,
): Promise<Part[]> {
  if (named.length === 0) return [];
  const uploads = await files.uploadsOf(
    caller,
    named.map(({ id }) => id),
  );
  return named.map((given, at) => {
    const upload = uploads[at];
    if (!upload) {
      const which = JSON.stringify(oneLine(given.name ?? given.id, 80));
      throw new TaskError(
        'invalid',
        `The file ${which} is not one that you uploaded in the last day.`,
      );
    }
    const { name = upload.name, mediaType = upload.mediaType } = given;
    return { file: { ...upload, name, mediaType: mediaTypeOf(name, mediaType) } };
  });
}

/**
 * The parts with each inline file moved to the record. Where that cannot be done, an image or a PDF
 * stays in the message, where the model still gets it, so that the task can start.
 */
export async function withFilesStored(
  files: FileStore,
  taskId: string,
  parts: Part[],
): Promise<Part[]> {
  const stored: Part[] = [];
  for (const part of parts) {
    if (!('raw' in part)) {
      stored.push(part);
      continue;
    }
    const { raw, mediaType, filename: name = nameFor('file', mediaType) } = part;
    try {
      const file = await files.put(taskId, { name, mediaType, bytes: Buffer.from(raw, 'base64') });
      stored.push({ file, inline: true });
    } catch (error) {
      const isRefused = !(error instanceof TaskError) || error.kind === 'invalid';
      if (isRefused || !SHOWN_TYPES.includes(mediaType)) throw error;
      stored.push(part);
    }
  }
  return stored;
}

/** The parts as their sender gave them, for those who read a message back. A file that cannot be read stays a reference. */
export function asGiven(files: FileStore, parts: Part[]): Promise<Part[]> {
  const restoring = parts.map(async (part) => {
    if (!('file' in part && part.inline)) return part;
    const { id, name, mediaType } = part.file;
    const raw = (await files.read(id).catch(() => undefined))?.toString('base64');
    const filename = name === nameFor('file', mediaType) ? {} : { filename: name };
    return raw === undefined ? part : { raw, mediaType, ...filename };
  });
  return Promise.all(restoring);
}
