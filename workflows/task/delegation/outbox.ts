import { CancellationScope, getExternalWorkflowHandle } from '@temporalio/workflow';

/**
 * What a run sends to the tasks below it, without waiting. Temporal drops whatever has not left when the
 * run closes, so the run stays until this is empty.
 */
export class Outbox {
  readonly #underWay = new Set<Promise<unknown>>();

  get isEmpty(): boolean {
    return this.#underWay.size === 0;
  }

  signal(taskId: string, name: string, payload: unknown): void {
    this.#send(() => getExternalWorkflowHandle(taskId).signal(name, payload));
  }

  cancel(taskId: string): void {
    this.#send(() => getExternalWorkflowHandle(taskId).cancel());
  }

  async untilEmpty(): Promise<void> {
    while (!this.isEmpty) await Promise.all(this.#underWay);
  }

  /** It fails only if the task has closed, of which its watcher tells. */
  #send(send: () => Promise<void>): void {
    const sending: Promise<unknown> = CancellationScope.nonCancellable(send)
      .catch(() => {})
      .then(() => this.#underWay.delete(sending));
    this.#underWay.add(sending);
  }
}
