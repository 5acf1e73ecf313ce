import type { OnTimeout } from '../../core/round.js';
import type { Price } from '../config.js';
import type { Schema } from './schema.js';
import type { Approval, Ask, Hooks, RunContext, ToolDefinition } from './tool.js';

/** Only adds types: it returns the agent as it is. It is checked when a service starts. */
export function defineAgent(agent: AgentDefinition): AgentDefinition {
  return agent;
}

export interface AgentDefinition {
  /** Up to 100 letters, digits and `. _ - /`. An agent finds its tasks again by this name. */
  name: string;
  version?: string;
  description?: string;
  /** Any language model of the AI SDK, such as `google('gemini-3-pro')`. */
  model: LanguageModel;
  /** The system prompt. */
  instructions?: string;
  tools?: readonly (AgentTool | McpServer | AgentDefinition | Delegate)[];
  hooks?: Hooks | readonly Hooks[];
  /** The model may ask a person a question. With `options`, it may offer answers to pick from. */
  requestInput?: boolean | { options?: boolean };
  lifecycle?: AgentLifecycle;
  /** Serves the agent itself as a tool to MCP clients. */
  expose?: boolean;
  /** Serves its tools from `defineTool` to MCP clients. An MCP server has an `expose` of its own. */
  exposeTools?: boolean;
  /** The most that the model may write in a turn. */
  maxTokens?: number;
  /** The most model turns in a task. The default is 100. */
  maxTurns?: number;
  /** By provider, as the AI SDK takes them: `{ google: { thinkingConfig } }`. */
  providerOptions?: Record<string, Record<string, unknown>>;
  /** Absent: the model's list price, if that is known. */
  price?: Price;
  /** How much the model may be sent. Absent: it is compacted only once the provider refuses it. */
  context?: { maxTokens?: number };
  /** How older turns are summarised. With `false`, they never are. */
  compaction?: boolean | AgentCompaction;
  /** What one task may spend before those with `roles`, by default operators, are asked for more. */
  budget?: { usd?: number; tokens?: number; roles?: readonly string[] };
  /** Tasks that start by themselves. */
  schedules?: readonly AgentSchedule[];
}

export interface AgentSchedule {
  /** Its tasks are started by the caller `schedule:NAME`. */
  name: string;
  /** Five fields, such as `0 2 * * *`, or `@daily` or `@every 10m`. */
  cron: string;
  /** Such as `Europe/Berlin`. The default is UTC. */
  timezone?: string;
  /** The first message of each task. */
  message: string;
  /** Whether a task starts while an earlier one has not ended. The default is `skip`. */
  overlap?: 'skip' | 'allow';
}

export interface AgentCompaction {
  /** The share of `context.maxTokens` past which to compact. The default is 0.8. */
  threshold?: number;
  /** Writes the summaries, in place of the agent's own model. */
  model?: LanguageModel;
  price?: Price;
  systemPrompt?: string;
}

/** As much of the AI SDK's type as tells a language model from a provider or a model's id. */
export interface LanguageModel {
  readonly specificationVersion: string;
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): unknown;
}

/** What `defineTool` gives, whatever its arguments are. */
export interface AgentTool
  extends Omit<ToolDefinition<Schema>, 'ask' | 'needs' | 'approval' | 'run'> {
  ask?: Record<string, Ask | undefined>;
  needs?: Record<string, string | undefined>;
  approval?: boolean | Approval<never>;
  run?(args: never, context: RunContext): unknown;
}

export interface McpServer {
  /** It tells this server's tools from others of the same name. */
  name: string;
  mcp:
    | { command: string; args?: readonly string[]; env?: Record<string, string> }
    | { url: string; headers?: Record<string, string> };
  /** The tools to offer. Absent: all. */
  tools?: readonly string[];
  approval?: boolean | ServerApproval;
  /** Serves its tools to MCP clients, behind their gates. */
  expose?: boolean;
  /** The tools that are safe to retry. */
  idempotent?: readonly string[];
  /** How long one call may run. The default is 300. */
  timeoutSecs?: number;
  /** A longer result is cut. */
  maxResultBytes?: number;
}

/** Another agent as a tool, with settings. An agent of this service must also be among its `agents`. */
export type Delegate = Pick<McpServer, 'approval' | 'maxResultBytes' | 'expose'> &
  (
    | { agent: AgentDefinition | string; name?: string }
    | ({ agent: { url: string; token?: string }; name: string } & Pick<
        McpServer,
        'idempotent' | 'timeoutSecs'
      >)
  );

interface ServerApproval
  extends Pick<
    Approval,
    'decisions' | 'roles' | 'quorum' | 'excludeRequester' | 'standing' | 'timeoutSecs' | 'onTimeout'
  > {
  /** Gates these tools alone. */
  only?: readonly string[];
  /** Gates every tool but these. */
  except?: readonly string[];
}

export interface AgentLifecycle {
  /** How many tasks are live at once. The default is `concurrent`. */
  taskAcceptance?: 'concurrent' | 'single' | 'queue' | 'none';
  /** How many tasks may wait under `queue`. */
  queueDepth?: number;
  /** Whether a task is told of earlier ones in its context. */
  conversation?: 'stateless' | 'threaded';
  /** How long a request waits. Absent: for ever. */
  inputTimeoutSecs?: number;
  onInputTimeout?: OnTimeout;
  remindEverySecs?: number;
  /** After this long, those with these roles may answer too. */
  escalate?: { afterSecs: number; roles: readonly string[] };
  /** How often hooks may reopen one task. */
  maxTaskReopens?: number;
}
