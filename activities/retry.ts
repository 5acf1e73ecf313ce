import { ApplicationFailure } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { formatBytes, LIMITS } from '../src/core/limits.js';
import { LAST_STEP_QUERY, type Piece } from '../src/core/protocol.js';
import type { Retry } from '../src/core/task.js';
import { describe } from '../src/tasks/store.js';
import { callTemporal } from '../src/tasks/temporal-call.js';
import type { Query } from './query.js';

const QUERY_MS = 90_000;

/** A piece of a failed task's state. A worker replays that task to give it. */
export async function readLastStep(
  { client, query }: { client: Client; query: Query },
  retry: Retry,
  from: number,
): Promise<Piece> {
  const isKept = await callTemporal(client, () => describe(client, retry.workflowId, retry.runId));
  const lastStep = { name: LAST_STEP_QUERY, args: [from], timeoutMs: QUERY_MS };
  const piece = isKept && (await query<Piece | undefined>(retry, lastStep));
  if (!piece) throw cannotGoOn('The steps of the task that failed are no longer kept.');
  if (piece.length <= LIMITS.retriedBytes) return piece;
  const limit = formatBytes(LIMITS.retriedBytes);
  throw cannotGoOn(`The conversation of the task that failed is over the limit of ${limit}.`);
}

function cannotGoOn(cause: string): ApplicationFailure {
  return ApplicationFailure.nonRetryable(`${cause} Start a new task.`, 'NotRetryable');
}
