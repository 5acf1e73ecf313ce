/** The workflows that do one thing for a task from outside it, and hold none of its state. */

import {
  ActivityFailure,
  ApplicationFailure,
  isCancellation,
  proxyActivities,
} from '@temporalio/workflow';
import type { Activities } from '../activities/types.js';
import type { ExplanationInput } from '../src/core/notes.js';
import { spendOf } from '../src/core/spending.js';
import { heartbeatTimeout } from './activity-options.js';
import { holdIfTooNew } from './rules.js';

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
