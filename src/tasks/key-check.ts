import type { Client } from '@temporalio/client';
import { OPERATOR } from '../core/caller.js';
import { missingKeyIn } from '../temporal/codec.js';
import { tasksQuery } from './query.js';
import { Visibility } from './visibility.js';

const SAMPLE = 20;

/**
 * Throws if the newest live tasks, or those with an activity under way, cannot be decrypted. A
 * worker without their key would use up that activity's attempts; any other task would only wait.
 */
export async function checkKeys(client: Client, agent: string): Promise<void> {
  const visibility = new Visibility(client);
  const sample = (state: 'live' | 'working'): Promise<unknown> =>
    visibility.list(tasksQuery(agent, OPERATOR, { state }), SAMPLE);
  await Promise.all([sample('live'), sample('working')]).catch((error: unknown) => {
    // An index that is slow to answer is no reason not to start.
    const missing = missingKeyIn(error);
    if (missing) throw missing;
  });
}
