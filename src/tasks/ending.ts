import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, WorkflowFailedError, WorkflowNotFoundError } from '@temporalio/client';
import { isPassingFault } from './temporal-call.js';

/** Resolves once the task's workflow has closed, in whatever way. Rejects if `signal` aborts. */
export async function taskEnded(
  client: Client,
  taskId: string,
  signal: AbortSignal,
): Promise<void> {
  for (;;) {
    try {
      await client.withAbortSignal(signal, () => client.workflow.getHandle(taskId).result());
      return;
    } catch (error) {
      if (error instanceof WorkflowFailedError || error instanceof WorkflowNotFoundError) return;
      signal.throwIfAborted();
      if (!isPassingFault(error)) throw error;
      await sleep(1000, undefined, { signal });
    }
  }
}
