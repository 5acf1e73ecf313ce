import { QueryNotRegisteredError, WorkflowNotFoundError } from '@temporalio/client';
import { seesAll } from '../core/access.js';
import type { TranscriptEntry, TranscriptPage } from '../core/api.js';
import type { Caller } from '../core/caller.js';
import { TASK_QUERY } from '../core/protocol.js';
import { textOfParts, type WholeTask } from '../core/task.js';
import type { Entry } from '../core/transcript.js';
import { missingKeyIn } from '../temporal/codec.js';
import { notFound, TaskError } from './errors.js';
import { keyOf, type RunSources, runsBefore } from './history/earlier-runs.js';
import type { Execution } from './history/events.js';
import type { FoundTask, TaskStore } from './store.js';
import { callTemporal, orAbsent } from './temporal-call.js';

/** Its place in a transcript, after the system prompt. */
const FIRST_MESSAGE = 1;

/** A page from the position `from` on, in whichever run holds that. */
export async function readTranscript(
  { store, index }: RunSources,
  found: FoundTask,
  { from, caller }: { from: number; caller: Caller },
): Promise<TranscriptPage> {
  const page = await readRunTranscript(store, found.execution, from, caller);
  if (page.next > from || from >= page.length) return page;

  const latest = await store.follow(found);
  let oldest = latest.log.firstPosition;
  for await (const { execution, firstPosition } of runsBefore(store, latest)) {
    if (firstPosition > from) {
      oldest = firstPosition;
      continue;
    }
    const earlier = await readRunTranscript(store, execution, from, caller).catch(orAbsent);
    if (earlier) return { ...page, entries: earlier.entries, next: earlier.next };
    break;
  }
  const archived = await index?.transcript(keyOf(latest), from);
  return { ...page, ...(archived ?? { next: oldest }) };
}

/**
 * A page of one run's own entries, which begin at its log's `firstPosition`. It asks the run's workflow,
 * which takes a worker. With no `caller`, it leaves out what only operators may read.
 */
export async function readRunTranscript(
  { client }: TaskStore,
  { workflowId, runId }: Execution,
  from: number,
  caller?: Caller,
): Promise<TranscriptPage> {
  const workflow = client.workflow.getHandle(workflowId, runId);
  const whole = await callTemporal(client, () =>
    workflow.query<WholeTask, [number]>(TASK_QUERY, from),
  ).catch((cause: unknown) => {
    if (cause instanceof WorkflowNotFoundError) throw notFound(workflowId);
    if (cause instanceof QueryNotRegisteredError || missingKeyIn(cause)) throw cause;
    throw new TaskError('unavailable', 'No worker answered. The transcript needs one.', { cause });
  });
  const { transcript, transcriptLength: length, turns, usage, threaded } = whole;
  // Whoever sees this task by a role has no right to the caller's other tasks.
  const hidesThread = threaded && !(caller && seesAll(caller));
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
