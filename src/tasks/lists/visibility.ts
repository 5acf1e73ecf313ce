/**
 * Temporal's own index of workflows. People's lists come from the record, so this only tells the record
 * what has changed, and serves the few reads that must not depend on a database.
 */

import type { Client } from '@temporalio/client';
import type { temporal } from '@temporalio/proto';
import { userTag } from '../../core/access.js';
import {
  ATTRIBUTES,
  LATE_NOTES_WORKFLOW,
  TASK_WORKFLOW,
  taskQueueOf,
} from '../../core/protocol.js';
import { missingKeyIn } from '../../temporal/codec.js';
import { requiredTsToDate, rowFromRaw } from '../../temporal/sdk-internals.js';
import { hashId } from '../ids.js';
import { callTemporal } from '../temporal-call.js';

type Row = temporal.api.workflow.v1.IWorkflowExecutionInfo;

/** Each row brings its memo, which may hold a large round. */
const PAGE_SIZE = 200;

const LIVE = `ExecutionStatus = 'Running'`;
const ENDED = `ExecutionStatus != 'Running'`;

/** A run of a task, or of one of its helper workflows, as the index shows it. */
export interface Sighting {
  taskId: string;
  runId: string;
  /** The time of its close, or else of its status, in milliseconds. */
  mark: number;
  /** Known once the run has closed. */
  events?: number;
}

export class Visibility {
  readonly #client: Client;

  constructor(client: Client) {
    this.#client = client;
  }

  /** The newest runs first. */
  async *pages(query: string, pageSize = PAGE_SIZE): AsyncGenerator<Row[]> {
    const { workflowService, options } = this.#client;
    let nextPageToken: Uint8Array | undefined;
    do {
      const request = { namespace: options.namespace, query, pageSize, nextPageToken };
      const page = await callTemporal(this.#client, () =>
        workflowService.listWorkflowExecutions(request),
      );
      if (page.executions.length > 0) yield page.executions;
      nextPageToken = page.nextPageToken;
    } while (nextPageToken.length > 0);
  }

  /** It decodes no payload, so it needs no key. */
  async *sightings(query: string, pageSize?: number): AsyncGenerator<Sighting[]> {
    for await (const rows of this.pages(query, pageSize)) yield rows.flatMap(sightingOf);
  }

  async count(query: string): Promise<number> {
    return (await callTemporal(this.#client, () => this.#client.workflow.count(query))).count;
  }
}

function sightingOf({ execution, closeTime, historyLength, searchAttributes }: Row): Sighting[] {
  const [taskId] = /^tsk_\w+/.exec(execution?.workflowId ?? '') ?? [];
  const runId = execution?.runId;
  if (!taskId || !runId) return [];
  if (closeTime) {
    const mark = requiredTsToDate(closeTime, 'closeTime').getTime();
    return [{ taskId, runId, mark, events: Number(historyLength) }];
  }
  const time = searchAttributes?.indexedFields?.[ATTRIBUTES.statusTime.name]?.data;
  const mark = time?.length ? Date.parse(JSON.parse(Buffer.from(time).toString())) : Date.now();
  return [{ taskId, runId, mark }];
}

// Every value in these queries is encoded or checked, so none can change a query's meaning.

export function liveTasks(agents: string[]): string {
  return `${tasksOf(agents)} AND ${LIVE}`;
}

export function tasksEndedSince(agents: string[], since: number): string {
  return `${tasksOf(agents)} AND ${closedSince(since)} AND ExecutionStatus != 'ContinuedAsNew'`;
}

export function tasksInContext(agent: string, contextId: string, callerId: string): string {
  const { context, viewers } = ATTRIBUTES;
  return [
    tasksOf([agent]),
    `ExecutionStatus != 'ContinuedAsNew'`,
    `${context.name} = '${contextTag(contextId)}'`,
    `${viewers.name} = '${userTag(callerId)}'`,
  ].join(' AND ');
}

/**
 * Live and closed workflows are asked for apart, since for a query with an OR the database reads every
 * row. The live come first, so that one which closes meanwhile is seen on one side or both.
 */
export function changedSince(agents: string[], since: number, withLateNotes: boolean): string[] {
  const queues = `TaskQueue IN ${listOf(agents.map(taskQueueOf))}`;
  return [
    `${liveTasks(agents)} AND ${ATTRIBUTES.statusTime.name} >= ${time(since)}`,
    ...(withLateNotes ? [`${queues} AND WorkflowType = '${LATE_NOTES_WORKFLOW}' AND ${LIVE}`] : []),
    `${queues} AND ${closedSince(since)}`,
  ];
}

/** Attributes are never encrypted, so a context id in a caller's own words is indexed by its hash. */
export function contextTag(contextId: string): string {
  return /^ctx_[0-9a-f]{32}$/.test(contextId) ? contextId : hashId('ctx', contextId);
}

function tasksOf(agents: string[]): string {
  return `WorkflowType = '${TASK_WORKFLOW}' AND ${ATTRIBUTES.agent.name} IN ${listOf(agents)}`;
}

/** In the index of close times live workflows come last, and only an upper bound skips them. */
function closedSince(since: number): string {
  return `${ENDED} AND CloseTime >= ${time(since)} AND CloseTime < ${time(Infinity)}`;
}

/** No agent has an empty name, and an empty list is no valid query. */
function listOf(names: string[]): string {
  return `(${(names.length > 0 ? names : ['']).map((name) => `'${name}'`).join(', ')})`;
}

/** Elasticsearch keeps Temporal's times in nanoseconds, which reach from 1970 to April 2262. */
function time(milliseconds: number): string {
  return `'${new Date(Math.min(Math.max(milliseconds, 0), Date.UTC(2262, 0))).toISOString()}'`;
}

const SAMPLE = 20;

/**
 * Throws if the newest live tasks, or those with an activity under way, cannot be decrypted. A
 * worker without their key would use up that activity's attempts; any other task would only wait.
 */
export async function checkKeys(client: Client, agents: string[]): Promise<void> {
  async function decodeFirst(query: string): Promise<void> {
    const { value: rows = [] } = await new Visibility(client).pages(query, SAMPLE).next();
    await Promise.all(rows.map((row: Row) => rowFromRaw(row, client)));
  }
  const working = `${liveTasks(agents)} AND ${ATTRIBUTES.state.name} = 'working'`;
  await Promise.all([liveTasks(agents), working].map(decodeFirst)).catch((error: unknown) => {
    // An index that is slow to answer is no reason not to start.
    const missing = missingKeyIn(error);
    if (missing) throw missing;
  });
}
