import { TaskState, taskStateFromJSON } from '@a2a-js/sdk';
import pLimit from 'p-limit';
import { z } from 'zod';
import type { Caller } from '../../core/caller.js';
import type { Task } from '../../core/task.js';
import type { TaskService } from '../../tasks/service.js';
import { HISTORIES_AT_ONCE } from '../../tasks/store.js';
import { orAbsent } from '../../tasks/temporal-call.js';
import { WIRE_STATES, type WireTask, wireTask } from '../../tasks/wire.js';
import { parse } from '../schemas.js';
import { historyLength, integer, optionalId, protoMessage } from './requests.js';

const STATES = Object.keys(WIRE_STATES) as (keyof typeof WIRE_STATES)[];

const listRequest = protoMessage({
  contextId: optionalId,
  status: z
    .unknown()
    .transform(taskStateFromJSON)
    .refine(
      (state) => state !== TaskState.UNRECOGNIZED,
      `Expected one of ${Object.values(WIRE_STATES).join(', ')}`,
    )
    .default(TaskState.TASK_STATE_UNSPECIFIED),
  pageSize: integer(z.int().min(1).max(100)).default(50),
  pageToken: z.string().optional(),
  historyLength,
  statusTimestampAfter: z.iso.datetime({ offset: true }).transform(Date.parse).optional(),
  includeArtifacts: z.boolean().optional(),
});

interface WirePage {
  tasks: WireTask[];
  /** Empty on the last page. */
  nextPageToken: string;
  pageSize: number;
  totalSize: number;
}

export async function listTasks(
  tasks: TaskService,
  params: unknown,
  caller: Caller,
): Promise<WirePage> {
  const { status, statusTimestampAfter, historyLength, includeArtifacts, ...request } = parse(
    listRequest,
    params,
    'params',
  );
  const { pageSize } = request;
  const state = STATES.find((each) => TaskState[WIRE_STATES[each]] === status);
  // A2A has a state that no task here is ever in.
  if (status && !state) return { tasks: [], nextPageToken: '', pageSize, totalSize: 0 };

  async function show(task: Task): Promise<WireTask> {
    const { artifacts = [], ...bare } = wireTask(task);
    const shown = includeArtifacts ? { ...bare, artifacts } : bare;
    if (!historyLength) return shown;
    // A task that Temporal has dropped is listed without its messages.
    const receipt = await tasks.subscribe(task.taskId, caller).catch(orAbsent);
    return receipt ? { ...shown, history: await tasks.messages(receipt, historyLength) } : shown;
  }

  const page = await tasks.list(
    { ...request, state, statusSince: statusTimestampAfter, withRisen: true },
    caller,
  );
  return {
    tasks: await pLimit(HISTORIES_AT_ONCE).map(page.tasks, show),
    nextPageToken: page.nextPageToken ?? '',
    pageSize,
    totalSize: page.total,
  };
}
