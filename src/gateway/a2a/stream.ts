/** A2A 1.0 as JSON: how a task's updates look to clients. */

import type { TaskUpdate } from '../../core/task.js';
import {
  fileArtifact,
  responseArtifact,
  type TaskIds,
  type WireArtifact,
  type WireStatus,
  type WireTask,
  wireArtifact,
  wireStatus,
} from '../../tasks/wire.js';

export type WireEvent =
  | { task: WireTask }
  | { statusUpdate: TaskIds & { status: WireStatus } }
  | { artifactUpdate: TaskIds & { artifact: WireArtifact; append: boolean; lastChunk: boolean } };

export async function* wireStream(
  task: WireTask,
  updates: AsyncIterable<TaskUpdate>,
): AsyncGenerator<WireEvent> {
  yield { task };
  const ids = { taskId: task.id, contextId: task.contextId };
  for await (const update of updates) yield* eventsOf(ids, update);
}

/** An artifact goes before the status that it belongs to, at which a client may stop reading. */
function eventsOf(ids: TaskIds, update: TaskUpdate): WireEvent[] {
  if (update.type === 'progress') return [];
  if (update.type === 'file') {
    const artifact = fileArtifact(ids, update.file);
    return [{ artifactUpdate: { ...ids, artifact, append: false, lastChunk: true } }];
  }
  if (update.type !== 'status') {
    const lastChunk = update.type === 'response';
    const artifact = responseArtifact(lastChunk ? update.response : { text: update.text });
    return [{ artifactUpdate: { ...ids, artifact, append: update.append, lastChunk } }];
  }
  const { status } = update;
  const statusUpdate = { ...ids, status: wireStatus(ids, status) };
  const artifact = status.state === 'input-required' && wireArtifact(status);
  if (!artifact) return [{ statusUpdate }];
  return [
    { artifactUpdate: { ...ids, artifact, append: false, lastChunk: true } },
    { statusUpdate },
  ];
}
