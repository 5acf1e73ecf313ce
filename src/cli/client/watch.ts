import { printableJson } from '../../client/terminal/printable.js';
import { UserError } from '../../core/errors.js';
import { type ClientOptions, findTask, openDesk } from './desk.js';
import { EXIT, type Exit, exitFor } from './exit.js';
import { follow, unlessLeft } from './follow.js';
import { print } from './screen.js';

export async function watch(id: string, options: ClientOptions & { ask?: boolean }): Promise<Exit> {
  const desk = await openDesk(options);
  if (options.ask && !desk.interactive) {
    throw new UserError('--ask needs a terminal. Leave it out, and reply with `holdpoint answer`.');
  }
  const task = await findTask(desk, id);
  if (!options.json) {
    return follow(desk, task, { onRequest: options.ask ? 'ask' : 'wait', stream: process.stdout });
  }
  const result = await unlessLeft(desk, task, (signal) =>
    task.result({ signal, onEvent: (event) => print(printableJson(event, 0)) }),
  );
  return result ? exitFor(result) : EXIT.interrupted;
}
