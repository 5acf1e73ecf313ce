import type { Action, Proposal, Resumption, ToolResult } from '../../src/core/call.js';
import type {
  ApprovalRequest,
  Draft,
  FormRequest,
  QuestionRequest,
  Settlement,
} from '../../src/core/round.js';
import type { CallFate } from '../../src/core/snapshot.js';

/** One of the model's tool calls, on its way from proposal to result. Each step makes a new one. */
export type Call = ProposedCall | AskingCall | ReadyCall | DoneCall;

export interface CallBase {
  id: string;
  /** The place of its result in the transcript. Unlike a model's id, it is never reused. */
  position: number;
  /** Its idempotency key. A repeat of a call with an unknown outcome takes that call's. */
  key: string;
  proposal: Proposal;
  /** Set once the arguments have passed validation. */
  action?: Action;
  /** Set once the gate has been passed: the request as it was shown, and who said yes. */
  approval?: {
    gate: Draft<ApprovalRequest>;
    settlement: Settlement;
    /** The yes was a standing one, given for an earlier call. */
    standing?: true;
    /** How many steering messages it was given in spite of. */
    unread?: number;
  };
  /** Set once the tool has asked or waited in mid-run, and is to go on. */
  resumption?: Resumption;
  /** What the model must know besides the result, such as that an approver edited its call. */
  note?: string;
  /** Set once its tool has said which task to start. */
  delegated?: true;
  /** In the latest round, a person answered this call's question or form. */
  heard?: boolean;
}

export interface ProposedCall extends CallBase {
  stage: 'proposed';
}

/** It waits for a person. It is plain data, from which any run can make the same inquiry. */
export interface AskingCall extends CallBase {
  stage: 'asking';
  asks:
    | { for: 'input'; draft: Draft<QuestionRequest | FormRequest> }
    | { for: 'approval'; gate: Draft<ApprovalRequest> }
    | ({ for: 'rerun' } & Rerun);
}

export interface Rerun {
  cause: string;
  /** The call's own gate, if it has one. */
  gate: Draft<ApprovalRequest> | undefined;
  /** The call's fate if it does not run: `unknown` if it is itself the one that was cut off. */
  fate: CallFate;
}

export interface ReadyCall extends CallBase {
  stage: 'ready';
  action: Action;
}

export interface DoneCall extends CallBase {
  stage: 'done';
  result: ToolResult;
  fate: CallFate;
  /** It was refused at its gate, by a person or by silence. */
  rejected?: boolean;
  /** One person gave the result in place of the tool, under a gate of this quorum. */
  madeUp?: { quorum: number };
}

/** The fate of a call that goes no further. One that has asked in mid-run did begin. */
export function fateSoFar(call: CallBase): CallFate {
  return call.resumption ? 'failed' : 'not-run';
}

export function asking(call: CallBase, asks: AskingCall['asks']): AskingCall {
  return { ...call, stage: 'asking', asks };
}

/** Gives the call a result without running it. */
export function answered(call: CallBase, result: ToolResult): DoneCall {
  return { ...call, stage: 'done', result, fate: fateSoFar(call) };
}

export function refused(call: CallBase, reason: string): DoneCall {
  return answered(call, { output: reason, isError: true });
}

/** The result as the model reads it. */
export function resultText({ result: { output }, note }: DoneCall): string {
  const text = typeof output === 'string' ? output : JSON.stringify(output);
  return note ? `${note}\n\n${text}` : text;
}
