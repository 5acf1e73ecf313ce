import type { Client, WorkflowExecutionInfo } from '@temporalio/client';
import { executionInfoFromRaw } from '@temporalio/client/lib/helpers';
import { promptly } from './temporal-call.js';

export interface Rows {
  rows: WorkflowExecutionInfo[];
  /** Absent on the last page. */
  nextPageToken?: string;
}

/** Temporal's lists and counts. A cluster allows few a second, so callers who ask alike share one. */
export class Visibility {
  readonly #client: Client;
  readonly #inFlight = new Map<string, Promise<unknown>>();

  constructor(client: Client) {
    this.#client = client;
  }

  list(query: string, pageSize: number, pageToken = ''): Promise<Rows> {
    const { workflowService, options } = this.#client;
    return this.#shared(`list ${pageSize} ${pageToken} ${query}`, async () => {
      const { executions, nextPageToken } = await workflowService.listWorkflowExecutions({
        namespace: options.namespace,
        query,
        pageSize,
        nextPageToken: Buffer.from(pageToken, 'base64url'),
      });
      const rows = executions.map((raw) =>
        executionInfoFromRaw(raw, options.loadedDataConverter, raw, options.namespace),
      );
      return {
        rows: await Promise.all(rows),
        nextPageToken: Buffer.from(nextPageToken).toString('base64url') || undefined,
      };
    });
  }

  count(query: string): Promise<number> {
    return this.#shared(
      `count ${query}`,
      async () => (await this.#client.workflow.count(query)).count,
    );
  }

  #shared<T>(key: string, call: () => Promise<T>): Promise<T> {
    const result =
      (this.#inFlight.get(key) as Promise<T> | undefined) ??
      promptly(this.#client, call).finally(() => this.#inFlight.delete(key));
    this.#inFlight.set(key, result);
    return result;
  }
}
