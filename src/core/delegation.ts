/** What a task and the tasks that it delegates to tell each other. */

import type { ToolResult } from './call.js';
import type { Attribution } from './caller.js';
import type { FileRef } from './files.js';
import { isObject } from './json.js';
import type { Verdict } from './reply.js';
import type { ApprovalRequest, Draft, RoundRequest, RoundResponse, WaitPolicy } from './round.js';
import type { Spend } from './spending.js';
import type { LiveStatus, Outcome, RemoteAgent, Task } from './task.js';

/** A call that has passed its gate, and is now to become a task. */
export interface Delegation extends Terms {
  taskId: string;
  /** Whose task it is. One that follows a remote agent belongs to the agent that delegates. */
  agent: string;
  message: string;
  remote?: RemoteAgent;
  /** The agent takes one task at a time, so the delegations of a turn take turns. */
  oneAtATime?: true;
}

interface Terms {
  maxResultBytes: number;
  /**
   * For an agent that takes one task at a time. `shared`: a task above holds its place, and lends it.
   * `no-queue`: whoever holds the place may be waiting for one that a task above holds.
   */
  admission?: 'shared' | 'no-queue';
  /** For a remote agent: its artifact, and who decides whether a message may be sent twice. */
  sending?: { artifact: string; gate?: Draft<ApprovalRequest> };
}

/** The part of a task's input that its parent gives. */
export interface ParentLink extends Terms {
  taskId: string;
  /** The parent's tool, under whose name the files come back. */
  tool: string;
  /** A task above has a budget, and must be asked before each model call. */
  budgeted: boolean;
}

/** The `report` signal, from a task to its parent. */
export type Report = { taskId: string } & (
  | {
      status: LiveStatus;
      /** By the task and all below it. */
      spent: Spend;
      /** What has happened since the last report. */
      notices: Notice[];
    }
  | { ending: Ending }
);

export interface Ending {
  state: Outcome['state'];
  result: ToolResult;
  files?: FileRef[];
  /** What the model must know besides the result. */
  note?: string;
}

/** Where a request is judged. */
export interface Origin {
  taskId: string;
  roundId: string;
  key: string;
}

/** It rises unchanged through every task above, and names the task that it began in. */
export type Notice =
  | ({ type: 'answered'; answer: Answer; settledBy?: string[] } & Origin)
  | ({ type: 'expired' | 'withdrawn'; by?: Attribution } & Origin)
  | { type: 'verdict'; taskId: string; verdict: Verdict }
  /** The task is about to call its model, and waits for a `Permit`. */
  | { type: 'budget.check'; taskId: string }
  | { type: 'budget.answer'; taskId: string; budgetOf: string; failure?: string }
  /** A task that has made such a check is gone. */
  | { type: 'ended'; taskId: string };

/** An answer that was given in another task, with its secrets masked. */
export interface Answer {
  by: Attribution;
  at: string;
  response: RoundResponse;
}

/** The `permit` signal: the task may call its model, or must first ask for more of a budget above it. */
export type Permit =
  { granted: true } | { budgetOf: string; draft: Draft<ApprovalRequest>; policy: WaitPolicy };

export interface WatcherInput {
  format: number;
  taskId: string;
  runNumber: number;
  parent?: ParentLink;
}

/** Anyone with access to Temporal can signal any payload. */
export function isReport(value: unknown): value is Report {
  if (!isObject(value) || typeof value.taskId !== 'string') return false;
  if (isObject(value.ending)) return isObject(value.ending.result);
  return isObject(value.status) && isObject(value.spent) && Array.isArray(value.notices);
}

/** What the parent's model is told of a task that gave no response. */
export function failedEnding(
  agent: string,
  { state, message }: Exclude<Outcome, { state: 'completed' }>,
): Ending {
  const what = { failed: 'failed', canceled: 'was canceled', rejected: 'was rejected' }[state];
  const cause = message ? `: ${message.replace(/\.$/, '')}` : '';
  const rest = state === 'rejected' ? '' : ' What it had done by then stays done.';
  const output = `The task of ${agent} ${what}${cause}.${rest}`;
  return { state, result: { output, isError: true } };
}

export function nameOfAgent({ agent, remote }: Task): string {
  return remote?.name ?? agent;
}

/** The agents that led to a task or to one of its requests, if it came by a delegation. */
export function describeChain(task: Task, request?: RoundRequest): string | undefined {
  const chain = [...(task.chain ?? []), nameOfAgent(task), ...(request?.route?.chain ?? [])];
  return chain.length > 1 ? chain.join(' → ') : undefined;
}
