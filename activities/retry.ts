import { ApplicationFailure } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { formatBytes, LIMITS } from '../src/core/limits.js';
import { LAST_STEP_QUERY, type Piece } from '../src/core/protocol.js';
import type { Retry } from '../src/core/task.js';
import { describe } from '../src/tasks/store.js';

const QUERY_MS = 90_000;

/** A piece of a failed task's state. A worker replays that task to give it. */
export async function readLastStep(client: Client, retry: Retry, from: number): Promise<Piece> {
  const { workflowId, runId } = retry;
  const piece = await client.withDeadline(Date.now() + QUERY_MS, async () => {
    if (!(await describe(client, workflowId, runId))) return undefined;
    const failed = client.workflow.getHandle(workflowId, runId);
    return failed.query<Piece | undefined, [number]>(LAST_STEP_QUERY, from);
  });
  if (!piece) throw cannotGoOn('The steps of the task that failed are no longer kept.');
  if (piece.length <= LIMITS.retriedBytes) return piece;
  const limit = formatBytes(LIMITS.retriedBytes);
  throw cannotGoOn(`The conversation of the task that failed is over the limit of ${limit}.`);
}

function cannotGoOn(cause: string): ApplicationFailure {
  return ApplicationFailure.nonRetryable(`${cause} Start a new task.`, 'NotRetryable');
}
