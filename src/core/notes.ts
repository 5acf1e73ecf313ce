import type { Attribution } from './caller.js';
import { isObject } from './json.js';

/** What is written into a task's record from outside its workflow. */
export type Note = {
  /** A note that is written twice counts once. */
  id: string;
} & (
  | { type: 'push.set'; config: StoredPushConfig }
  | { type: 'push.deleted'; owner: string; configId: string }
  | ({ type: 'delivery.abandoned'; at: string } & Abandonment)
  | Comment
);

/** It decides nothing, and the model never reads it. */
export interface Comment extends Attribution {
  id: string;
  type: 'comment.added';
  at: string;
  text: string;
}

/** A caller's push config, as Temporal holds it. */
export interface StoredPushConfig {
  /** The caller who made it. Each has config ids of their own. */
  owner: string;
  configId: string;
  /** The URL and the credentials. */
  sealed: string;
  /** The protocol version that the receiver reads. Absent: 1.0. */
  version?: '0.3';
}

/** A delivery that was given up. It names neither a URL nor a credential. */
export interface Abandonment {
  receiver: string;
  event: string;
  cause: string;
}

/** Anyone with access to Temporal can signal any payload. */
export function isNote(value: unknown): value is Note {
  if (!isObject(value) || typeof value.id !== 'string') return false;
  if (value.type === 'push.set') return isObject(value.config);
  if (value.type === 'comment.added') {
    return [value.at, value.actor, value.text].every((field) => typeof field === 'string');
  }
  return value.type === 'push.deleted' || value.type === 'delivery.abandoned';
}

export interface LateNotesInput {
  format: number;
  /** The notes of its earlier runs. */
  earlier: Note[];
  /** The id of the run that holds the notes before those, which were too large to copy. */
  after?: string;
}
