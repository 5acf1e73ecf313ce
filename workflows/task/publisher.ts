import {
  setCurrentDetails,
  upsertMemo,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import { encodeName, isFitAssignee, viewersOf } from '../../src/core/access.js';
import { displayActor } from '../../src/core/caller.js';
import { jsonBytes } from '../../src/core/json.js';
import type { CountedResponse } from '../../src/core/judge.js';
import { requestText } from '../../src/core/plain-text.js';
import { type Assignment, ATTRIBUTES } from '../../src/core/protocol.js';
import { changeBetween, hasRisen, type Round } from '../../src/core/round.js';
import type { News, PublishedStatus, Snapshot } from '../../src/core/snapshot.js';
import type { LiveStatus, Outcome, TaskState } from '../../src/core/task.js';
import { markdownBlock, markdownLine } from '../../src/core/text.js';
import type { CourierHandle } from '../delivery/courier-handle.js';
import type { Rules } from '../rules.js';
import type { Parent } from './delegation/parent.js';
import type { PublishedState } from './state.js';

const ANSWERS_SHOWN = 20;

/** Keeps the task readable from outside: by gateways, by lists and in the Temporal UI. */
export class Publisher {
  readonly #state: PublishedState;
  readonly #courier: CourierHandle;
  readonly #rules: Rules;
  readonly #parent: Parent;
  #latest: Partial<Snapshot> = {};

  constructor(
    state: PublishedState,
    { courier, parent, rules }: { courier: CourierHandle; parent: Parent; rules: Rules },
  ) {
    this.#parent = parent;
    this.#state = state;
    this.#courier = courier;
    this.#rules = rules;
  }

  /** What the last call of `publish` added to history. */
  get latest(): Partial<Snapshot> {
    return this.#latest;
  }

  /** Makes one history event, so that a reader sees the news and the status that it led to. */
  publish(status: LiveStatus | undefined, news?: Omit<News, 'at'>, more?: Partial<Snapshot>): void {
    const before = this.#state.status;
    const wasRisen = before.state === 'input-required' && hasRisen(before.round);
    const at = new Date().toISOString();
    this.#latest = {
      ...(status && this.#fieldsFor({ ...status, at })),
      ...(news && { news: { ...news, at } }),
      ...more,
    };
    upsertMemo(this.#latest);
    const { replyId = '', refusal } = news?.verdict ?? {};
    if (refusal) this.#state.refusals.push([replyId, refusal]);
    // What became of a risen request is told by the task that it rose from.
    if (news && !wasRisen) this.#parent.tellOf(news);
    if (!status) return;
    this.#moveTo(status);
    this.#parent.tell();
    this.#courier.wake();
  }

  /** For the Temporal UI, from the next status on. */
  noteAnswer(answer: CountedResponse, actor: string): void {
    this.#state.answers = [...this.#state.answers, answerLine(answer, actor)].slice(-ANSWERS_SHOWN);
  }

  /** The handler of the `assign` signal, which anyone with access to Temporal can send malformed. */
  assign(assignment: Assignment): void {
    const { assignee, actor, via, actorName, actorEmail } = { ...assignment };
    if (typeof actor !== 'string' || !isFitAssignee(assignee ?? '')) return;
    const fact = { type: 'task.assigned', assignee, actor, via, actorName, actorEmail } as const;
    const named = assignee === actor && typeof (actorName ?? actorEmail) === 'string';
    this.publish(
      undefined,
      { facts: [fact] },
      { assigneeName: named ? displayActor(fact) : undefined },
    );
    upsertSearchAttributes([
      { key: ATTRIBUTES.assignee, value: assignee ? encodeName(assignee) : null },
      { key: ATTRIBUTES.statusTime, value: new Date() },
    ]);
  }

  showDetails(): void {
    const { status, answers } = this.#state;
    const round = status.state === 'input-required' ? status.round : undefined;
    setCurrentDetails(details(round, answers));
  }

  /** The outcome itself is published by the way in which the workflow closes. */
  close(outcome: Outcome): void {
    this.#moveTo(outcome);
  }

  /** Once the changes outweigh the status, it is published whole again, which bounds the memo. */
  #fieldsFor(status: PublishedStatus): Partial<Snapshot> {
    const before = this.#state.status;
    const { count, room } = this.#state.changes;
    const waits = this.#rules.publishesChanges && status.state === 'input-required';
    if (waits && before.state === status.state && before.round.roundId === status.round.roundId) {
      const change = { ...changeBetween(before.round, status.round), at: status.at };
      this.#state.changes = { count: count + 1, room: room - jsonBytes(change) };
      if (this.#state.changes.room >= 0) return { [`change${count}`]: change };
    }
    this.#state.changes = { count: 0, room: waits ? jsonBytes(status) : 0 };
    const deleted = Array.from({ length: count }, (_, number) => [`change${number}`, undefined]);
    return { ...Object.fromEntries(deleted), status };
  }

  #moveTo(status: LiveStatus | Outcome): void {
    const now = new Date();
    this.#state.status = { ...status, at: now.toISOString() };
    const round = status.state === 'input-required' ? status.round : undefined;
    index(status.state, now, round ? viewersOf(round) : []);
    this.showDetails();
  }
}

function index(state: TaskState, at: Date, viewers: string[]): void {
  const known = workflowInfo().typedSearchAttributes.get(ATTRIBUTES.viewers) ?? [];
  const all = [...new Set([...known, ...viewers])];
  upsertSearchAttributes([
    { key: ATTRIBUTES.state, value: state },
    { key: ATTRIBUTES.statusTime, value: at },
    ...(all.length > known.length ? [{ key: ATTRIBUTES.viewers, value: all }] : []),
  ]);
}

/** The task's current details in the Temporal UI, in Markdown: what it waits for, and the latest answers. */
function details(round: Round | undefined, answered: string[]): string {
  const requests = round?.requests ?? [];
  const sections = requests.map(({ from, ...request }) => {
    const whose = from
      ? ` of ${markdownLine(from.agent, 100)}, in ${markdownLine(from.taskId, 40)}`
      : '';
    return `**Waiting on this ${request.kind}${whose}:**\n\n${markdownBlock(requestText(request))}`;
  });
  if (requests.some(({ kind }) => kind === 'question')) {
    sections.push('To answer the first question, send the signal `reply` with a JSON string.');
  }
  if (answered.length > 0) sections.push('**Answered:**', answered.join('\n'));
  return sections.join('\n\n');
}

/** A form's content is left out, since it may hold a sealed secret. */
function answerLine({ request, response }: CountedResponse, actor: string): string {
  const answer = response.action === 'respond' ? markdownLine(response.text, 300) : response.action;
  return `- ${markdownLine(request.prompt, 300)} → ${answer}, by ${markdownLine(actor, 80)}`;
}
