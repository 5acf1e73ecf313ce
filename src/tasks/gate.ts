/**
 * The tasks behind the MCP gate. A client has no idempotency key, so a call that is not idempotent holds a
 * claim: a workflow named after the caller and the call. While that is open, the same call finds the same task.
 */

import { randomUUID } from 'node:crypto';
import type { Client } from '@temporalio/client';
import type { Config } from '../agents/config.js';
import type { Caller } from '../core/caller.js';
import { TASK_FORMAT } from '../core/format.js';
import type { JsonObject } from '../core/json.js';
import { type ExposedTool, taskIdOfClaim, UNDELIVERED_MS } from '../core/outside.js';
import { CALL_CLAIM_WORKFLOW, EXPOSED_TOOLS_WORKFLOW, taskQueueOf } from '../core/protocol.js';
import { hasEnded } from '../core/task.js';
import { notFound, TaskError } from './errors.js';
import { hashId } from './ids.js';
import { latestReceipt, type Receipt } from './receipt.js';
import { launchTask, type StartDeps } from './start.js';
import { describe } from './store.js';
import { callTemporal, orAbsent } from './temporal-call.js';

const CLAIM = 'claim/';
const TOOLS_FRESH_MS = 10_000;

/** A call of one of the agent's tools, or a message for the agent itself. */
export type GateCall = { tool: string; args: JsonObject; idempotent: boolean } | { text: string };

/** One agent's tasks for MCP clients. */
export class Gate {
  readonly #deps: StartDeps;
  readonly #client: Client;
  readonly #agent: Config;
  #tools: { at: number; listing: Promise<ExposedTool[]> } | undefined;

  constructor(deps: StartDeps) {
    this.#deps = deps;
    this.#client = deps.store.client;
    this.#agent = deps.config;
  }

  /** As a worker lately described them. While none answers, as one last did. */
  tools(): Promise<ExposedTool[]> {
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

  /** Starts the call's task, or joins that of the same call whose result has not been delivered. */
  async call(call: GateCall, caller: Caller): Promise<Receipt> {
    const { name } = this.#agent;
    if ('tool' in call && call.idempotent) {
      return this.#launch(call, { taskId: hashId('tsk', randomUUID()), messageId: 'call' }, caller);
    }
    const messageId = CLAIM + hashId('call', [name, caller.id, call]);
    for (;;) {
      const taskId = taskIdOfClaim(await this.#open(messageId));
      if (!(await this.#deps.index?.wasErased(taskId))) {
        const receipt = await this.#launch(call, { taskId, messageId }, caller);
        const { status } = receipt.task;
        if (!hasEnded(status) || Date.now() - Date.parse(status.at) < UNDELIVERED_MS)
          return receipt;
      }
      await this.#release(messageId, taskId);
    }
  }

  /** One of the caller's own calls. To them there is no other, whatever their roles. */
  async find(taskId: string, caller: Caller): Promise<Receipt> {
    const { store } = this.#deps;
    const found = await store.find(taskId, caller);
    const { task } = found;
    const isCall = task.outside === 'call' || task.outside === 'message';
    if (!isCall || task.caller.id !== caller.id) throw notFound(taskId);
    return latestReceipt(task, await store.follow(found));
  }

  /** The client is about to get the result. From now on the same call is a new one. */
  async delivered({ task, follower }: Receipt): Promise<void> {
    const { messageId = '' } = follower.log.input ?? {};
    if (messageId.startsWith(CLAIM)) await this.#release(messageId, task.taskId);
  }

  /**
   * Notes that a client has given up on a request. On the protocols of 2025 it leaves the connection open,
   * and says so in a second request, which any gateway may get.
   */
  async abandon(request: unknown): Promise<void> {
    await this.#open(this.#abandonmentOf(request), '2 minutes');
  }

  async wasAbandoned(request: unknown): Promise<boolean> {
    const client = this.#client;
    const note = await callTemporal(client, () => describe(client, this.#abandonmentOf(request)));
    return note?.status.name === 'RUNNING';
  }

  #abandonmentOf(request: unknown): string {
    return CLAIM + hashId('abandoned', [this.#agent.name, request]);
  }

  #launch(
    call: GateCall,
    ids: { taskId: string; messageId: string },
    caller: Caller,
  ): Promise<Receipt> {
    const common = { ...ids, contextId: hashId('ctx', ids.taskId), caller, metadata: {} };
    if ('text' in call) {
      return launchTask(this.#deps, { ...common, outside: 'message', parts: [call] }, caller);
    }
    const { tool, args } = call;
    const [parts, work] = [[{ text: `Call ${tool}` }], { call: { tool, args } }];
    return launchTask(this.#deps, { ...common, outside: 'call', parts, work }, caller);
  }

  /** Gives the id of the claim's run, be it new or not. It needs no worker. */
  async #open(workflowId: string, workflowExecutionTimeout?: '2 minutes'): Promise<string> {
    const claim = await callTemporal(this.#client, () =>
      this.#client.workflow.start(CALL_CLAIM_WORKFLOW, {
        workflowId,
        workflowIdConflictPolicy: 'USE_EXISTING',
        workflowExecutionTimeout,
        taskQueue: taskQueueOf(this.#agent.name),
        staticSummary: "Keeps an MCP client's retry from running a call twice",
        args: [{ format: TASK_FORMAT }],
      }),
    );
    return claim.firstExecutionRunId;
  }

  /** A later claim for the same call is another task's, and stays. */
  async #release(workflowId: string, taskId: string): Promise<void> {
    const client = this.#client;
    await callTemporal(client, async () => {
      const claim = await describe(client, workflowId);
      if (!claim || claim.closeTime || taskIdOfClaim(claim.runId) !== taskId) return;
      await client.workflow
        .getHandle(workflowId, claim.runId)
        .terminate('The result was delivered.');
    }).catch(orAbsent);
  }

  #askWorker(): Promise<ExposedTool[]> {
    return callTemporal(this.#client, () =>
      this.#client.workflow.execute(EXPOSED_TOOLS_WORKFLOW, {
        workflowId: `tools/${this.#agent.name}/${randomUUID()}`,
        workflowExecutionTimeout: '10 seconds',
        taskQueue: taskQueueOf(this.#agent.name),
        staticSummary: 'Lists the tools of the MCP gate',
        args: [{ format: TASK_FORMAT }],
      }),
    );
  }
}
