import { type AuditEntry, RUNTIME_ACTOR } from '../../core/audit.js';
import { type Attribution, actedBy, type Caller, TEMPORAL_ACTOR } from '../../core/caller.js';
import type { Note } from '../../core/notes.js';
import { CALLER_IDENTITY } from '../../core/protocol.js';
import { type BareReply, type Refusal, type Reply, readSignal } from '../../core/reply.js';
import type { RoundRequest } from '../../core/round.js';
import { hideSecrets } from '../../core/round.js';
import { type Fact, type PublishedStatus, type Snapshot, statusIn } from '../../core/snapshot.js';
import { addSpend, NOTHING_SPENT } from '../../core/spending.js';
import { hasEnded, type Status, type TaskInput } from '../../core/task.js';
import type { TaskEvent } from './events.js';

export interface LoggedReply {
  signal: Reply | BareReply;
  /** Absent until a worker has judged it. `update` is the place in `updates` that it led to. */
  verdict?: { refusal?: Refusal; update: number };
}

export interface LoggedNote {
  note: Note;
  /** The place in `updates` of the first status that came after it. */
  update: number;
}

/** All that a task's history says, folded event by event. Reading it needs no worker. */
export class TaskLog {
  input: TaskInput | undefined;
  /** Every status that the task has had, in order. */
  readonly updates: Status[] = [];
  /** By id, in order of arrival. */
  readonly replies = new Map<string, LoggedReply>();
  /** It only grows. `trailOf` adds the deliveries that were given up. */
  readonly trail: AuditEntry[] = [];
  /** By id, in order of arrival. */
  readonly notes = new Map<string, LoggedNote>();
  /** The model activity that is under way. */
  modelCall: { activityId: string; eventId: number } | undefined;
  /** How many activities have begun a model turn or come to an end. */
  steps = 0;
  /** What the task's model calls have cost. */
  spent = NOTHING_SPENT;
  #signals = 0;
  /** The latest status in the memo, which may have moved on after a cancel. */
  #memoStatus: PublishedStatus = { state: 'submitted', at: '' };
  /** Each request as it was last published, by round and key. */
  readonly #shown = new Map<string, RoundRequest>();

  get status(): Status | undefined {
    return this.updates.at(-1);
  }

  get ended(): boolean {
    return this.status !== undefined && hasEnded(this.status);
  }

  apply(event: TaskEvent): void {
    const { at } = event;
    switch (event.type) {
      case 'started':
        this.input = event.input;
        if (event.input.push)
          this.#noted({ id: 'first', type: 'push.set', config: event.input.push });
        this.updates.push({ state: 'submitted', at });
        this.trail.push({ type: 'task.started', at, ...actedBy(event.input.caller) });
        break;
      case 'published':
        this.#published(event.snapshot);
        break;
      case 'signaled': {
        const signal = readSignal(event.payload, ++this.#signals);
        if (signal && !this.replies.has(signal.id)) this.replies.set(signal.id, { signal });
        break;
      }
      case 'noted':
        this.#noted(event.note);
        break;
      case 'model-called':
        this.steps++;
        this.modelCall = event;
        break;
      case 'activity-closed':
        this.steps++;
        if (event.spent) this.spent = addSpend(this.spent, event.spent);
        if (this.modelCall?.eventId === event.scheduledEventId) this.modelCall = undefined;
        break;
      case 'ended': {
        if (this.ended) break;
        const { outcome, identity } = event;
        const message = outcome.state === 'completed' ? undefined : outcome.message;
        this.modelCall = undefined;
        this.updates.push({ ...outcome, at });
        this.trail.push({
          type: 'task.ended',
          at,
          ...stoppedBy(identity),
          state: outcome.state,
          message,
        });
      }
    }
  }

  #noted(note: Note): void {
    if (!this.notes.has(note.id)) this.notes.set(note.id, { note, update: this.updates.length });
  }

  #published(update: Partial<Snapshot>): void {
    const before = this.#memoStatus;
    this.#memoStatus = statusIn(update, before);
    const status = this.#memoStatus === before ? undefined : this.#memoStatus;
    if (status && !this.ended) this.updates.push(status);
    const { at = '', verdict, facts = [] } = update.news ?? {};
    const reply = verdict && this.replies.get(verdict.replyId);
    if (reply) reply.verdict = { refusal: verdict.refusal, update: this.updates.length - 1 };
    if (reply && verdict.refusal) {
      const { message } = verdict.refusal;
      this.trail.push({ type: 'input.refused', at, ...actedBy(actorOf(reply.signal)), message });
    }

    const open = status?.state === 'input-required' ? status.round : undefined;
    for (const fact of facts) {
      // An answer is recorded with the request as it stood before, a new request as it stands now.
      if ('keys' in fact) {
        const { keys, ...what } = fact;
        const requests = open?.requests.filter(({ key }) => keys.includes(key)) ?? [];
        this.trail.push(
          ...requests.map((request) => ({ ...what, at, actor: RUNTIME_ACTOR, request })),
        );
      } else {
        const entry = this.#entryFor(fact, at, reply?.signal);
        if (entry) this.trail.push(entry);
      }
    }
    for (const request of open?.requests ?? [])
      this.#shown.set(`${open?.roundId} ${request.key}`, request);
  }

  #entryFor(
    fact: Exclude<Fact, { keys: string[] }>,
    at: string,
    signal: Reply | BareReply | undefined,
  ): AuditEntry | undefined {
    if (fact.type !== 'input.answered' && fact.type !== 'input.expired') {
      return { actor: RUNTIME_ACTOR, ...fact, at };
    }
    const { roundId, key } = fact;
    const request = this.#shown.get(`${roundId} ${key}`);
    if (!request) return undefined;
    if (fact.type === 'input.expired')
      return { type: fact.type, at, actor: RUNTIME_ACTOR, roundId, request };
    if (!signal) return undefined;

    const given =
      'text' in signal ? { action: 'respond' as const, text: signal.text } : signal.responses[key];
    return (
      given && {
        type: fact.type,
        at: 'text' in signal ? at : signal.receivedAt,
        ...actedBy(actorOf(signal)),
        roundId,
        request,
        response: hideSecrets(request, given),
      }
    );
  }
}

function actorOf(signal: Reply | BareReply): Caller {
  return 'actor' in signal ? signal.actor : TEMPORAL_ACTOR;
}

function stoppedBy(identity: string | undefined): Attribution {
  if (identity === undefined) return { actor: RUNTIME_ACTOR };
  if (!identity.startsWith(CALLER_IDENTITY)) return actedBy(TEMPORAL_ACTOR);
  const fields = new URLSearchParams(identity.slice(CALLER_IDENTITY.length));
  return actedBy({ id: TEMPORAL_ACTOR.id, ...Object.fromEntries(fields) });
}
