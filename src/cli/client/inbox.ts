import type { TaskFilter } from '../../client/agent.js';
import { timeLeft } from '../../client/terminal/request-view.js';
import { dim, duration } from '../../client/terminal/style.js';
import { describeChain } from '../../core/delegation.js';
import { hasRisen } from '../../core/round.js';
import type { Task } from '../../core/task.js';
import { oneLine } from '../../core/text.js';
import {
  type ClientOptions,
  type Connection,
  hasSeveralAgents,
  openConnection,
  shortId,
} from './connection.js';
import { EXIT, type Exit } from './exit.js';
import { print, printJson, remark, table } from './screen.js';
import { readSpan } from './span.js';

const DEFAULT_LIMIT = 50;

const FIRST = { newest: 'newest', oldest: 'oldest', deadline: 'most urgent' };

interface Options extends ClientOptions, Omit<TaskFilter, 'from' | 'to'> {
  search?: string;
  from?: string;
  to?: string;
  mine?: boolean;
  limit?: number;
}

export async function inbox(options: Options & { all?: boolean }): Promise<Exit> {
  if (options.all) return tasks(options);
  const connection = await openConnection(options);
  const found = await list(
    connection,
    { limit: Infinity, ...options, state: 'input-required' },
    'Nothing waits.',
  );
  const next = `Read one with \`${connection.command('show', 'TASK')}\`, or reply with \`${connection.command('answer', 'TASK')}\`.`;
  if (connection.interactive && found > 0) print(`\n${dim(next)}`, process.stderr);
  return EXIT.done;
}

export async function tasks(options: Options): Promise<Exit> {
  await list(await openConnection(options), options, 'There are no tasks.');
  return EXIT.done;
}

/** Prints the tasks that the options leave, and gives their number. */
async function list(connection: Connection, options: Options, none: string): Promise<number> {
  const { agent, state, answerable, caller, tool, kind, sort, limit = DEFAULT_LIMIT } = options;
  const assignee = options.mine ? connection.caller.id : options.assignee;
  const narrowing = {
    q: options.search ?? options.q,
    caller,
    tool,
    kind,
    ...readSpan(options, Date.now()),
  };
  const found: Task[] = [];
  for await (const task of connection.agent.tasks({
    ...narrowing,
    agent,
    state,
    answerable,
    assignee,
    sort,
  })) {
    if (found.push(task) > limit) break;
  }
  const shown = found.slice(0, limit);

  if (options.json) printJson(shown);
  else if (shown.length === 0)
    print(Object.values(narrowing).some(Boolean) ? 'No task matches.' : none);
  else {
    const heading = ['TASK', 'AGENT', 'STATE', 'AGE', 'LEFT', 'ASSIGNEE', 'ABOUT'];
    const withAgent = await hasSeveralAgents(connection);
    const rows = shown.flatMap((task) => rowsOf(task, withAgent));
    print(table(heading, rows, { fit: true }));
  }
  if (found.length > limit)
    remark(`These are the ${FIRST[sort ?? 'newest']} ${limit}. --limit shows more.`);
  return shown.length;
}

/** One for each open request. */
function rowsOf(task: Task, withAgent: boolean): string[][] {
  const { taskId, agent, status, assignee = '', assigneeName = assignee, title } = task;
  const age = duration(Date.now() - Date.parse(status.at));
  const row = (state: string, about: string, expiresAt?: string): string[] => [
    shortId(taskId),
    describeChain(task) ?? (withAgent ? agent : ''),
    state,
    age,
    expiresAt ? timeLeft(expiresAt) : '',
    oneLine(assigneeName, 24),
    oneLine(about, 200),
  ];
  if (status.state === 'working' && status.waiting) {
    const { label, expiresAt } = status.waiting;
    return [row(status.state, `${label} · ${title}`, expiresAt)];
  }
  if (status.state !== 'input-required') return [row(status.state, title)];
  // Each has a row of its own, with the task that asks it.
  if (hasRisen(status.round)) return [row('delegated', title)];
  return status.round.requests.map(({ kind, prompt, expiresAt }) => row(kind, prompt, expiresAt));
}
