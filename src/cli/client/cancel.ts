import { printableLine } from '../../client/terminal/printable.js';
import { type ClientOptions, findTask, openDesk, shortId } from './desk.js';
import { EXIT, type Exit } from './exit.js';
import { print, printJson } from './screen.js';

export async function cancel(id: string, options: ClientOptions): Promise<Exit> {
  const task = await (await findTask(await openDesk(options), id)).cancel();
  if (options.json) printJson({ task });
  else print(printableLine(`Canceled ${shortId(task.taskId)}: ${task.title}`));
  return EXIT.done;
}
