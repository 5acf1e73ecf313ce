/**
 * Keeps activities alive with few heartbeats, since Temporal Cloud bills each, and keeps them alive
 * while users' code blocks the thread.
 *
 * The SDK's own heartbeats cannot do the second: they need this thread, and the SDK's core gives an
 * activity up when it has seen none for a while, whatever the server has heard. So heartbeats go
 * through a client, as does the result of an activity that the core may have given up.
 */

import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, CompleteAsyncError, Context } from '@temporalio/activity';
import { ActivityCompletionError, type Client } from '@temporalio/client';

const BEATS_PER_TIMEOUT = 3;

/** No heartbeat is empty, so that a workflow can tell from a timeout whether any was sent. */
const ALIVE = 'alive';

const CALL_MS = 4000;
const RETRY_MS = 500;

/** Sends an activity's heartbeats from another thread whenever this one is late with them. */
export interface StandIn {
  /** Called again with each heartbeat. */
  cover(activity: Covered): void;
  release(id: string): void;
}

export interface Covered {
  id: string;
  taskToken: Uint8Array;
  everyMs: number;
  details: string;
}

const running = new WeakMap<Context, Heartbeat>();

/** Aborts when the current activity is canceled, has timed out, or must end because its worker does. */
export function stopSignal(): AbortSignal {
  const context = Context.current();
  return running.get(context)?.signal ?? context.cancellationSignal;
}

/** The failure of an activity that was told to stop. It is no fault, so it is not logged as one. */
export function stopFailure(reason: string): ApplicationFailure {
  return ApplicationFailure.create({ message: reason, type: 'Stopped', category: 'BENIGN' });
}

export function isStopFailure(error: unknown): boolean {
  return error instanceof ApplicationFailure && error.type === 'Stopped';
}

export function currentHeartbeat(): Heartbeat {
  const heartbeat = running.get(Context.current());
  if (!heartbeat) throw new Error('This activity was scheduled with no heartbeat timeout.');
  return heartbeat;
}

/** The heartbeats of one worker's activities. */
export class Heartbeats {
  readonly #client: Client;
  readonly #standIn: StandIn | undefined;
  readonly #all = new Set<Heartbeat>();

  constructor(client: Client, standIn?: StandIn) {
    this.#client = client;
    this.#standIn = standIn;
  }

  /** Runs an activity, with heartbeats if it has a timeout for them. */
  keepAlive(context: Context, activity: () => Promise<unknown>): Promise<unknown> {
    // On a worker's own connection, the SDK would end every call once its core gives the activity up.
    return this.#client.withAbortSignal(new AbortController().signal, () =>
      this.#keepAlive(context, activity),
    );
  }

  async #keepAlive(context: Context, activity: () => Promise<unknown>): Promise<unknown> {
    const { heartbeatTimeoutMs, currentAttemptScheduledTimestampMs } = context.info;
    if (!heartbeatTimeoutMs) return activity();
    const everyMs = heartbeatTimeoutMs / BEATS_PER_TIMEOUT;
    const heartbeat = new Heartbeat(context, {
      client: this.#client,
      standIn: this.#standIn,
      everyMs,
    });
    running.set(context, heartbeat);
    this.#all.add(heartbeat);
    // It may have lain in the SDK while the thread was blocked, and been given to another worker since.
    const late = Date.now() - currentAttemptScheduledTimestampMs > everyMs;
    const startedAt = late ? currentAttemptScheduledTimestampMs : Date.now();
    try {
      if (late) await heartbeat.send();
      const outcome = activity();
      await outcome.catch(() => {});
      if (Date.now() - startedAt < heartbeatTimeoutMs - everyMs) return await outcome;
      await this.#report(context, outcome, heartbeat.signal);
      throw new CompleteAsyncError();
    } finally {
      this.#all.delete(heartbeat);
      heartbeat.end();
    }
  }

  /** Stops the activities of one run of a workflow, or with no `runId` all. */
  stop(reason: string, runId?: string): void {
    for (const heartbeat of this.#all) {
      if (runId === undefined || heartbeat.runId === runId) heartbeat.abort(reason);
    }
  }

  /** Tries until Temporal has the outcome, no longer wants it, or must have timed the activity out. */
  async #report(
    { info, log }: Context,
    outcome: Promise<unknown>,
    signal: AbortSignal,
  ): Promise<void> {
    const client = this.#client;
    const giveUpAt = Date.now() + (signal.aborted ? 0 : (info.heartbeatTimeoutMs ?? 0));
    const send = (): Promise<void> =>
      outcome.then(
        (result) => client.activity.complete(info.taskToken, result),
        (error) => client.activity.fail(info.taskToken, error),
      );
    await outcome.catch((error) => signal.aborted || log.warn('Activity failed', { error }));
    for (;;) {
      try {
        return await client.withDeadline(Date.now() + CALL_MS, send);
      } catch (error) {
        if (!(error instanceof ActivityCompletionError)) return;
        if (Date.now() > giveUpAt) return log.warn('An outcome could not be reported', { error });
        await sleep(RETRY_MS);
      }
    }
  }
}

interface Wiring {
  client: Client;
  standIn: StandIn | undefined;
  everyMs: number;
}

/** The heartbeats of one activity. An activity that ends soon sends none. */
export class Heartbeat {
  /** Asked for what each heartbeat carries. */
  details: () => unknown = () => ALIVE;
  readonly runId: string | undefined;
  readonly #context: Context;
  readonly #wiring: Wiring;
  readonly #timer: NodeJS.Timeout;
  readonly #stopping = new AbortController();
  #ended = false;

  constructor(context: Context, wiring: Wiring) {
    this.runId = context.info.workflowExecution?.runId;
    this.#context = context;
    this.#wiring = wiring;
    this.#timer = setTimeout(() => this.send(), wiring.everyMs);
    this.#cover();
  }

  get signal(): AbortSignal {
    return this.#stopping.signal;
  }

  /** Sends one now, and says whether Temporal took it. If the activity is no longer wanted, it stops. */
  async send(): Promise<boolean> {
    if (this.#ended) return false;
    const { client } = this.#wiring;
    const { taskToken } = this.#context.info;
    this.#timer.refresh();
    this.#cover();
    try {
      await client.withDeadline(Date.now() + CALL_MS, () =>
        client.activity.heartbeat(taskToken, this.details()),
      );
      return true;
    } catch (error) {
      if (!(error instanceof ActivityCompletionError)) this.abort('it was withdrawn');
      return false;
    }
  }

  abort(reason: string): void {
    this.#stopping.abort(stopFailure(reason));
  }

  end(): void {
    this.#ended = true;
    clearTimeout(this.#timer);
    this.#wiring.standIn?.release(this.#context.info.base64TaskToken);
  }

  #cover(): void {
    const { base64TaskToken: id, taskToken } = this.#context.info;
    const { standIn, everyMs } = this.#wiring;
    // A copy, or the whole buffer that the token lies in would be sent to the other thread.
    standIn?.cover({ id, taskToken: Uint8Array.from(taskToken), everyMs, details: ALIVE });
  }
}
