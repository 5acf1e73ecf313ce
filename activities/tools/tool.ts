import type { Ask, RunContext } from '../../src/agents/authoring/tool.js';
import type { Config, Gate } from '../../src/agents/config.js';
import type { Delegation } from '../../src/core/delegation.js';
import type { JsonObject } from '../../src/core/json.js';
import type { Draft, QuestionRequest } from '../../src/core/round.js';
import type { TaskContext } from '../../src/core/task.js';
import type { Keyring } from '../../src/lib/keyring.js';
import type { Logger } from '../../src/lib/log.js';
import type { FileStore } from '../../src/tasks/files.js';

/** Of a reason or a cause that users' code had a hand in. */
export const MAX_REASON_LENGTH = 2000;

export interface ToolDependencies {
  config: Config;
  files: FileStore;
  keyring: Keyring;
  log: Logger;
  /** A task queue that only this process serves. */
  ownQueue?: string;
  /** Where outside jobs reach the service, if this worker knows. */
  publicUrl?(): Promise<string | undefined>;
  /** Resolves once the task's workflow has closed. */
  taskEnded(taskId: string, signal: AbortSignal): Promise<void>;
}

/** What an activity asks Temporal before it lets users' code run. */
export interface Checks {
  /** Whether the current call is still wanted. With `once`, Temporal first stores that it may have begun. */
  mayBegin(once: boolean): Promise<boolean>;
  /** Whether a worker died while it was at the task's current step. */
  followsCrash(): Promise<boolean>;
}

/** Validated arguments. They may hold values that JSON cannot, such as dates. */
export type Args = Record<string, unknown>;

/**
 * What every kind of artifact turns its tools into. Validation, gates, timeouts, secrets and the
 * size of results are dealt with around it.
 */
export interface Tool {
  /** As its artifact and the manifest know it. */
  name: string;
  description: string;
  parameters: Parameters;
  ask?: Record<string, Ask>;
  /** By argument: the tool whose result it is. */
  needs?: Record<string, string>;
  approval?: Policy;
  final?: boolean;
  delegates?: true;
  /** What it attaches is part of its result, and so only for those who may read the transcript. */
  restrictsFiles?: boolean;
  idempotent?: boolean;
  /** An MCP server's hints, which the MCP gate passes on. */
  annotations?: JsonObject;
  timeoutSecs?: number;
  /** For a tool that never runs: the question whose answer is its result. */
  question?(args: JsonObject): Draft<QuestionRequest>;
  /** A throw is an error result. */
  run?(args: Args, context: RunContext): Promise<Step>;
}

export interface Parameters {
  /** The JSON Schema of the input, with every argument. */
  schema: JsonObject;
  parse(input: JsonObject): Promise<Parsed>;
  /** What is wrong with `input`, if anything, given that the `pending` arguments are yet to come. */
  precheck(input: JsonObject, pending: string[]): Promise<string | undefined>;
}

export type Parsed = { valid: true; value: Args } | { valid: false; problem: string };

export interface Policy extends Gate {
  when?(args: Args, task: TaskContext): unknown;
  describe?(args: Args, task: TaskContext): unknown;
}

/** How one run of a tool ended. Nothing in it has been checked. */
export type Step =
  | { type: 'result'; output: unknown; isError?: boolean }
  /** As the argument of `inputRequired`. A `held` call can go on only in this process. */
  | { type: 'asks'; requests: unknown; state?: unknown; held?: boolean }
  /** As the argument of `waiting`. */
  | { type: 'waits'; options: unknown }
  | { type: 'delegates'; delegation: Delegation }
  /** The call is known never to have reached the tool. */
  | { type: 'not-run'; reason: string }
  | { type: 'timed-out' }
  /** The call was cut off, and may have taken effect. */
  | { type: 'unknown'; cause: string };

/** The tools of one artifact. */
export interface ToolSource {
  tools: Tool[];
  /** Their author is someone else, so a name that clashes or that providers refuse is adapted. */
  foreign?: boolean;
  /** By name: why each further tool that it lists cannot be used. */
  unusable?: Map<string, string>;
  close?(): Promise<void>;
}

/** A tool with the manifest's settings applied, and the name by which the model calls it. */
export interface OfferedTool extends Tool {
  artifact: string;
  /** The artifact and the tool's own name, which no clash changes. */
  origin: string;
  /** The MCP gate serves it. */
  exposed?: boolean;
  timeoutSecs: number;
  maxResultBytes: number;
}

/** The arguments that neither the model nor an approver's edit may set. */
export function fixedFields(tool: Tool): string[] {
  return Object.keys({ ...tool.ask, ...tool.needs });
}

export function secretFields(tool: Tool): string[] {
  return Object.entries(tool.ask ?? {}).flatMap(([field, { secret }]) => (secret ? field : []));
}

/** What preparing and running calls work with. */
export interface Toolbox
  extends Checks,
    Pick<ToolDependencies, 'files' | 'keyring' | 'log' | 'ownQueue' | 'publicUrl'> {
  tools: OfferedTool[];
}

export function failure(output: string): Step {
  return { type: 'result', output, isError: true };
}

export function notRun(reason: string): { type: 'not-run'; reason: string } {
  return { type: 'not-run', reason };
}
