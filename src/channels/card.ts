/** What a message says of a request: the inbox's card, as plain text for Slack and email to set. */

import { PLACES, rolesFor } from '../core/access.js';
import type { AuditEntry } from '../core/audit.js';
import { displayActor, displayName, namesIn } from '../core/caller.js';
import { describeChain } from '../core/delegation.js';
import { spellInvisible } from '../core/invisible.js';
import { remoteNote } from '../core/plain-text.js';
import type { RoundRequest, RoundResponse } from '../core/round.js';
import { hasEnded, type Task } from '../core/task.js';
import { listed, oneLine } from '../core/text.js';

/** The one request that a button, a dialog or a link answers. */
export interface Pin {
  taskId: string;
  /** The task's. Once Temporal has dropped a task, a later one may have the same id, round and key. */
  createdAt: string;
  roundId: string;
  key: string;
}

/** A request as it now stands. */
export interface Asked {
  task: Task;
  roundId: string;
  request: RoundRequest;
  /** The task's entries, as far as they are at hand. They name those who have answered. */
  trail: AuditEntry[];
}

/** Nothing in it is invisible, and nothing of the request itself is cut. */
export interface Card {
  headline: string;
  prompt: string;
  warnings: string[];
  /** What must be shown to the letter, such as a call's arguments. */
  quotes: { label: string; text: string }[];
  /** `at` is a time that ends the sentence, for the reader's own zone where that is known. */
  facts: { label: string; text: string; at?: string }[];
  context: string;
}

const NEEDS = {
  question: 'an answer',
  approval: 'an approval',
  form: 'a form filled in',
  url: 'a visit to a page',
} as const satisfies Record<RoundRequest['kind'], string>;

export function needOf({ kind }: RoundRequest): string {
  return NEEDS[kind];
}

export function pinOf({ task, roundId, request }: Asked): Pin {
  return { taskId: task.taskId, createdAt: task.createdAt, roundId, key: request.key };
}

export function isPinned(task: Task, { taskId, createdAt }: Pin): boolean {
  return task.taskId === taskId && task.createdAt === createdAt;
}

/** The pinned request, if the task still waits for it. */
export function openRequest(task: Task, pin: Pin): RoundRequest | undefined {
  const { status } = task;
  const { roundId, key } = pin;
  if (!isPinned(task, pin)) return undefined;
  if (status.state !== 'input-required' || status.round.roundId !== roundId) return undefined;
  return status.round.requests.find((request) => request.key === key);
}

export type RequestEntry = Extract<AuditEntry, { request: RoundRequest }>;

export function entriesAbout(
  trail: AuditEntry[],
  { roundId, key }: Pick<Pin, 'roundId' | 'key'>,
): RequestEntry[] {
  return trail.filter(
    (entry): entry is RequestEntry =>
      'request' in entry && entry.roundId === roundId && entry.request.key === key,
  );
}

export function cardOf(asked: Asked): Card {
  const { task, request } = asked;
  const approval = request.kind === 'approval' ? request : undefined;
  const warnings = [
    request.remote && remoteNote(request.remote),
    approval?.askedAgain && `This needs a new approval. ${approval.askedAgain}`,
    approval?.reason === 'outcome-unknown' &&
      'This call was cut off, and may already have taken effect. Find out before you approve running it again.',
  ];
  const spelled = <T extends { label: string; text: string }>(part: T): T => ({
    ...part,
    label: spellInvisible(part.label),
    text: spellInvisible(part.text),
  });
  return {
    headline: `${describeChain(task) ?? task.agent} needs ${needOf(request)}`,
    prompt: spellInvisible(promptOf(request)),
    warnings: warnings.flatMap((warning) => (warning ? spellInvisible(warning) : [])),
    quotes: quotesOf(request).map(spelled),
    facts: factsOf(asked).map(spelled),
    context: spellInvisible(
      `Task: ${oneLine(task.title, 200)} · Started by ${displayName(task.caller)} · ${task.taskId}`,
    ),
  };
}

