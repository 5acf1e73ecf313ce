/** A claim is a workflow that does nothing. While it is open, every gateway can find it by its id. */

import type { Client } from '@temporalio/client';
import { TASK_FORMAT } from '../../core/format.js';
import { taskIdOfClaim } from '../../core/outside.js';
import { CALL_CLAIM_WORKFLOW, taskQueueOf } from '../../core/protocol.js';
import { hashId } from '../ids.js';
import { describe } from '../store.js';
import { callTemporal, orAbsent } from '../temporal-call.js';

export const CLAIM = 'claim/';

export class Claims {
  readonly #client: Client;
  readonly #agent: string;

  constructor(client: Client, agent: string) {
    this.#client = client;
    this.#agent = agent;
  }

  /** Opens the claim unless it is open already, and gives the id of its run. It needs no worker. */
  async open(workflowId: string, workflowExecutionTimeout?: '2 minutes'): Promise<string> {
    const claim = await callTemporal(this.#client, () =>
      this.#client.workflow.start(CALL_CLAIM_WORKFLOW, {
        workflowId,
        workflowIdConflictPolicy: 'USE_EXISTING',
        workflowExecutionTimeout,
        taskQueue: taskQueueOf(this.#agent),
        staticSummary: "Keeps an MCP client's retry from running a call twice",
        args: [{ format: TASK_FORMAT }],
      }),
    );
    return claim.firstExecutionRunId;
  }

  /** Ends the claim if it is this task's. A later claim for the same call stays open. */
  async release(workflowId: string, taskId: string): Promise<void> {
    const client = this.#client;
    await callTemporal(client, async () => {
      const claim = await describe(client, workflowId);
      if (!claim || claim.closeTime || taskIdOfClaim(claim.runId) !== taskId) return;
      await client.workflow
        .getHandle(workflowId, claim.runId)
        .terminate('The result was delivered.');
    }).catch(orAbsent);
  }

  /**
   * Notes that a client has given up on a request. On the protocols of 2025 it leaves the connection open,
   * and says so in a second request, which any gateway may get.
   */
  async abandon(request: unknown): Promise<void> {
    await this.open(this.#abandonmentOf(request), '2 minutes');
  }

  async wasAbandoned(request: unknown): Promise<boolean> {
    const client = this.#client;
    const note = await callTemporal(client, () => describe(client, this.#abandonmentOf(request)));
    return note?.status.name === 'RUNNING';
  }

  #abandonmentOf(request: unknown): string {
    return CLAIM + hashId('abandoned', [this.#agent, request]);
  }
}
