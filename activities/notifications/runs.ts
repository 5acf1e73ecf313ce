/** A receiver's place is in one run of its task. This takes it from run to run. */

import type { Cursor, RunRef } from '../../src/core/courier.js';
import { readRun, type TaskHistory } from '../../src/tasks/history/task-history.js';
import type { TaskStore } from '../../src/tasks/store.js';
import type { Outgoing, Receiver } from './receiver.js';

/** One receiver, as it would be told of the given run. */
export type ReceiverOf = (run: TaskHistory) => Receiver;

/** The first run needs no name, which is why the places of older couriers have none. */
export function refOf({ execution, runNumber: number }: TaskHistory): RunRef | undefined {
  return number > 0 ? { id: execution.runId, number } : undefined;
}

/** The runs of one task, for one survey or delivery. */
export class Runs {
  readonly #store: TaskStore;
  readonly #latest: TaskHistory;

  constructor(store: TaskStore, latest: TaskHistory) {
    this.#store = store;
    this.#latest = latest;
  }

  /** The place of a receiver that the courier has not met before, which may date from an earlier run. */
  async start(receiverOf: ReceiverOf): Promise<Cursor> {
    let run = this.#latest;
    while (receiverOf(run).inherited && run.previousRunId) {
      const previous = await this.#read(run.previousRunId);
      if (!previous) break;
      run = previous;
    }
    return receiverOf(run).start;
  }

  /** The first thing that is owed at `from`, and the place moved up to the run that holds it. */
  async owed(
    receiverOf: ReceiverOf,
    from: Cursor,
    now: number,
  ): Promise<{ place: Cursor; outgoing?: Outgoing }> {
    let place = from;
    let run = await this.#runOf(place.run);
    for (;;) {
      const receiver = receiverOf(run);
      if (run.runNumber !== (place.run?.number ?? 0)) {
        place = { ...place, ...receiver.first, run: refOf(run) };
      }
      const outgoing = receiver.next(place, now);
      if (outgoing) return { place, outgoing };
      if (run === this.#latest) return { place: { ...place, ...receiver.end } };
      run = await this.#runOf({ id: run.nextRunId as string, number: run.runNumber + 1 });
    }
  }

  /** If Temporal has dropped that run, the oldest that it still has. */
  async #runOf(ref: RunRef = { id: this.#latest.firstRunId, number: 0 }): Promise<TaskHistory> {
    if (ref.number >= this.#latest.runNumber) return this.#latest;
    let run = await this.#read(ref.id);
    if (run) return run;
    let oldest = this.#latest;
    while (oldest.previousRunId) {
      run = await this.#read(oldest.previousRunId);
      if (!run) break;
      oldest = run;
    }
    return oldest;
  }

  #read(runId: string): Promise<TaskHistory | undefined> {
    return readRun(this.#store, { workflowId: this.#latest.task.taskId, runId });
  }
}
