import type { Caller } from './caller.js';
import type { Delegation } from './delegation.js';
import type { FileRef } from './files.js';
import type { Json, JsonObject } from './json.js';
import type {
  ApprovalRequest,
  Draft,
  FormRequest,
  QuestionRequest,
  RoundResponse,
  UrlRequest,
} from './round.js';
import type { TaskContext } from './task.js';

/** A tool as a task knows it for its whole life. */
export interface ToolSpec {
  name: string;
  description: string;
  /** The JSON Schema that the model sees: without `ask` and `needs` arguments. */
  parameters: JsonObject;
  /** The tools whose latest results this one takes as arguments. */
  needs?: string[];
}

/** All that a call's final arguments are made from. */
export interface Proposal {
  tool: string;
  /** The model's arguments, or an approver's edit of them. Not yet validated. */
  input: Json;
  /** A person's answers to the tool's `ask`, with secrets sealed. */
  supplied?: JsonObject;
  /** The latest result of each tool that this one needs, by that tool's name. */
  needed?: JsonObject;
  /** The call has met its gate before, so it stays gated whatever `when` says now. */
  gated?: boolean;
  /** Those of the `needed` tools for which one person gave a result, under a gate of this quorum. */
  madeUp?: { tool: string; quorum: number }[];
  /** Set when the call is only being checked against the tool as it now is. */
  shown?: Shown;
}

/** A call as it was prepared before, perhaps by code that a deploy has since replaced. */
export interface Shown extends Pick<Action, 'origin' | 'args'> {
  consent?: Consent;
}

export type Terms = Pick<
  ApprovalRequest,
  'decisions' | 'roles' | 'quorum' | 'excludeRequester' | 'channels'
>;

export function termsOf({ decisions, roles, quorum, excludeRequester, channels }: Terms): Terms {
  return { decisions, roles, quorum, excludeRequester, channels };
}

/** Who approved a call, and under which terms. */
export interface Consent {
  terms: Terms;
  /** It is a standing approval, so the approvers have not seen this call. */
  standing?: true;
  approvers: Caller[];
  /** The further roles that could decide, if the round had been escalated. */
  escalatedTo: string[];
}

/** A validated call. Its `args` are what runs: nothing is defaulted or coerced afterwards. */
export interface Action {
  /** Which artifact's tool this is. It runs on no other, whatever a deploy does to the names. */
  origin: string;
  /** With secrets masked, so fit to show. `run` takes the secrets from the proposal. */
  args: JsonObject;
  idempotent: boolean;
  final: boolean;
  /** It hands work to another agent, and may run at once with its neighbours that do. */
  delegates?: true;
  timeoutSecs: number;
}

export type Prepared =
  /** The arguments are at fault. Whoever gave them, the model or a person, is told why. */
  | { type: 'invalid'; reason: string }
  /** No arguments would help: the tool is gone, or a limit is passed. The model is told why. */
  | { type: 'refused'; reason: string }
  /** A question's answer is the call's result. A form's content is the proposal's `supplied`. */
  | { type: 'asks'; request: Draft<QuestionRequest | FormRequest> }
  /** `altered`: the schema made of an edit something that its author has not seen. */
  | { type: 'ready'; action: Action; gate?: Draft<ApprovalRequest>; altered?: boolean };

export interface ToolResult {
  /** A string reaches the model as it is, anything else as JSON. */
  output: Json;
  isError?: boolean;
  /** The output passed `max_result_bytes`. It is then a string that says so. */
  cut?: boolean;
}

/** What a tool that asked or waited in mid-run is called again with. */
export interface Resumption {
  /** By the keys that the tool gave, with secrets sealed. An expired request is a `cancel`. */
  responses?: Record<string, RoundResponse>;
  /** What was posted to the call's address, if that ended its wait. */
  callback?: Json;
  state?: Json;
  /** The task queue of the one worker that holds the call open in its memory. */
  heldOn?: string;
}

/** How a tool waits for something outside. */
export interface Waiting {
  state: Json;
  label: string;
  wakeAfterSecs?: number;
  /** From the call's first wait. */
  timeoutSecs?: number;
}

/** The argument of the activity that runs a call. */
export interface RunRequest {
  task: TaskContext;
  proposal: Proposal;
  action: Action;
  /** The same for every run and resumption of one call, and for no other call. */
  idempotencyKey: string;
  resumption?: Resumption;
  /** Absent if no one has approved the call. */
  consent?: Consent;
}

/** How a run of a call ended, and the files that it attached. */
export type RunOutcome = Ending & { files?: FileRef[] };

type Ending =
  | { type: 'result'; result: ToolResult }
  /** At least one request, with distinct keys, and within the limit of a round. */
  | ({ type: 'asks'; requests: Draft<QuestionRequest | FormRequest | UrlRequest>[] } & Pick<
      Resumption,
      'state' | 'heldOn'
    >)
  | ({ type: 'waits' } & Waiting)
  | { type: 'delegates'; delegation: Delegation }
  /** The tool was never called. The model is told why. */
  | { type: 'not-run'; reason: string }
  /** The tool was not called, and the call must be prepared again, as after a change to its gate. */
  | { type: 'held-back' }
  /** The call passed its timeout, and may or may not have taken effect. */
  | { type: 'timed-out' }
  /** The call was cut off, and may or may not have taken effect. */
  | { type: 'unknown'; cause: string };

export const CANCELED_FIRST: RunOutcome = {
  type: 'not-run',
  reason: 'The task was canceled before this call began.',
};
