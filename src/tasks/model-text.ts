import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { decodeFromPayloadsAtIndex } from '@temporalio/common/internal/internal-non-workflow';
import type { ModelProgress } from '../core/transcript.js';
import type { Follower } from './follower.js';
import { promptly } from './temporal-call.js';

const POLL_MS = 100;

/**
 * What the model has written so far in a task's current turn. It rides in heartbeat details, so it
 * crosses processes and adds nothing to history. One poll serves all of a task's listeners.
 */
export class ModelText {
  static readonly #shared = new WeakMap<Follower, ModelText>();

  readonly #client: Client;
  readonly #follower: Follower;
  #latest = { activityId: '', text: '' };
  #listeners = 0;
  #polling = false;

  static of(client: Client, follower: Follower): ModelText {
    const text = ModelText.#shared.get(follower) ?? new ModelText(client, follower);
    ModelText.#shared.set(follower, text);
    return text;
  }

  private constructor(client: Client, follower: Follower) {
    this.#client = client;
    this.#follower = follower;
  }

  /** Empty between turns. */
  get current(): string {
    const { activityId, text } = this.#latest;
    return activityId === this.#follower.log.modelCall?.activityId ? text : '';
  }

  /** Keeps `current` fresh, and wakes the follower as it grows, until the result is called. */
  listen(): () => void {
    this.#listeners++;
    void this.#poll();
    return () => {
      this.#listeners--;
    };
  }

  async #poll(): Promise<void> {
    if (this.#polling) return;
    this.#polling = true;
    while (this.#listeners > 0) {
      await sleep(POLL_MS);
      const { modelCall } = this.#follower.log;
      // A poll that fails only delays text: the response itself comes from history.
      if (modelCall) await this.#read(modelCall.activityId).catch(() => {});
    }
    this.#polling = false;
  }

  async #read(activityId: string): Promise<void> {
    const client = this.#client;
    const { namespace, loadedDataConverter } = client.options;
    const { execution } = this.#follower;
    const { pendingActivities } = await promptly(client, () =>
      client.workflowService.describeWorkflowExecution({ namespace, execution }),
    );
    const activity = pendingActivities.find((each) => each.activityId === activityId);
    const payloads = activity?.heartbeatDetails?.payloads;
    const progress = await decodeFromPayloadsAtIndex<ModelProgress | undefined>(
      loadedDataConverter,
      0,
      payloads,
    );
    // A retry shows the failed attempt's details until its own first heartbeat.
    if (!progress || progress.attempt !== activity?.attempt) return;
    this.#latest = { activityId, text: progress.text };
    this.#follower.wake();
  }
}
