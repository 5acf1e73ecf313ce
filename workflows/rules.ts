import { patched } from '@temporalio/workflow';
import { whyUnreadable } from '../src/core/format.js';

/**
 * Where the steps of a task depend on the format of its run. A run replays only under the rules that
 * it was played by, so the row of a released format never changes. CONTRIBUTING.md says how to add one.
 */
export interface Rules {
  /** A final call runs after the others of its turn, and ends the task only if they all succeeded. */
  finalCallsLast: boolean;
  /** If the model repeats a call that a crash cut off, a person is asked whether it may run again. */
  remembersCutOffCalls: boolean;
  /** Calls use the activity `runTool`, and one that was lost before it began is scheduled again. */
  reschedulesLostCalls: boolean;
  /** A canceled task waits to learn what became of each approved call, and records it. */
  settlesCallsOnCancel: boolean;
  /** A cancel that arrives during `onTaskEnd` does not call that hook again. */
  endsOnce: boolean;
  /** An answer to part of a round publishes what it changed, in place of the whole round. */
  publishesChanges: boolean;
  /** A number that is signaled from Temporal's UI or CLI is refused if it may have been rounded. */
  refusesLongNumbers: boolean;
  /** A run whose history is long continues as new. Read it through `isAllowed`. */
  continuing: boolean;
  /** A steering message reaches the model. Read it through `isAllowed`. */
  steering: boolean;
}

const FORMAT_1: Rules = {
  finalCallsLast: false,
  remembersCutOffCalls: false,
  reschedulesLostCalls: false,
  settlesCallsOnCancel: false,
  endsOnce: false,
  publishesChanges: false,
  refusesLongNumbers: false,
  continuing: false,
  steering: false,
};

const FORMAT_2: Rules = {
  finalCallsLast: true,
  remembersCutOffCalls: true,
  reschedulesLostCalls: true,
  settlesCallsOnCancel: true,
  endsOnce: true,
  publishesChanges: true,
  refusesLongNumbers: true,
  continuing: true,
  steering: true,
};

export function rulesOf(format: number): Rules {
  holdIfTooNew(format);
  return format === 1 ? FORMAT_1 : FORMAT_2;
}

/**
 * An older run gains these too, from the step at which it first needs one under a worker that has it.
 * Ask only then, since asking marks the run's history.
 */
export function isAllowed(rule: 'continuing' | 'steering', rules: Rules): boolean {
  return rules[rule] || patched(rule);
}

/** A plain error fails only this step, which Temporal offers again until a newer worker takes it. */
export function holdIfTooNew(format: number): void {
  const problem = whyUnreadable(format);
  if (problem) throw new Error(problem);
}
