import type { Refusal } from '../core/reply.js';

export type TaskErrorKind =
  | Refusal['kind']
  | 'not-found'
  | 'not-cancelable'
  /** The manifest says `task_acceptance: none`. */
  | 'not-accepting'
  /** Temporal did not answer. Whether the call took effect is unknown, and repeating it is safe. */
  | 'unavailable';

/** Why the task service did not do what it was asked. The message is fit to show to the caller. */
export class TaskError extends Error {
  override readonly name = 'TaskError';
  readonly kind: TaskErrorKind;

  constructor(kind: TaskErrorKind, message: string, options?: ErrorOptions) {
    super(message, options);
    this.kind = kind;
  }
}

/** A task that the caller may not see is reported exactly like one that does not exist. */
export function notFound(taskId: string): TaskError {
  return new TaskError('not-found', `There is no task ${JSON.stringify(taskId)}.`);
}

export function badPageToken(): TaskError {
  return new TaskError('invalid', 'The page token is not one that this list gave out.');
}
