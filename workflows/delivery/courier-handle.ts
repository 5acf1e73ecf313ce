import {
  CancellationScope,
  getExternalWorkflowHandle,
  log,
  startChild,
  workflowInfo,
} from '@temporalio/workflow';
import { TASK_FORMAT } from '../../src/core/format.js';
import {
  COURIER_WORKFLOW,
  courierIdOf,
  LOOKOUT_WORKFLOW,
  lookoutIdOf,
} from '../../src/core/protocol.js';
import { type courier, type lookout, wakeSignal } from './courier.js';

/** A task's side of its courier. Until `start` is called, it adds nothing to the task's history. */
export class CourierHandle {
  readonly #state: { hasCourier: boolean };
  readonly #runNumber: number;
  #started: Promise<unknown> | undefined;
  #hasStarted = false;

  constructor(state: { hasCourier: boolean }, runNumber: number) {
    this.#state = state;
    this.#runNumber = runNumber;
  }

  get isStarting(): boolean {
    return this.#started !== undefined && !this.#hasStarted;
  }

  /** Starts it once. The task does not wait for the courier, which begins by reading all that has happened. */
  start(): void {
    this.#started ??= CancellationScope.nonCancellable(() => this.#startChild()).catch((error) =>
      log.warn('The courier was not started', { error }),
    );
    void this.#started.then(() => {
      this.#hasStarted = true;
    });
    this.#state.hasCourier = true;
  }

  /** The signal leaves with the task's other commands, so the news is in history before it. */
  wake(): void {
    const handle = getExternalWorkflowHandle(courierIdOf(workflowInfo().workflowId));
    void this.#started
      ?.then(() => CancellationScope.nonCancellable(() => handle.signal(wakeSignal)))
      .catch((error) => log.warn('The courier could not be reached', { error }));
  }

  /** Temporal drops a child that has not started by the time its parent closes. */
  async untilStarted(): Promise<void> {
    await this.#started;
  }

  /** A courier that an earlier run started lives on, and needs only to hear when this run closes. */
  #startChild(): Promise<unknown> {
    const { workflowId: taskId, runId } = workflowInfo();
    const number = this.#runNumber;
    if (this.#state.hasCourier) {
      return startChild<typeof lookout>(LOOKOUT_WORKFLOW, {
        workflowId: lookoutIdOf(taskId, number),
        args: [{ format: TASK_FORMAT, taskId }],
        parentClosePolicy: 'REQUEST_CANCEL',
        staticSummary: "Tells a task's courier when this run closes",
      });
    }
    const progress = number > 0 ? { places: {}, seen: 0, run: { id: runId, number } } : undefined;
    return startChild<typeof courier>(COURIER_WORKFLOW, {
      workflowId: courierIdOf(taskId),
      args: [{ format: TASK_FORMAT, taskId, progress }],
      parentClosePolicy: 'REQUEST_CANCEL',
      staticSummary: 'Delivers the notifications of one task',
    });
  }
}
