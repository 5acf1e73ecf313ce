import { setTimeout as sleep } from 'node:timers/promises';
import { OPERATOR } from '../core/caller.js';
import { all, statusTimeIn, tasksQuery } from './query.js';
import type { TaskStore } from './store.js';

const POLL_MS = 1000;

/** Time for a client that polls to read the result, and for notifications to go out. */
const LINGER_POLLS = 3;

/** Resolves once a task has ended since this call, and for a few seconds none has been live. */
export async function untilWorkIsDone({ agent, visibility }: TaskStore): Promise<void> {
  const live = tasksQuery(agent, OPERATOR, { state: 'live' });
  const ended = all(tasksQuery(agent, OPERATOR), statusTimeIn('ended', Date.now()));
  const isDone = async (): Promise<boolean> =>
    (await visibility.count(ended)) > 0 && (await visibility.count(live)) === 0;

  for (let quiet = 0; quiet < LINGER_POLLS; ) {
    await sleep(POLL_MS);
    quiet = (await isDone().catch(() => false)) ? quiet + 1 : 0;
  }
}
