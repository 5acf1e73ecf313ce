import { withRoles } from './access.js';
import { jsonBytes } from './json.js';
import { type CountedResponse, judge } from './judge.js';
import { formatBytes, LIMITS } from './limits.js';
import type { Refusal, Reply } from './reply.js';
import {
  type Draft,
  excluding,
  freeKey,
  isExpired,
  openRound,
  type Round,
  type RoundRequest,
  type RoundResponse,
  type Settlement,
  type WaitPolicy,
  withRequests,
} from './round.js';

/** Something that a task needs from a person, and what each way of answering would mean to it. */
export interface Inquiry<T> {
  draft: Draft;
  /** Must change nothing: another response of the same reply may yet be refused. */
  interpret(response: RoundResponse, settlement: Settlement): Meaning<T> | Promise<Meaning<T>>;
  /** The value if no one answers. */
  unanswered: T;
  /** The value if a steering message withdraws the request. One that lacks this stays open. */
  withdrawn?: T;
  /** For an inquiry that may be a `next`: itself as JSON, and the way to make another from such JSON. */
  source?: unknown;
  restore?(source: unknown): Inquiry<T>;
}

export type Meaning<T> =
  | { value: T }
  /** The response cannot be used. Its reply is refused, and the request stays open. */
  | { problem: string }
  /** The response calls for a changed request, which takes the old one's place under a new key. */
  | { next: Inquiry<T> };

export interface PauseResult<T> {
  /** One for each inquiry, in order. */
  values: T[];
  /** A request expired under `fail`, so nothing in the round may be acted on. */
  timedOut: boolean;
}

export interface PauseTerms {
  roundId: string;
  requester: string;
  policy: WaitPolicy;
  now: number;
}

interface Slot<T> {
  inquiry: Inquiry<T>;
  key: string;
  /** Set once the request has been answered or withdrawn. */
  settled?: { value: T };
  /** The inquiry has taken the place of the one that the round began with. */
  isNext?: boolean;
}

/** What has become of one inquiry, as JSON. */
export interface SavedSlot {
  key: string;
  value?: unknown;
  source?: unknown;
}

/** A round from its opening until it is settled. It knows no clock and no Temporal. */
export class Pause<T> {
  #round: Round;
  #timedOut = false;
  readonly #slots: Slot<T>[];
  readonly #requester: string;

