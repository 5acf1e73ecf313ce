import type { AuditFilter } from '../../client/agent.js';
import { printable } from '../../client/terminal/printable.js';
import { localTime } from '../../client/terminal/style.js';
import type { AuditRow } from '../../core/api.js';
import { auditCsv, describeEntry } from '../../core/audit-text.js';
import { namesIn } from '../../core/caller.js';
import { UserError } from '../../core/errors.js';
import {
  type ClientOptions,
  type Connection,
  findTask,
  hasSeveralAgents,
  openConnection,
  shortId,
} from './connection.js';
import { EXIT, type Exit } from './exit.js';
import { print, printJson, table, write } from './screen.js';
import { readSpan } from './span.js';

interface Options extends ClientOptions, Omit<AuditFilter, 'from' | 'to'> {
  search?: string;
  from?: string;
  to?: string;
  csv?: boolean;
}

export async function audit(id: string | undefined, options: Options): Promise<Exit> {
  const { agent, actor, tool, type, search: q = options.q } = options;
  const filter = { ...readSpan(options, Date.now()), agent, q, actor, tool, type };
  const connection = await openConnection(options);
  const entries = await (id === undefined
    ? connection.agent.audit(filter)
    : trailOf(connection, id, filter));
  const withAgent = !options.json && (await hasSeveralAgents(connection));

  if (options.json) printJson(entries);
  else if (options.csv) {
    write(auditCsv(entries, { withAgent }).split('\r\n').map(printable).join('\r\n'));
  } else if (entries.length === 0)
    print((q ?? actor ?? tool ?? type) ? 'No entry matches.' : 'Nothing happened in that time.');
  else {
    const nameOf = namesIn(entries);
    const rows = entries.map((entry) => [
      localTime(entry.at),
      id === undefined ? shortId(entry.taskId) : '',
      withAgent ? entry.agent : '',
      describeEntry(entry, nameOf),
    ]);
    print(table(['TIME', 'TASK', 'AGENT', 'WHAT HAPPENED'], rows));
  }
  return EXIT.done;
}

async function trailOf(
  connection: Connection,
  id: string,
  filter: AuditFilter,
): Promise<AuditRow[]> {
  const { from, to, agent: wanted, q = '', actor, tool, type } = filter;
  const { taskId, agent, trail } = await (await findTask(connection, id)).get();
  if (wanted && wanted !== agent) {
    throw new UserError(`${shortId(taskId)} is a task of ${agent}, not of ${wanted}.`);
  }
  // Only the record can search. A task's own trail is read from the task, and so needs no database.
  if (q || actor || tool || type) {
    const entries = await connection.agent.audit({ ...filter, q: `${taskId} ${q}` });
    return entries.filter((entry) => entry.taskId === taskId);
  }
  return trail
    .filter(({ at }) => !(from && new Date(at) < from) && !(to && new Date(at) > to))
    .map((entry) => ({ taskId, agent, ...entry }));
}
