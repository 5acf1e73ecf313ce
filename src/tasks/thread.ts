import type { Caller } from '../core/caller.js';
import { requestText } from '../core/plain-text.js';
import { type Status, textOfParts } from '../core/task.js';
import { listTasks } from './list.js';
import type { TaskStore } from './store.js';
import { orAbsent } from './temporal-call.js';

const MAX_TASKS = 20;
const MAX_TEXT = 4000;

/**
 * What a new task of a `threaded` agent is told of the caller's earlier tasks in its context.
 * It is copied when the task starts, so it does not change with what those tasks do later.
 */
export async function threadOf(
  store: TaskStore,
  contextId: string,
  caller: Caller,
): Promise<string | undefined> {
  const { tasks } = await listTasks(
    store,
    { contextId, startedBy: caller.id, pageSize: MAX_TASKS },
    caller,
  );
  const own = tasks.filter((task) => task.caller.id === caller.id);
  if (own.length === 0) return undefined;

  own.sort((a, b) => a.createdAt.localeCompare(b.createdAt));
  const told = await Promise.all(
    own.map(async ({ taskId }) => {
      // A list may lag, and the caller may just have seen this task end.
      const found = await store.find(taskId, caller).catch(orAbsent);
      const input = found && (await store.inputOf(found).catch(orAbsent));
      if (!input) return [];
      const request = clip(textOfParts(input.parts));
      return JSON.stringify({ request, ...describe(found.task.status) });
    }),
  );
  return `Earlier tasks in this conversation, oldest first:\n${told.flat().join('\n')}\n\nThe new request follows.`;
}

function describe(status: Status): object {
  if (status.state === 'completed') return { response: clip(textOfParts([status.response])) };
  if (status.state !== 'input-required') return { state: status.state };
  return { stillWaitingFor: clip(status.round.requests.map(requestText).join('\n\n')) };
}

function clip(text: string): string {
  return text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT).toWellFormed()}… (cut)` : text;
}
