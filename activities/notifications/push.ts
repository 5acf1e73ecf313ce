/** A2A push notifications: a task's updates, to the receivers that its callers have named. */

import type { Status, Task } from '../../src/core/task.js';
import type { Keyring } from '../../src/lib/keyring.js';
import {
  type ActivePushConfig,
  openTarget,
  type PushTarget,
  pushConfigsIn,
} from '../../src/tasks/history/push-configs.js';
import type { TaskHistory } from '../../src/tasks/history/task-history.js';
import { responseArtifact, WIRE_STATES, wireStatus, wireTask } from '../../src/tasks/wire.js';
import { post } from './post.js';
import type { Outgoing, Receiver } from './receiver.js';
import { type ReceiverOf, refOf } from './runs.js';

interface Dependencies {
  keyring: Keyring;
  allow: string[];
}

/** The nth update of a run has two places: 2n for its response, if it has one, and 2n + 1 for itself. */
export function pushReceivers({ notes }: TaskHistory, dependencies: Dependencies): ReceiverOf[] {
  return pushConfigsIn(notes).map((config) => (run) => receiverOf(config, run, dependencies));
}

/** The config is as it now stands, whichever run it is being told of. */
function receiverOf(
  { serial, owner, sealed, version }: ActivePushConfig,
  run: TaskHistory,
  { keyring, allow }: Dependencies,
): Receiver {
  const {
    task,
    runNumber,
    notes,
    log: { updates },
  } = run;
  const { from = 0, inherited } = pushConfigsIn(notes).find((each) => each.serial === serial) ?? {};
  return {
    id: `push-${serial}`,
    type: 'push',
    name: `a push config of ${owner}`,
    start: { next: from * 2, run: refOf(run) },
    inherited,
    // A later run begins with the status that the run before ended with.
    first: { next: 2 },
    end: { next: updates.length * 2 },
    next({ next }): Outgoing | undefined {
      const status = updates[Math.floor(next / 2)];
      if (!status) return undefined;
      const response = next % 2 === 0 && !version && responseUpdate(task, status);
      const place = response ? next : next | 1;
      return {
        id: runNumber > 0 ? `${runNumber}/${place}` : String(place),
        event: response ? 'response' : WIRE_STATES[status.state],
        at: Date.parse(status.at),
        after: { next: place + 1 },
        async send(signal) {
          const target = openTarget(sealed, task.taskId, keyring);
          const { body, contentType } = version
            ? await inVersion03({ ...task, status })
            : asStreamResponse(response || statusUpdate(task, status));
          const headers = { 'content-type': contentType, ...credentialsOf(target) };
          return post({ url: target.url, headers, body, allow }, signal);
        },
      };
    },
  };
}

function responseUpdate({ taskId, contextId }: Task, status: Status): object | undefined {
  if (status.state !== 'completed') return undefined;
  const artifact = responseArtifact(status.response);
  return { artifactUpdate: { taskId, contextId, artifact, lastChunk: true } };
}

/** Like a stream, the updates of a new task begin with the task. */
function statusUpdate(task: Task, status: Status): object {
  if (status.state === 'submitted')
    return { task: wireTask({ ...task, status, files: undefined }) };
  const { taskId, contextId } = task;
  return { statusUpdate: { taskId, contextId, status: wireStatus(task, status) } };
}

interface Content {
  body: string;
  contentType: string;
}

function asStreamResponse(update: object): Content {
  return { body: JSON.stringify(update), contentType: 'application/a2a+json' };
}

/** Receivers of protocol 0.3 expect the whole task each time. */
async function inVersion03(task: Task): Promise<Content> {
  const { StreamResponse } = await import('@a2a-js/sdk');
  const { V03PushNotificationSerializer } = await import('@a2a-js/sdk/compat/v0_3/server');
  const update = StreamResponse.fromJSON({ task: wireTask({ ...task, files: undefined }) });
  return new V03PushNotificationSerializer().serialize(update);
}

function credentialsOf({ token, authentication }: PushTarget): Record<string, string> {
  const { scheme, credentials } = authentication ?? {};
  return {
    ...(token && { 'x-a2a-notification-token': token }),
    ...(credentials && { authorization: `${scheme} ${credentials}` }),
  };
}
