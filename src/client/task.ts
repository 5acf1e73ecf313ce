import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type {
  Acknowledgement,
  CommentAcknowledgement,
  NewComment,
  Person,
  SteeringAcknowledgement,
  TaskDetail,
  TaskEvent,
  TranscriptEntry,
  TranscriptPage,
} from '../core/api.js';
import type { FileRef } from '../core/files.js';
import type { Comment } from '../core/notes.js';
import type { Round, RoundResponse } from '../core/round.js';
import { hasEnded, type Outcome, type Task } from '../core/task.js';
import { Answerer, type InputHandler } from './answerer.js';
import type { CallOptions } from './api.js';
import { HoldpointError } from './errors.js';
import { type Link, statusIn } from './link.js';
import { warnOfUnknown } from './options.js';
import { Replies, type RespondOptions } from './replies.js';
import { commentsOf, filesOf } from './task-text.js';

/** An explanation may come after its task has ended, and so after the task's events. */
const EXPLANATION_POLL_MS = 500;

/** `key` and `roundId` name the one request that is meant. By default it is all that are open. */
export type AskOptions = RespondOptions & Pick<NewComment, 'key' | 'roundId'>;

/** How a task ended. A task that failed is a result too, not an error. */
export type TaskResult = Outcome & { at: string };

/** `next` is the `from` with which to ask for what is added later. `turns` and `usage` are the whole task's. */
export type Transcript = Omit<TranscriptPage, 'length'>;

export interface ResultOptions extends CallOptions {
  /** Answers the requests that this caller may answer, one at a time. */
  onInput?: InputHandler;
  /** Gets each event, before any handler is asked about it. */
  onEvent?(event: TaskEvent): unknown;
}

/** A task. Aborting a wait with its `signal` leaves the task as it is. */
export class TaskHandle {
  readonly #link: Link;
  readonly #replies: Replies;

  constructor(
    link: Link,
    readonly id: string,
  ) {
    this.#link = link;
    this.#replies = new Replies(link, id);
  }

  /** The task as it stands, with its audit trail. */
  get(options?: CallOptions): Promise<TaskDetail> {
    warnOfUnknown('get', options, ['signal']);
    return this.#link.call((api) => api.getTask(this.id, options), options);
  }

  /** The files that came with the task, and then those that its tools have given. */
  async files(options?: CallOptions): Promise<FileRef[]> {
    warnOfUnknown('files', options, ['signal']);
    return filesOf(await this.get({ signal: options?.signal }));
  }

  /** The bytes of one of its files. A name means the latest file of that name. */
  async download(file: Pick<FileRef, 'id'> | string, options?: CallOptions): Promise<Buffer> {
    warnOfUnknown('download', options, ['signal']);
    const found =
      typeof file === 'string'
        ? (await this.files({ signal: options?.signal })).findLast(({ name }) => name === file)
        : file;
    if (!found) {
      throw new HoldpointError('not-found', 0, `The task has no file ${JSON.stringify(file)}.`);
    }
    return Buffer.from(
      await this.#link.call((api) => api.download(this.id, found.id, options), options),
    );
  }

  /** The task as it stands, then all that follows until it ends. */
  events(options?: CallOptions): AsyncGenerator<TaskEvent> {
    warnOfUnknown('events', options, ['signal']);
    return this.#link.events(this.id, options);
  }

