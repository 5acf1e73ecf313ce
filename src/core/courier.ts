/**
 * What the courier and its activities tell each other. The task's own history is the queue, so a
 * receiver's backlog, however long, is only its place in that history.
 */

/** How far one receiver has got. */
export interface Cursor {
  /** The run of the task in which `next` and `comments` count. Absent: the first. */
  run?: RunRef;
  /** The position of the first thing that it has not been sent. */
  next: number;
  /** How many of the comments it is past. They have no positions among the rest. */
  comments?: number;
  /** When its latest reminder was due. */
  remindedAt?: number;
  /** When the first attempt was made since it last took a delivery. */
  tryingSince?: number;
  /** For a receiver that gets a message for each request: those that it has been sent. */
  sent?: Sent[];
}

/** A request as a receiver was last shown it. */
export interface Sent {
  roundId: string;
  key: string;
  /** Slack's conversation and timestamp, or a mail's id. Absent if its delivery was given up. */
  message?: { channel?: string; id: string };
  /** How many approvals it had, and how many roles could answer it. */
  approvals: number;
  roles: number;
  remindedAt?: number;
  /** Its thread is still to be told of an escalation. */
  escalated?: true;
}

export interface RunRef {
  id: string;
  number: number;
}

/** All that a courier remembers. */
export interface Progress {
  /** By receiver. */
  places: Record<string, Cursor>;
  /** The task's run at the last survey. Absent: the first. */
  run?: RunRef;
  /** The length of that run's trail at the last survey: where a new receiver starts. */
  seen: number;
  /** How many comments there were then. */
  seenComments?: number;
  /** An earlier courier has delivered all else, and left no places. */
  commentsOnly?: boolean;
}

export interface CourierInput {
  format: number;
  taskId: string;
  /** Absent in a courier's first run. */
  progress?: Progress;
}

/** The next delivery to one receiver. */
export interface Delivery {
  taskId: string;
  receiver: string;
  place: Cursor;
  /** When the survey found it, which keeps a reminder the same through its retries. */
  asOf: number;
}

export interface Survey {
  progress: Progress;
  errands: (Delivery & { summary: string })[];
  /** Nothing more will happen in the task. */
  ended: boolean;
  /** When a reminder next falls due, if some receiver is ready for one. */
  remindInMs?: number;
}
