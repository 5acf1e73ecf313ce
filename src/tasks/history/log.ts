import { type AuditEntry, RUNTIME_ACTOR } from '../../core/audit.js';
import { type Attribution, actedBy, type Caller, TEMPORAL_ACTOR } from '../../core/caller.js';
import type { Note } from '../../core/notes.js';
import { CALLER_IDENTITY } from '../../core/protocol.js';
import { type BareReply, type Refusal, type Reply, readSignal } from '../../core/reply.js';
import type { RoundRequest } from '../../core/round.js';
import { hideSecrets } from '../../core/round.js';
import { type Fact, type PublishedStatus, type Snapshot, statusIn } from '../../core/snapshot.js';
import { addSpend, NOTHING_SPENT, spendOf } from '../../core/spending.js';
import { hasEnded, type Status, type TaskInput } from '../../core/task.js';
import { UngatedCalls } from './calls.js';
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

/** All that the history of one run of a task says, folded event by event. Reading it needs no worker. */
export class TaskLog {
  input: TaskInput | undefined;
  firstRunId = '';
  /** Set if the run continued from another. */
  previousRunId: string | undefined;
  /** Set once the run has continued as new. */
  nextRunId: string | undefined;
  /** Nothing more will be added to the run's history. */
  closed = false;
  /** Every status that the task has had, in order. */
  readonly updates: Status[] = [];
  /** By id, in order of arrival. */
  readonly replies = new Map<string, LoggedReply>();
  /** The run's audit trail. It only grows. `trailOf` adds what was noted after the run had closed. */
  readonly entries: AuditEntry[] = [];
  /** The entries by which a courier counts its place: all but those of notes and of ungated calls. */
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
  readonly #calls = new UngatedCalls((entry) => this.entries.push(entry));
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
        this.firstRunId = event.firstRunId;
        this.previousRunId = event.previousRunId;
        if (event.input.push)
          this.#noted({ id: 'first', type: 'push.set', config: event.input.push });
        this.updates.push({ state: 'submitted', at });
        this.#record({ type: 'task.started', at, ...actedBy(event.input.caller) });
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
        this.#calls.turnEnded(at);
        break;
      case 'call-scheduled':
        this.#calls.scheduled(event.call, event);
        break;
      case 'activity-closed':
        this.steps++;
        if (event.spent) this.spent = addSpend(this.spent, event.spent);
        if (this.modelCall?.eventId === event.scheduledEventId) this.modelCall = undefined;
        if (event.end) this.#calls.closed(event.scheduledEventId, event.end, at);
        break;
      case 'continued':
        this.closed = true;
        this.nextRunId = event.nextRunId;
        break;
      case 'ended': {
        this.closed = event.closes;
        if (event.closes) this.#calls.turnEnded(at);
        if (this.ended) break;
        const { outcome, identity } = event;
        const message = outcome.state === 'completed' ? undefined : outcome.message;
        this.modelCall = undefined;
        this.updates.push({ ...outcome, at });
        this.#record({
          type: 'task.ended',
          at,
          ...stoppedBy(identity),
          state: outcome.state,
          message,
        });
      }
    }
  }

  #record(...entries: AuditEntry[]): void {
    this.trail.push(...entries);
    this.entries.push(...entries);
  }

  #noted(note: Note): void {
    if (this.notes.has(note.id)) return;
    this.notes.set(note.id, { note, update: this.updates.length });
    this.entries.push(...entriesOf(note));
    this.spent = addSpend(this.spent, spendOf(note) ?? NOTHING_SPENT);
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
      this.#record({ type: 'input.refused', at, ...actedBy(actorOf(reply.signal)), message });
    }

    const open = status?.state === 'input-required' ? status.round : undefined;
    for (const fact of facts) {
      // An answer is recorded with the request as it stood before, a new request as it stands now.
      if ('keys' in fact) {
        const { keys, ...what } = fact;
        const requests = open?.requests.filter(({ key }) => keys.includes(key)) ?? [];
        this.#record(
          ...requests.map((request) => ({ ...what, at, actor: RUNTIME_ACTOR, request })),
        );
      } else {
        const entry = this.#entryFor(fact, at, reply?.signal);
        if (entry) this.#record(entry);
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
    if (this.input?.format === 1 && request.kind === 'approval' && given?.action === 'approve') {
      this.#calls.approved(request);
    }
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

/** What a note adds to the trail. */
export function entriesOf(note: Note): AuditEntry[] {
  if (note.type === 'comment.added') return [note];
  if (note.type !== 'delivery.abandoned') return [];
  const { id: _, ...entry } = note;
  return [{ ...entry, actor: RUNTIME_ACTOR }];
}

/** How many notes of a type the task has had. */
export function countOf(notes: Map<string, LoggedNote>, type: Note['type']): number {
  return [...notes.values()].filter(({ note }) => note.type === type).length;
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
