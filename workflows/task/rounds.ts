import { log, proxySinks } from '@temporalio/workflow';
import { type Consent, termsOf } from '../../src/core/call.js';
import { displayName } from '../../src/core/caller.js';
import { mayBeRounded } from '../../src/core/numbers.js';
import { type Inquiry, Pause, type PauseResult } from '../../src/core/pause.js';
import {
  type BareReply,
  pinBareReply,
  type Refusal,
  type Reply,
  readSignal,
} from '../../src/core/reply.js';
import {
  type Round,
  type RoundRequest,
  requested,
  type Settled,
  type WaitPolicy,
} from '../../src/core/round.js';
import type { WorkerSinks } from '../../src/core/sinks.js';
import type { Fact } from '../../src/core/snapshot.js';
import type { LiveStatus } from '../../src/core/task.js';
import { markdownLine } from '../../src/core/text.js';
import type { Rules } from '../rules.js';
import type { CallBase } from './call.js';
import { type Continuation, untilOr } from './continuation.js';
import type { Mirror } from './delegation/mirror.js';
import type { Parent } from './delegation/parent.js';
import {
  HistoryLimit,
  isNearHistoryLimit,
  pace,
  stopIfCanceled,
  stopNearHistoryLimit,
} from './guards.js';
import type { Publisher } from './publisher.js';
import type { LastStep } from './retry.js';
import type { RoundsState, WorkflowState } from './state.js';
import type { Steering } from './steering.js';

/** A reply stamped just before a deadline is still on its way just after it. */
export const GRACE_MS = 1000;

const { meter } = proxySinks<WorkerSinks>();

const NOT_WAITING: Refusal = { kind: 'closed', message: 'The task is not waiting for an answer.' };

const MAYBE_ROUNDED: Refusal = {
  kind: 'invalid',
  message:
    'A number with so many digits may have been rounded on its way. Send it as a JSON string.',
};

export interface AskOptions<T> {
  /** Gets the value of each request as soon as an answer has settled it. */
  onSettled?(value: T): void;
  /** If the task stops first, this gets the values as they stand, and the pause throws. */
  onStop?(values: T[]): void;
  /** For requests that may come to nothing elsewhere: when to look, and whether they are to be withdrawn. */
  watch?: { dueAt(): number; shouldWithdraw(): Promise<boolean> };
}

interface Dependencies {
  publisher: Publisher;
  continuation: Continuation;
  steering: Steering;
  lastStep: LastStep;
  mirror: Mirror;
  parent: Parent;
  requester: string;
  rules: Rules;
}

interface QueuedReply {
  signal: Reply | BareReply;
  /** It came before any steering message, and lets nothing run, so such a message does not overtake it. */
  goesFirst: boolean;
}

/** Opens a task's rounds, takes in replies, and gives each reply one verdict. */
export class Rounds {
  readonly #task: Pick<WorkflowState, 'published'>;
  readonly #state: RoundsState;
  readonly #publisher: Publisher;
  readonly #deps: Dependencies;
  #openedAt = 0;
  #pause: Pause<unknown> | undefined;
  /** The replies that wait to be judged. Absent while no round is open. */
  #queue: QueuedReply[] | undefined;

  constructor(task: Pick<WorkflowState, 'rounds' | 'published'>, deps: Dependencies) {
    this.#task = task;
    this.#state = task.rounds;
    this.#publisher = deps.publisher;
    this.#deps = deps;
    if (task.rounds.open) this.#queue = [];
  }

