import { ApplicationFailure } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import type { Config } from '../../src/agents/config.js';
import { OPERATOR } from '../../src/core/caller.js';
import type { Cursor, Delivery, Progress, Survey } from '../../src/core/courier.js';
import { UserError } from '../../src/core/errors.js';
import { LIMITS } from '../../src/core/limits.js';
import type { Abandonment } from '../../src/core/notes.js';
import { markdownLine } from '../../src/core/text.js';
import type { Keyring } from '../../src/lib/keyring.js';
import type { Logger } from '../../src/lib/log.js';
import { TaskError } from '../../src/tasks/errors.js';
import { countOf } from '../../src/tasks/history/log.js';
import { readHistory, type TaskHistory, writeNote } from '../../src/tasks/history/task-history.js';
import { TaskStore } from '../../src/tasks/store.js';
import type { AgentMetrics } from '../../src/telemetry/metrics.js';
import { stopSignal } from '../../src/temporal/heartbeats.js';
import type { CourierActivities } from '../types.js';
import { channelReceivers, loadChannels } from './channels.js';
import { commentsIn } from './events.js';
import { type Failure, post } from './post.js';
import { pushReceivers } from './push.js';
import type { Outgoing, Receiver } from './receiver.js';
import { isOverdue } from './retries.js';

interface Dependencies {
  config: Config;
  client: Client;
  keyring: Keyring;
  log: Logger;
  metrics: AgentMetrics;
  localUrl?(): Promise<string | undefined>;
}

/** Throws a `UserError` if a receiver of the manifest is unfit. */
export function createCourierActivities(dependencies: Dependencies): CourierActivities {
  const { config, client, keyring, log, metrics } = dependencies;
  const store = new TaskStore(client, [config.name]);
  const channels = loadChannels(dependencies);

  /** `undefined` once Temporal has dropped the task. */
  function read(taskId: string): Promise<TaskHistory | undefined> {
    return readHistory(store, taskId, OPERATOR).catch((error: unknown) => {
      if (!(error instanceof TaskError && error.kind === 'not-found')) throw error;
      log.warn({ taskId }, 'The task is no longer kept, so its notifications were dropped');
      return undefined;
    });
  }

  function receiversOf(history: TaskHistory, progress?: Progress): Receiver[] {
    return [
      ...(progress?.commentsOnly
        ? []
        : pushReceivers(history, { keyring, allow: config.network.pushAllow })),
      ...channelReceivers(history, channels, progress),
    ];
  }

  async function survey(taskId: string, before: Progress, busy: string[]): Promise<Survey> {
    const history = await read(taskId);
    if (!history) return { progress: before, errands: [], ended: true };
    const asOf = Date.now();
    const places = Object.fromEntries(busy.map((id) => [id, before.places[id] as Cursor]));
    const errands: Survey['errands'] = [];
    const reminders: number[] = [];

    for (const receiver of receiversOf(history, before).filter(({ id }) => !busy.includes(id))) {
      const { id, name, start, end } = receiver;
      const place = { ...(before.places[id] ?? start) };
      places[id] = place;
      const outgoing = receiver.next(place, asOf);
      if (outgoing) {
        place.tryingSince ??= asOf;
        const summary = markdownLine(`${outgoing.event} to ${name}`, 100);
        errands.push({ taskId, receiver: id, place, asOf, summary });
      } else {
        Object.assign(place, end);
        const remindAt = receiver.remindAt?.(asOf);
        if (remindAt) reminders.push(remindAt - asOf);
      }
    }
    return {
      progress: {
        ...before,
        places,
        seen: history.log.trail.length,
        seenComments: commentsIn(history).length,
      },
      errands,
      ended: history.log.ended,
      ...(reminders.length > 0 && { remindInMs: Math.min(...reminders) }),
    };
  }

  /** Every attempt reads the record anew, and so finds a config that has been deleted. */
  async function deliver({ taskId, receiver: id, place, asOf }: Delivery): Promise<Cursor> {
    const history = await read(taskId);
    const receiver = history && receiversOf(history).find((each) => each.id === id);
    const outgoing = receiver?.next(place, asOf);
    const { tryingSince = asOf, ...rest } = place;
    if (!history || !receiver || !outgoing) return rest;

    const failure = await attempt(outgoing);
    if (!failure) return { ...rest, ...outgoing.after };
    metrics.deliveryFailed(receiver.type);
    const { cause, final, retryAfterMs: nextRetryDelay } = failure;
    if (!final && !isOverdue(outgoing.at, tryingSince, Date.now())) {
      const message = `Could not deliver ${outgoing.event} to ${receiver.name}: ${cause}`;
      throw ApplicationFailure.create({ message, type: 'DeliveryFailed', nextRetryDelay });
    }
    const abandonment = { receiver: receiver.name, event: outgoing.event, cause };
    await abandon(history, `${id} ${outgoing.id}`, abandonment);
    return { ...place, ...outgoing.after };
  }

  async function abandon(history: TaskHistory, id: string, what: Abandonment): Promise<void> {
    log.warn({ taskId: history.task.taskId, ...what }, 'A delivery was given up');
    if (countOf(history.notes, 'delivery.abandoned') >= LIMITS.abandonedDeliveries) return;
    const at = new Date().toISOString();
    await writeNote(store, history, { id, type: 'delivery.abandoned', at, ...what });
  }

  return { survey, deliver };
}

async function attempt(outgoing: Outgoing): Promise<Failure | undefined> {
  try {
    return await post(await outgoing.compose(), stopSignal());
  } catch (error) {
    if (error instanceof UserError) return { cause: error.message };
    throw error;
  }
}
