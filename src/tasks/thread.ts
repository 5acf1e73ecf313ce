import pLimit from 'p-limit';
import type { AuditEntry } from '../core/audit.js';
import type { Caller } from '../core/caller.js';
import { requestText } from '../core/plain-text.js';
import type { RoundRequest, RoundResponse } from '../core/round.js';
import { type Status, textOfParts } from '../core/task.js';
import { wholeTrail } from './history/earlier-runs.js';
import { readHistory } from './history/task-history.js';
import { type Sighting, tasksInContext } from './lists/visibility.js';
import { HISTORIES_AT_ONCE, type TaskStore } from './store.js';
import { orAbsent } from './temporal-call.js';

const MAX_TASKS = 20;
const MAX_TEXT = 4000;
/** Of the questions and answers of one task. The newest are kept. */
const MAX_EXCHANGES_TEXT = 3 * MAX_TEXT;

interface Exchange {
  asked: string;
  answered: string;
}

/**
 * What a new task of a `threaded` agent is told of the caller's earlier tasks in its context.
 * It is copied when the task starts, so it does not change with what those tasks do later.
 */
export async function threadOf(
  store: TaskStore,
  { agent, contextId, caller }: { agent: string; contextId: string; caller: Caller },
): Promise<string | undefined> {
  const query = tasksInContext(agent, contextId, caller.id);
  const { value: latest = [] } = await store.visibility.sightings(query, MAX_TASKS).next();
  const ids = new Set((latest as Sighting[]).map(({ taskId }) => taskId));
  // The index may lag, and the caller may just have seen a task end.
  const histories = await pLimit(HISTORIES_AT_ONCE).map([...ids], (taskId) =>
    readHistory(store, taskId, caller).catch(orAbsent),
  );
  const own = histories.flatMap((each) =>
    each?.task.caller.id === caller.id && !each.task.parentId ? each : [],
  );
  if (own.length === 0) return undefined;

  own.sort((a, b) => a.task.createdAt.localeCompare(b.task.createdAt));
  const told = await pLimit(HISTORIES_AT_ONCE).map(own, async (history) => {
    if (!history.log.input) return [];
    // Without the record, so the exchanges of runs that Temporal has dropped are left out.
    const exchanges = exchangesIn(await wholeTrail({ store }, history), caller);
    return JSON.stringify({
      request: clip(textOfParts(history.log.input.parts)),
      ...(exchanges.length > 0 && { exchanges }),
      ...describe(history.task.status),
    });
  });
  return `Earlier tasks in this conversation, oldest first:\n${told.flat().join('\n')}\n\nThe new request follows.`;
}

/** What the caller answered, or another answered in the caller's place. The trail masks secrets. */
function exchangesIn(trail: AuditEntry[], caller: Caller): Exchange[] {
  const exchanges: Exchange[] = [];
  let length = 0;
  for (const entry of trail.toReversed()) {
    if (entry.type !== 'input.answered') continue;
    if (entry.actor !== caller.id && entry.request.roles) continue;
    const asked = clip(askedIn(entry.request));
    const answered = clip(answeredIn(entry.response));
    length += asked.length + answered.length;
    if (length > MAX_EXCHANGES_TEXT) break;
    exchanges.push({ asked, answered });
  }
  return exchanges.reverse();
}

function askedIn(request: RoundRequest): string {
  if (request.kind !== 'approval') return request.prompt;
  return `${request.prompt}\n${request.tool} ${JSON.stringify(request.args)}`;
}

function answeredIn(response: RoundResponse): string {
  return response.action === 'respond' ? response.text : JSON.stringify(response);
}

function describe(status: Status): object {
  if (status.state === 'completed') return { response: clip(textOfParts([status.response])) };
  if (status.state !== 'input-required') return { state: status.state };
  return { stillWaitingFor: clip(status.round.requests.map(requestText).join('\n\n')) };
}

function clip(text: string): string {
  return text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT).toWellFormed()}… (cut)` : text;
}
