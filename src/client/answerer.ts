import { once } from 'node:events';
import { mayAnswer } from '../core/access.js';
import type { Acknowledgement, TaskEvent } from '../core/api.js';
import type { Caller } from '../core/caller.js';
import type { RoundRequest } from '../core/round.js';
import type { Status } from '../core/task.js';
import { HoldpointError, hasCode, LeftWaiting } from './errors.js';
import { statusIn } from './link.js';
import type { Replies } from './replies.js';
import { type Answer, responseTo, whyClosed } from './requests.js';

/**
 * Returns the answer, or nothing to leave the request to someone else. If it throws, the task is
 * canceled and `result` rejects with its error.
 */
export type InputHandler = (
  request: RoundRequest,
  context: InputContext,
  // biome-ignore lint/suspicious/noConfusingVoidType: a handler that only notifies returns nothing
) => Answer | undefined | void | Promise<Answer | undefined | void>;

export interface InputContext {
  taskId: string;
  roundId: string;
  /** Aborts when the request closes or the wait ends. What the handler does next is ignored. */
  signal: AbortSignal;
  /** Sends an answer now, for a handler that wants the verdict. Its errors never cancel the task. */
  respond(answer: Answer): Promise<Acknowledgement>;
}

interface Setting {
  caller: Caller;
  replies: Replies;
  /** Aborts when the wait is over. */
  signal: AbortSignal;
  /** Ends the wait with an error. */
  fail(error: unknown): void;
}

interface Asking {
  roundId: string;
  request: RoundRequest;
  abandon: AbortController;
  /** While the handler's own reply is on its way, the request's closing is no news to it. */
  replying: boolean;
  /** The last error of `respond`. */
  refusal?: unknown;
}

/** Puts a task's requests to a handler, one at a time, as the task's events come in. */
export class Answerer {
  #status?: Status;
  #requester = '';
  #asking?: Asking;
  #work = Promise.resolve();
  #failure?: { error: unknown };
  readonly #passed = new Set<string>();

  constructor(
    readonly handler: InputHandler,
    readonly setting: Setting,
  ) {}

  see(event: TaskEvent): void {
    if (event.type === 'task') this.#requester = event.task.caller.id;
    this.#status = statusIn(event) ?? this.#status;
    this.#abandonIfClosed();
    // Each stretch of work begins after the one before, and looks at the latest status.
    this.#work = this.#work.then(() => this.#answerAll());
  }

  /** For when the task has ended: throws if that was the handler's doing. */
  async finish(): Promise<void> {
    await this.#work;
    if (this.#failure) throw this.#failure.error;
  }

  async #answerAll(): Promise<void> {
    const { replies, signal, fail } = this.setting;
    try {
      for (;;) {
        await replies.settle(signal);
        this.#asking = signal.aborted ? undefined : this.#next();
        if (!this.#asking) return;
        await this.#answer(this.#asking);
      }
    } catch (error) {
      this.#failure = { error };
      fail(error);
    }
  }

  #next(): Asking | undefined {
    if (this.#status?.state !== 'input-required') return undefined;
    const { caller, replies } = this.setting;
    const { round } = this.#status;
    const { roundId } = round;
    const request = replies
      .unanswered(round)
      .filter(({ key }) => !this.#passed.has(`${roundId} ${key}`))
      .find((open) => mayAnswer(open, caller, this.#requester));
    return request && { roundId, request, abandon: new AbortController(), replying: false };
  }

  async #answer(asking: Asking): Promise<void> {
    const { roundId, request } = asking;
    const { taskId } = this.setting.replies;
    const signal = AbortSignal.any([asking.abandon.signal, this.setting.signal]);
    let queued = false;
    const respond = async (answer: Answer): Promise<Acknowledgement> => {
      signal.throwIfAborted();
      const receipt = await this.#respond(asking, answer);
      queued = receipt.queued === true;
      return receipt;
    };
    const handle = async (): Promise<void> => {
      const answer = await this.handler(request, { taskId, roundId, signal, respond });
      if (answer !== undefined) await respond(answer);
    };

    try {
      await Promise.race([once(signal, 'abort'), handle()]);
    } catch (error) {
      const wasRefused = error instanceof HoldpointError && error === asking.refusal;
      if (!signal.aborted && !(wasRefused && error.code === 'closed')) {
        if (!wasRefused && !(error instanceof LeftWaiting)) await this.#cancel();
        throw error;
      }
    } finally {
      this.#asking = undefined;
    }
    // A queued reply may yet be refused, and the request is then asked again.
    if (!queued) this.#passed.add(`${roundId} ${request.key}`);
  }

  async #respond(asking: Asking, answer: Answer): Promise<Acknowledgement> {
    const { roundId, request } = asking;
    const { replies, signal } = this.setting;
    asking.replying = true;
    try {
      const responses = { [request.key]: responseTo(request, answer) };
      return await replies.send(roundId, responses, { signal, retryForMs: Infinity });
    } catch (error) {
      asking.refusal = error;
      throw error;
    } finally {
      // The handler gets to act on the verdict first.
      setImmediate(() => {
        asking.replying = false;
        this.#abandonIfClosed();
      });
    }
  }

  #abandonIfClosed(): void {
    if (!this.#status || !this.#asking || this.#asking.replying) return;
    const { roundId, request, abandon } = this.#asking;
    const why = whyClosed(this.#status, roundId, request.key);
    if (why) abandon.abort(new HoldpointError('closed', 0, why));
  }

  async #cancel(): Promise<void> {
    const { link, taskId } = this.setting.replies;
    await link
      .call((api) => api.cancel(taskId))
      .catch((error: unknown) => {
        if (!hasCode(error, 'not-cancelable')) throw error;
      });
  }
}
