import { condition, makeContinueAsNewFunc, workflowInfo } from '@temporalio/workflow';
import { TASK_FORMAT } from '../../src/core/format.js';
import { jsonBytes } from '../../src/core/json.js';
import { LIMITS } from '../../src/core/limits.js';
import { ATTRIBUTES } from '../../src/core/protocol.js';
import { type TaskInput, withoutFiles } from '../../src/core/task.js';
import { isAllowed, type Rules } from '../rules.js';
import { isCanceled, isNearHistoryLimit, stopIfCanceled, stopNearHistoryLimit } from './guards.js';
import type { WorkflowState } from './state.js';

/** The share of the history's limits at which a run continues, if it has not before. */
const NEAR = 0.8;

/** A run also ends early once its history has this much more than twice what it was handed. */
const RUN_BYTES = 512 * 1024;

interface Dependencies {
  input: TaskInput;
  rules: Rules;
  /** All that the task knows at this moment. */
  snapshot(): WorkflowState;
  /** Whether a signal has yet to leave, or waits for its verdict, which must stand in the same run. */
  hasBacklog(): boolean;
  /** Resolves once the run has started its children, and its signals have left. */
  settled(): Promise<void>;
}

/**
 * Ends a run whose history has grown long, and hands its state to a new one. Whoever waits is never
 * woken, so nothing is undone or reported on the way out: the new run comes back to the same wait.
 */
export class Continuation {
  /** The input of the next run, once this one is to end. */
  readonly next: Promise<TaskInput>;
  /** How many events make a run long. Absent: earlier runs may be lost, so it ends only when it must. */
  runEvents: number | undefined;
  readonly #deps: Dependencies;
  #leave!: (input: TaskInput) => void;
  /** The history at which the state last did not fit, or else how large the run began. */
  #from: { events: number; bytes: number };
  #didNotFit = false;

  constructor(deps: Dependencies) {
    this.#deps = deps;
    this.#from = { events: 0, bytes: 2 * workflowInfo().historySize };
    this.next = new Promise((resolve) => {
      this.#leave = resolve;
    });
  }

  isDue(): boolean {
    const { historyLength, historySize } = workflowInfo();
    const hasGrown =
      historyLength > this.#from.events + (this.runEvents ?? LIMITS.runEvents) ||
      historySize > this.#from.bytes + RUN_BYTES;
    const isLong = this.runEvents !== undefined && hasGrown;
    const isFull = isNearHistoryLimit(NEAR) && (hasGrown || !this.#didNotFit);
    return (isLong || isFull) && isAllowed('continuing', this.#deps.rules);
  }

  /** The size of what would be handed on. */
  size(): number {
    return jsonBytes(this.#nextInput());
  }

  /** Returns only if the run cannot end now. Nothing may be running. */
  async leave(): Promise<void> {
    await this.#deps.settled();
    // A cancel is not handed on, so this run must act on it.
    if (isCanceled() || this.#deps.hasBacklog()) return;
    const input = this.#nextInput();
    if (jsonBytes(input) <= LIMITS.carriedBytes) {
      this.#leave(input);
      await new Promise(() => {});
    }
    const { historyLength: events, historySize: bytes } = workflowInfo();
    this.#from = { events, bytes };
    this.#didNotFit = true;
  }

  /** Waits for `ready`, or until `wakeAt`, in this run or in a later one. */
  async until(
    ready: () => boolean,
    { wakeAt = Infinity, summary }: { wakeAt?: number; summary?: string } = {},
  ): Promise<void> {
    while (!ready() && Date.now() < wakeAt) {
      stopIfCanceled();
      if (this.isDue()) {
        await this.leave();
        continue;
      }
      stopNearHistoryLimit();
      await untilOr(() => ready() || this.isDue() || isNearHistoryLimit(), wakeAt, summary);
    }
  }

  #nextInput(): TaskInput {
    const { push: _, parts, thread, continued, ...input } = this.#deps.input;
    return {
      ...input,
      format: TASK_FORMAT,
      // The conversation holds both whole.
      parts: withoutFiles(parts),
      thread: thread && '',
      continued: { runNumber: (continued?.runNumber ?? 0) + 1, state: this.#deps.snapshot() },
    };
  }
}

/** Waits for `ready`, or until the time `wakeAt`. */
export function untilOr(ready: () => boolean, wakeAt: number, summary?: string): Promise<unknown> {
  if (wakeAt === Infinity) return condition(ready);
  return condition(ready, Math.max(1, wakeAt - Date.now()), { summary });
}

/** The new run looks to readers as this one does, but for the news, which they have had. */
export function continueWith(input: TaskInput): Promise<never> {
  const { memo: { news: _, ...memo } = {}, typedSearchAttributes: known } = workflowInfo();
  const { statusTime, ...others } = ATTRIBUTES;
  const names: string[] = Object.values(others).map(({ name }) => name);
  return makeContinueAsNewFunc({
    memo: { ...memo, format: input.format },
    typedSearchAttributes: [
      ...known.getAll().filter(({ key }) => names.includes(key.name)),
      { key: statusTime, value: new Date() },
    ],
  })(input);
}
