import { existsSync } from 'node:fs';
import { UserError } from '../core/errors.js';
import { TaskError } from '../tasks/errors.js';
import { Database } from './database.js';
import { describeLocation, type RecordSettings } from './settings.js';

/** A gateway saves its place every ten seconds. */
const LATE_SECS = 60;

/** For `doctor`: one line about the record of these agents. Throws a `UserError` if it cannot be read. */
export async function examineRecord(
  { location, shared }: RecordSettings,
  agents: string[],
  warn: (message: string) => void,
): Promise<string> {
  if (!shared) {
    warn(
      'HOLDPOINT_DATABASE_URL is not set, so each gateway keeps its own record. Erasing and uploads are refused, and a sign-out counts only on that gateway.',
    );
  }
  const where = describeLocation(location);
  if (location.engine === 'sqlite' && !existsSync(location.file)) return `${where}; not made yet`;

  const database = new Database(location);
  try {
    const { head, cursors, unread } = await database.read(async (db) => ({
      head: await db.selectFrom('head').selectAll().executeTakeFirstOrThrow(),
      cursors: await db.selectFrom('cursors').selectAll().execute(),
      unread: await db.selectFrom('unread').selectAll().limit(100).execute(),
    }));
    const [first] = unread;
    if (first)
      warn(`${unread.length} of the tasks are left out, such as ${first.task_id}: ${first.cause}`);
    const times = agents.map((name) => cursors.find(({ agent }) => agent === name)?.copied_to ?? 0);
    const size = `${where}, with ${head.tasks} ${head.tasks === 1 ? 'task' : 'tasks'} and ${head.length} entries`;
    if (times.length === 0) return size;
    if (times.includes(0)) return `${size}; not yet filled from Temporal`;
    const lagSecs = Math.max(0, Math.round((Date.now() - Math.min(...times)) / 1000));
    const why = lagSecs > LATE_SECS ? ', and catches up when a gateway reaches both' : '';
    return `${size}; it lags Temporal by at most ${lagSecs} s${why}`;
  } catch (error) {
    throw error instanceof TaskError ? new UserError(`${where}: ${error.message}`) : error;
  } finally {
    await database.close();
  }
}
