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
import { loadReceivers } from './channels.js';
import { commentsIn } from './events.js';
import type { Failure } from './post.js';
import { pushReceivers } from './push.js';
import type { Outgoing } from './receiver.js';
import { isOverdue } from './retries.js';
import { type ReceiverOf, Runs, refOf } from './runs.js';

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
  const configured = loadReceivers(dependencies);

  /** `undefined` once Temporal has dropped the task. */
  function read(taskId: string): Promise<TaskHistory | undefined> {
    return readHistory(store, taskId, OPERATOR).catch((error: unknown) => {
      if (!(error instanceof TaskError && error.kind === 'not-found')) throw error;
      log.warn({ taskId }, 'The task is no longer kept, so its notifications were dropped');
      return undefined;
    });
  }

  function receiversOf(latest: TaskHistory, progress?: Progress): ReceiverOf[] {
    const pushed = pushReceivers(latest, { keyring, allow: config.network.pushAllow });
    return [...(progress?.commentsOnly ? [] : pushed), ...configured(progress)];
  }

  async function survey(taskId: string, before: Progress, busy: string[]): Promise<Survey> {
    const history = await read(taskId);
    if (!history) return { progress: before, errands: [], ended: true };
    const runs = new Runs(store, history);
    const asOf = Date.now();
    const places = Object.fromEntries(busy.map((id) => [id, before.places[id] as Cursor]));
    const errands: Survey['errands'] = [];
    const reminders: number[] = [];
    // The log goes on growing while earlier runs are read, and what it gains then is not yet surveyed.
    const { ended } = history.log;
    const seen = {
      run: refOf(history),
      seen: history.log.trail.length,
      seenComments: commentsIn(history).length,
    };

    for (const receiverOf of receiversOf(history, before)) {
      const { id, name, remindAt } = receiverOf(history);
      if (busy.includes(id)) continue;
      const from = before.places[id] ?? (await runs.start(receiverOf));
      const { place, outgoing } = await runs.owed(receiverOf, from, asOf);
      places[id] = outgoing ? { tryingSince: asOf, ...place } : place;
      if (outgoing) {
        const summary = markdownLine(`${outgoing.event} to ${name}`, 100);
        errands.push({ taskId, receiver: id, place: places[id], asOf, summary });
      } else {
        const at = remindAt?.(asOf);
        if (at) reminders.push(at - asOf);
      }
    }
    return {
      progress: { ...before, places, ...seen },
      errands,
      ended,
      ...(reminders.length > 0 && { remindInMs: Math.min(...reminders) }),
    };
  }

  /** Every attempt reads the record anew, and so finds a config that has been deleted. */
  async function deliver({ taskId, receiver: id, place: from, asOf }: Delivery): Promise<Cursor> {
    const { tryingSince = asOf, ...untried } = from;
    const history = await read(taskId);
    const receiverOf = history && receiversOf(history).find((each) => each(history).id === id);
    if (!history || !receiverOf) return untried;
    const { place, outgoing } = await new Runs(store, history).owed(receiverOf, untried, asOf);
    if (!outgoing) return place;
    const receiver = receiverOf(history);

    const result = (await attempt(outgoing)) ?? outgoing.after;
    if (!('cause' in result)) return { ...place, ...result };
    metrics.deliveryFailed(receiver.type);
    const { cause, final, retryAfterMs: nextRetryDelay } = result;
    if (!final && !isOverdue(outgoing.at, tryingSince, Date.now())) {
      const message = `Could not deliver ${outgoing.event} to ${receiver.name}: ${cause}`;
      throw ApplicationFailure.create({ message, type: 'DeliveryFailed', nextRetryDelay });
    }
    const abandonment = { receiver: receiver.name, event: outgoing.event, cause };
    await abandon(history, `${id} ${outgoing.id}`, abandonment);
    return { ...place, tryingSince, ...outgoing.after };
  }

  async function abandon(history: TaskHistory, id: string, what: Abandonment): Promise<void> {
    log.warn({ taskId: history.task.taskId, ...what }, 'A delivery was given up');
    if (countOf(history.notes, 'delivery.abandoned') >= LIMITS.abandonedDeliveries) return;
    const at = new Date().toISOString();
    await writeNote(store, history, { id, type: 'delivery.abandoned', at, ...what });
  }

  return { survey, deliver };
}

async function attempt(outgoing: Outgoing): Promise<Failure | Cursor | undefined> {
  try {
    return await outgoing.send(stopSignal());
  } catch (error) {
    if (error instanceof UserError) return { cause: error.message };
    throw error;
  }
}
