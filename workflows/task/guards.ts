import { CancellationScope, CancelledFailure, sleep, workflowInfo } from '@temporalio/workflow';
import { jsonBytes } from '../../src/core/json.js';
import { HISTORY_LIMIT, LIMITS } from '../../src/core/limits.js';

/** With one more payload of the largest size, a workflow task's commands stay within gRPC's 4 MiB. */
const BATCH_BYTES = 1024 * 1024;

// Each workflow has module state of its own.
let signals = 0;
let batchBytes = 0;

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
    signals > share * LIMITS.historySignals
  );
}

export function stopNearHistoryLimit(): void {
  if (isNearHistoryLimit()) throw new HistoryLimit();
}

/** A signal's handler, counted towards the limit. */
export function counted<T>(handler: (payload: T) => void): (payload: T) => void {
  return (payload) => {
    signals++;
    handler(payload);
  };
}

/**
 * Follows each step that adds much to history without ending the workflow task, such as judging a
 * backlog of replies. Once enough has gathered, a timer sends it off.
 */
export async function pace(recorded: unknown): Promise<void> {
  batchBytes += jsonBytes(recorded);
  if (batchBytes < BATCH_BYTES) return;
  batchBytes = 0;
  await sleep(1, { summary: 'Sends off a large batch of history' });
}
