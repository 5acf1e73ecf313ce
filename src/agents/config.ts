import type { Channel } from '../core/caller.js';
import type { JsonObject } from '../core/json.js';
import type { Schedule } from '../core/protocol.js';
import type { Decision, OnTimeout, RoundRequest } from '../core/round.js';
import type { Budget } from '../core/spending.js';
import type { Logger } from '../lib/log.js';

/** Agents that share an address, an inbox, credentials, receivers and keys. */
export interface ServiceConfig {
  name: string;
  version: string;
  description?: string;
  /** Holds the service's minted key and tokens, and its embedded Temporal. */
  stateDir: string;
  network: Network;
  /** Their names differ, and each has the service's `network` and `notifications`. */
  agents: Config[];
  /** The one of them that is also served at `/`, if any. */
  root?: Config;
}

/**
 * One agent, from a manifest or a definition that passed validation: variables expanded, defaults
 * applied, paths absolute.
 */
export interface Config {
  name: string;
  version: string;
  description?: string;
  /**
   * The manifest's folder, and `.holdpoint/` in it. An agent in code has its module's folder or the
   * working directory, and the service's state folder.
   */
  dir: string;
  stateDir: string;
  /**
   * Changes when the manifest's values or its prompt file do, and not with layout, comments or the
   * values of variables. An agent in code has none.
   */
  fingerprint?: string;
  network: Network;
  inference: Inference;
  tools: ToolArtifact[];
  hooks: HookArtifact[];
  lifecycle: Lifecycle;
  budget?: Budget;
  /** An agent with `budget.usd` may delegate to it, so its model needs a price too. */
  isUnderUsdBudget?: boolean;
  schedules?: Schedule[];
  /** The agent itself is a tool at the MCP gate. */
  expose?: boolean;
  notifications: Notification[];
}

/** What an agent has before it joins a service. */
export type AgentSettings = Omit<Config, 'network' | 'notifications'>;

/** What a service has before its agents join it. */
export type ServiceSettings = Omit<ServiceConfig, 'agents' | 'root'> &
  Pick<Config, 'notifications'>;

/** Whether the agent's worker runs code of its user's, which may block the thread. */
export function runsUsersCode({ inference, tools, hooks }: AgentSettings): boolean {
  const hasOwnTools = tools.some(({ type }) => type === 'module' || type === 'code');
  return hasOwnTools || hooks.length > 0 || inference.driver.api === 'ai-sdk';
}

/** False for an inbox of outside requests, and for an MCP gate alone. */
export function hasOwnModel({ inference }: AgentSettings): boolean {
  return inference.driver.api !== 'none';
}

/** Whether the agent has anything at the MCP gate. */
export function isExposed({ expose, tools }: AgentSettings): boolean {
  return expose === true || tools.some((artifact) => 'expose' in artifact && artifact.expose);
}

export interface Network {
  port?: number;
  publicUrl?: string;
  pushAllow: string[];
  authentication?: Authentication;
  limits: RateLimits;
}

/** Each gateway counts for itself. */
export interface RateLimits {
  requestsPerMinute: number;
  failedSignInsPerMinute: number;
  openStreams: number;
}

export interface Authentication {
  credentials: Credential[];
  oidc?: Oidc;
  /** Their holders read everything, and can change nothing by them. */
  auditorRoles?: string[];
}

export interface Credential {
  name: string;
  /** Absent: minted once and kept in the state folder. */
  token?: string;
  /** The token names a variable that this process does not have, so none may be minted. */
  tokenUnset?: true;
  /** Absent: every method. */
  scopes?: string[];
  roles: string[];
  delegate: boolean;
  /** The roles to which it may make outside requests. Absent: it may make none. */
  mayAsk?: string[];
  /** The only agents that it may reach. Absent: all. */
  agents?: string[];
  /** Its holder's Slack member ID and email address. */
  slack?: string;
  email?: string;
  /** The subject under which its holder signs in, or `false` if they never do. */
  oidc?: string | false;
}

export interface Oidc {
  issuer: string;
  audience: string;
  /** The `iss` of access tokens, where it is not that of ID tokens. */
  accessTokenIssuer?: string;
  /** Of a list, the first that a token has counts. */
  subjectClaim?: string | string[];
  rolesClaim?: string;
  clientId?: string;
  clientSecret?: string;
}

export interface Inference {
  driver: Driver;
  systemPrompt?: string;
  /** Absent: the driver chooses, and raises its choice for a reply that is cut off. */
  maxTokens?: number;
  maxTurns: number;
  /** Absent: the model's list price, if that is known. */
  price?: Price;
  /** `context.max_tokens`. Absent: a conversation is compacted only once the provider refuses it. */
  contextTokens?: number;
  compaction?: false | CompactionSettings;
}

/** USD for a million tokens. Reading from the cache and writing to it cost `input` by default. */
export interface Price {
  input: number;
  output: number;
  cachedInput?: number;
  cacheWrite?: number;
}

export interface CompactionSettings {
  /** The share of `contextTokens` past which a conversation is compacted. */
  threshold?: number;
  /** Absent: the agent's own model writes the summaries. */
  driver?: Driver;
  price?: Price;
  systemPrompt?: string;
}

export type Driver = ProviderDriver | ScriptedDriver | AiSdkDriver | { artifact: ''; api: 'none' };

/** That of an agent with no model. */
export const NO_INFERENCE: Inference = { driver: { artifact: '', api: 'none' }, maxTurns: 0 };

