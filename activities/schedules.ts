import type { Client } from '@temporalio/client';
import { ApplicationFailure } from '@temporalio/common';
import type { Config } from '../src/agents/config.js';
import type { Keyring } from '../src/lib/keyring.js';
import type { Logger } from '../src/lib/log.js';
import { TaskError } from '../src/tasks/errors.js';
import { PushConfigs } from '../src/tasks/push.js';
import {
  callerOfSchedule,
  liveTaskOf,
  messageOfSchedule,
  storedSchedule,
} from '../src/tasks/schedules.js';
import { startTask } from '../src/tasks/start.js';
import { TaskStore } from '../src/tasks/store.js';
import type { ScheduleActivities } from './types.js';

interface Dependencies {
  config: Config;
  client: Client;
  keyring: Keyring;
  log: Logger;
}

export function createScheduleActivities(dependencies: Dependencies): ScheduleActivities {
  const { client, keyring, log } = dependencies;
  // A second attempt must find the first one's task, even if the manifest was edited in between.
  const config = { ...dependencies.config, fingerprint: undefined };
  const store = new TaskStore(client, [config.name]);
  const pushConfigs = new PushConfigs({ store, keyring, pushAllow: [] });

  return {
    async startScheduled({ name }, { id, at }) {
      // This time may have waited for a worker, whose manifest has changed or removed the schedule.
      const schedule = await storedSchedule(client, config.name, name);
      if (!schedule) return { removed: true };
      const taskId = schedule.overlap === 'skip' && (await liveTaskOf(client, config.name, name));
      if (taskId) {
        log.warn(
          { schedule: name, taskId },
          'A scheduled time was skipped, since the last task has not ended',
        );
        return { skippedFor: taskId };
      }
      const message = messageOfSchedule(schedule, id, { scheduledAt: at });
      const { task } = await startTask(
        { store, config, pushConfigs },
        message,
        callerOfSchedule(name),
      ).catch((error: unknown) => {
        const isLasting = error instanceof TaskError && error.kind !== 'unavailable';
        throw isLasting ? ApplicationFailure.nonRetryable(error.message) : error;
      });
      return { taskId: task.taskId };
    },
  };
}
