/**
 * A note is a signal: to the task while its workflow is open, and to its postscript after that. So
 * notes are written and read with no worker, and last as long as the task.
 */

import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { TASK_FORMAT } from '../core/format.js';
import type { Note, PostscriptInput } from '../core/notes.js';
import { NOTE_SIGNAL, POSTSCRIPT_WORKFLOW, postscriptIdOf, taskQueueOf } from '../core/protocol.js';
import type { Execution } from './follower.js';
import { readEvents } from './history.js';
import type { TaskStore } from './store.js';
import { orAbsent, promptly } from './temporal-call.js';

/** The note is safe once this returns, but a reader may not see it yet. */
export async function writeNote(
  { client, agent }: TaskStore,
  execution: Execution,
  note: Note,
): Promise<void> {
  await promptly(client, async () => {
    try {
      const task = client.workflow.getHandle(execution.workflowId, execution.runId);
      await task.signal(NOTE_SIGNAL, note);
    } catch (error) {
      if (!(error instanceof WorkflowNotFoundError)) throw error;
      const earlier = await readPostscript(client, execution);
      await client.workflow.signalWithStart(POSTSCRIPT_WORKFLOW, {
        workflowId: postscriptIdOf(execution.workflowId, execution.runId),
        taskQueue: taskQueueOf(agent),
        staticSummary: 'Keeps what was noted after a task closed',
        args: [{ format: TASK_FORMAT, earlier } satisfies PostscriptInput],
        signal: NOTE_SIGNAL,
        signalArgs: [note],
      });
    }
  });
}

/** The notes that came after a task had closed. */
export async function readPostscript(client: Client, execution: Execution): Promise<Note[]> {
  const handle = client.workflow.getHandle(postscriptIdOf(execution.workflowId, execution.runId));
  const history = await promptly(client, () => handle.fetchHistory()).catch(orAbsent);
  const events = await readEvents(history, client.options.loadedDataConverter);
  return events.flatMap((event) => {
    if (event.type === 'started') return (event.input as unknown as PostscriptInput).earlier;
    return event.type === 'noted' ? event.note : [];
  });
}
