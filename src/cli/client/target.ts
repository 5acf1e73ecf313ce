/** Which request a reply is for. In doubt, a command says so and sends nothing. */

import { HoldpointError } from '../../client/errors.js';
import type { TaskHandle } from '../../client/task.js';
import { printableLine } from '../../client/terminal/printable.js';
import { mayAnswer } from '../../core/access.js';
import type { TaskDetail } from '../../core/api.js';
import { describeEntry } from '../../core/audit-text.js';
import { UserError } from '../../core/errors.js';
import type { RoundRequest } from '../../core/round.js';
import { hasEnded } from '../../core/task.js';
import { listed, oneLine } from '../../core/text.js';
import {
  type ClientOptions,
  type Connection,
  findTask,
  openConnection,
  shortId,
} from './connection.js';

export interface ReplyOptions extends ClientOptions {
  round?: string;
  key?: string;
}

export interface Target {
  connection: Connection;
  task: TaskHandle;
  detail: TaskDetail;
  roundId: string;
  request: RoundRequest;
  options: ReplyOptions;
}

/** The one open request that `fits` the command and the options. */
export async function findTarget(
  id: string,
  options: ReplyOptions,
  fits: (request: RoundRequest) => boolean,
): Promise<Target> {
  const connection = await openConnection(options);
  const task = await findTask(connection, id);
  const detail = await task.get();
  const { roundId, requests } = pinned(detail, options);

  const fitting = requests.filter(fits);
  const [first] = fitting;
  if (!first) {
    const how = `\`${connection.command('show', shortId(task.id))}\` says how to reply to what waits:`;
    throw new UserError(`This command is for other kinds of request. ${how}${viewList(requests)}`);
  }
  const mine = fitting.filter((request) => mayAnswer(request, connection.caller, detail.caller.id));
  const [request, another] = mine;
  if (another) throw ambiguous(mine);
  if (request) return { connection, task, detail, roundId, request, options };
  if (Object.hasOwn(detail.forbidden, first.key)) throw new UserError(detail.forbidden[first.key]);
  throw closed(`You have already approved "${first.key}". It waits for others to.`);
}

export function ambiguous(requests: RoundRequest[]): UserError {
  return new UserError(
    `This round has several such requests. Name one with --key:${viewList(requests)}`,
  );
}

/** The open requests that `--round` and `--key` leave. */
function pinned(
  { status, trail }: TaskDetail,
  { round: roundId, key }: ReplyOptions,
): { roundId: string; requests: RoundRequest[] } {
  const open = status.state === 'input-required' ? status.round : undefined;
  const requests = open?.requests.filter((request) => (key ?? request.key) === request.key) ?? [];
  if (open && (roundId ?? open.roundId) === open.roundId && requests.length > 0) {
    return { roundId: open.roundId, requests };
  }

  const history = trail.filter((entry) => 'request' in entry);
  const meant = history.filter(
    (entry) =>
      entry.roundId === (roundId ?? open?.roundId ?? history.at(-1)?.roundId) &&
      entry.request.key === (key ?? entry.request.key),
  );
  const fates = meant.filter(({ type }) =>
    ['input.answered', 'input.expired', 'input.withdrawn'].includes(type),
  );
  const told = fates.map((entry) => ` ${describeEntry(entry)}`).join('');
  if (!open) {
    const state = hasEnded(status) ? `has ended (${status.state})` : `is ${status.state}`;
    throw closed(`The task ${state}, and is not waiting for an answer.${told}`);
  }
  const keys = listed(
    open.requests.map((request) => `"${request.key}"`),
    'and',
  );
  const now = `Open now: ${keys} in ${open.roundId}.`;
  if (meant.length > 0) throw closed(`That is no longer open.${told} ${now}`);
  throw new UserError(`The task has no such round or request. ${now}`);
}

function viewList(requests: RoundRequest[]): string {
  const line = ({ key, kind, prompt }: RoundRequest): string =>
    `${key} (${kind}): ${oneLine(prompt, 70)}`;
  return requests.map((request) => `\n  ${printableLine(line(request))}`).join('');
}

function closed(message: string): HoldpointError {
  return new HoldpointError('closed', 0, message);
}
