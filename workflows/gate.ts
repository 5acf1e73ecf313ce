/** The workflows behind the MCP gate, beside the task of each call. */

import { proxyActivities, sleep, workflowInfo } from '@temporalio/workflow';
import type { Activities } from '../activities/types.js';
import { type ExposedTool, taskIdOfClaim, UNDELIVERED_MS } from '../src/core/outside.js';
import { local } from './activity-options.js';
import { holdIfTooNew } from './rules.js';

/** Only a worker has the tools, and a gateway must list them. */
export function exposedTools({ format }: { format: number }): Promise<ExposedTool[]> {
  holdIfTooNew(format);
  return local('List the tools').listExposedTools();
}

/**
 * While this is open, a caller's identical call joins the task that is named after its run. A gateway
 * ends it on delivering the result. Its own code only clears it away if no client comes back.
 */
export async function callClaim({ format }: { format: number }): Promise<void> {
  holdIfTooNew(format);
  const { keepLive } = proxyActivities<Activities>({ startToCloseTimeout: '1 minute' });
  const taskId = taskIdOfClaim(workflowInfo().runId);
  do await sleep(UNDELIVERED_MS);
  while ((await keepLive([taskId])).length > 0);
  await sleep(UNDELIVERED_MS);
}
