/** The record's database, which a runtime's halves share. A worker loads it only when it meets a file. */

import type { Database } from '../record/database.js';
import { type Location, needsSharedRecord, type RecordSettings } from '../record/settings.js';
import { TaskError } from '../tasks/errors.js';
import type { FileStore } from '../tasks/files.js';
import type { Lifetime } from './lifetime.js';

export interface RecordAccess {
  settings: RecordSettings;
  /** The first call says where it is. */
  open(location?: Location): Promise<Database>;
  files: FileStore;
}

export function reachRecord(settings: RecordSettings, lifetime: Lifetime): RecordAccess {
  let database: Promise<Database> | undefined;
  lifetime.onClose(async () => (await database)?.close());

  function open(location = settings.location): Promise<Database> {
    database ??= import('../record/database.js').then(({ Database }) => new Database(location));
    return database;
  }

  async function store(): Promise<FileStore> {
    if (!settings.shared) throw new TaskError('closed', needsSharedRecord('A file'));
    return new (await import('../record/files.js')).RecordedFiles(await open());
  }

  const files: FileStore = {
    put: async (...args) => (await store()).put(...args),
    uploadsOf: async (...args) => (await store()).uploadsOf(...args),
    share: async (...args) => (await store()).share(...args),
    open: async (...args) => (await store()).open(...args),
    read: async (...args) => (await store()).read(...args),
  };
  return { settings, open, files };
}
