import { status } from '@grpc/grpc-js';
import { type Client, isGrpcServiceError } from '@temporalio/client';
import { missingKeyIn } from '../temporal/codec.js';
import { TaskError } from './errors.js';

/** Short enough that a caller hears within five seconds that Temporal is away. */
const DEADLINE_MS = 4000;

const PASSING_FAULTS = [
  status.UNAVAILABLE,
  status.DEADLINE_EXCEEDED,
  status.RESOURCE_EXHAUSTED,
  status.CANCELLED,
];

/** Makes calls to Temporal under one deadline. Without it, the client would retry in silence. */
export async function promptly<T>(client: Client, calls: () => Promise<T>): Promise<T> {
  try {
    return await client.withDeadline(Date.now() + DEADLINE_MS, calls);
  } catch (error) {
    const missingKey = missingKeyIn(error);
    if (missingKey) throw new TaskError('unavailable', missingKey.message, { cause: missingKey });
    throw isPassingFault(error) ? unavailable(error) : error;
  }
}

/** Bounds a wait that needs Temporal but no worker. */
export function deadline(): AbortSignal {
  return AbortSignal.timeout(DEADLINE_MS);
}

export function unavailable(cause?: unknown): TaskError {
  return new TaskError('unavailable', 'Temporal is not answering. Try again shortly.', { cause });
}

export function isPassingFault(error: unknown): boolean {
  if (isGrpcServiceError(error)) return PASSING_FAULTS.includes(error.code);
  return error instanceof Error && isPassingFault(error.cause);
}
