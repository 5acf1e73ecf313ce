import type { Cursor } from '../../src/core/courier.js';
import type { Task } from '../../src/core/task.js';
import type { Event } from './events.js';
import type { Failure, Post } from './post.js';

/** Someone to be told of one task, given the record of one of its runs. */
export interface Receiver {
  /** Names its place in the courier's history, so it gives away no URL. */
  id: string;
  type: 'webhook' | 'slack' | 'email' | 'push';
  /** For people, in the trail and the Temporal UI. */
  name: string;
  /** The place of a receiver that the courier has not met before. */
  start: Cursor;
  /** Whether it was there before this run, so that an earlier one has its `start`. */
  inherited?: boolean;
  /** The place of a receiver that comes from the run before. */
  first: Cursor;
  /** The place of a receiver that has been sent all that has happened. */
  end: Cursor;
  /** The first thing that it is owed at `place` and at the time `now`. */
  next(place: Cursor, now: number): Outgoing | undefined;
  /** When it is next owed a reminder, if nothing happens until then. */
  remindAt?(now: number): number | undefined;
}

/** One delivery. */
export interface Outgoing {
  /** The same for every attempt. */
  id: string;
  event: string;
  /** When it happened. */
  at: number;
  /** The receiver's place once this is out of the way. */
  after: Cursor;
  /**
   * One attempt. If it learns something that the place must hold, it gives that place instead of
   * `after`. Throws a `UserError` if this worker lacks a key for it.
   */
  send(signal: AbortSignal): Promise<Failure | Cursor | undefined>;
}

/** A task's page in the inbox, if the worker knows where that is. */
export type LinkTo = (taskId: string) => Promise<string | undefined>;

/** An event with all that a receiver of the manifest is told about it. */
export interface Notice {
  /** The same for every attempt. */
  id: string;
  event: Event;
  task: Task;
  agent: string;
  /** The task's page in the inbox. Absent if the worker does not know where that is. */
  link?: string;
}

export type Format = (notice: Notice) => Pick<Post, 'headers' | 'body' | 'finalStatuses'>;