  constructor(inquiries: Inquiry<T>[], { roundId, requester, policy, now }: PauseTerms) {
    const drafts = inquiries.map(({ draft }) => draft);
    this.#round = openRound(roundId, drafts, policy, now);
    this.#requester = requester;
    this.#slots = inquiries.map((inquiry, index) => ({
      inquiry,
      key: (this.#round.requests[index] as RoundRequest).key,
    }));
  }

  get round(): Round {
    return this.#round;
  }

  /** One for each inquiry, in order: what its answer means, or else its value for no answer. */
  get values(): T[] {
    return this.#slots.map(({ settled, inquiry }) =>
      settled ? settled.value : inquiry.unanswered,
    );
  }

  /** Absent while something is still open. */
  get result(): PauseResult<T> | undefined {
    if (!this.#timedOut && this.#round.requests.length > 0) return undefined;
    return { values: this.values, timedOut: this.#timedOut };
  }

  /** With the round, all that `restore` needs to bring a new pause of the same inquiries this far. */
  saved(): SavedSlot[] {
    return this.#slots.map(({ key, settled, inquiry, isNext }) => ({
      key,
      ...(settled ?? (isNext && { source: inquiry.source })),
    }));
  }

  restore(round: Round, saved: SavedSlot[]): void {
    this.#round = round;
    for (const [index, slot] of this.#slots.entries()) {
      const { key, value, source } = saved[index] as SavedSlot;
      slot.key = key;
      if (value !== undefined) slot.settled = { value: value as T };
      if (source) Object.assign(slot, { inquiry: slot.inquiry.restore?.(source), isNext: true });
    }
  }

  /** Applies the whole reply or none of it. `values` are those that it settled. Calls must not overlap. */
  async hear(
    reply: Reply,
  ): Promise<{ refusal: Refusal } | { answers: CountedResponse[]; values: T[] }> {
    const ruling = judge(this.#round, reply, this.#requester);
    if ('refusal' in ruling) return ruling;

    const values: T[] = [];
    const changes: (() => void)[] = [];
    const open: Draft[] = [...ruling.round.requests];
    for (const { request, response, settledBy, always } of ruling.answers) {
      if (!settledBy) continue;
      const slot = this.#slotOf(request.key);
      const meaning = await slot.inquiry.interpret(response, {
        roundId: reply.roundId,
        key: request.key,
        by: settledBy,
        ...(always && { always }),
      });
      if ('problem' in meaning) {
        return { refusal: { kind: 'invalid', message: `"${request.key}": ${meaning.problem}` } };
      }
      if ('next' in meaning) open.push(meaning.next.draft);
      else values.push(meaning.value);
      changes.push(() => {
        if ('value' in meaning) slot.settled = meaning;
        else this.#askAgain(slot, meaning.next, request);
      });
    }
    if (open.length > ruling.round.requests.length && jsonBytes(open) > LIMITS.roundBytes) {
      const message = `That edit takes the round past its limit of ${formatBytes(LIMITS.roundBytes)}.`;
      return { refusal: { kind: 'invalid', message } };
    }
    this.#round = ruling.round;
    for (const change of changes) change();
    return { answers: ruling.answers, values };
  }

  /** Closes the requests whose time is up, and returns them. */
  expire(now: number): RoundRequest[] {
    const expired = this.#round.requests.filter((request) => isExpired(request, now));
    this.#timedOut ||= expired.some(({ onTimeout }) => onTimeout === 'fail');
    this.#close(expired, 'expired');
    return expired;
  }

  /** The open requests that a steering message would withdraw. */
  withdrawable(): RoundRequest[] {
    return this.#round.requests.filter(({ key }) => 'withdrawn' in this.#slotOf(key).inquiry);
  }

  /** Closes those requests, and returns them. */
  withdraw(): RoundRequest[] {
    const withdrawn = this.withdrawable();
    for (const slot of withdrawn.map(({ key }) => this.#slotOf(key))) {
      slot.settled = { value: slot.inquiry.withdrawn as T };
    }
    this.#close(withdrawn, 'withdrawn');
    return withdrawn;
  }

  /** Lets further roles answer the open requests. */
  escalate(roles: string[]): void {
    const requests = this.#round.requests.map((request) => withRoles(request, roles));
    this.#round = withRequests(this.#round, requests);
  }

  #slotOf(key: string): Slot<T> {
    return this.#slots.find((slot) => slot.key === key) as Slot<T>;
  }

  #close(requests: RoundRequest[], action: 'expired' | 'withdrawn'): void {
    this.#round = withRequests(
      this.#round,
      this.#round.requests.filter((request) => !requests.includes(request)),
      requests.map(({ key }) => ({ key, action })),
    );
  }

  /** The new key keeps answers that are in flight for the old request from landing on this one. */
  #askAgain(slot: Slot<T>, inquiry: Inquiry<T>, old: RoundRequest): void {
    const { requests, settled = [] } = this.#round;
    const { timeoutSecs: _, ...draft } = inquiry.draft;
    const key = freeKey(draft.key, new Set([...requests, ...settled].map((entry) => entry.key)));
    Object.assign(slot, { inquiry, key, isNext: true });

    const { expiresAt, onTimeout, roles } = old;
    const terms = old.kind === 'approval' ? old : {};
    const request = excluding(
      { ...draft, key, expiresAt, onTimeout, ...(roles && { roles }) },
      terms,
    );
    const place = (of: RoundRequest): number =>
      this.#slots.findIndex((each) => each.key === of.key);
    this.#round = withRequests(
      this.#round,
      [...requests, request].sort((a, b) => place(a) - place(b)),
    );
  }
}
