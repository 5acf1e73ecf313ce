import { activityInfo } from '@temporalio/activity';
import { LRUCache } from 'lru-cache';
import { messageOf } from '../../src/core/errors.js';
import { jsonBytes } from '../../src/core/json.js';
import { TRANSCRIPT_QUERY } from '../../src/core/protocol.js';
import type { Entry, TranscriptTail } from '../../src/core/transcript.js';
import type { Execution } from '../../src/tasks/history/events.js';
import { isStopFailure } from '../../src/temporal/heartbeats.js';
import type { Query } from '../query.js';
import { transient } from './model.js';

const CACHE = { max: 1000, maxSize: 32 * 1024 * 1024 };

export type TranscriptReader = (tail: TranscriptTail, execution?: Execution) => Promise<Entry[]>;

/**
 * Rebuilds what the model is sent, by default for the workflow that the current activity serves. Only what the
 * workflow gave is cached, never a model's reply, which is lost if its attempt is.
 */
export function createTranscriptReader(query: Query): TranscriptReader {
  const cache = new LRUCache<string, { compactions: number; entries: Entry[]; bytes: number }>({
    ...CACHE,
    sizeCalculation: ({ bytes }) => bytes,
  });

  return async (tail, execution = activityInfo().workflowExecution) => {
    if (!execution) throw new Error('A model is called only by a task workflow.');
    const { compactions = 0 } = tail;
    const cached = cache.get(execution.runId);
    const known = cached?.compactions === compactions ? cached : { entries: [], bytes: 0 };

    const tailStart = tail.length - tail.entries.length;
    let entries: Entry[] = known.entries;
    while (entries.length < tailStart) {
      entries = entries.concat(await readPage(query, execution, [entries.length, compactions]));
    }
    entries = entries.concat(tail.entries.slice(entries.length - tailStart));

    const bytes = known.bytes + jsonBytes(entries.slice(known.entries.length));
    cache.set(execution.runId, { compactions, entries, bytes });
    // An attempt that was given up may run on while the workflow moves ahead.
    return entries.slice(0, tail.length);
  };
}

async function readPage(
  query: Query,
  execution: Execution,
  args: [from: number, compactions: number],
): Promise<Entry[]> {
  try {
    const page = await query<Entry[]>(execution, { name: TRANSCRIPT_QUERY, args });
    if (page.length === 0) throw new Error(`it ends at entry ${args[0]}`);
    return page;
  } catch (error) {
    if (isStopFailure(error)) throw error;
    throw transient(`The task's transcript could not be read: ${messageOf(error)}`);
  }
}
