/** The workflows that do one thing for a task from outside it, and hold none of its state. */

import {
  ActivityFailure,
  ApplicationFailure,
  isCancellation,
  proxyActivities,
  workflowInfo,
} from '@temporalio/workflow';
import type { Activities, ScheduledStart } from '../activities/types.js';
import type { ExplanationInput } from '../src/core/notes.js';
import type { ScheduledInput } from '../src/core/protocol.js';
import { spendOf } from '../src/core/spending.js';
import { heartbeatTimeout } from './activity-options.js';
import { holdIfTooNew } from './rules.js';

const SCHEDULED_TIME = { name: 'TemporalScheduledStartTime', type: 'DATETIME' } as const;

/** What a schedule starts each time that it is due. */
export async function scheduled({ format, schedule }: ScheduledInput): Promise<ScheduledStart> {
  holdIfTooNew(format);
  const { firstExecutionRunId: id, typedSearchAttributes, startTime } = workflowInfo();
  const at = (typedSearchAttributes.get(SCHEDULED_TIME) ?? startTime).toISOString();
  return proxyActivities<Activities>({
    summary: 'Start the task',
    startToCloseTimeout: '30s',
    retry: { maximumInterval: '1 minute' },
  }).startScheduled(schedule, { id, at });
}

/** Has the agent answer one comment that asks why. Someone is waiting, so it soon gives up and says so. */
export async function explanation(input: ExplanationInput): Promise<void> {
  holdIfTooNew(input.format);
  try {
    await proxyActivities<Activities>({
      startToCloseTimeout: '15 minutes',
      heartbeatTimeout,
      retry: { maximumAttempts: 4 },
    }).explain(input);
  } catch (error) {
    if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
    const { cause } = error;
    const isModels = cause instanceof ApplicationFailure && cause.type === 'ModelFailure';
    await proxyActivities<Activities>({
      startToCloseTimeout: '1 minute',
      retry: { maximumInterval: '1 minute' },
    }).declineToExplain(
      input,
      isModels ? cause.message : 'The worker could not finish it.',
      spendOf(error),
    );
  }
}
