import { type AuditEntry, RUNTIME_ACTOR } from '../../core/audit.js';
import { type Attribution, actedBy, type Caller, TEMPORAL_ACTOR } from '../../core/caller.js';
import type { CarriedState } from '../../core/carried.js';
import type { FileRef } from '../../core/files.js';
import { firstNotes, type Note } from '../../core/notes.js';
import { CALLBACK_SIGNAL, CALLER_IDENTITY, type Commands } from '../../core/protocol.js';
import { type BareReply, type Refusal, type Reply, readSignal } from '../../core/reply.js';
import type { RoundRequest } from '../../core/round.js';
import { hideSecrets } from '../../core/round.js';
import { type Fact, type PublishedStatus, type Snapshot, statusIn } from '../../core/snapshot.js';
import { addSpend, NOTHING_SPENT, spendOf } from '../../core/spending.js';
import { type Grant, hasEnded, type Status, type TaskInput } from '../../core/task.js';
import { Calls } from './calls.js';
import type { TaskEvent } from './events.js';

export interface LoggedReply {
  signal: Reply | BareReply;
  /** Absent until a worker has judged it. */
  verdict?: LoggedVerdict;
}

export interface LoggedVerdict {
  refusal?: Refusal;
  /** The place in `updates` that it led to. */
  update: number;
}

export interface LoggedNote {
  note: Note;
  /** The place in `updates` of the first status that came after it. */
  update: number;
  /** It was written in an earlier run. */
  inherited?: true;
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
  /** Every status of the run, in order. In a later run, the first is the one that it was handed. */
  readonly updates: Status[] = [];
  /** By id, in order of arrival. */
  readonly replies = new Map<string, LoggedReply>();
  /** The run's audit trail. It only grows. `trailOf` adds what was noted after the run had closed. */
  readonly entries: AuditEntry[] = [];
  /** The entries by which a courier counts its place: all but those of notes and of ungated calls. */
  readonly trail: AuditEntry[] = [];
  /** By id, in order of arrival. */
  readonly notes = new Map<string, LoggedNote>();
  readonly calls = new Calls((entry) => this.entries.push(entry));
  grants: Grant[] = [];
  /** The task's files, once a tool has attached one in this run. */
  files: FileRef[] | undefined;
  /** The model activity that is under way. */
  modelCall: { activityId: string; eventId: number } | undefined;
  /** How many activities have begun a model turn or come to an end. */
  steps = 0;
  /** What the task's model calls have cost. */
  spent = NOTHING_SPENT;
  #signals = 0;
  /** The steering messages, revocations and callbacks of this run, by id. */
  readonly #commands = new Map<string, { name: keyof Commands; verdict?: LoggedVerdict }>();
  /** The signals of earlier runs that a repeat must still be told from, by id. */
  readonly #inherited = new Map<string, { verdict?: LoggedVerdict }>();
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

  /** 0 for the task's first run. */
  get runNumber(): number {
    return this.input?.continued?.runNumber ?? 0;
  }

  /** Where the run's own entries begin in the transcript. */
  get firstPosition(): number {
    return this.input?.continued?.state.conversation.nextPosition ?? 0;
  }

  /** The requests that were open when the run began, as entries from when their round was opened. */
  get handedRequests(): AuditEntry[] {
    const { published, rounds } = this.input?.continued?.state ?? {};
    if (published?.status.state !== 'input-required' || !rounds?.open) return [];
    const { roundId, requests } = published.status.round;
    const at = new Date(rounds.open.openedAt).toISOString();
    return requests.map((request) => ({
      type: 'input.requested',
      at,
      actor: RUNTIME_ACTOR,
      roundId,
      request,
    }));
  }

  /** Whether a reply or a command with this id has been stored. */
  hasHeard(id: string): boolean {
    return this.replies.has(id) || this.#commands.has(id) || this.#inherited.has(id);
  }

