import type { HookName } from './hooks.js';
import type { Assignment } from './protocol.js';
import type { Verdict } from './reply.js';
import type { Response, Settlement } from './round.js';
import type { LiveStatus, Task } from './task.js';

/**
 * A task's memo: what can be read of it while no worker runs. The workflow sets `status` and `news`
 * together, in one history event, so those events are also the task's audit trail.
 */
export interface Snapshot {
  /** As in the task's input. */
  format: number;
  /** Set once, by whoever starts the workflow. */
  task: Omit<Task, 'status' | 'assignee'>;
  /** Stale once the workflow has closed, or a cancel has been requested. */
  status: LiveStatus & { at: string };
  news?: News;
}

/** What happened since the snapshot before. */
export interface News {
  at: string;
  verdict?: Verdict;
  facts?: Fact[];
}

/** Facts point to rounds and replies that history holds already, and do not repeat them. */
export type Fact =
  | { type: 'input.requested'; roundId: string; keys: string[] }
  | { type: 'input.escalated'; roundId: string; keys: string[]; roles: string[] }
  | { type: 'input.answered'; roundId: string; key: string; action: Response['action'] }
  | { type: 'input.expired'; roundId: string; key: string }
  /** The fate of a call that was approved. */
  | { type: 'call.finished'; tool: string; approval: Settlement; outcome: CallFate }
  | { type: 'hook.failed'; hook: HookName; artifact?: string; message: string }
  | ({ type: 'task.assigned' } & Assignment)
  | { type: 'task.reopened'; feedback: string };

export type CallFate = 'succeeded' | 'failed' | 'unknown' | 'not-run';
