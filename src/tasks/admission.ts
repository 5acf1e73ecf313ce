import type { Client } from '@temporalio/client';
import { TASK_FORMAT } from '../core/format.js';
import {
  ADMISSION_WORKFLOW,
  type AdmissionInput,
  APPLY_SIGNAL,
  type Application,
  admissionIdOf,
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
  const input: AdmissionInput = { format: TASK_FORMAT, line: [], applications: [] };
  await client.workflow.signalWithStart(ADMISSION_WORKFLOW, {
    workflowId: admissionIdOf(agent),
    taskQueue: taskQueueOf(agent),
    staticSummary: 'Lets one task run at a time. Leave it running: it holds the queue',
    args: [input],
    signal: APPLY_SIGNAL,
    signalArgs: [application],
  });
}
