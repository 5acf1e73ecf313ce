import { text } from 'node:stream/consumers';
import { type AgentClient, connect } from '../../client/agent.js';
import { HoldpointError, hasCode } from '../../client/errors.js';
import type { TaskHandle } from '../../client/task.js';
import { onTerminal } from '../../client/terminal/input.js';
import { printableLine } from '../../client/terminal/printable.js';
import type { Caller } from '../../core/caller.js';
import { UserError } from '../../core/errors.js';
import { oneLine } from '../../core/text.js';
import { locate, type Whereabouts } from './locate.js';
import { remarkInPassing } from './screen.js';

const RETRY_MS = 10_000;
const START_MS = 120_000;
const WHOLE_ID = /^tsk_[0-9a-f]{32}$/;
const MAX_MATCHES = 5;

export interface ClientOptions extends Whereabouts {
  json?: boolean;
}

/** What every client command works with. */
export interface Connection {
  agent: AgentClient;
  caller: Caller;
  /** Whether the person can be asked. */
  interactive: boolean;
  /** A command line that reaches the same agent. It never holds a token. */
  command(...words: string[]): string;
}

/** Fails at once if the agent is not there. Once it has answered, a restart is ridden out. */
export async function openConnection(options: ClientOptions): Promise<Connection> {
  const { starting, ...where } = await locate(options);
  const onRetry = (error: Error, attempt: number): void => {
    if (attempt === 1) remarkInPassing(`${printableLine(error.message)} Waiting for it…`);
  };
  const session = await connect({ ...where, onRetry, retryForMs: starting ? START_MS : 0 })
    .session()
    .catch(advise);
  const { url, manifest } = options;
  const flags = [...(url ? ['--url', url] : []), ...(manifest ? ['--manifest', manifest] : [])];
  return {
    agent: connect({ ...where, onRetry, retryForMs: RETRY_MS }),
    caller: session.caller,
    interactive: onTerminal() && !options.json,
    command: (...words) => ['holdpoint', ...words, ...flags].map(shellWord).join(' '),
  };
}

/** The task that an id, or the start of one, names. */
export async function findTask({ agent }: Connection, typed: string): Promise<TaskHandle> {
  const idPrefix = `tsk_${typed.trim().toLowerCase().replace(/^tsk_/, '')}`;
  if (WHOLE_ID.test(idPrefix)) return agent.task(idPrefix);
  const matches: { taskId: string; title: string }[] = [];
  if (/^tsk_[0-9a-f]{1,31}$/.test(idPrefix)) {
    for await (const task of agent.tasks({ idPrefix }))
      if (matches.push(task) === MAX_MATCHES) break;
  }
  const [first, second] = matches;
  if (!first) {
    throw new UserError(
      `No task's id starts with "${oneLine(typed, 60)}". \`holdpoint tasks\` lists them.`,
    );
  }
  if (!second) return agent.task(first.taskId);
  const lines = matches.map(({ taskId, title }) => `\n  ${taskId}  ${oneLine(title, 40)}`);
  throw new UserError(
    `Several tasks start with ${idPrefix}. Give more of the id:${lines.join('')}`,
  );
}

/** Whether output has to say which agent a task is of. A 0.1.0 gateway has one, and no list. */
export function hasSeveralAgents({ agent }: Connection): Promise<boolean> {
  return agent.agents().then(
    (agents) => agents.length > 1,
    (error: unknown) => {
      if (error instanceof HoldpointError && error.status === 404) return false;
      throw error;
    },
  );
}

export function shortId(taskId: string): string {
  return taskId.slice(0, 12);
}

/** The words as one text, or for `-` all of stdin, less the line end that `echo` adds. */
export async function textOf(words: string[]): Promise<string> {
  const typed = words.join(' ');
  return typed === '-' ? (await text(process.stdin)).replace(/\r?\n$/, '') : typed;
}

function advise(error: unknown): never {
  if (hasCode(error, 'unauthenticated')) {
    throw new UserError(
      "The agent needs a valid token. Give one with --token or HOLDPOINT_TOKEN; in the agent's folder, `holdpoint token NAME` prints one.",
    );
  }
  if (!hasCode(error, 'unreachable')) throw error;
  const fix = 'Start the agent with `holdpoint run`, or check its address.';
  throw new HoldpointError(error.code, error.status, `${error.message} ${fix}`);
}

function shellWord(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${printableLine(word).replaceAll("'", `'\\''`)}'`;
}
