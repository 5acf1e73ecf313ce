/**
 * The tasks behind the MCP gate. A client has no idempotency key, so a call that is not idempotent holds a
 * claim: a workflow named after the caller and the call. While that is open, the same call finds the same task.
 */

import { randomUUID } from 'node:crypto';
import type { Caller } from '../../core/caller.js';
import type { JsonObject } from '../../core/json.js';
import { taskIdOfClaim, UNDELIVERED_MS } from '../../core/outside.js';
import { hasEnded } from '../../core/task.js';
import { notFound } from '../errors.js';
import { hashId } from '../ids.js';
import { latestReceipt, type Receipt } from '../receipt.js';
import { launchTask, type StartDeps } from '../start.js';
import { CLAIM, type Claims } from './claims.js';

/** A call of one of the agent's tools, or a message for the agent itself. */
export type GateCall = { tool: string; args: JsonObject; idempotent: boolean } | { text: string };

/** One agent's tasks for MCP clients. */
export class GateCalls {
  readonly #deps: StartDeps;
  readonly #claims: Claims;

  constructor(deps: StartDeps, claims: Claims) {
    this.#deps = deps;
    this.#claims = claims;
  }

  /** Starts the call's task, or joins that of the same call whose result has not been delivered. */
  async start(call: GateCall, caller: Caller): Promise<Receipt> {
    const { name } = this.#deps.config;
    if ('tool' in call && call.idempotent) {
      return this.#launch(call, { taskId: hashId('tsk', randomUUID()), messageId: 'call' }, caller);
    }
    const messageId = CLAIM + hashId('call', [name, caller.id, call]);
    for (;;) {
      const taskId = taskIdOfClaim(await this.#claims.open(messageId));
      if (!(await this.#deps.index?.wasErased(taskId))) {
        const receipt = await this.#launch(call, { taskId, messageId }, caller);
        const { status } = receipt.task;
        if (!hasEnded(status) || Date.now() - Date.parse(status.at) < UNDELIVERED_MS)
          return receipt;
      }
      await this.#claims.release(messageId, taskId);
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
    if (messageId.startsWith(CLAIM)) await this.#claims.release(messageId, task.taskId);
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
}
