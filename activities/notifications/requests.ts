/**
 * Receivers that get a message for each request: a Slack app's, and mailboxes. They are not sent the
 * task's events. Their place lists what they were shown, and they are owed whatever brings that up to date.
 */

import type { Notification } from '../../src/agents/config.js';
import type { Contact } from '../../src/agents/people.js';
import { type Asked, entriesAbout } from '../../src/channels/card.js';
import { mayAnswer, rolesFor } from '../../src/core/access.js';
import type { Cursor, Sent } from '../../src/core/courier.js';
import type { RoundRequest } from '../../src/core/round.js';
import type { TaskHistory } from '../../src/tasks/history/task-history.js';
import { hashId } from '../../src/tasks/ids.js';
import { type Event, isWanted, remindersOf } from './events.js';
import type { Failure } from './post.js';
import type { Outgoing, Receiver } from './receiver.js';
import type { ReceiverOf } from './runs.js';

export type Posted = NonNullable<Sent['message']>;

/** One message to send, about one request. `id` is the same for every attempt at it. */
export interface Delivery {
  id: string;
  asked: Asked;
}

/** Where messages go. Each method makes one attempt. */
export interface Destination {
  type: 'slack' | 'email';
  /** For people, in the trail and the Temporal UI. */
  name: string;
  /** Tells it from the receiver's other destinations: a channel, or a person's address. */
  address: string;
  /** Its one reader, who is sent only what they may decide. A channel has none. */
  contact?: Contact;
  post(delivery: Delivery): Promise<Failure | Posted>;
  remind(delivery: Delivery, message: Posted): Promise<Failure | undefined>;
  /** Absent where a message cannot be changed. */
  rewrite?(delivery: Delivery & { open: boolean }, message: Posted): Promise<Failure | undefined>;
  escalate?(delivery: Delivery, message: Posted): Promise<Failure | undefined>;
}

interface Setting {
  /** Names its place in the courier's history. */
  id: string;
  destination: Destination;
  filters: Omit<Notification, 'target'>;
  remindEveryMs?: number;
}

export function requestReceiver(setting: Setting): ReceiverOf {
  const { type, name } = setting.destination;
  return (history): Receiver => ({
    id: setting.id,
    type,
    name,
    start: { next: 0 },
    first: { next: 0 },
    end: { next: 0 },
    next: (place, now) => new Backlog(setting, history, { place, now }).first(),
    remindAt: (now) => new Backlog(setting, history, { place: { next: 0 }, now }).nextReminder(),
  });
}

/** What one destination has yet to be sent of one run of a task. */
class Backlog {
  readonly #open: Asked[];
  readonly #sent: Sent[];
  readonly #reminders: ReturnType<typeof remindersOf>;

