/** Puts the content of a message's files where the model reads it. */

import { LRUCache } from 'lru-cache';
import { messageOf } from '../../src/core/errors.js';
import { type FileRef, isText, SHOWN_TYPES } from '../../src/core/files.js';
import { formatBytes, LIMITS } from '../../src/core/limits.js';
import type { Part } from '../../src/core/task.js';
import type { Entry } from '../../src/core/transcript.js';
import { TaskError } from '../../src/tasks/errors.js';
import type { FileStore } from '../../src/tasks/files.js';
import { fatal, transient } from './model.js';

/** The same entries always give the same parts, since providers bind reasoning to what came before it. */
export function createFileReader(store: FileStore): (context: Entry[]) => Promise<Entry[]> {
  const cache = new LRUCache<string, Buffer>({
    maxSize: 2 * LIMITS.fileBytes,
    sizeCalculation: ({ length }) => length + 1,
    ttl: 60_000,
    ttlAutopurge: true,
  });

  async function read({ id }: FileRef): Promise<Buffer> {
    const bytes =
      cache.get(id) ??
      (await store.read(id).catch((error: unknown) => {
        const passes = error instanceof TaskError && error.kind === 'unavailable';
        throw (passes ? transient : fatal)(
          `A file of the task cannot be read. ${messageOf(error)}`,
        );
      }));
    cache.set(id, bytes);
    return bytes;
  }

  return async (context) => {
    const room = { text: LIMITS.modelTextBytes, shown: LIMITS.fileBytes };

    async function partOf(file: FileRef): Promise<Part> {
      const { name, mediaType, size } = file;
      const about = `The file ${JSON.stringify(name)} (${mediaType}, ${size} bytes)`;
      const most = mediaType.startsWith('image/') ? LIMITS.modelImageBytes : Infinity;
      if (SHOWN_TYPES.includes(mediaType) && size <= Math.min(most, room.shown)) {
        room.shown -= size;
        return { raw: (await read(file)).toString('base64'), mediaType, filename: name };
      }
      if (!isText(mediaType) || room.text === 0) {
        return { text: `${about} is attached. You cannot read it here, but a tool may.` };
      }
      const start = (await read(file)).subarray(0, room.text);
      room.text -= start.length;
      const cut = `\n[The file was cut here, at the limit of ${formatBytes(LIMITS.modelTextBytes)}. A tool may read all of it.]`;
      const text = new TextDecoder().decode(start, { stream: true });
      return { text: `${about}:\n${text}${start.length < size ? cut : ''}` };
    }

    const entries: Entry[] = [];
    for (const entry of context) {
      if (entry.role !== 'user' || !entry.parts.some((part) => 'file' in part)) entries.push(entry);
      else {
        const parts: Part[] = [];
        for (const part of entry.parts) parts.push('file' in part ? await partOf(part.file) : part);
        entries.push({ ...entry, parts });
      }
    }
    return entries;
  };
}