  /** What a new run starts from. */
  carried(): RoundsState {
    if (!this.#pause) return this.#state;
    return { ...this.#state, open: { openedAt: this.#openedAt, slots: this.#pause.saved() } };
  }

  hasBacklog(): boolean {
    return Boolean(this.#queue?.length);
  }

  /** The handler of the `reply` signal. A reply is never kept for a round that opens later. */
  receive(payload: unknown): void {
    const reply = readSignal(payload, ++this.#state.signals);
    if (!reply) {
      log.warn('Ignored a reply signal. To answer a question, send a JSON string.');
      return;
    }
    if (this.#state.replyIds.includes(reply.id)) return;
    this.#state.replyIds.push(reply.id);
    const rounded = this.#deps.rules.refusesLongNumbers && mayBeRounded(payload);
    const goesFirst = this.#deps.steering.unread().length === 0 && !givesConsent(reply);
    const { mirror } = this.#deps;
    if (this.#queue && !rounded) this.#queue.push({ signal: reply, goesFirst });
    else if (mirror.round && !rounded) mirror.pass(reply, mirror.round);
    else this.#refuse(reply, rounded ? MAYBE_ROUNDED : NOT_WAITING);
  }

  /**
   * Opens a round and waits, for a month if need be, until it is settled. In a run that was handed an
   * open round, the first call must bring that round's inquiries again, and takes the wait up.
   */
  async ask<T>(
    inquiries: Inquiry<T>[],
    policy: WaitPolicy,
    { onSettled, onStop, watch }: AskOptions<T> = {},
  ): Promise<PauseResult<T>> {
    const { continuation, steering, lastStep, rules } = this.#deps;
    const isSteered = (): boolean => steering.unread().length > 0;
    if (!this.#state.open) {
      stopIfCanceled();
      if (isSteered() && inquiries.every((inquiry) => 'withdrawn' in inquiry)) {
        return { values: inquiries.map(({ withdrawn }) => withdrawn as T), timedOut: false };
      }
    }
    const queue = this.#queue ?? [];
    this.#queue = queue;
    const pause = this.#open(inquiries, policy);
    const withdraws = (): boolean => isSteered() && pause.withdrawable().length > 0;
    const hasWork = (): boolean => queue.length > 0 || withdraws();

    const escalate = pause.round.roundId in this.#state.escalations ? undefined : policy.escalate;
    let escalation = escalate && { ...escalate, at: this.#openedAt + escalate.afterSecs * 1000 };
    try {
      while (!pause.result) {
        await pace(rules.publishesChanges ? this.#publisher.latest : pause.round);
        const woken = (): boolean => hasWork() || continuation.isDue() || isNearHistoryLimit();
        await until(
          woken,
          pause.round,
          Math.min(escalation?.at ?? Infinity, watch?.dueAt() ?? Infinity),
        );
        stopIfCanceled();
        if (!continuation.isDue()) stopNearHistoryLimit();
        // Replies go first: after a time with no worker, those sent in time arrive with the timer.
        const place = withdraws() ? queue.findIndex(({ goesFirst }) => goesFirst) : 0;
        const [reply] = place < 0 ? [] : queue.splice(place, 1);
        if (reply) await this.#judge(pause, reply.signal, onSettled);
        else if (withdraws()) this.#withdraw(pause);
        else if (continuation.isDue()) await continuation.leave();
        else if (watch && watch.dueAt() <= Date.now() && Date.now() < closesAt(pause.round)) {
          if ((await watch.shouldWithdraw()) && queue.length === 0) this.#withdraw(pause);
        } else if (
          escalation &&
          escalation.at <= Date.now() &&
          Date.now() < closesAt(pause.round)
        ) {
          this.#escalate(pause, escalation.roles);
          escalation = undefined;
        } else this.#expire(pause);
      }
      for (const { signal } of queue) this.#refuse(signal, NOT_WAITING);
      if (pause.result.timedOut) lastStep.keep();
      return pause.result;
    } catch (error) {
      if (error instanceof HistoryLimit) lastStep.keep();
      onStop?.(pause.values);
      throw error;
    } finally {
      this.#queue = undefined;
      this.#pause = undefined;
    }
  }

  /** All that a worker needs to tell whether an approval would meet another gate. */
  consentOf({ gate, settlement, standing }: NonNullable<CallBase['approval']>): Consent {
    const { roundId, by } = settlement;
    return {
      terms: termsOf(gate),
      standing,
      approvers: this.#state.people.filter(({ id }) => by.includes(id)),
      escalatedTo: this.#state.escalations[roundId] ?? [],
    };
  }

  #open<T>(inquiries: Inquiry<T>[], policy: WaitPolicy): Pause<T> {
    const { open } = this.#state;
    const { status } = this.#task.published;
    const roundId = `rnd_${open ? this.#state.opened : ++this.#state.opened}`;
    this.#openedAt = open?.openedAt ?? Date.now();
    const terms = { roundId, requester: this.#deps.requester, policy, now: this.#openedAt };
    const pause = new Pause(inquiries, terms);
    this.#pause = pause;
    this.#state.open = undefined;
    if (open && status.state === 'input-required') pause.restore(status.round, open.slots);
    else this.#publisher.publish(statusOf(pause), { facts: requested(pause.round, []) });
    return pause;
  }

  async #judge<T>(
    pause: Pause<T>,
    signal: Reply | BareReply,
    onSettled: AskOptions<T>['onSettled'],
  ): Promise<void> {
    const { roundId, requests: before } = pause.round;
    const reply = 'text' in signal ? pinBareReply(signal, pause.round, Date.now()) : signal;
    if ('kind' in reply) return this.#refuse(signal, reply);
    const ruling = await pause.hear(reply);
    if ('refusal' in ruling) return this.#refuse(signal, ruling.refusal);

    const { id, roles } = reply.actor;
    this.#state.people = [...this.#state.people.filter((each) => each.id !== id), { id, roles }];
    for (const answer of ruling.answers) {
      this.#meter(answer.request, answer.response.action);
      this.#publisher.noteAnswer(answer, displayName(reply.actor));
      this.#deps.parent.tellOfAnswer(answer, reply);
    }
    const facts: Fact[] = ruling.answers.map(({ request: { key }, response: { action } }) => ({
      type: 'input.answered',
      roundId,
      key,
      action,
    }));
    facts.push(...requested(pause.round, before));
    this.#publisher.publish(statusOf(pause), { verdict: { replyId: signal.id }, facts });
    for (const value of ruling.values) onSettled?.(value);
  }

  #withdraw<T>(pause: Pause<T>): void {
    const { roundId } = pause.round;
    const by = this.#deps.steering.unread()[0]?.by;
    const withdrawn = pause.withdraw();
    for (const request of withdrawn) this.#meter(request, 'withdrawn');
    const facts = withdrawn.map(({ key }): Fact => ({ type: 'input.withdrawn', roundId, key, by }));
    this.#publisher.publish(statusOf(pause), { facts });
  }

  #expire<T>(pause: Pause<T>): void {
    const { roundId } = pause.round;
    const expired = pause.expire(Date.now() - GRACE_MS);
    if (expired.length === 0) return;
    for (const request of expired) this.#meter(request, 'expired');
    const facts = expired.map(({ key }): Fact => ({ type: 'input.expired', roundId, key }));
    this.#publisher.publish(statusOf(pause), { facts });
  }

  #escalate<T>(pause: Pause<T>, roles: string[]): void {
    pause.escalate(roles);
    const { roundId, requests } = pause.round;
    this.#state.escalations[roundId] = roles;
    const keys = requests.map(({ key }) => key);
    const fact: Fact = { type: 'input.escalated', roundId, keys, roles };
    this.#publisher.publish(statusOf(pause), { facts: [fact] });
  }

  #meter({ kind }: RoundRequest, action: Settled['action']): void {
    meter.requestClosed({ kind, action, waitedMs: Date.now() - this.#openedAt });
  }

  #refuse({ id }: Reply | BareReply, refusal: Refusal): void {
    this.#publisher.publish(undefined, { verdict: { replyId: id, refusal } });
  }
}

/** Waits for `ready`, or for the round's next deadline, or until `wakeAt`. */
async function until(ready: () => boolean, round: Round, wakeAt: number): Promise<unknown> {
  if (ready()) return undefined;
  const summary = `Waiting for ${markdownLine(round.requests[0]?.prompt ?? '', 80)}`;
  return untilOr(ready, Math.min(closesAt(round), wakeAt), summary);
}

function givesConsent(reply: Reply | BareReply): boolean {
  if ('text' in reply) return false;
  return Object.values(reply.responses).some(
    ({ action }) => action === 'approve' || action === 'edit',
  );
}

function closesAt({ expiresAt }: Round): number {
  return expiresAt ? Date.parse(expiresAt) + GRACE_MS : Infinity;
}

function statusOf<T>({ result, round }: Pause<T>): LiveStatus {
  return result ? { state: 'working' } : { state: 'input-required', round };
}
