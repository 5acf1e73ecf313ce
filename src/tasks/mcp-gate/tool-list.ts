/** The tools that an agent offers at the MCP gate. Only a worker has their code, so a workflow asks one. */

import { randomUUID } from 'node:crypto';
import type { Client } from '@temporalio/client';
import { TASK_FORMAT } from '../../core/format.js';
import type { ExposedTool } from '../../core/outside.js';
import { EXPOSED_TOOLS_WORKFLOW, taskQueueOf } from '../../core/protocol.js';
import { TaskError } from '../errors.js';
import { callTemporal } from '../temporal-call.js';

const TOOLS_FRESH_MS = 10_000;

export class ToolList {
  readonly #client: Client;
  readonly #agent: string;
  #tools: { at: number; listing: Promise<ExposedTool[]> } | undefined;

  constructor(client: Client, agent: string) {
    this.#client = client;
    this.#agent = agent;
  }

  /** The list is cached for a few seconds. While no worker answers, the last one is given. */
  get(): Promise<ExposedTool[]> {
    const last = this.#tools;
    if (last && Date.now() - last.at < TOOLS_FRESH_MS) return last.listing;
    const listing = this.#askWorker().catch((cause: unknown) => {
      if (last) return last.listing;
      this.#tools = undefined;
      throw new TaskError(
        'unavailable',
        'No worker answered, and only one has the tools. Try again shortly.',
        {
          cause,
        },
      );
    });
    this.#tools = { at: Date.now(), listing };
    return listing;
  }

  #askWorker(): Promise<ExposedTool[]> {
    return callTemporal(this.#client, () =>
      this.#client.workflow.execute(EXPOSED_TOOLS_WORKFLOW, {
        workflowId: `tools/${this.#agent}/${randomUUID()}`,
        workflowExecutionTimeout: '10 seconds',
        taskQueue: taskQueueOf(this.#agent),
        staticSummary: 'Lists the tools of the MCP gate',
        args: [{ format: TASK_FORMAT }],
      }),
    );
  }
}
