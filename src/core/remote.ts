/** What the task that follows a remote agent's task and its activities tell each other. */

import type { FileRef } from './files.js';
import type { Draft, RoundResponse } from './round.js';
import type { Outcome } from './task.js';

/** The ids that the remote agent gave. */
export interface RemoteTask {
  id: string;
  contextId: string;
}

export interface RemoteCall {
  artifact: string;
  /** Ours. */
  taskId: string;
  /** Sealed: what the agent has been told in secret fields, and must not be heard to repeat. */
  secrets: string[];
}

/** What the remote agent asks. Its `id` stays the same until it asks something else, or the same anew. */
export interface RemotePause {
  id: string;
  /** Set if it is a round of another Holdpoint. */
  roundId?: string;
  requests: Draft[];
}

export interface RemoteAnswers {
  messageId: string;
  pause: Omit<RemotePause, 'requests'>;
  /** By key, with secrets sealed. */
  responses: Record<string, RoundResponse>;
}

export type RemoteView =
  | {
      type: 'live';
      task: RemoteTask;
      /** Absent while it works, or waits for its own people. */
      pause?: RemotePause;
      label: string;
      /** Why it did not take the answers. */
      refusal?: string;
    }
  | { type: 'ended'; outcome: Outcome; files: FileRef[] }
  | Unreachable;

/** `maybeTaken`: the agent may have acted on the message all the same. */
export interface Unreachable {
  type: 'unreachable';
  cause: string;
  maybeTaken?: boolean;
}
