/** Tasks on behalf of agents that run elsewhere: their own requests, and their calls at the MCP gate. */

import type { ToolResult } from './call.js';
import type { JsonObject } from './json.js';
import type { Draft, RoundResponse } from './round.js';
import type { CallFate } from './snapshot.js';

/**
 * `request`: the caller asks people, and acts on the answers itself. `call`: an MCP client calls one tool.
 * `message`: an MCP client gives the agent a task. Only the last has a model.
 */
export type OutsideKind = 'request' | 'call' | 'message';

/** What a task with no model does in place of model turns. */
export type Work = RequestWork | { call: { tool: string; args: JsonObject } };

export interface RequestWork {
  requests: Draft[];
  conversation?: ReportedMessage[];
  /** Of all that the caller sent, to tell a repeat from other content under the same key. */
  digest: string;
}

/** Part of an outside agent's conversation, on its own word. */
export interface ReportedMessage {
  role: 'system' | 'user' | 'assistant' | 'tool';
  text: string;
}

/** How one outside request was closed. Only `approve` and `edit` are consent. */
export type OutsideResponse = (RoundResponse | { action: 'expired' }) & {
  /** Everyone who stands behind it. */
  by: string[];
  /** The fields of `content` that are sealed. Absent for the caller, who gets them opened. */
  secrets?: string[];
};

/** By the keys that the caller gave. */
export type OutsideResponses = Record<string, OutsideResponse>;

/** The data with which the task of an MCP client's call completes. */
export interface CallReport extends ToolResult {
  tool: string;
  outcome: CallFate;
  /** What the client must know besides the result, such as that an approver edited its call. */
  note?: string;
}

/** A tool of the MCP gate, as a worker describes it. */
export interface ExposedTool {
  name: string;
  description: string;
  inputSchema: JsonObject;
  /** The hints of the MCP server that it comes from. */
  annotations?: JsonObject;
  idempotent: boolean;
  gated: boolean;
}

/**
 * An MCP server's own result stands under this key of a call's output: whole, or if it is large as the id
 * of the task's file that holds it.
 */
export const MCP_RESULT = 'mcpResult';

/** How long the result of a call is kept for a client that has not had it. */
export const UNDELIVERED_MS = 24 * 3600 * 1000;

/** The task of a call is named after the run of its claim, so every gateway that finds the claim finds the task. */
export function taskIdOfClaim(runId: string): string {
  // A run's id begins with the time, and commands tell tasks apart by their first digits.
  return `tsk_${[...runId.replaceAll('-', '')].reverse().join('')}`;
}

export function hasModel({ outside, remote }: { outside?: OutsideKind; remote?: object }): boolean {
  return !remote && (outside === undefined || outside === 'message');
}
