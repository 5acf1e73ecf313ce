/** How long a delivery is tried again. */
const RETRY_FOR_MS = 24 * 60 * 60 * 1000;

/**
 * A delivery has a day from when it happened, or from when its receiver began to fail if that is
 * later. So time with no worker is not held against it, and a backlog is at most a day long.
 */
export function isOverdue(happenedAt: number, tryingSince: number, now: number): boolean {
  return now - Math.max(happenedAt, tryingSince) >= RETRY_FOR_MS;
}
