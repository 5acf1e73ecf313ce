import type { Attribution } from './caller.js';
import { isObject } from './json.js';
import type { Spend } from './spending.js';

/** What is written into a task's record from outside its workflow. */
export type Note = {
  /** A note that is written twice counts once. */
  id: string;
} & (
  | { type: 'push.set'; config: StoredPushConfig }
  | { type: 'push.deleted'; owner: string; configId: string }
  | ({ type: 'delivery.abandoned'; at: string } & Abandonment)
  | Comment
  | ReportedOutcome
  /** The note's id is that of the retry. */
  | ({ type: 'task.retried'; at: string } & Attribution)
  /** All that a later run keeps of a note: enough to count it, and to tell a repeat. */
  | { type: 'earlier'; was: string }
);

/** It decides nothing, and never enters the task's conversation. */
export interface Comment extends Attribution {
  id: string;
  type: 'comment.added';
  at: string;
  text: string;
  /** It asks the agent to explain the request `key` of the round `roundId`, or with no key all that are open. */
  ask?: true;
  roundId?: string;
  key?: string;
  /** It answers the comment of this id, with the model's own claim. No person's comment has this. */
  explains?: string;
  /** Its text is not an explanation, and says why there is none. */
  failed?: true;
  /** What the explanation cost. */
  spent?: Spend;
}

/** What an outside agent says that it did about its request `key`. It is that agent's word alone. */
export interface ReportedOutcome extends Attribution {
  id: string;
  type: 'outcome.reported';
  at: string;
  key: string;
  tool?: string;
  /** `succeeded`, `failed`, `unknown` or `not-run`, or words of its own. */
  outcome: string;
}

/** The actor of an explanation. */
export const AGENT_ACTOR = 'agent';

/** The input of the workflow that has a request explained. It names the comment, and holds none of its text. */
export interface ExplanationInput {
  format: number;
  taskId: string;
  commentId: string;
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
  if (value.type === 'outcome.reported') {
    return [value.at, value.actor, value.key, value.outcome].every(
      (each) => typeof each === 'string',
    );
  }
  return ['push.deleted', 'delivery.abandoned', 'task.retried'].includes(value.type as string);
}

/** The push config that came with a task's first message counts as its first note. */
export function firstNotes(config: StoredPushConfig | undefined): Note[] {
  return config ? [{ id: 'first', type: 'push.set', config }] : [];
}

/** Only push configs go on mattering after their run. */
export function carriedNote(note: Note): Note {
  return note.type.startsWith('push.') ? note : { id: note.id, type: 'earlier', was: note.type };
}

export interface LateNotesInput {
  format: number;
  /** The notes of its earlier runs. */
  earlier: Note[];
  /** The id of the run that holds the notes before those, which were too large to copy. */
  after?: string;
}
