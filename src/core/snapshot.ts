import type { Attribution } from './caller.js';
import type { Answer } from './delegation.js';
import type { FileRef } from './files.js';
import type { HookName } from './hooks.js';
import type { JsonObject } from './json.js';
import type { Assignment } from './protocol.js';
import type { RemoteTask } from './remote.js';
import type { Verdict } from './reply.js';
import { type RoundChange, type RoundResponse, type Settlement, withChange } from './round.js';
import type { Grant, LiveStatus, Task } from './task.js';

/**
 * A task's memo: what can be read of it while no worker runs. The workflow sets `status` and `news`
 * together, in one history event, so those events are also the task's audit trail.
 */
export interface Snapshot {
  /** As in the task's input. */
  format: number;
  /** Set once, by whoever starts the workflow. */
  task: Omit<Task, 'agent' | 'status' | 'assignee'>;
  /** Stale once the workflow has closed, or a cancel has been requested. */
  status: PublishedStatus;
  /**
   * What has happened to the round of `status` since, numbered from 0. Publishing the whole round after
   * each answer would make history grow with the square of its size. Read it through `statusIn`.
   */
  [change: `change${number}`]: (RoundChange & { at: string }) | undefined;
  news?: News;
  assigneeName?: string;
  grants?: Grant[];
  /** In place of `task.files`, once a tool has attached one. */
  files?: FileRef[];
  /** The ids of the tasks that it has delegated to, and that have not ended. */
  subTasks?: string[];
  remoteTask?: RemoteTask;
}

export type PublishedStatus = LiveStatus & { at: string };

/** The status that a memo states, or that one update of it leads to from the status `before`. */
export function statusIn(memo: Snapshot): PublishedStatus;
export function statusIn(update: Partial<Snapshot>, before: PublishedStatus): PublishedStatus;
export function statusIn(fields: Partial<Snapshot>, before?: PublishedStatus): PublishedStatus {
  const numbers = Object.keys(fields).flatMap((name) => /^change(\d+)$/.exec(name)?.[1] ?? []);
  let status = (fields.status ?? before) as PublishedStatus;
  for (const number of numbers.map(Number).sort((a, b) => a - b)) {
    const change = fields[`change${number}`];
    if (change && status.state === 'input-required') {
      status = { ...status, round: withChange(status.round, change), at: change.at };
    }
  }
  return status;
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
  /** For a request that has risen, no signal here need hold the `answer`. */
  | {
      type: 'input.answered';
      roundId: string;
      key: string;
      action: RoundResponse['action'];
      answer?: Answer;
    }
  | { type: 'input.expired'; roundId: string; key: string }
  | { type: 'input.withdrawn'; roundId: string; key: string; by?: Attribution }
  /** The fate of a call that was approved. One that a `standing` approval covered has its `args`. */
  | {
      type: 'call.finished';
      tool: string;
      approval: Settlement;
      outcome: CallFate;
      standing?: true;
      args?: JsonObject;
    }
  | { type: 'task.delegated'; to: string; subTaskId: string }
  /** Only for a delegation. Readers find every other call that needed no approval by its activity. */
  | { type: 'call.ran'; tool: string; args: JsonObject; outcome: CallFate }
  | { type: 'grant.given'; tool: string; approval: Settlement }
  | ({ type: 'grant.ended'; tool: string } & GrantEnd)
  /** `running` is the tool whose call had begun by then, and was not stopped. */
  | ({ type: 'task.steered'; id: string; text: string; running?: string } & Attribution)
  | { type: 'file.added'; file: FileRef }
  | { type: 'hook.failed'; hook: HookName; artifact?: string; message: string }
  | ({ type: 'task.assigned' } & Assignment)
  /** A summary now stands for the first `turns` turns. `tokens` is the conversation's size before. */
  | { type: 'context.compacted'; turns: number; tokens: number }
  | { type: 'task.reopened'; feedback: string };

export type CallFate = 'succeeded' | 'failed' | 'unknown' | 'not-run';

/** Why a standing approval ended, and if it was revoked, by whom. */
export interface GrantEnd extends Partial<Attribution> {
  reason: 'revoked' | 'gate-changed' | 'outcome-unknown';
}
