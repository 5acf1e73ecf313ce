import { hasCode } from '../../client/errors.js';
import type { TaskHandle } from '../../client/task.js';
import { printableJson, printableLine } from '../../client/terminal/printable.js';
import { dim } from '../../client/terminal/style.js';
import { UserError } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import {
  type ClientOptions,
  type Connection,
  findTask,
  openConnection,
  shortId,
  textOf,
} from './connection.js';
import { EXIT, type Exit, exitFor } from './exit.js';
import { readToSend } from './files.js';
import { follow, unlessLeft } from './follow.js';
import { print, printJson } from './screen.js';

export interface FollowOptions extends ClientOptions {
  wait?: boolean;
  detach?: boolean;
}

interface Options extends FollowOptions {
  agent?: string;
  file?: string[];
  metadata?: JsonObject;
  context?: string;
  idempotencyKey?: string;
}

export async function send(words: string[], options: Options): Promise<Exit> {
  const { agent, metadata, context: contextId, idempotencyKey } = options;
  const files = await Promise.all((options.file ?? []).map(readToSend));
  const connection = await openConnection(options);
  const task = await connection.agent
    .submit(await textOf(words), {
      agent,
      files,
      metadata,
      contextId,
      idempotencyKey,
    })
    .catch(nameTheOption);
  return followNew(connection, task, options);
}

export async function retry(id: string, options: FollowOptions): Promise<Exit> {
  const connection = await openConnection(options);
  return followNew(connection, await (await findTask(connection, id)).retry(), options);
}

/** What a command does once it has started a task. */
export async function followNew(
  connection: Connection,
  task: TaskHandle,
  { wait, detach, json }: FollowOptions,
): Promise<Exit> {
  if (detach) {
    if (json) printJson({ taskId: task.id });
    else print(task.id);
    return EXIT.done;
  }
  if (json) {
    const detail = await unlessLeft(connection, task, async (signal) => {
      await (wait ? task.result({ signal }) : task.nextRound({ signal }));
      return task.get({ signal });
    });
    if (detail) printJson(detail);
    return detail ? exitFor(detail.status) : EXIT.interrupted;
  }
  print(dim(`Task ${task.id}`), process.stderr);
  // Stdin that was read to its end cannot answer a prompt.
  const asks = connection.interactive && !process.stdin.readableEnded;
  return follow(connection, task, {
    onRequest: asks ? 'ask' : wait ? 'wait' : 'stop',
    stream: process.stderr,
  });
}

/** The API's refusal lists the agents, and cannot know how a command names one. */
function nameTheOption(error: unknown): never {
  if (!hasCode(error, 'invalid') || !error.message.startsWith('Say which agent')) throw error;
  throw new UserError(`${error.message} Give it as --agent NAME.`);
}

export async function watch(id: string, options: ClientOptions & { ask?: boolean }): Promise<Exit> {
  const connection = await openConnection(options);
  if (options.ask && !connection.interactive) {
    throw new UserError('--ask needs a terminal. Leave it out, and reply with `holdpoint answer`.');
  }
  const task = await findTask(connection, id);
  if (!options.json) {
    return follow(connection, task, {
      onRequest: options.ask ? 'ask' : 'wait',
      stream: process.stdout,
    });
  }
  const result = await unlessLeft(connection, task, (signal) =>
    task.result({ signal, onEvent: (event) => print(printableJson(event, 0)) }),
  );
  return result ? exitFor(result) : EXIT.interrupted;
}

export async function cancel(id: string, options: ClientOptions): Promise<Exit> {
  const task = await (await findTask(await openConnection(options), id)).cancel();
  if (options.json) printJson({ task });
  else print(printableLine(`Canceled ${shortId(task.taskId)}: ${task.title}`));
  return EXIT.done;
}
