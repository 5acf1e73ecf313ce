import { CancellationScope, CancelledFailure, sleep, workflowInfo } from '@temporalio/workflow';
import { jsonBytes } from '../../src/core/json.js';
import { HISTORY_LIMIT, LIMITS } from '../../src/core/limits.js';

/** With one more payload of the largest size, a workflow task's commands stay within gRPC's 4 MiB. */
const BATCH_BYTES = 1024 * 1024;

interface Counts {
  signals: number;
  batchBytes: number;
}

/** Workflows share their modules, but each has a `globalThis` of its own. */
function counts(): Counts {
  const own = globalThis as { counts?: Counts };
  own.counts ??= { signals: 0, batchBytes: 0 };
  return own.counts;
}

/** Stops the task where it stands. Unlike other failures, no hook can reopen it. */
export class HistoryLimit extends Error {
  override readonly message = HISTORY_LIMIT;
}

export function isCanceled(): boolean {
  return CancellationScope.current().consideredCancelled;
}

/** A cancel beats whatever arrived with it and has not been acted on yet. */
export function stopIfCanceled(): void {
  if (isCanceled()) throw new CancelledFailure('canceled');
}

/** A little later Temporal would terminate the workflow, or let no further reply reach it. With `share`, that part of the way there. */
export function isNearHistoryLimit(share = 1): boolean {
  const { historyLength, historySize } = workflowInfo();
  return (
    historyLength > share * LIMITS.historyEvents ||
    historySize > share * LIMITS.historyBytes ||
    counts().signals > share * LIMITS.historySignals
  );
}

export function stopNearHistoryLimit(): void {
  if (isNearHistoryLimit()) throw new HistoryLimit();
}

/** A signal's handler, counted towards the limit. */
export function counted<T>(handler: (payload: T) => void): (payload: T) => void {
  return (payload) => {
    counts().signals++;
    handler(payload);
  };
}

/**
 * Follows each step that adds much to history without ending the workflow task, such as judging a
 * backlog of replies. Once enough has gathered, a timer sends it off.
 */
export async function pace(recorded: unknown): Promise<void> {
  counts().batchBytes += jsonBytes(recorded);
  if (counts().batchBytes < BATCH_BYTES) return;
  counts().batchBytes = 0;
  await sleep(1, { summary: 'Sends off a large batch of history' });
}
