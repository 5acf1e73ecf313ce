/** What follows the end of a task that has a parent or sub-agents. */

import { ApplicationFailure } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { RUNTIME_ACTOR } from '../src/core/audit.js';
import { OPERATOR } from '../src/core/caller.js';
import {
  type Ending,
  failedEnding,
  type ParentLink,
  type Report,
  type WatcherInput,
} from '../src/core/delegation.js';
import { REPORT_SIGNAL, watcherIdOf } from '../src/core/protocol.js';
import type { RemoteTask } from '../src/core/remote.js';
import type { Snapshot } from '../src/core/snapshot.js';
import type { Outcome, Task } from '../src/core/task.js';
import { listed } from '../src/core/text.js';
import { TaskError } from '../src/tasks/errors.js';
import type { FileStore } from '../src/tasks/files.js';
import { describe, TaskStore } from '../src/tasks/store.js';
import { cancelBelow } from '../src/tasks/sub-tasks.js';
import { orAbsent } from '../src/tasks/temporal-call.js';
import { cut } from './tools/result.js';
import type { DelegationActivities } from './types.js';

export function createDelegationActivities(
  agent: string,
  { client, files }: { client: Client; files: FileStore },
): DelegationActivities {
  const store = new TaskStore(client, [agent]);

  async function passOnEnd({
    taskId,
    runNumber,
    parent,
  }: WatcherInput): Promise<RemoteTask | undefined> {
    const info = await describe(client, taskId);
    if (info && (!info.closeTime || info.status.name === 'CONTINUED_AS_NEW')) {
      // The task has continued as new. It is watched from here until its new run has a watcher.
      if (await describe(client, watcherIdOf(taskId, runNumber + 1))) return undefined;
      throw ApplicationFailure.create({ message: 'The task goes on.', category: 'BENIGN' });
    }
    await cancelBelow(client, taskId, { id: RUNTIME_ACTOR, roles: [] });
    if (!parent) return undefined;
    const { task } = (await store.find(taskId, OPERATOR).catch(orAbsent)) ?? {};
    const ending = task
      ? await endingOf(task, parent)
      : failedEnding(agent, { state: 'failed', message: 'Temporal no longer has it' });
    await store.signal(parent.taskId, REPORT_SIGNAL, { taskId, ending } satisfies Report);
    return ending.state === 'completed'
      ? undefined
      : (info?.memo as Partial<Snapshot> | undefined)?.remoteTask;
  }

  async function endingOf(task: Task, parent: ParentLink): Promise<Ending> {
    const outcome = task.status as Outcome;
    if (outcome.state !== 'completed') return failedEnding(task.remote?.name ?? agent, outcome);
    const { state, response } = outcome;
    const result = cut('text' in response ? response.text : response.data, parent.maxResultBytes);
    const given = (task.files ?? []).map((file) => ({ ...file, tool: parent.tool }));
    if (given.length === 0) return { state, result };

    const names = listed(
      given.map(({ name }) => JSON.stringify(name)),
      'and',
    );
    try {
      await files.share(parent.taskId, given, OPERATOR);
      return { state, result, files: given, note: `It gave this task ${names}.` };
    } catch (error) {
      if (!(error instanceof TaskError) || error.kind === 'unavailable') throw error;
      return {
        state,
        result,
        note: `It made ${names}, which this task cannot take: ${error.message}`,
      };
    }
  }

  return { passOnEnd };
}
