import {
  CancellationScope,
  condition,
  continueAsNew,
  defineSignal,
  getExternalWorkflowHandle,
  isCancellation,
  proxyActivities,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { Activities } from '../../activities/types.js';
import { TASK_FORMAT } from '../../src/core/format.js';
import {
  ADMITTED_SIGNAL,
  type AdmissionInput,
  APPLY_SIGNAL,
  type Application,
} from '../../src/core/protocol.js';
import { local } from '../activity-options.js';
import { holdIfTooNew } from '../rules.js';

const { applyForPlace } = local("Ask for the agent's one place");
const { keepLive } = local('See which tasks have ended');

const { awaitEnd } = proxyActivities<Activities>({
  summary: 'Until the task that holds the place ends',
  startToCloseTimeout: '1 day',
  // It may last for months, so it sends few heartbeats. A worker that starts has it begin again.
  heartbeatTimeout: '3 minutes',
  retry: { maximumInterval: '2s' },
});

const applySignal = defineSignal<[Application]>(APPLY_SIGNAL);
const admittedSignal = defineSignal<[boolean]>(ADMITTED_SIGNAL);

/** In a task: waits for the agent's one place. False if the queue for it is full. */
export async function awaitPlace(
  queueDepth: number,
  until: (ready: () => boolean) => Promise<void>,
): Promise<boolean> {
  let admitted: boolean | undefined;
  setHandler(admittedSignal, (verdict) => {
    admitted ??= verdict;
  });
  // The gateway applies too, which keeps the line in order of arrival, but it may have died first.
  if (admitted === undefined) await applyForPlace(workflowInfo().workflowId, queueDepth);
  await until(() => admitted !== undefined);
  return admitted === true;
}

/**
 * One for each agent with `single` or `queue` acceptance. The first task in `line` holds the place.
 * Tasks never give it back, because a terminated one could not: this workflow sees them end.
 */
export async function admission({ format, line, applications }: AdmissionInput): Promise<void> {
  holdIfTooNew(format);
  setHandler(applySignal, (application) => void applications.push(application));
  const applied = (): boolean => applications.length > 0;

  while (!workflowInfo().continueAsNewSuggested) {
    const [holder] = line;
    if (holder && line.length > 1) await untilEndOr(holder, applied);
    else await condition(applied);

    const applicants = applications.splice(0);
    const live = new Set(await keepLive([...line, ...applicants.map(({ taskId }) => taskId)]));
    line = line.filter((taskId) => live.has(taskId));
    for (const { taskId, queueDepth } of applicants) {
      if (!live.has(taskId) || line.includes(taskId)) continue;
      if (line.length <= queueDepth) line.push(taskId);
      else await tell(taskId, false);
    }
    // A holder that applies again is a new task with a reused id, or has yet to hear.
    const [next] = line;
    const waits = next !== holder || applicants.some(({ taskId }) => taskId === next);
    if (next && waits) await tell(next, true);
  }
  await continueAsNew<typeof admission>({ format: TASK_FORMAT, line, applications });
}

async function untilEndOr(taskId: string, interrupted: () => boolean): Promise<void> {
  if (interrupted()) return;
  const watch = new CancellationScope();
  await Promise.race([watch.run(() => awaitEnd(taskId)), condition(interrupted)]);
  watch.cancel();
}

async function tell(taskId: string, admitted: boolean): Promise<void> {
  try {
    await getExternalWorkflowHandle(taskId).signal(admittedSignal, admitted);
  } catch (error) {
    // The task has ended meanwhile, which the next look at the line will find.
    if (isCancellation(error)) throw error;
  }
}
