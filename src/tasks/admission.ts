import type { Client } from '@temporalio/client';
import {
  ADMISSION_WORKFLOW,
  APPLY_SIGNAL,
  type Application,
  taskQueueOf,
} from '../core/protocol.js';
import type { Lifecycle } from '../manifest/config.js';

/** How many tasks may wait for the agent's one place, or `undefined` if they run side by side. */
export function queueDepthOf({ taskAcceptance, queueDepth }: Lifecycle): number | undefined {
  if (taskAcceptance === 'single') return 0;
  return taskAcceptance === 'queue' ? queueDepth : undefined;
}

export async function applyForPlace(
  client: Client,
  agent: string,
  application: Application,
): Promise<void> {
  await client.workflow.signalWithStart(ADMISSION_WORKFLOW, {
    workflowId: `admission/${agent}`,
    taskQueue: taskQueueOf(agent),
    staticSummary: 'Lets one task run at a time',
    signal: APPLY_SIGNAL,
    signalArgs: [application],
  });
}
