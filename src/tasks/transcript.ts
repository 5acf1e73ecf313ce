import type { TranscriptEntry, TranscriptPage } from '../core/api.js';
import { TASK_QUERY } from '../core/protocol.js';
import { textOfParts, type WholeTask } from '../core/task.js';
import type { Entry } from '../core/transcript.js';
import { TaskError } from './errors.js';
import type { Found, TaskStore } from './store.js';
import { promptly } from './temporal-call.js';

/** Asks the task's workflow, which takes a worker. */
export async function readTranscript(
  { client }: TaskStore,
  { execution: { workflowId, runId } }: Found,
  from: number,
): Promise<TranscriptPage> {
  const workflow = client.workflow.getHandle(workflowId, runId);
  const whole = await promptly(client, () =>
    workflow.query<WholeTask, [number]>(TASK_QUERY, from),
  ).catch((cause: unknown) => {
    throw new TaskError('unavailable', 'No worker answered. The transcript needs one.', { cause });
  });
  const { transcript, transcriptLength: length, turns, usage } = whole;
  return {
    entries: transcript.flatMap(forPeople),
    next: from + transcript.length,
    length,
    turns,
    usage,
  };
}

/** Without the prompt, files' bytes and providers' signatures. */
function forPeople(entry: Entry): TranscriptEntry[] {
  switch (entry.role) {
    case 'system':
      return [];
    case 'user':
      return [{ role: 'user', text: textOfParts(entry.parts) }];
    case 'assistant':
      return [{ ...entry, content: entry.content.map(({ providerOptions: _, ...part }) => part) }];
    case 'tool':
      return [entry];
  }
}
