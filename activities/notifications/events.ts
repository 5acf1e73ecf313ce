/** The events that the manifest's receivers hear of. They are read from a task's trail. */

import type { Notification } from '../../src/agents/config.js';
import { rolesFor } from '../../src/core/access.js';
import { type AuditEntry, RUNTIME_ACTOR } from '../../src/core/audit.js';
import type { Attribution } from '../../src/core/caller.js';
import {
  hasRisen,
  type Round,
  type RoundRequest,
  type RoundResponse,
  withRequests,
} from '../../src/core/round.js';
import { hasEnded, type Outcome } from '../../src/core/task.js';
import type { TaskLog } from '../../src/tasks/history/log.js';
import type { TaskHistory } from '../../src/tasks/history/task-history.js';

/** An `input` event's round has the requests that the event is about, and no others. */
export type Event = { at: string } & (
  | { type: 'task.started' }
  /** `by` is whoever canceled the task. */
  | { type: 'task.ended'; outcome: Outcome; by?: Attribution }
  | {
      type: 'input.requested' | 'input.reminded' | 'input.expired' | 'input.withdrawn';
      round: Round;
    }
  | { type: 'input.escalated'; round: Round; roles: string[] }
  | { type: 'input.answered'; round: Round; by: Attribution; response: RoundResponse }
  | { type: 'comment.added'; by: Attribution; commentId: string; text: string }
);

/** A receiver that was written before these existed would not know what to do with them. */
const ONLY_IF_NAMED: Event['type'][] = ['comment.added', 'input.withdrawn'];

/** The events from entry `from` of the trail on, each with the entry that follows it. */
export function* eventsFrom(log: TaskLog, from: number): Generator<{ event: Event; next: number }> {
  const { trail } = log;
  for (let next = from; next < trail.length; ) {
    const entries = [trail[next++] as AuditEntry];
    while (sameEvent(entries[0] as AuditEntry, trail[next]))
      entries.push(trail[next++] as AuditEntry);
    const event = eventOf(entries, log);
    if (event) yield { event, next };
  }
}

/** The run's comments, with those that came after the task's end. */
export function commentsIn({ notes }: TaskHistory): Event[] {
  return [...notes.values()].flatMap(({ note }) => {
    if (note.type !== 'comment.added') return [];
    const { type, at, id: commentId, text } = note;
    return { type, at, by: attributionOf(note), commentId, text };
  });
}

/** The reminders of the open round: the latest that fell due by `now`, and the time of the next. */
export function remindersOf(
  { task, log }: TaskHistory,
  everyMs: number,
  now: number,
): { event: Event; due: boolean; nextAt: number } | undefined {
  const { status } = log;
  if (status?.state !== 'input-required' || hasEnded(task.status) || log.closed) return undefined;
  if (hasRisen(status.round)) return undefined;
  const { roundId, requests } = status.round;
  const opening = [...log.handedRequests, ...log.trail].find(
    (entry) => 'roundId' in entry && entry.roundId === roundId,
  );
  const openedAt = Date.parse((opening ?? status).at);
  const count = Math.max(0, Math.floor((now - openedAt) / everyMs));
  const at = new Date(openedAt + count * everyMs).toISOString();
  return {
    event: { type: 'input.reminded', at, round: roundWith(roundId, requests) },
    due: count > 0,
    nextAt: openedAt + (count + 1) * everyMs,
  };
}

/** The event as a receiver with these filters hears it, if it does. */
export function filtered(
  event: Event,
  { events, kinds, roles }: Omit<Notification, 'target'>,
): Event | undefined {
  if (!(events?.includes(event.type) ?? !ONLY_IF_NAMED.includes(event.type))) return undefined;
  // Who asks for certain requests does not mean every task's start and end, unless they say so.
  if (!('round' in event)) return events || !(kinds || roles) ? event : undefined;
  const requests = event.round.requests.filter((request) => isWanted(request, { kinds, roles }));
  if (requests.length === 0) return undefined;
  return { ...event, round: roundWith(event.round.roundId, requests) };
}

export function isWanted(
  request: RoundRequest,
  { kinds, roles }: Omit<Notification, 'target'>,
): boolean {
  return (
    (kinds?.includes(request.kind) ?? true) &&
    (roles?.some((role) => rolesFor(request).includes(role)) ?? true)
  );
}

/** The trail has an entry for each request. Those that were published together are one event. */
function sameEvent(first: AuditEntry, other: AuditEntry | undefined): boolean {
  if (!('roundId' in first) || first.type === 'input.answered') return false;
  return other?.type === first.type && other.at === first.at && other.roundId === first.roundId;
}

function eventOf(entries: AuditEntry[], { status }: TaskLog): Event | undefined {
  const entry = entries[0] as AuditEntry;
  const { at, actor } = entry;
  const by = attributionOf(entry);
  if (entry.type === 'task.started') return { type: entry.type, at };
  if (entry.type === 'task.ended' && status && hasEnded(status)) {
    const { at: _, ...outcome } = status;
    return { type: entry.type, at, outcome, ...(actor !== RUNTIME_ACTOR && { by }) };
  }
  // A request that has risen is told of by the task that asks it.
  if (!('request' in entry) || entry.request.from) return undefined;

  const requests = entries.flatMap((each) => ('request' in each ? each.request : []));
  const round = roundWith(entry.roundId, requests);
  switch (entry.type) {
    case 'input.answered':
      return { type: entry.type, at, round, by, response: entry.response };
    case 'input.escalated':
      return { type: entry.type, at, round, roles: entry.roles };
    default:
      return { type: entry.type, at, round };
  }
}

function attributionOf({ actor, via, actorName, actorEmail, channel }: Attribution): Attribution {
  return { actor, via, actorName, actorEmail, channel };
}

function roundWith(roundId: string, requests: RoundRequest[]): Round {
  return withRequests({ roundId, requests }, requests);
}
