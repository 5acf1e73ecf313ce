/** Where the record is kept, and for how long. It loads no database library. */

import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { UserError } from '../core/errors.js';
import { STATE_FILES } from '../lib/state-folder.js';

export type Location = { engine: 'sqlite'; file: string } | { engine: 'postgres'; url: string };

export interface RecordSettings {
  location: Location;
  /** False if other gateways of the same Temporal may each keep a record of their own. */
  shared: boolean;
  /** How long after its end a task's content is kept. Absent: for ever. */
  keepMs?: number;
}

export interface RecordPlace {
  stateDir: string;
  /** In place of `HOLDPOINT_DATABASE_URL`. */
  database?: string;
  /** The folder's own Temporal server has no other gateway. */
  embedded: boolean;
}

export function recordSettings({ stateDir, database, embedded }: RecordPlace): RecordSettings {
  const url = database ?? (process.env.HOLDPOINT_DATABASE_URL?.trim() || undefined);
  const own: Location = { engine: 'sqlite', file: join(stateDir, STATE_FILES.record) };
  const name = database === undefined ? 'HOLDPOINT_DATABASE_URL' : 'The option database';
  return {
    location: url === undefined ? own : locationIn(url, name),
    shared: embedded || url !== undefined,
    keepMs: readKeepMs(),
  };
}

/** The URL may hold a password, so no message repeats it. */
function locationIn(url: string, name: string): Location {
  if (/^postgres(ql)?:\/\//i.test(url)) return { engine: 'postgres', url };
  if (/^file:\/\/\//i.test(url)) return { engine: 'sqlite', file: fileURLToPath(url) };
  if (/^file:(?!\/\/)./i.test(url)) return { engine: 'sqlite', file: resolve(url.slice(5)) };
  throw new UserError(
    `${name} must be postgres://USER:PASSWORD@HOST/DATABASE, or file:PATH for SQLite.`,
  );
}

function readKeepMs(): number | undefined {
  const typed = process.env.HOLDPOINT_RECORD_DAYS?.trim();
  if (!typed) return undefined;
  if (/^\d{1,6}(\.\d+)?$/.test(typed) && Number(typed) > 0) return Number(typed) * 86_400_000;
  throw new UserError(
    `HOLDPOINT_RECORD_DAYS is "${typed}". Set it to a number of days above 0, or unset it to keep everything.`,
  );
}

/** For people, with no user and no password. */
export function describeLocation(location: Location): string {
  if (location.engine === 'sqlite') return `SQLite in ${location.file}`;
  const { host = '', pathname = '' } = URL.parse(location.url) ?? {};
  return `PostgreSQL at ${host}${pathname}`;
}

/** Why something that all gateways must agree on is refused, where each has its own record. */
export function needsSharedRecord(what: string): string {
  return `${what} needs a record that every gateway shares. Set HOLDPOINT_DATABASE_URL to the same database for all of them.`;
}
