import { QueryNotRegisteredError } from '@temporalio/client';
import { seesAll } from '../core/access.js';
import type { TranscriptEntry, TranscriptPage } from '../core/api.js';
import type { Caller } from '../core/caller.js';
import { TASK_QUERY } from '../core/protocol.js';
import { textOfParts, type WholeTask } from '../core/task.js';
import type { Entry } from '../core/transcript.js';
import { missingKeyIn } from '../temporal/codec.js';
import { TaskError } from './errors.js';
import type { FoundTask, TaskStore } from './store.js';
import { callTemporal } from './temporal-call.js';

/** Its place in a transcript, after the system prompt. */
const FIRST_MESSAGE = 1;

/** Asks the task's workflow, which takes a worker. */
export async function readTranscript(
  { client }: TaskStore,
  { execution: { workflowId, runId } }: FoundTask,
  { from, caller }: { from: number; caller: Caller },
): Promise<TranscriptPage> {
  const workflow = client.workflow.getHandle(workflowId, runId);
  const whole = await callTemporal(client, () =>
    workflow.query<WholeTask, [number]>(TASK_QUERY, from),
  ).catch((cause: unknown) => {
    if (cause instanceof QueryNotRegisteredError || missingKeyIn(cause)) throw cause;
    throw new TaskError('unavailable', 'No worker answered. The transcript needs one.', { cause });
  });
  const { transcript, transcriptLength: length, turns, usage, threaded } = whole;
  // Whoever sees this task by a role has no right to the caller's other tasks.
  const hidesThread = threaded && !seesAll(caller);
  const shown = transcript.map((entry, at) =>
    hidesThread && from + at === FIRST_MESSAGE && entry.role === 'user'
      ? { ...entry, parts: entry.parts.slice(1) }
      : entry,
  );
  return {
    entries: shown.flatMap(forPeople),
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
      return [
        {
          role: 'assistant',
          content: entry.content.map(({ providerOptions: _, ...part }) => part),
        },
      ];
    case 'tool': {
      const { fromPerson: _, ...result } = entry;
      return [result];
    }
    case 'summary':
      return [{ role: 'assistant', summary: true, content: [{ type: 'text', text: entry.text }] }];
  }
}