/** The prompt of a gate that has no words of its own repeats the arguments, which follow it. */
function promptOf(request: RoundRequest): string {
  if (request.kind !== 'approval') return request.prompt;
  const { prompt, tool, args } = request;
  return prompt === `Run ${tool} with ${JSON.stringify(args)}?` ? `Run ${tool}?` : prompt;
}

function quotesOf(request: RoundRequest): Card['quotes'] {
  if (request.kind !== 'approval' && request.kind !== 'question') return [];
  const { tool, args, preview, prompt } = request;
  // A budget is about no call, and many a question is its call's one argument.
  const isSaid =
    request.kind === 'approval'
      ? request.reason === 'budget'
      : Object.values(args ?? {}).join() === prompt;
  return [
    ...(tool && args && !isSaid
      ? [{ label: `Arguments of ${tool}`, text: JSON.stringify(args, null, 2) }]
      : []),
    ...(preview?.text ? [{ label: preview.file ? 'File' : 'Preview', text: preview.text }] : []),
  ];
}

function factsOf({ request, trail }: Asked): Card['facts'] {
  if (request.kind !== 'approval') return request.expiresAt ? [silenceOf(request)] : [];
  const { decisions, quorum, approvedBy = [] } = request;
  const { onApprove = 'The call runs.', onReject = 'The call does not run.' } = request;
  const names = namesOf(approvedBy.map(namesIn(trail)));
  const count = `${approvedBy.length} of ${quorum}${names && `, by ${names}`}.`;
  const facts = [
    (decisions.includes('approve') || decisions.includes('edit')) && {
      label: 'If approved',
      text: onApprove,
    },
    decisions.includes('reject') && { label: 'If rejected', text: onReject },
    silenceOf(request),
    { label: 'Who decides', text: `The role ${listed(rolesFor(request), 'or')}.` },
    quorum > 1 && { label: 'Approvals', text: count },
  ];
  return facts.filter((fact) => fact !== false);
}

/** The names of a large quorum would take a message past what Slack accepts. */
function namesOf(people: string[]): string {
  return oneLine(listed(people, 'and'), 500);
}

function silenceOf({ expiresAt, onTimeout, kind }: RoundRequest): Card['facts'][number] {
  const label = 'If no one answers';
  if (!expiresAt) return { label, text: 'The task keeps waiting.' };
  const goesOn = kind === 'approval' ? 'It counts as rejected' : 'The agent goes on without it';
  return { label, text: `${onTimeout === 'fail' ? 'The task fails' : goesOn} on `, at: expiresAt };
}

/** For a reader whose time zone is not known. */
export function utc(at: string): string {
  return `${at.slice(0, 10)} at ${at.slice(11, 16)} UTC`;
}

const DONE: Record<RoundResponse['action'], string> = {
  approve: 'Approved',
  edit: 'Edited',
  reject: 'Rejected',
  respond: 'Answered',
  accept: 'Answered',
  decline: 'Declined',
  cancel: 'Dismissed',
};

/** How a request was closed. What people wrote stays in the inbox, which knows who may read it. */
export function describeClosing(asked: Asked): string {
  const { task, request, trail } = asked;
  const last = entriesAbout(trail, pinOf(asked)).at(-1);
  if (last?.type === 'input.expired') return 'No one answered in time.';
  if (last?.type === 'input.withdrawn')
    return 'Withdrawn, because the agent was sent a new message.';
  if (last?.type === 'input.answered') {
    const { action } = last.response;
    const { approvedBy = [], quorum = 1 } =
      request.kind === 'approval' && action === 'approve' ? request : {};
    const by = [...approvedBy.map(namesIn(trail)), displayActor(last)];
    const where = quorum === 1 && last.channel ? ` ${PLACES[last.channel]}` : '';
    const isReplaced = request.kind === 'approval' && (action === 'edit' || action === 'respond');
    const note = isReplaced ? ' The call does not run as it is shown here.' : '';
    if (by.length >= quorum) {
      return spellInvisible(`${DONE[action]} by ${namesOf(by)}${where}.${note}`);
    }
  }
  return hasEnded(task.status)
    ? `The task ended (${task.status.state}) before this was decided.`
    : 'This no longer waits for an answer.';
}
