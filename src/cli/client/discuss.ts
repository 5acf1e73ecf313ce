/** What a person can say about a task without answering it. */

import { type ClientOptions, findTask, openConnection, shortId, textOf } from './connection.js';
import { EXIT, type Exit } from './exit.js';
import { print, printJson } from './screen.js';

export async function comment(id: string, words: string[], options: ClientOptions): Promise<Exit> {
  const task = await findTask(await openConnection(options), id);
  const receipt = await task.comment(await textOf(words));
  if (options.json) printJson(receipt);
  else
    print(`Commented on ${shortId(task.id)}. It decides nothing, and the agent does not read it.`);
  return EXIT.done;
}
