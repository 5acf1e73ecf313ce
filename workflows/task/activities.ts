/**
 * How each activity of a task is called: its timeouts, and when it may be tried again. None has a limit on
 * its time in the agent's queue, because a task outlasts any time without a worker.
 */

import {
  ActivityFailure,
  type ActivityOptions,
  ApplicationFailure,
  CancelledFailure,
  isCancellation,
  proxyActivities,
  sleep,
  TimeoutFailure,
} from '@temporalio/workflow';
import type { Activities } from '../../activities/types.js';
import { CANCELED_FIRST, type RunOutcome, type RunRequest } from '../../src/core/call.js';
import type { HookCall, HookReport } from '../../src/core/hooks.js';
import { jsonBytes } from '../../src/core/json.js';
import { formatBytes, LIMITS } from '../../src/core/limits.js';
import { markdownLine } from '../../src/core/text.js';
import type { Compaction, ModelRequest, ModelTurn } from '../../src/core/transcript.js';
import { heartbeatTimeout, local } from '../activity-options.js';
import type { Rules } from '../rules.js';

/** How often a call is scheduled, if each time its worker is lost before the tool is called. */
const LOST_STARTS = 3;

export const { loadAgent, loadOutsideAgent } = local('Fix the prompt and the tools');
export const { loadRunEvents } = local('Ask how long this run may grow');
export const { readLastStep } = proxyActivities<Activities>({
  summary: 'Read where the task that failed had got to',
  startToCloseTimeout: '2 minutes',
  heartbeatTimeout,
  retry: { maximumInterval: '1 minute' },
});
export const { prepareCalls } = local('Validate calls, and ask their gates');

export function callModel(request: ModelRequest, turn: number): Promise<ModelTurn | Compaction> {
  return proxyActivities<Activities>({
    summary: `Model turn ${turn}`,
    startToCloseTimeout: '1 hour',
    heartbeatTimeout,
    retry: { initialInterval: '1s', maximumInterval: '1 minute', maximumAttempts: 20 },
  }).callModel(request);
}

/** A call that is not idempotent begins at most once. If it is lost then, its outcome is unknown. */
export async function runCall(request: RunRequest, rules: Rules): Promise<RunOutcome> {
  if (jsonBytes({ ...request, consent: undefined }) > LIMITS.callBytes) {
    const reason = `The call was stopped: with all that it was given, it passes the limit of ${formatBytes(LIMITS.callBytes)}.`;
    return { type: 'not-run', reason };
  }
  const { idempotent, timeoutSecs } = request.action;
  const runWith = (options: ActivityOptions): Promise<RunOutcome> =>
    proxyActivities<Activities>({
      summary: markdownLine(request.proposal.tool, 80),
      // The activity enforces the tool's own timeout, not counting a time when its thread is blocked.
      startToCloseTimeout: (timeoutSecs + LIMITS.blockedSecs + 60) * 1000,
      heartbeatTimeout,
      cancellationType: rules.settlesCallsOnCancel ? 'WAIT_CANCELLATION_COMPLETED' : 'TRY_CANCEL',
      ...options,
    })[rules.reschedulesLostCalls ? 'runTool' : 'runCall'](request);

  const anywhere = (): Promise<RunOutcome> => {
    if (idempotent) return runWith({ retry: { maximumAttempts: 5 } });
    const once = (): Promise<RunOutcome> => runWith({ retry: { maximumAttempts: 1 } });
    return rules.reschedulesLostCalls ? untilBegun(once) : once();
  };
  const atHolder = (taskQueue: string): Promise<RunOutcome> =>
    runWith({ taskQueue, scheduleToStartTimeout: '5s', retry: { maximumAttempts: 1 } }).catch(
      (error: unknown) => {
        // The holder is gone. Any worker can tell what follows from that.
        const cause = causeOf(error);
        const gone = cause instanceof TimeoutFailure && cause.timeoutType === 'SCHEDULE_TO_START';
        if (gone || (idempotent && !isCancellation(error))) return anywhere();
        throw error;
      },
    );

  const { heldOn } = request.resumption ?? {};
  return orElse(
    heldOn ? atHolder(heldOn) : anywhere(),
    (cause): RunOutcome => ({ type: 'unknown', cause }),
  );
}

/** Schedules a call again for as long as it is certain that its tool was never called. */
async function untilBegun(schedule: () => Promise<RunOutcome>): Promise<RunOutcome> {
  for (let lost = 0, waitSecs = 1; lost < LOST_STARTS; ) {
    try {
      return await schedule();
    } catch (error) {
      const cause = causeOf(error);
      // This is how Temporal marks an activity that was canceled before any worker took it.
      if (cause instanceof CancelledFailure && cause.details[0] === 'ACTIVITY_ID_NOT_STARTED') {
        return CANCELED_FIRST;
      }
      // A worker of an older release does not know the activity, and will soon be replaced.
      const tooOld = cause instanceof ApplicationFailure && cause.type === 'NotFoundError';
      if (cause instanceof TimeoutFailure && cause.lastHeartbeatDetails === undefined) lost++;
      else if (!tooOld) throw error;
    }
    try {
      await sleep(waitSecs * 1000, { summary: 'Before the call is scheduled again' });
      waitSecs = Math.min(2 * waitSecs, 300);
    } catch {
      return CANCELED_FIRST;
    }
  }
  const reason = `The call did not run: ${LOST_STARTS} times, its worker stopped before it could begin.`;
  return { type: 'not-run', reason };
}

function causeOf(error: unknown): Error | undefined {
  return error instanceof ActivityFailure ? error.cause : undefined;
}

export function runHooks(call: HookCall): Promise<HookReport> {
  const running = proxyActivities<Activities>({
    summary: call.name,
    startToCloseTimeout: '30 minutes',
    heartbeatTimeout,
    retry: { maximumAttempts: 3 },
  }).runHooks(call);
  return orElse(running, (message) => ({ failures: [{ artifact: 'hooks', message }] }));
}

/** Turns an activity's failure into a value. A cancel is no failure, and passes through. */
export async function orElse<T, U>(
  activity: Promise<T>,
  recover: (cause: string) => U,
): Promise<T | U> {
  try {
    return await activity;
  } catch (error) {
    if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
    const { cause = error } = error;
    return recover(
      cause instanceof TimeoutFailure ? 'the worker stopped responding' : cause.message,
    );
  }
}
