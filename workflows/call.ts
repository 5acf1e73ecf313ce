import type { Action, Proposal, ToolResult } from '../src/core/call.js';
import type { ApprovalRequest, Draft, Settlement } from '../src/core/round.js';
import type { CallFate } from '../src/core/snapshot.js';

/** One of the model's tool calls, on its way from proposal to result. Each step makes a new one. */
export type Call = ProposedCall | ReadyCall | DoneCall;

export interface CallBase {
  id: string;
  proposal: Proposal;
  /** Set once the arguments have passed validation. */
  action?: Action;
  /** Set once the gate has been passed: the request as it was shown, and who said yes. */
  approval?: { gate: Draft<ApprovalRequest>; settlement: Settlement };
  /** What the model must know besides the result, such as that an approver edited its call. */
  note?: string;
  /** In the latest round, a person answered this call's question or form. */
  heard?: boolean;
}

export interface ProposedCall extends CallBase {
  stage: 'proposed';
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
}

/** Gives the call a result without running it. */
export function answered(call: CallBase, result: ToolResult): DoneCall {
  return { ...call, stage: 'done', result, fate: 'not-run' };
}

export function refused(call: CallBase, reason: string): DoneCall {
  return answered(call, { output: reason, isError: true });
}

/** The result as the model reads it. */
export function resultText({ result: { output }, note }: DoneCall): string {
  const text = typeof output === 'string' ? output : JSON.stringify(output);
  return note ? `${note}\n\n${text}` : text;
}