  /** The round, once it has a request that this handle has not answered. `undefined`: it ended. */
  async nextRound(options?: CallOptions): Promise<Round | undefined> {
    warnOfUnknown('nextRound', options, ['signal']);
    await this.#replies.settle(options?.signal);
    for await (const event of this.#link.events(this.id, options)) {
      const status = statusIn(event);
      if (status?.state !== 'input-required') continue;
      if (this.#replies.unanswered(status.round).length > 0) return status.round;
    }
    return undefined;
  }

  /** Answers some or all of a round's requests, by key. All of it counts, or none does. */
  respond(
    roundId: string,
    responses: Record<string, RoundResponse>,
    options?: RespondOptions,
  ): Promise<Acknowledgement> {
    warnOfUnknown('respond', options, ['idempotencyKey', 'signal']);
    return this.#replies.send(roundId, responses, options);
  }

  async result(options: ResultOptions = {}): Promise<TaskResult> {
    warnOfUnknown('result', options, ['onInput', 'onEvent', 'signal']);
    const { onInput, onEvent, signal } = options;
    const over = new AbortController();
    const waiting = { signal: signal ? AbortSignal.any([signal, over.signal]) : over.signal };
    const answerer =
      onInput &&
      new Answerer(onInput, {
        ...waiting,
        caller: (await this.#link.call((api) => api.session(waiting), waiting)).caller,
        replies: this.#replies,
        fail: (error) => over.abort(error),
      });
    try {
      for await (const event of this.events(waiting)) {
        await onEvent?.(event);
        answerer?.see(event);
        const status = statusIn(event);
        if (!status || !hasEnded(status)) continue;
        await answerer?.finish();
        return status;
      }
      throw new Error('The events ended before the task did.');
    } finally {
      over.abort();
    }
  }

  async cancel(options?: CallOptions): Promise<Task> {
    warnOfUnknown('cancel', options, ['signal']);
    return (await this.#link.call((api) => api.cancel(this.id, options), options)).task;
  }

  /** Names who is expected to answer, or with `null` no one. It gives them no right to. */
  assign(assignee: string | null, options?: CallOptions): Promise<Acknowledgement> {
    warnOfUnknown('assign', options, ['signal']);
    return this.#link.call((api) => api.assign(this.id, assignee, options), options);
  }

  /** The task, and then all that it has delegated to and the caller may see, each after its parent. */
  async tree(options?: CallOptions): Promise<Task[]> {
    warnOfUnknown('tree', options, ['signal']);
    return (await this.#link.call((api) => api.tree(this.id, options), options)).tasks;
  }

  /** The known people who can see the task, to assign it to. */
  async people(options?: CallOptions): Promise<Person[]> {
    warnOfUnknown('people', options, ['signal']);
    return (await this.#link.call((api) => api.people(this.id, options), options)).people;
  }

  /** Adds a comment to the trail, for those who oversee the task. It decides nothing, and the model never reads it. */
  comment(
    text: string,
    options: AskOptions & Pick<NewComment, 'ask'> = {},
  ): Promise<CommentAcknowledgement> {
    warnOfUnknown('comment', options, ['ask', 'key', 'roundId', 'idempotencyKey', 'signal']);
    const { ask, key, roundId, idempotencyKey = randomUUID(), signal } = options;
    const body = { text, ask, key, roundId, idempotencyKey };
    return this.#link.call((api) => api.comment(this.id, body, { signal }), { signal });
  }

  /**
   * Has the agent explain what it waits for, and waits for that. The text is the model's own claim.
   * With `failed`, it says why there is no explanation.
   */
  async askWhy(question = 'Why do you ask for this?', options: AskOptions = {}): Promise<Comment> {
    warnOfUnknown('askWhy', options, ['key', 'roundId', 'idempotencyKey', 'signal']);
    const { key, roundId, idempotencyKey, signal } = options;
    const { commentId } = await this.comment(question, {
      ask: true,
      key,
      roundId,
      idempotencyKey,
      signal,
    });
    for (;;) {
      const comments = commentsOf(await this.get({ signal }));
      const answer = comments.find(({ explains }) => explains === commentId);
      if (answer) return answer;
      await sleep(EXPLANATION_POLL_MS, undefined, { signal }).catch(() => signal?.throwIfAborted());
    }
  }

  /** Sends the agent a message, which it reads at its next turn. It withdraws open requests, and answers none. */
  steer(text: string, options: RespondOptions = {}): Promise<SteeringAcknowledgement> {
    warnOfUnknown('steer', options, ['idempotencyKey', 'signal']);
    const { idempotencyKey = randomUUID(), signal } = options;
    const body = { text, idempotencyKey };
    return this.#link.call((api) => api.steer(this.id, body, { signal }), { signal });
  }

  /** For whoever made an outside request: says what came of it. The trail marks that as their word alone. */
  report(key: string, outcome: string, options: RespondOptions = {}): Promise<Acknowledgement> {
    warnOfUnknown('report', options, ['idempotencyKey', 'signal']);
    const { idempotencyKey, signal } = options;
    const body = { key, outcome, idempotencyKey };
    return this.#link.call((api) => api.report(this.id, body, { signal }), { signal });
  }

  /** Ends the standing approval of a tool. */
  revoke(tool: string, options?: CallOptions): Promise<Acknowledgement> {
    warnOfUnknown('revoke', options, ['signal']);
    return this.#link.call((api) => api.revoke(this.id, tool, options), options);
  }

  /** The task that goes on from this failed one. However often it is asked for, there is one. */
  async retry(options?: CallOptions): Promise<TaskHandle> {
    warnOfUnknown('retry', options, ['signal']);
    const { task } = await this.#link.call((api) => api.retry(this.id, options), options);
    return new TaskHandle(this.#link, task.taskId);
  }

  /** The conversation. It needs a worker, and a caller who sees the task by a role. It is not retried. */
  async transcript(options: { from?: number } & CallOptions = {}): Promise<Transcript> {
    warnOfUnknown('transcript', options, ['from', 'signal']);
    const { from = 0, signal } = options;
    const entries: TranscriptEntry[] = [];
    for (let next = from; ; ) {
      const page = await this.#link.call((api) => api.transcript(this.id, next, { signal }), {
        retryForMs: 0,
      });
      entries.push(...page.entries);
      next = page.next;
      if (next >= page.length) return { entries, next, turns: page.turns, usage: page.usage };
    }
  }
}