  verdictOn(id: string): LoggedVerdict | undefined {
    return (this.#inherited.get(id) ?? this.replies.get(id) ?? this.#commands.get(id))?.verdict;
  }

  countOfCommands(name: keyof Commands): number {
    return [...this.#commands.values()].filter((command) => command.name === name).length;
  }

  apply(event: TaskEvent): void {
    const { at } = event;
    switch (event.type) {
      case 'started':
        this.input = event.input;
        this.firstRunId = event.firstRunId;
        this.previousRunId = event.previousRunId;
        if (event.input.continued) this.#inherit(event.input.continued.state);
        else this.#begin(event.input, at);
        break;
      case 'published':
        this.#published(event.snapshot);
        break;
      case 'signaled': {
        const signal = readSignal(event.payload, ++this.#signals);
        if (signal && !this.hasHeard(signal.id)) this.replies.set(signal.id, { signal });
        break;
      }
      case 'commanded':
        if (this.hasHeard(event.id)) break;
        this.#commands.set(event.id, { name: event.name });
        if (event.name === CALLBACK_SIGNAL) this.calls.callbacksSinceRun++;
        break;
      case 'noted':
        this.#noted(event.note);
        break;
      case 'model-called':
        this.steps++;
        this.modelCall = event;
        this.calls.turnEnded(at);
        break;
      case 'call-scheduled':
        this.calls.scheduled(event.call, event);
        break;
      case 'activity-closed':
        this.steps++;
        if (event.spent) this.spent = addSpend(this.spent, event.spent);
        if (this.modelCall?.eventId === event.scheduledEventId) this.modelCall = undefined;
        if (event.end) this.calls.closed(event.scheduledEventId, event.end, at);
        break;
      case 'continued':
        this.closed = true;
        this.nextRunId = event.nextRunId;
        break;
      case 'ended': {
        this.closed = event.closes;
        if (event.closes) this.calls.turnEnded(at);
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

  #begin({ push, caller, retry, retryOf, parentId, files, work }: TaskInput, at: string): void {
    for (const note of firstNotes(push)) this.#noted(note);
    this.spent = retry?.spent ?? this.spent;
    this.updates.push({ state: 'submitted', at });
    const by = retry?.by ?? actedBy(caller);
    this.#record({
      type: 'task.started',
      at,
      ...by,
      ...(retryOf && { retryOf }),
      ...(parentId && { parentId }),
      ...(files && { files }),
    });
    const { conversation = [] } = work && 'requests' in work ? work : {};
    if (conversation.length > 0) {
      this.entries.push({ type: 'conversation.reported', at, ...by, conversation });
    }
  }

  #inherit(state: CarriedState): void {
    const { published, rounds, conversation, grants, notes, commandIds, passed = [] } = state;
    this.#memoStatus = published.status as PublishedStatus;
    this.updates.push(published.status);
    this.#show(published.status);
    this.#signals = rounds.signals;
    this.spent = conversation.spent;
    this.grants = grants.map(({ tool, by, at }) => ({ tool, by, at }));
    this.calls.inherit(state);
    for (const note of notes) this.notes.set(note.id, { note, update: 1, inherited: true });
    const refusals = new Map(published.refusals);
    for (const id of [...rounds.replyIds, ...commandIds]) {
      this.#inherited.set(id, { verdict: { refusal: refusals.get(id), update: 0 } });
    }
    for (const { id } of passed) this.#inherited.set(id, {});
  }

  #show(status: Status | undefined): void {
    if (status?.state !== 'input-required') return;
    const { roundId, requests } = status.round;
    for (const request of requests) this.#shown.set(`${roundId} ${request.key}`, request);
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
    this.grants = update.grants ?? this.grants;
    this.files = update.files ?? this.files;
    const { at = '', verdict, facts = [] } = update.news ?? {};
    const reply = verdict && this.replies.get(verdict.replyId);
    const judged = reply ?? (verdict && this.#awaiting(verdict.replyId));
    // Readers have been told that the task ended, and that whatever had no verdict came too late.
    if (judged && verdict && (reply || !this.ended))
      judged.verdict = { refusal: verdict.refusal, update: this.updates.length - 1 };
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
    this.#show(status);
  }

  /** A command of this run, or a reply that an earlier run had passed down. */
  #awaiting(id: string): { verdict?: LoggedVerdict } | undefined {
    const inherited = this.#inherited.get(id);
    return inherited && !inherited.verdict ? inherited : this.#commands.get(id);
  }

  #entryFor(
    fact: Exclude<Fact, { keys: string[] }>,
    at: string,
    signal: Reply | BareReply | undefined,
  ): AuditEntry | undefined {
    if (!('key' in fact)) return { actor: RUNTIME_ACTOR, ...fact, at };
    const { roundId, key } = fact;
    const request = this.#shown.get(`${roundId} ${key}`);
    if (!request) return undefined;
    if (fact.type === 'input.expired')
      return { type: fact.type, at, actor: RUNTIME_ACTOR, roundId, request };
    if (fact.type === 'input.withdrawn') {
      return { type: fact.type, at, actor: RUNTIME_ACTOR, ...fact.by, roundId, request };
    }
    if (fact.answer) {
      const { by, at, response } = fact.answer;
      return { type: fact.type, at, ...by, roundId, request, response };
    }
    if (!signal) return undefined;

    const given =
      'text' in signal ? { action: 'respond' as const, text: signal.text } : signal.responses[key];
    if (this.input?.format === 1 && request.kind === 'approval' && given?.action === 'approve') {
      this.calls.approved(request);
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
  if (note.type === 'comment.added' || note.type === 'outcome.reported') return [note];
  if (note.type === 'task.retried') {
    const { id: retryId, ...entry } = note;
    return [{ ...entry, retryId }];
  }
  if (note.type !== 'delivery.abandoned') return [];
  const { id: _, ...entry } = note;
  return [{ ...entry, actor: RUNTIME_ACTOR }];
}

/** How many notes of a type the task has had. */
export function countOf(notes: Map<string, LoggedNote>, type: Note['type']): number {
  return [...notes.values()].filter(({ note }) => ('was' in note ? note.was : note.type) === type)
    .length;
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
