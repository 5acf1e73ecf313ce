import { CancellationScope, CancelledFailure, workflowInfo } from '@temporalio/workflow';
import { whyUnreadable } from '../src/core/format.js';
import { LIMITS } from '../src/core/limits.js';

/** Stops the task where it stands. Unlike other failures, no hook can reopen it. */
export class HistoryLimit extends Error {
  override readonly message = 'history-limit';
}

/** A plain error fails only this step, which Temporal offers again until a newer worker takes it. */
export function holdIfTooNew(format: number): void {
  const problem = whyUnreadable(format);
  if (problem) throw new Error(problem);
}

export function isCanceled(): boolean {
  return CancellationScope.current().consideredCancelled;
}

/** A cancel beats whatever arrived with it and has not been acted on yet. */
export function stopIfCanceled(): void {
  if (isCanceled()) throw new CancelledFailure('canceled');
}

/** Temporal would terminate the workflow a little later, with no word to the task's caller. */
export function stopNearHistoryLimit(): void {
  const { historyLength, historySize } = workflowInfo();
  if (historyLength > LIMITS.historyEvents || historySize > LIMITS.historyBytes) {
    throw new HistoryLimit();
  }
}
