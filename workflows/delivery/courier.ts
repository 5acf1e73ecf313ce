import {
  CancellationScope,
  condition,
  continueAsNew,
  defineSignal,
  getExternalWorkflowHandle,
  proxyActivities,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { Activities } from '../../activities/types.js';
import type { CourierInput, Cursor, Delivery, Progress } from '../../src/core/courier.js';
import { TASK_FORMAT } from '../../src/core/format.js';
import { courierIdOf, NUDGE_SIGNAL } from '../../src/core/protocol.js';
import { heartbeatTimeout, local } from '../activity-options.js';
import { holdIfTooNew } from '../rules.js';

/** Keeps the history short, so that waking a courier is quick however long its task has waited. */
const EVENTS_A_RUN = 500;

const { survey } = local('See what there is to deliver');

/** Says only that there may be something new. The courier reads what from the task's history. */
export const wakeSignal = defineSignal(NUDGE_SIGNAL);

/**
 * Tells a task's receivers what happens in it: each in order, and none waiting for another. It is
 * the task's child, and outlives it until all is delivered or given up. It gives its progress, for the
 * courier of a comment that comes later.
 */
export async function courier(input: CourierInput): Promise<Progress> {
  holdIfTooNew(input.format);
  const { taskId } = input;
  let progress = input.progress ?? { places: {}, seen: 0 };
  const underWay = new Set<string>();
  const returned = new Map<string, Cursor>();
  const own = CancellationScope.current();
  let signaled = false;
  const wake = (): void => {
    signaled = true;
  };
  setHandler(wakeSignal, wake);
  // Temporal requests this cancel when the task closes, in whatever way: a terminate too.
  own.cancelRequested.catch(wake);

  function takeReturns(): void {
    for (const [receiver, place] of returned) {
      progress.places[receiver] = place;
      underWay.delete(receiver);
    }
    returned.clear();
  }

  await CancellationScope.nonCancellable(async () => {
    const deliveries = new CancellationScope();
    while (workflowInfo().historyLength < EVENTS_A_RUN) {
      signaled = false;
      takeReturns();
      const canceled = own.consideredCancelled;
      const found = await survey(taskId, progress, [...underWay]);
      progress = found.progress;
      // A person canceled the courier, or the task continued as new. Only a new run can still be told of the task's end.
      if (canceled && !found.ended) break;

      for (const { summary, ...delivery } of found.errands) {
        underWay.add(delivery.receiver);
        void deliveries
          .run(() => deliver(delivery, summary))
          .catch(() => delivery.place)
          .then((place) => returned.set(delivery.receiver, place));
      }
      const missedNews = signaled && input.format > 1;
      if (found.ended && underWay.size === 0 && !missedNews) return;

      const woken = (): boolean => signaled || returned.size > 0;
      if (found.remindInMs === undefined) await condition(woken);
      else await condition(woken, found.remindInMs, { summary: 'Until the next reminder' });
    }

    // No attempt of this run may overtake one of the next.
    deliveries.cancel();
    await condition(() => returned.size === underWay.size);
    takeReturns();
    await continueAsNew<typeof courier>({ format: TASK_FORMAT, taskId, progress });
  });
  return progress;
}

/**
 * A courier is the child of one run of its task. Each later run has this child instead, to pass on
 * Temporal's word that the run has closed, which a run that is terminated could not do itself.
 */
export async function lookout({ format, taskId }: CourierInput): Promise<void> {
  holdIfTooNew(format);
  await CancellationScope.current().cancelRequested.catch(() => {});
  const handle = getExternalWorkflowHandle(courierIdOf(taskId));
  // It fails only if the courier has seen the end for itself.
  await CancellationScope.nonCancellable(() => handle.signal(wakeSignal)).catch(() => {});
}

/** Retries add nothing to history. The activity itself decides when to give up. */
function deliver(delivery: Delivery, summary: string): Promise<Cursor> {
  return proxyActivities<Activities>({
    summary,
    startToCloseTimeout: '2 minutes',
    heartbeatTimeout,
    cancellationType: 'WAIT_CANCELLATION_COMPLETED',
    retry: { initialInterval: '1s', backoffCoefficient: 2, maximumInterval: '5 minutes' },
  }).deliver(delivery);
}
