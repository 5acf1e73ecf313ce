import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, Context } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import type { Logger } from '../src/lib/log.js';
import { describe, isLive } from '../src/tasks/store.js';
import { whileHeartbeating } from './heartbeat.js';

const DEADLINE_MS = 4000;
const RETRY_MS = 500;

/**
 * Throws unless Temporal confirms that the task still wants the current activity. A cancel is
 * acknowledged before the workflow withdraws its calls, and a worker may take one in between.
 */
export function confirmStillWanted(client: Client, log: Logger): Promise<void> {
  const { info, cancellationSignal: signal } = Context.current();
  const taskId = info.workflowExecution?.workflowId ?? '';
  return whileHeartbeating(async () => {
    for (let tries = 0; ; tries++) {
      const asking = client.withDeadline(Date.now() + DEADLINE_MS, () => describe(client, taskId));
      const [answer] = await Promise.allSettled([asking]);
      if (answer.status === 'rejected') {
        if (tries === 0) {
          log.warn({ taskId, err: answer.reason }, 'A call waits for Temporal to confirm it');
        }
        await sleep(RETRY_MS, undefined, { signal });
        continue;
      }
      const task = answer.value;
      const pending = task?.raw.pendingActivities?.find(
        ({ activityId }) => activityId === info.activityId,
      );
      if (task && isLive(task) && pending?.attempt === info.attempt) return;
      throw ApplicationFailure.nonRetryable('The call was withdrawn before it began.', 'Withdrawn');
    }
  });
}
