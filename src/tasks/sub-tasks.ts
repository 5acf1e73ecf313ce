import type { Client } from '@temporalio/client';
import type { Caller } from '../core/caller.js';
import { mustStay } from '../core/risen.js';
import type { Round } from '../core/round.js';
import { type Snapshot, statusIn } from '../core/snapshot.js';
import { requestCancel } from './cancel.js';
import { describe, isLive } from './store.js';
import { callTemporal, orAbsent } from './temporal-call.js';

/**
 * Cancels all that is live below a task, and gives their ids. Each task's workflow would do that for its
 * own, but this needs no worker, so nothing below can be approved once a cancel has been acknowledged.
 */
export async function cancelBelow(
  client: Client,
  taskId: string,
  caller: Caller,
): Promise<string[]> {
  async function walk(workflowId: string): Promise<string[]> {
    const info = await callTemporal(client, () => describe(client, workflowId));
    if (!info) return [];
    if (workflowId !== taskId && isLive(info)) {
      await requestCancel(client, { workflowId, runId: info.runId }, caller).catch(orAbsent);
    }
    const { subTasks = [] } = info.memo as Partial<Snapshot>;
    return [...subTasks, ...(await Promise.all(subTasks.map(walk))).flat()];
  }
  return walk(taskId);
}

/**
 * Cancels the tasks whose risen requests a steering message withdraws, and gives their ids. It needs no
 * worker. The round may be out of date, so a task that no longer waits is left alone.
 */
export async function cancelAskers(
  client: Client,
  { requests }: Round,
  caller: Caller,
): Promise<string[]> {
  const askers = [...new Set(requests.flatMap(({ from }) => from?.taskId ?? []))];
  async function cancel(workflowId: string): Promise<string[]> {
    const info = await callTemporal(client, () => describe(client, workflowId));
    if (!info || !isLive(info)) return [];
    const status = statusIn(info.memo as unknown as Snapshot);
    if (status.state !== 'input-required' || status.round.requests.some(mustStay)) return [];
    await requestCancel(client, { workflowId, runId: info.runId }, caller).catch(orAbsent);
    return [workflowId];
  }
  return (await Promise.all(askers.map(cancel))).flat();
}
