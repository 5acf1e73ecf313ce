/** The receivers that the manifest names. Their URLs and secrets never leave the worker. */

import type { Config, Notification } from '../../src/agents/config.js';
import type { Cursor, Progress } from '../../src/core/courier.js';
import type { TaskHistory } from '../../src/tasks/history/task-history.js';
import { hashId } from '../../src/tasks/ids.js';
import { commentsIn, type Event, eventsFrom, filtered, remindersOf } from './events.js';
import type { Format, Outgoing, Receiver } from './receiver.js';
import type { ReceiverOf } from './runs.js';
import { slackFormat } from './slack.js';
import { webhookFormat } from './webhook.js';

const PREFIX = 'channel';

export interface Channel {
  id: string;
  name: string;
  notification: Notification;
  remindEveryMs?: number;
  compose(event: Event, id: string, history: TaskHistory): ReturnType<Outgoing['compose']>;
}

/** Where others reach the service, given where this process's own gateway serves, if it has one. */
export function publicUrlOf({ network }: Config, localUrl: string | undefined): string | undefined {
  const fixedUrl = network.port ? `http://localhost:${network.port}` : undefined;
  return (network.publicUrl ?? localUrl ?? fixedUrl)?.replace(/\/+$/, '');
}

/** `localUrl` resolves once the gateway of this process, if it has one, is serving. */
export function loadChannels({
  config,
  localUrl,
}: {
  config: Config;
  localUrl?(): Promise<string | undefined>;
}): Channel[] {
  const { lifecycle } = config;
  const channels = config.notifications.map((notification, index): Channel => {
    const { target, ...filters } = notification;
    const name = `notifications[${index}].${target.type}`;
    const format: Format =
      target.type === 'slack' ? slackFormat : webhookFormat(target.secret, name);
    return {
      // It holds when entries are reordered, and is too short to confirm a guess at the URL.
      id: hashId(PREFIX, [target.type, target.url, filters]).slice(0, PREFIX.length + 9),
      name,
      notification,
      remindEveryMs: lifecycle.remindEverySecs && lifecycle.remindEverySecs * 1000,
      async compose(event, id, { task }) {
        const base = publicUrlOf(config, await localUrl?.());
        const link = base && `${base}/inbox/tasks/${task.taskId}`;
        return { url: target.url, ...format({ id, event, task, agent: config.name, link }) };
      },
    };
  });
  return channels.filter(({ id }, index) => channels.findIndex((each) => each.id === id) === index);
}

/** A channel's place counts entries of a run's trail, and its comments. */
export function channelReceivers(
  channels: Channel[],
  { places, run, seen, seenComments = 0 }: Progress = { places: {}, seen: 0 },
): ReceiverOf[] {
  // An entry whose URL a deploy has mended is a new channel. It takes over the old one's backlog.
  const leftBehind = Object.entries(places)
    .filter(([id]) => id.startsWith(PREFIX) && !channels.some((channel) => channel.id === id))
    .map(([, place]) => place);
  const candidates: Cursor[] = [{ run, next: seen, comments: seenComments }, ...leftBehind];
  const numberOf = (place: Cursor): number => place.run?.number ?? 0;
  const earliest = Math.min(...candidates.map(numberOf));
  const inRun = candidates.filter((place) => numberOf(place) === earliest);
  const start = {
    run: inRun[0]?.run,
    next: Math.min(...inRun.map(({ next }) => next)),
    comments: Math.min(...inRun.map(({ comments = 0 }) => comments)),
  };
  return channels.map((channel) => (history) => receiverOf(channel, history, start));
}

function receiverOf(channel: Channel, history: TaskHistory, start: Cursor): Receiver {
  const { id, name, notification, remindEveryMs } = channel;
  const allComments = commentsIn(history);
  const end = { next: history.log.trail.length, comments: allComments.length };

  function outgoingOf(event: Event, after: Outgoing['after']): Outgoing {
    const which = 'commentId' in event ? event.commentId : after;
    const id = hashId('msg', [history.execution.runId, channel.id, event.type, event.at, which]);
    const compose: Outgoing['compose'] = () => channel.compose(event, id, history);
    return { id, event: event.type, at: Date.parse(event.at), after, compose };
  }

  function reminders(now: number): ReturnType<typeof remindersOf> {
    const all = remindEveryMs ? remindersOf(history, remindEveryMs, now) : undefined;
    const event = all && filtered(all.event, notification);
    return all && event && { ...all, event };
  }

  return {
    id,
    type: notification.target.type,
    name,
    start,
    first: { next: 0, comments: 0 },
    end,
    next({ next: from, comments = 0, remindedAt = 0 }, now) {
      const comment = allComments[comments] && filtered(allComments[comments], notification);
      for (const { event, next } of eventsFrom(history.log, from)) {
        if (comment && comment.at < event.at) break;
        const heard = filtered(event, notification);
        if (heard) return outgoingOf(heard, { next });
      }
      if (comment) return outgoingOf(comment, { next: from, comments: comments + 1 });
      // Only a receiver with no backlog is reminded, and only once for all that it has missed.
      const { event, due } = reminders(now) ?? {};
      if (!event || !due || Date.parse(event.at) <= remindedAt) return undefined;
      return outgoingOf(event, { next: from, remindedAt: Date.parse(event.at) });
    },
    remindAt: (now) => reminders(now)?.nextAt,
  };
}
