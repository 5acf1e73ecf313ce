import { CancellationScope, proxyActivities, startChild, workflowInfo } from '@temporalio/workflow';
import type { Activities } from '../../../activities/types.js';
import type { WatcherInput } from '../../../src/core/delegation.js';
import { TASK_FORMAT } from '../../../src/core/format.js';
import { WATCHER_WORKFLOW, watcherIdOf } from '../../../src/core/protocol.js';
import type { TaskInput } from '../../../src/core/task.js';
import { holdIfTooNew } from '../../rules.js';

const { passOnEnd } = proxyActivities<Activities>({
  summary: "Tell the task's parent and its sub-agents that it has ended",
  startToCloseTimeout: '15s',
  retry: { maximumInterval: '1 minute' },
});

const { cancelRemote } = proxyActivities<Activities>({
  summary: 'Cancel the remote task',
  startToCloseTimeout: '2 minutes',
  scheduleToCloseTimeout: '7 days',
  retry: { maximumInterval: '5 minutes' },
});

/**
 * The child of one run of a task that has a parent or sub-agents. Temporal cancels it when the run
 * closes, so it can pass on any end, a terminate too, and holds nothing in a worker until then.
 */
export async function watcher(input: WatcherInput): Promise<void> {
  holdIfTooNew(input.format);
  await CancellationScope.current().cancelRequested.catch(() => {});
  await CancellationScope.nonCancellable(async () => {
    const abandoned = await passOnEnd(input);
    const { artifact } = input.parent?.sending ?? {};
    if (abandoned && artifact)
      await cancelRemote({ artifact, taskId: input.taskId, secrets: [] }, abandoned);
  });
}

/** A run's side of its watcher. Until `start` is called, it adds nothing to the task's history. */
export class WatcherHandle {
  #started: Promise<unknown> | undefined;

  constructor(
    readonly state: { hasWatcher?: true },
    readonly input: TaskInput,
  ) {}

  start(): Promise<unknown> {
    const { workflowId: taskId } = workflowInfo();
    const { continued, parent } = this.input;
    const runNumber = continued?.runNumber ?? 0;
    this.state.hasWatcher = true;
    this.#started ??= CancellationScope.nonCancellable(
      () =>
        startChild<typeof watcher>(WATCHER_WORKFLOW, {
          workflowId: watcherIdOf(taskId, runNumber),
          args: [{ format: TASK_FORMAT, taskId, runNumber, parent }],
          parentClosePolicy: 'REQUEST_CANCEL',
          staticSummary: "Tells a task's parent and its sub-agents when it ends",
        }),
      // After a reset in Temporal, the one from before is still there.
    ).catch(() => {});
    return this.#started;
  }

  /** Temporal drops a child that has not started by the time its parent closes. */
  async untilStarted(): Promise<void> {
    await this.#started;
  }
}