  constructor(
    private readonly setting: Setting,
    private readonly history: TaskHistory,
    { place, now }: { place: Cursor; now: number },
  ) {
    const { task, log } = history;
    const round = task.status.state === 'input-required' ? task.status.round : undefined;
    // A request that has risen is sent by the task that asks it.
    const own = round?.requests.filter(({ from }) => !from) ?? [];
    this.#open = own.map((request) => ({
      task,
      roundId: round?.roundId as string,
      request,
      trail: log.trail,
    }));
    // Of a closed request, only a message that is still to be rewritten is remembered.
    this.#sent = (place.sent ?? []).filter(
      (sent) => this.#openFor(sent) || (sent.message && setting.destination.rewrite),
    );
    const { remindEveryMs } = setting;
    this.#reminders =
      remindEveryMs && this.#wants('input.reminded')
        ? remindersOf(history, remindEveryMs, now)
        : undefined;
  }

  /** Stale buttons go first. What an earlier run left open may have closed since, so it is left to the latest. */
  first(): Outgoing | undefined {
    const closed = this.#sent.find((sent) => !this.#openFor(sent));
    if (closed) return this.#close(closed);
    if (this.history.nextRunId) return undefined;
    for (const asked of this.#open) {
      const sent = this.#sent.find((each) => isOf(each, asked));
      const outgoing = sent ? this.#follow(asked, sent) : this.#post(asked);
      if (outgoing) return outgoing;
    }
    return undefined;
  }

  nextReminder(): number | undefined {
    return this.#open.some((asked) => this.#concerns(asked)) ? this.#reminders?.nextAt : undefined;
  }

  #post(asked: Asked): Outgoing | undefined {
    if (!this.#concerns(asked)) return undefined;
    const { roundId, request, trail } = asked;
    const isEscalated = (): boolean =>
      trail.some((entry) => entry.type === 'input.escalated' && entry.roundId === roundId);
    const isTime =
      this.#wants('input.requested') ||
      this.#reminders?.due ||
      (this.#wants('input.escalated') && isEscalated());
    if (!isTime) return undefined;
    const sent = { roundId, key: request.key, ...progressOf(request), remindedAt: this.#dueAt() };
    return this.#outgoing('input.requested', sent, (id) =>
      this.setting.destination.post({ id, asked }),
    );
  }

  #follow(asked: Asked, sent: Sent): Outgoing | undefined {
    const { rewrite, escalate, remind } = this.setting.destination;
    const { message } = sent;
    if (!message) return undefined;
    const { approvals, roles } = progressOf(asked.request);
    if (rewrite && (approvals !== sent.approvals || roles !== sent.roles)) {
      const escalated = (roles !== sent.roles && this.#wants('input.escalated')) || undefined;
      const now = { ...sent, approvals, roles, escalated: escalated ?? sent.escalated };
      return this.#outgoing(
        roles === sent.roles ? 'input.answered' : 'input.escalated',
        now,
        (id) => rewrite({ id, asked, open: true }, message),
      );
    }
    if (escalate && sent.escalated) {
      return this.#outgoing('input.escalated', { ...sent, escalated: undefined }, (id) =>
        escalate({ id, asked }, message),
      );
    }
    const remindedAt = this.#dueAt();
    if (!remindedAt || remindedAt <= (sent.remindedAt ?? 0) || !this.#concerns(asked))
      return undefined;
    return this.#outgoing('input.reminded', { ...sent, remindedAt }, (id) =>
      remind({ id, asked }, message),
    );
  }

  #close(sent: Sent): Outgoing {
    const { task, log } = this.history;
    const { roundId, key, message } = sent;
    const last = entriesAbout([...log.handedRequests, ...log.trail], sent).at(-1);
    // Temporal has dropped the run in which it was closed.
    const request = last?.request ?? { kind: 'question', key, prompt: '' };
    const asked = { task, roundId, request, trail: log.trail };
    const isEnding = last && !['input.requested', 'input.escalated'].includes(last.type);
    const outgoing = this.#outgoing(isEnding ? last.type : 'task.ended', sent, async (id) =>
      this.setting.destination.rewrite?.({ id, asked, open: false }, message as Posted),
    );
    return { ...outgoing, after: { next: 0, sent: this.#sent.filter((each) => each !== sent) } };
  }

  #outgoing(
    event: Event['type'],
    sent: Sent,
    send: (id: string) => Promise<Failure | Posted | undefined>,
  ): Outgoing {
    const { task } = this.history;
    const id = hashId('msg', [task.taskId, task.createdAt, this.setting.id, event, sent]);
    const others = this.#sent.filter(
      ({ roundId, key }) => roundId !== sent.roundId || key !== sent.key,
    );
    return {
      id,
      event,
      at: event === 'input.reminded' ? (sent.remindedAt as number) : Date.parse(task.status.at),
      after: { next: 0, sent: [...others, sent] },
      async send() {
        const result = await send(id);
        if (!result || 'cause' in result) return result;
        return { next: 0, sent: [...others, { ...sent, message: result }] };
      },
    };
  }

  #concerns({ task, request }: Asked): boolean {
    const { destination, filters } = this.setting;
    const { contact } = destination;
    if (!isWanted(request, filters)) return false;
    if (!contact) return true;
    return contact.mayReplyTo(task.agent) && mayAnswer(request, contact.caller, task.caller.id);
  }

  #wants(event: Event['type']): boolean {
    return this.setting.filters.events?.includes(event) ?? true;
  }

  /** When the latest reminder fell due, if one has. */
  #dueAt(): number | undefined {
    return this.#reminders?.due ? Date.parse(this.#reminders.event.at) : undefined;
  }

  #openFor(sent: Sent): Asked | undefined {
    return this.#open.find((asked) => isOf(sent, asked));
  }
}

function isOf(sent: Sent, { roundId, request }: Asked): boolean {
  return sent.roundId === roundId && sent.key === request.key;
}

/** All that can change about a request while it is open. */
function progressOf(request: RoundRequest): Pick<Sent, 'approvals' | 'roles'> {
  const approvals = request.kind === 'approval' ? (request.approvedBy?.length ?? 0) : 0;
  return { approvals, roles: rolesFor(request).length };
}
