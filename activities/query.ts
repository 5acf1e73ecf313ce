import { once } from 'node:events';
import type { Client } from '@temporalio/client';
import type { Execution } from '../src/tasks/history/events.js';

/** How an activity asks a task's workflow for something. */
export type Query = <T>(
  execution: Execution,
  query: { name: string; args?: unknown[]; timeoutMs?: number },
) => Promise<T>;

const TIMEOUT_MS = 30_000;

/**
 * A query needs a worker to answer it, and one that is stopping answers none. So it fails as soon as
 * `stopping` aborts, which leaves the activity to the next worker and does not hold up this one.
 */
export function createQuery(client: Client, stopping: AbortSignal): Query {
  return async ({ workflowId, runId }, { name, args = [], timeoutMs = TIMEOUT_MS }) => {
    stopping.throwIfAborted();
    const done = new AbortController();
    const workflow = client.workflow.getHandle(workflowId, runId);
    // The SDK's native connection ignores an abort, hence the race.
    const stopped = once(stopping, 'abort', done).then(() => Promise.reject(stopping.reason));
    const answered = client.withAbortSignal(done.signal, () =>
      client.withDeadline(Date.now() + timeoutMs, () =>
        workflow.query<never, unknown[]>(name, ...args),
      ),
    );
    return Promise.race([answered, stopped]).finally(() => done.abort());
  };
}
