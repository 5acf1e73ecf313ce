import { localTime } from '../../client/terminal/style.js';
import { UserError } from '../../core/errors.js';
import { type Connection, hasSeveralAgents, openConnection } from './connection.js';
import { EXIT, type Exit } from './exit.js';
import { print, printJson, table } from './screen.js';
import { type FollowOptions, followNew } from './tasks.js';

interface Options extends FollowOptions {
  agent?: string;
  idempotencyKey?: string;
}

export async function schedules(
  action: 'run' | undefined,
  name: string | undefined,
  options: Options,
): Promise<Exit> {
  if (action && !name)
    throw new UserError('Name the schedule to run. `holdpoint schedules` lists them.');
  const connection = await openConnection(options);
  if (!name) return list(connection, options);
  const { agent, idempotencyKey } = options;
  return followNew(
    connection,
    await connection.agent.runSchedule(name, { agent, idempotencyKey }),
    options,
  );
}

async function list(connection: Connection, options: Options): Promise<Exit> {
  const found = await connection.agent.schedules({ agent: options.agent });
  if (options.json) printJson(found);
  else if (found.length === 0)
    print('There are no schedules. `schedules` in the manifest sets them.');
  else {
    const withAgent = await hasSeveralAgents(connection);
    const rows = found.map(
      ({ name, agent, cron, timezone, next: [next], last, paused, message }) => [
        name,
        withAgent ? agent : '',
        `${cron} (${timezone})`,
        next ? localTime(next) : paused ? 'paused' : 'once a worker starts',
        last ? localTime(last) : '',
        message,
      ],
    );
    print(table(['NAME', 'AGENT', 'WHEN', 'NEXT', 'LAST', 'MESSAGE'], rows, { fit: true }));
  }
  return EXIT.done;
}
