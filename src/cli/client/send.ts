import { dim } from '../../client/terminal/style.js';
import type { JsonObject } from '../../core/json.js';
import { type ClientOptions, openDesk, textOf } from './desk.js';
import { EXIT, type Exit, exitFor } from './exit.js';
import { follow, unlessLeft } from './follow.js';
import { print, printJson } from './screen.js';

interface Options extends ClientOptions {
  metadata?: JsonObject;
  context?: string;
  idempotencyKey?: string;
  wait?: boolean;
  detach?: boolean;
}

export async function send(words: string[], options: Options): Promise<Exit> {
  const { metadata, context: contextId, idempotencyKey, wait, detach, json } = options;
  const desk = await openDesk(options);
  const task = await desk.agent.submit(await textOf(words), {
    metadata,
    contextId,
    idempotencyKey,
  });

  if (detach) {
    if (json) printJson({ taskId: task.id });
    else print(task.id);
    return EXIT.done;
  }
  if (json) {
    const detail = await unlessLeft(desk, task, async (signal) => {
      await (wait ? task.result({ signal }) : task.nextRound({ signal }));
      return task.get({ signal });
    });
    if (detail) printJson(detail);
    return detail ? exitFor(detail.status) : EXIT.interrupted;
  }
  print(dim(`Task ${task.id}`), process.stderr);
  // Stdin that was read to its end cannot answer a prompt.
  const asks = desk.interactive && !process.stdin.readableEnded;
  return follow(desk, task, {
    onRequest: asks ? 'ask' : wait ? 'wait' : 'stop',
    stream: process.stderr,
  });
}
