import { heartbeat } from '@temporalio/activity';

/** A cancel reaches an activity only in answer to a heartbeat, so this bounds its delay. */
const INTERVAL_MS = 500;

/** Runs `work` while telling Temporal that the activity is alive, and what `details` gives. */
export async function whileHeartbeating<T>(
  work: () => Promise<T>,
  details?: () => unknown,
): Promise<T> {
  const timer = setInterval(() => heartbeat(details?.()), INTERVAL_MS);
  try {
    return await work();
  } finally {
    clearInterval(timer);
  }
}
