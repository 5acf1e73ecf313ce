/** The receivers that the manifest names. Their URLs and secrets never leave the worker. */

import type { Config, Notification } from '../../src/agents/config.js';
import { slackAppsIn } from '../../src/channels/slack/api.js';
import type { Cursor, Progress } from '../../src/core/courier.js';
import { taskLink } from '../../src/core/links.js';
import type { Keyring } from '../../src/lib/keyring.js';
import type { TaskHistory } from '../../src/tasks/history/task-history.js';
import { hashId } from '../../src/tasks/ids.js';
import { emailDestinations } from './email.js';
import { commentsIn, type Event, eventsFrom, filtered, remindersOf } from './events.js';
import { type Failure, post } from './post.js';
import type { LinkTo, Notice, Outgoing, Receiver } from './receiver.js';
import { type Destination, requestReceiver } from './requests.js';
import type { ReceiverOf } from './runs.js';
import { eventMessage, slackFormat } from './slack.js';
import { explanationReceiver, failureIn, postMessage, slackDestinations } from './slack-app.js';
import { webhookFormat } from './webhook.js';

const PREFIX = 'channel';

/** A receiver that is sent a task's events. */
interface Channel {
  id: string;
  type: Receiver['type'];
  name: string;
  filters: Omit<Notification, 'target'>;
  remindEveryMs?: number;
  send(
    event: Event,
    id: string,
    history: TaskHistory,
    signal: AbortSignal,
  ): Promise<Failure | undefined>;
}

/** Where others reach the service, given where this process's own gateway serves, if it has one. */
export function publicUrlOf({ network }: Config, localUrl: string | undefined): string | undefined {
  const fixedUrl = network.port ? `http://localhost:${network.port}` : undefined;
  return (network.publicUrl ?? localUrl ?? fixedUrl)?.replace(/\/+$/, '');
}

interface Dependencies {
  config: Config;
  keyring: Keyring;
  /** Resolves once the gateway of this process, if it has one, is serving. */
  localUrl?(): Promise<string | undefined>;
}

/** Gives the manifest's receivers for a courier that has got this far. Throws a `UserError` if one is unfit. */
export function loadReceivers(dependencies: Dependencies): (progress?: Progress) => ReceiverOf[] {
  const { config, keyring, localUrl } = dependencies;
  const { network, notifications, lifecycle } = config;
  const remindEveryMs = lifecycle.remindEverySecs && lifecycle.remindEverySecs * 1000;
  const publicUrl = async (): Promise<string | undefined> =>
    publicUrlOf(config, await localUrl?.());
  const linkTo: LinkTo = async (taskId) => {
    const base = await publicUrl();
    return base && taskLink(base, taskId);
  };

  const channels: Channel[] = [];
  const ofRequests = new Map<string, ReceiverOf>();
  for (const [index, { target, ...filters }] of notifications.entries()) {
    const type = target.type === 'slack-app' ? 'slack' : target.type;
    const name = `notifications[${index}].${type}`;

    const addChannel = (address: string, filters: Channel['filters'], send: Send): void => {
      // It holds when entries are reordered, and is too short to confirm a guess at the URL.
      const id = hashId(PREFIX, [target.type, address, filters]).slice(0, PREFIX.length + 9);
      if (channels.some((channel) => channel.id === id)) return;
      channels.push({
        id,
        type,
        name,
        filters,
        remindEveryMs,
        send: async (event, id, { task }, signal) =>
          send({ id, event, task, agent: config.name, link: await linkTo(task.taskId) }, signal),
      });
    };
    const addDestinations = (destinations: Destination[]): void => {
      for (const destination of destinations) {
        const id = hashId(type, [destination.address, filters]).slice(0, type.length + 13);
        ofRequests.set(id, requestReceiver({ id, destination, filters, remindEveryMs }));
      }
    };

    if (target.type === 'email') {
      addDestinations(emailDestinations(target, { name, network, keyring, publicUrl }));
    } else if (target.type === 'slack-app') {
      addDestinations(slackDestinations(target, { name, network, linkTo }));
      const { channel } = target;
      const events = filters.events?.filter((event) => !event.startsWith('input.')) ?? [];
      if (!channel || events.length === 0) continue;
      addChannel(channel, { events }, async (notice) =>
        failureIn(await postMessage(target, { channel }, eventMessage(notice))),
      );
    } else {
      const format = target.type === 'slack' ? slackFormat : webhookFormat(target.secret, name);
      addChannel(target.url, filters, (notice, signal) =>
        post({ url: target.url, ...format(notice) }, signal),
      );
    }
  }

  const apps = slackAppsIn(notifications);
  return (progress = { places: {}, seen: 0 }) => {
    const start = { run: progress.run, next: 0, comments: progress.seenComments };
    return [
      ...channelReceivers(channels, progress),
      ...ofRequests.values(),
      ...(apps.length > 0 ? [explanationReceiver(apps, { network, linkTo, start })] : []),
    ];
  };
}

type Send = (notice: Notice, signal: AbortSignal) => Promise<Failure | undefined>;

/** A channel's place counts entries of a run's trail, and its comments. */
function channelReceivers(
  channels: Channel[],
  { places, run, seen, seenComments = 0 }: Progress,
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
  const { id, type, name, filters, remindEveryMs } = channel;
  const allComments = commentsIn(history);
  const end = { next: history.log.trail.length, comments: allComments.length };

  function outgoingOf(event: Event, after: Outgoing['after']): Outgoing {
    const which = 'commentId' in event ? event.commentId : after;
    const id = hashId('msg', [history.execution.runId, channel.id, event.type, event.at, which]);
    const send: Outgoing['send'] = (signal) => channel.send(event, id, history, signal);
    return { id, event: event.type, at: Date.parse(event.at), after, send };
  }

  function reminders(now: number): ReturnType<typeof remindersOf> {
    const all = remindEveryMs ? remindersOf(history, remindEveryMs, now) : undefined;
    const event = all && filtered(all.event, filters);
    return all && event && { ...all, event };
  }

  return {
    id,
    type,
    name,
    start,
    first: { next: 0, comments: 0 },
    end,
    next({ next: from, comments = 0, remindedAt = 0 }, now) {
      const comment = allComments[comments] && filtered(allComments[comments], filters);
      for (const { event, next } of eventsFrom(history.log, from)) {
        if (comment && comment.at < event.at) break;
        const heard = filtered(event, filters);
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
