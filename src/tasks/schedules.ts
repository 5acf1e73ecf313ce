/**
 * An agent's schedules, on Temporal's own. Each time one is due, Temporal starts a short workflow, and that
 * starts the task: a schedule could not give a task its id or its first memo.
 */

import { status } from '@grpc/grpc-js';
import {
  type Client,
  isGrpcServiceError,
  ScheduleAlreadyRunning,
  type ScheduleDescription,
  ScheduleNotFoundError,
  type ScheduleOptions,
} from '@temporalio/client';
import type { Config } from '../agents/config.js';
import { userTag } from '../core/access.js';
import type { ScheduleSummary } from '../core/api.js';
import type { Caller } from '../core/caller.js';
import { UserError } from '../core/errors.js';
import { TASK_FORMAT } from '../core/format.js';
import { canonical, type JsonObject } from '../core/json.js';
import {
  ATTRIBUTES,
  SCHEDULED_WORKFLOW,
  type Schedule,
  type ScheduledInput,
  TASK_WORKFLOW,
  taskQueueOf,
} from '../core/protocol.js';
import type { Logger } from '../lib/log.js';
import { missingKeyIn } from '../temporal/codec.js';
import { reasonOf } from '../temporal/connection.js';
import type { FirstMessage } from './start.js';
import { describe, isLive } from './store.js';
import { callTemporal } from './temporal-call.js';

type Agent = Pick<Config, 'name' | 'schedules'>;

/** After a longer outage of Temporal itself, a time that was missed is left out. */
const CATCH_UP = '1 day';
const SYNC_MS = 30_000;
const NEXT_TIMES = 3;

/** A schedule's name has no colon, and nor has an agent's, so no agent's prefix begins another's. */
function scheduleIdOf(agent: string, name = ''): string {
  return `${taskQueueOf(agent)}:${name}`;
}

/** Who starts a schedule's tasks. `via` is the operator who asked for one out of turn. */
export function callerOfSchedule(name: string, via?: string): Caller {
  return { id: `schedule:${name}`, roles: [], ...(via && { via }) };
}

export function messageOfSchedule(
  { name, message }: Schedule,
  messageId: string,
  metadata?: JsonObject,
): FirstMessage {
  return { messageId, parts: [{ text: message }], metadata: { schedule: name, ...metadata } };
}

/** Creates, changes and deletes the agents' schedules in Temporal. Any number of workers may do so at once. */
export async function syncSchedules(client: Client, agents: Agent[], log: Logger): Promise<void> {
  const wanted = new Set<string>();
  for (const { name: agent, schedules = [] } of agents) {
    for (const schedule of schedules) {
      const options = optionsOf(agent, schedule);
      wanted.add(options.scheduleId);
      await client
        .withDeadline(Date.now() + SYNC_MS, () => putSchedule(client, options))
        .catch((error: Error) => {
          throw new UserError(
            `Temporal refused the schedule ${schedule.name} of ${agent}: ${reasonOf(error.cause ?? error)}.`,
          );
        });
    }
  }
  const isStale = (id: string): boolean =>
    !wanted.has(id) && agents.some(({ name }) => id.startsWith(scheduleIdOf(name)));
  await callTemporal(client, () => deleteSchedules(client, isStale)).catch((error: unknown) => {
    // A cluster that has schedules turned off, or denies them to this worker, holds none of its making.
    const code = isGrpcServiceError(error) && error.code;
    if (wanted.size === 0 && (code === status.PERMISSION_DENIED || code === status.UNIMPLEMENTED))
      return;
    log.warn({ err: error }, 'Could not look for removed schedules, so they may still start tasks');
  });
}

function optionsOf(agent: string, schedule: Schedule): ScheduleOptions {
  const scheduleId = scheduleIdOf(agent, schedule.name);
  return {
    scheduleId,
    spec: { cronExpressions: [schedule.cron], timezone: schedule.timezone },
    action: {
      type: 'startWorkflow',
      workflowType: SCHEDULED_WORKFLOW,
      workflowId: scheduleId,
      taskQueue: taskQueueOf(agent),
      args: [{ format: TASK_FORMAT, schedule } satisfies ScheduledInput],
    },
    // While no worker runs, the first of these workflows waits for one, and the later times are skipped.
    policies: { overlap: 'SKIP', catchupWindow: CATCH_UP },
  };
}

