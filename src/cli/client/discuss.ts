/** What a person can say to or about a task without answering it. */

import { describeSteering, OWN_CLAIM } from '../../client/task-text.js';
import { printable, printableLine } from '../../client/terminal/printable.js';
import { viewRows } from '../../client/terminal/request-view.js';
import { dim } from '../../client/terminal/style.js';
import { UserError } from '../../core/errors.js';
import { type ClientOptions, findTask, openConnection, shortId, textOf } from './connection.js';
import { EXIT, type Exit } from './exit.js';
import { print, printJson, remark } from './screen.js';
import type { ReplyOptions } from './target.js';

const SLOW_MS = 10_000;

export async function comment(id: string, words: string[], options: ClientOptions): Promise<Exit> {
  const task = await findTask(await openConnection(options), id);
  const receipt = await task.comment(await textOf(words));
  if (options.json) printJson(receipt);
  else
    print(`Commented on ${shortId(task.id)}. It decides nothing, and the agent does not read it.`);
  return EXIT.done;
}

export async function why(id: string, words: string[], options: ReplyOptions): Promise<Exit> {
  const connection = await openConnection(options);
  const task = await findTask(connection, id);
  const question = words.length > 0 ? await textOf(words) : undefined;
  const later = `No explanation yet. It needs a worker, and \`${connection.command('show', shortId(task.id))}\` will have it if you leave.`;
  const slow = setTimeout(remark, SLOW_MS, later);
  const answer = await task
    .askWhy(question, { key: options.key, roundId: options.round })
    .finally(() => clearTimeout(slow));
  if (answer.failed) throw new UserError(answer.text);
  if (options.json) printJson(answer);
  else {
    print(viewRows([['Agent', printable(answer.text)]]));
    print(dim(`${OWN_CLAIM} Asking has decided nothing.`), process.stderr);
  }
  return EXIT.done;
}

export async function steer(id: string, words: string[], options: ClientOptions): Promise<Exit> {
  const task = await findTask(await openConnection(options), id);
  const receipt = await task.steer(await textOf(words));
  if (options.json) printJson(receipt);
  else print(printableLine(describeSteering(receipt)));
  return EXIT.done;
}

export async function revoke(id: string, tool: string, options: ClientOptions): Promise<Exit> {
  const receipt = await (await findTask(await openConnection(options), id)).revoke(tool);
  const when = receipt.queued ? 'Once a worker runs, calls' : 'Calls';
  if (options.json) printJson(receipt);
  else print(printableLine(`${when} of ${tool} need approval again.`));
  return EXIT.done;
}
