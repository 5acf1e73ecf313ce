/** What a dev server can tell of the work that it was given. */

import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';

/** The line in which a dev server says where its metrics are. */
export const METRICS_LINE = /Metrics: +(\S+)/;

/** It publishes its counters once a second. */
const PUBLISH_MS = 1500;

export interface Server {
  client: Client;
  metricsUrl(): string;
}

export interface History {
  events: number;
  bytes: number;
}

export async function historyOf({ client }: Server, workflowId: string): Promise<History> {
  const { historyLength, historySize = 0 } = await client.workflow.getHandle(workflowId).describe();
  return { events: historyLength, bytes: historySize };
}

/** How many calls the server took during `work`, from clients and from workers. */
export async function callsOf(server: Server, work: () => Promise<unknown>): Promise<number> {
  const before = await callsSoFar(server);
  await work();
  return (await callsSoFar(server)) - before;
}

async function callsSoFar({ metricsUrl }: Server): Promise<number> {
  await sleep(PUBLISH_MS);
  const metrics = await (await fetch(metricsUrl())).text();
  const counters = metrics.matchAll(
    /^service_requests\{.*namespace="default".*service_name="frontend".*\} (\S+)$/gm,
  );
  return [...counters].reduce((sum, [, count]) => sum + Number(count), 0);
}