async function putSchedule(client: Client, options: ScheduleOptions): Promise<void> {
  const handle = client.schedule.getHandle(options.scheduleId);
  const stored = await handle.describe().catch(async (error: unknown) => {
    // One that was stored under an encryption key that has since been dropped could start nothing.
    if (missingKeyIn(error)) return handle.delete().catch(unlessGone);
    return unlessGone(error);
  });
  if (!stored) {
    await client.schedule.create(options).catch((error: unknown) => {
      if (!(error instanceof ScheduleAlreadyRunning)) throw error;
    });
  } else if (canonical(stored.action.args) !== canonical(options.action.args)) {
    // An update makes Temporal forget the times that it has missed, so one that changes nothing is spared.
    await handle.update(({ state }) => ({ ...options, state }));
  }
}

/** It reads the raw list, since the memos of other programs' schedules may be in any encoding. */
async function deleteSchedules(client: Client, isStale: (id: string) => boolean): Promise<void> {
  const { namespace } = client.options;
  let nextPageToken: Uint8Array | undefined;
  do {
    const page = await client.workflowService.listSchedules({ namespace, nextPageToken });
    for (const { scheduleId } of page.schedules) {
      if (scheduleId && isStale(scheduleId)) {
        await client.schedule.getHandle(scheduleId).delete().catch(unlessGone);
      }
    }
    nextPageToken = page.nextPageToken;
  } while (nextPageToken?.length);
}

function unlessGone(error: unknown): undefined {
  if (!(error instanceof ScheduleNotFoundError)) throw error;
}

/** The agents' schedules, with what Temporal says of each. */
export function listSchedules(client: Client, agents: Agent[]): Promise<ScheduleSummary[]> {
  const all = agents.flatMap(({ name: agent, schedules = [] }) =>
    schedules.map(async (schedule) => {
      const handle = client.schedule.getHandle(scheduleIdOf(agent, schedule.name));
      const stored = await callTemporal(client, () => handle.describe().catch(unlessGone));
      return { agent, ...schedule, ...(stored ? standingOf(stored) : { next: [] }) };
    }),
  );
  return Promise.all(all);
}

function standingOf({
  action,
  state,
  info,
}: ScheduleDescription): Partial<ScheduleSummary> & { next: string[] } {
  const next = state.paused ? [] : info.nextActionTimes.slice(0, NEXT_TIMES);
  const last = info.recentActions.at(-1)?.scheduledAt.toISOString();
  return {
    ...scheduleIn(action),
    next: next.map((time) => time.toISOString()),
    ...(last && { last }),
    ...(state.paused && { paused: true }),
  };
}

function scheduleIn({ args }: ScheduleDescription['action']): Schedule {
  return (args as [ScheduledInput])[0].schedule;
}

/** The schedule as Temporal has it now, unless it has been removed. */
export async function storedSchedule(
  client: Client,
  agent: string,
  name: string,
): Promise<Schedule | undefined> {
  const stored = await client.schedule
    .getHandle(scheduleIdOf(agent, name))
    .describe()
    .catch(unlessGone);
  return stored && scheduleIn(stored.action);
}

/** A task of the schedule that has not ended, if there is one. */
export async function liveTaskOf(
  client: Client,
  agent: string,
  name: string,
): Promise<string | undefined> {
  const query = [
    `WorkflowType = '${TASK_WORKFLOW}'`,
    `${ATTRIBUTES.agent.name} = '${agent}'`,
    `${ATTRIBUTES.viewers.name} = '${userTag(callerOfSchedule(name).id)}'`,
  ].join(' AND ');
  // Open runs come first, and then those that closed last, such as one that has just continued as new.
  const { namespace } = client.options;
  const { executions } = await client.workflowService.listWorkflowExecutions({
    namespace,
    query,
    pageSize: 5,
  });
  for (const { execution } of executions) {
    const info = await describe(client, execution?.workflowId ?? '');
    if (info && isLive(info)) return info.workflowId;
  }
  return undefined;
}
