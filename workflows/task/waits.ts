import type { Waiting } from '../../src/core/call.js';
import type { Json } from '../../src/core/json.js';
import type { Callback } from '../../src/core/protocol.js';
import { markdownLine } from '../../src/core/text.js';
import type { ReadyCall } from './call.js';
import type { Continuation } from './continuation.js';
import { stopIfCanceled } from './guards.js';
import type { Publisher } from './publisher.js';
import { GRACE_MS } from './rounds.js';
import type { WorkflowState } from './state.js';

/** Waits on behalf of a tool, for its callback or its time. */
export class Waits {
  readonly #state: WorkflowState;
  readonly #publisher: Publisher;
  readonly #continuation: Continuation;

  constructor(
    state: WorkflowState,
    { publisher, continuation }: { publisher: Publisher; continuation: Continuation },
  ) {
    this.#state = state;
    this.#publisher = publisher;
    this.#continuation = continuation;
  }

  /** The handler of the `callback` signal. It may come before the tool has said that it waits. */
  receive(callback: Callback): void {
    if (callback.key === this.#state.openCall?.key) this.#state.callbacks.push(callback);
  }

  /** Gives `undefined` if `timeoutSecs` have passed since the call first waited. */
  async wait(call: ReadyCall, waiting: Waiting): Promise<{ callback?: Json } | undefined> {
    const { wakeAfterSecs, timeoutSecs = Infinity, label } = waiting;
    const state = this.#state;
    state.wait ??= { since: Date.now() };
    const { wait } = state;
    if (wakeAfterSecs !== undefined) wait.wakeAt ??= Date.now() + wakeAfterSecs * 1000;
    const { since, wakeAt = Infinity } = wait;
    const expiresAt = since + timeoutSecs * 1000;
    this.#show({ tool: call.proposal.tool, label, since, expiresAt });

    // The gateway's stamp decides whether a callback was in time, as it does for a reply.
    const next = (): number =>
      state.callbacks.findIndex(({ receivedAt }) => Date.parse(receivedAt) <= expiresAt);
    await this.#continuation.until(() => next() >= 0, {
      wakeAt: Math.min(wakeAt, expiresAt + GRACE_MS),
      summary: `Waiting for ${markdownLine(label, 80)}`,
    });
    stopIfCanceled();
    wait.wakeAt = undefined;
    if (next() >= 0) return { callback: state.callbacks.splice(next(), 1)[0]?.body };
    return wakeAt <= expiresAt ? {} : undefined;
  }

  /** The call is over, and no later one may hear its callbacks. */
  end(): void {
    const state = this.#state;
    state.openCall = undefined;
    state.callbacks = [];
    state.wait = undefined;
    const { status } = state.published;
    if (status.state === 'working' && status.waiting) this.#publisher.publish({ state: 'working' });
  }

  /** A tool that looks every minute and says the same each time changes no status. */
  #show(wait: { tool: string; label: string; since: number; expiresAt: number }): void {
    const { tool, label } = wait;
    const since = new Date(wait.since).toISOString();
    const expiresAt =
      wait.expiresAt < Infinity ? new Date(wait.expiresAt).toISOString() : undefined;
    const { status } = this.#state.published;
    const shown = status.state === 'working' ? status.waiting : undefined;
    if (shown?.label === label && shown.expiresAt === expiresAt) return;
    const waiting = { tool, label, since, expiresAt };
    this.#publisher.publish({ state: 'working', message: label, waiting });
  }
}
