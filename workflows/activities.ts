/**
 * How each activity is called: its timeouts, and when it may be tried again. None has a limit on
 * its time in the agent's queue, because a task outlasts any time without a worker.
 */

import {
  ActivityFailure,
  type ActivityOptions,
  isCancellation,
  proxyActivities,
  proxyLocalActivities,
  TimeoutFailure,
} from '@temporalio/workflow';
import type { Activities, RunRequest } from '../activities/types.js';
import type { RunOutcome } from '../src/core/call.js';
import type { Errand, Place } from '../src/core/courier.js';
import type { HookCall, HookReport } from '../src/core/hooks.js';
import { jsonBytes } from '../src/core/json.js';
import { formatBytes, LIMITS } from '../src/core/limits.js';
import { markdownLine } from '../src/core/text.js';
import type { ModelTurn, TranscriptTail } from '../src/core/transcript.js';

/** How long a dead worker goes unnoticed. */
const heartbeatTimeout = '10s';

/** A short step, which runs within the workflow's own task. */
function local(summary: string): Activities {
  return proxyLocalActivities<Activities>({
    summary,
    startToCloseTimeout: '30s',
    retry: { maximumInterval: '10s' },
  });
}

export const { loadAgent } = local('Fix the prompt and the tools');
export const { prepareCalls } = local('Validate calls, and ask their gates');
export const { applyForPlace } = local("Ask for the agent's one place");
export const { keepLive } = local('See which tasks have ended');
export const { survey } = local('See what there is to deliver');

export const { awaitEnd } = proxyActivities<Activities>({
  summary: 'Until the task that holds the place ends',
  startToCloseTimeout: '1 day',
  heartbeatTimeout,
  retry: { maximumInterval: '2s' },
});

export function callModel(tail: TranscriptTail, turn: number): Promise<ModelTurn> {
  return proxyActivities<Activities>({
    summary: `Model turn ${turn}`,
    startToCloseTimeout: '1 hour',
    heartbeatTimeout,
    retry: { initialInterval: '1s', maximumInterval: '1 minute', maximumAttempts: 20 },
  }).callModel(tail);
}

/** A call that is not idempotent gets one attempt. If that is lost, its outcome is unknown. */
export async function runCall(request: RunRequest): Promise<RunOutcome> {
  if (jsonBytes(request) > LIMITS.callBytes) {
    const output = `The call was stopped: with all that it was given, it passes the limit of ${formatBytes(LIMITS.callBytes)}.`;
    return { type: 'result', result: { output, isError: true } };
  }
  const { idempotent, timeoutSecs } = request.action;
  const runWith = (options: ActivityOptions): Promise<RunOutcome> =>
    proxyActivities<Activities>({
      summary: markdownLine(request.proposal.tool, 80),
      // The activity enforces the tool's own timeout, and must have time to report it.
      startToCloseTimeout: (timeoutSecs + 60) * 1000,
      heartbeatTimeout,
      ...options,
    }).runCall(request);

  const anywhere = (): Promise<RunOutcome> =>
    runWith({ retry: { maximumAttempts: idempotent ? 5 : 1 } });
  const atHolder = (taskQueue: string): Promise<RunOutcome> =>
    runWith({ taskQueue, scheduleToStartTimeout: '5s', retry: { maximumAttempts: 1 } }).catch(
      (error: unknown) => {
        // The holder is gone. Any worker can tell what follows from that.
        if (neverStarted(error) || (idempotent && !isCancellation(error))) return anywhere();
        throw error;
      },
    );

  const { heldOn } = request.resumption ?? {};
  return orElse(
    heldOn ? atHolder(heldOn) : anywhere(),
    (cause): RunOutcome => ({ type: 'unknown', cause }),
  );
}

function neverStarted(error: unknown): boolean {
  const cause = error instanceof ActivityFailure ? error.cause : undefined;
  return cause instanceof TimeoutFailure && cause.timeoutType === 'SCHEDULE_TO_START';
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

/** Retries add nothing to history. The activity itself decides when to give up. */
export function deliver(errand: Errand, summary: string): Promise<Place> {
  return proxyActivities<Activities>({
    summary,
    startToCloseTimeout: '2 minutes',
    heartbeatTimeout,
    cancellationType: 'WAIT_CANCELLATION_COMPLETED',
    retry: { initialInterval: '1s', backoffCoefficient: 2, maximumInterval: '5 minutes' },
  }).deliver(errand);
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
