import { OPERATOR } from '../core/caller.js';
import { TASK_STATES, type TaskState } from '../core/task.js';
import { tasksQuery } from './query.js';
import type { TaskStore } from './store.js';

/** Counts are dear, and a cluster allows few a second. */
const FRESH_MS = 10_000;

/** Counts the agent's tasks by state, at most once in a while however often it is asked. */
export function createCensus({
  agent,
  visibility,
}: TaskStore): () => Promise<[TaskState, number][]> {
  let counts: [TaskState, number][] = [];
  let takenAt = 0;
  return async () => {
    if (Date.now() - takenAt < FRESH_MS) return counts;
    const fresh: typeof counts = [];
    for (const state of TASK_STATES) {
      fresh.push([state, await visibility.count(tasksQuery(agent, OPERATOR, { state }))]);
    }
    [counts, takenAt] = [fresh, Date.now()];
    return counts;
  };
}