export interface ProviderDriver {
  artifact: string;
  api: 'anthropic' | 'openai-responses' | 'openai-chat' | 'deepseek';
  model: string;
  /** As written in the manifest, less a trailing slash. It may have a query. */
  endpoint: string;
  /** Absent with `keyless: true`. */
  apiKey?: string;
  /** Sent with each request. Their values are secrets. */
  headers?: Record<string, string>;
  /** `config.provider_options`, passed to the provider as they are, such as `thinking`. */
  providerOptions?: JsonObject;
}

export interface ScriptedDriver {
  artifact: string;
  api: 'scripted';
  /** `config.script`: the file of turns. */
  script: string;
}

/** A language model of the AI SDK, given in code or by a driver module. */
export interface AiSdkDriver {
  /** The name of the driver module's artifact, or of the agent in code. */
  artifact: string;
  api: 'ai-sdk';
  /** By provider, as the AI SDK takes them. */
  providerOptions?: JsonObject;
  /** Gives the model, which nothing has checked yet. Only a worker calls this. */
  load(log: Logger): Promise<unknown>;
}

export type ToolArtifact =
  RequestInputArtifact | ModuleArtifact | CodeArtifact | McpArtifact | WasmArtifact | AgentArtifact;

export interface RequestInputArtifact {
  type: 'request-input';
  name: string;
  /** The model may offer options. */
  options: boolean;
}

interface UserToolArtifact {
  name: string;
  /** The tools to offer. Absent: all. */
  tools?: string[];
  idempotent: string[];
  approval?: Gate & { only?: string[]; except?: string[] };
  maxResultBytes: number;
  /** The MCP gate serves its tools. */
  expose?: boolean;
  /** `timeout_secs`: how long one call may run. */
  timeoutSecs?: number;
  /** Where the artifact is declared, as `murmur.yaml:12`, for errors found while it loads. */
  location: string;
}

export interface ModuleArtifact extends UserToolArtifact {
  type: 'module';
  /** As written: a path from the manifest's folder, or the name of an installed package. */
  source: string;
}

/** The tools that a definition lists. */
export interface CodeArtifact extends UserToolArtifact {
  type: 'code';
  definitions: unknown[];
}

export interface McpArtifact extends UserToolArtifact {
  type: 'mcp';
  server:
    | { command: string; args: string[]; env: Record<string, string> }
    | { url: string; headers: Record<string, string> };
}

/** Another agent, as a tool. */
export interface AgentArtifact extends UserToolArtifact {
  type: 'agent';
  agent: SubAgent | RemoteAddress;
}

/** An agent of the same service. All but its name is filled in when the service is put together. */
export interface SubAgent {
  name: string;
  description?: string;
  /** Its `task_acceptance` is `single` or `queue`. */
  oneAtATime?: boolean;
  /** The agents of that kind which its tasks may delegate to, at any depth. */
  mayWaitFor?: string[];
}

export interface RemoteAddress {
  url: string;
  token?: string;
}

/** A packaged tool, which `holdpoint install` fetches. */
export interface WasmArtifact extends UserToolArtifact {
  type: 'wasm';
  /** Absent: whichever the lock file pins. */
  version?: string;
  grants: Grants;
  /** The values of `grants.env`, as this agent's manifest sees them. */
  variables: Record<string, string>;
}

/** All that a WASM tool may reach and use. */
export interface Grants {
  /** Entries of `network.allow`. */
  hosts: string[];
  /** Names of variables. */
  env: string[];
  /** The one folder that it sees, as a path in `workdir/`. */
  scope?: string;
  memoryBytes: number;
  tableElements: number;
  instances: number;
}

/** Only the fields that the manifest gave, because they win over a module's own. */
export interface Gate {
  decisions?: Decision[];
  roles?: string[];
  quorum?: number;
  excludeRequester?: boolean;
  standing?: boolean;
  channels?: Channel[];
  timeoutSecs?: number;
  onTimeout?: OnTimeout;
}

/** A module, or the hooks that a definition gives. */
export type HookArtifact = { name: string; location: string } & (
  | { source: string }
  | { hooks: unknown }
);

export interface Lifecycle {
  taskAcceptance: 'concurrent' | 'single' | 'queue' | 'none';
  queueDepth: number;
  afterTask: 'sleep' | 'exit';
  conversation: 'stateless' | 'threaded';
  inputTimeoutSecs?: number;
  onInputTimeout: OnTimeout;
  remindEverySecs?: number;
  escalate?: { afterSecs: number; roles: string[] };
  maxTaskReopens: number;
}

export interface Notification {
  target:
    | { type: 'webhook'; url: string; secret: string }
    | { type: 'slack'; url: string }
    | SlackAppTarget
    | EmailTarget;
  /** Each filter that is absent lets everything through. */
  events?: string[];
  kinds?: RoundRequest['kind'][];
  roles?: string[];
}

/** A Slack app, whose messages have buttons. A process has only the secrets that it needs. */
export interface SlackAppTarget {
  type: 'slack-app';
  botToken: string;
  signingSecret?: string;
  appToken?: string;
  socketMode: boolean;
  /** Absent: direct messages to those who may decide. */
  channel?: string;
  apiUrl?: string;
}

export interface EmailTarget {
  type: 'email';
  smtpUrl: string;
  from: string;
  link: 'request' | 'sign-in';
}
