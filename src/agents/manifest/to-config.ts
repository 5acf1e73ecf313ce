import assert from 'node:assert/strict';
import { resolve } from 'node:path';
import { LIMITS } from '../../core/limits.js';
import { stateFolderIn } from '../../lib/state-folder.js';
import type {
  AgentArtifact,
  AgentSettings,
  Driver,
  Lifecycle,
  McpArtifact,
  ModuleArtifact,
  Network,
  Notification,
  ToolArtifact,
} from '../config.js';
import { NO_INFERENCE } from '../config.js';
import { builtInNamed, fullName } from './built-ins.js';
import { toEmail, toSlackApp } from './channels.js';
import { toCompaction, toPrice } from './long-tasks.js';
import type { Artifact, Capabilities, Manifest } from './schema.js';
import type { Variables } from './variables.js';

export interface Origin {
  dir: string;
  variables: Variables;
  fingerprint: string;
  /** The content of `system_prompt_file`. */
  promptFile?: string;
  /** The content of `compaction.system_prompt_file`. */
  summaryPromptFile?: string;
  locateArtifact(index: number): string;
}

type Inference = NonNullable<Manifest['inference']>;
type Located = Artifact & { location: string };

/** Takes a manifest that has passed the schema and the rules. */
export function toAgent(manifest: Manifest, origin: Origin): AgentSettings {
  const { name, version, description, inference, lifecycle } = manifest;
  const { dir, fingerprint } = origin;
  const artifacts = manifest.artifacts.map((artifact, index) => ({
    ...artifact,
    runtime: builtInNamed(artifact.name)?.runtime ?? artifact.runtime ?? 'tool',
    location: origin.locateArtifact(index),
  }));
  const drivers = artifacts.filter(({ runtime }) => runtime === 'driver');
  return {
    name,
    version,
    description,
    dir,
    stateDir: stateFolderIn(dir),
    fingerprint,
    expose: manifest.expose,
    inference: !inference
      ? NO_INFERENCE
      : {
          driver: toDriver(drivers, inference, dir),
          systemPrompt: (origin.promptFile ?? inference.system_prompt)?.trim() || undefined,
          maxTokens: inference.max_tokens,
          maxTurns: inference.max_turns,
          price: toPrice(inference.price),
          contextTokens: manifest.context?.max_tokens,
          compaction: toCompaction(inference.compaction, ({ model = inference.model }) => ({
            systemPrompt: origin.summaryPromptFile,
            driver:
              model === inference.model
                ? undefined
                : withoutOptions(toDriver(drivers, { ...inference, model }, dir)),
          })),
        },
    budget: manifest.budget,
    schedules: manifest.schedules,
    tools: artifacts
      .filter(({ runtime }) => runtime === 'tool')
      .map((artifact) => toTool(artifact, manifest.capabilities, origin.variables)),
    hooks: artifacts.flatMap(({ runtime, name, source, location }) =>
      runtime === 'hook' && source ? { name, source, location } : [],
    ),
    lifecycle: toLifecycle({ max_task_reopens: inference?.max_task_reopens, ...lifecycle }),
  };
}

export function toNetwork(network: Manifest['network']): Network {
  const { authentication } = network;
  const oidc = authentication?.oidc;
  return {
    port: network.internal_port || undefined,
    publicUrl: network.public_url && trimSlashes(network.public_url),
    pushAllow: network.push_allow,
    limits: {
      requestsPerMinute: network.limits.requests_per_minute,
      failedSignInsPerMinute: network.limits.failed_sign_ins_per_minute,
      openStreams: network.limits.open_streams,
    },
    authentication: authentication && {
      credentials: Object.entries(authentication.credentials).map(([name, credential]) => ({
        name,
        roles: [],
        delegate: false,
        ...withMayAsk(credential),
        ...(credential && 'token' in credential && !credential.token && { tokenUnset: true }),
      })),
      auditorRoles: authentication.auditor_roles,
      oidc: oidc && {
        issuer: oidc.issuer,
        audience: oidc.audience,
        accessTokenIssuer: oidc.access_token_issuer,
        subjectClaim: oidc.subject_claim,
        rolesClaim: oidc.roles_claim,
        clientId: oidc.client_id,
        clientSecret: oidc.client_secret,
      },
    },
  };
}

function withMayAsk<T extends { may_ask?: string[] }>(
  credential: T | null,
): (Omit<T, 'may_ask'> & { mayAsk?: string[] }) | undefined {
  if (!credential) return undefined;
  const { may_ask: mayAsk, ...rest } = credential;
  return { ...rest, ...(mayAsk && { mayAsk }) };
}

function toDriver(drivers: Located[], inference: Inference, dir: string): Driver {
  const { artifact: chosen, config: overrides } = { ...inference.provider, ...inference.driver };
  // A process that calls no model may lack the variable that chooses among the drivers.
  const artifact = drivers.find(({ name }) => fullName(name) === fullName(chosen)) ?? drivers[0];
  assert(artifact, 'The rules demand a declared driver.');
  const config = { ...artifact.config, ...overrides };
  const driver = builtInNamed(artifact.name);
  if (!driver?.api) {
    const { name, source = '', location } = artifact;
    return {
      artifact: name,
      api: 'ai-sdk',
      providerOptions: config.provider_options,
      async load(log) {
        const { importModel } = await import('../user-code/import.js');
        const config = { dir, stateDir: stateFolderIn(dir) };
        return importModel({ name, source, location }, inference.model, { config, log });
      },
    };
  }
  if (driver.api === 'scripted') {
    return { artifact: driver.name, api: 'scripted', script: resolve(dir, config.script ?? '') };
  }
  const endpoint = trimSlashes(artifact.gateway?.endpoint ?? inference.endpoint ?? driver.endpoint);
  const isOpenAi = new URL(endpoint).hostname === 'api.openai.com';
  const openAiApi = config.api ?? (isOpenAi ? 'responses' : 'chat');
  return {
    artifact: driver.name,
    api: driver.api === 'openai' ? `openai-${openAiApi}` : driver.api,
    model: inference.model ?? '',
    endpoint,
    apiKey: artifact.gateway?.api_key ?? inference.api_key,
    headers: artifact.gateway?.headers && withoutUnset(artifact.gateway.headers),
    providerOptions: config.provider_options,
  };
}

/** Options such as `thinking` were chosen for the agent's own model, and another may refuse them. */
function withoutOptions(driver: Driver): Driver {
  return driver.api === 'scripted' || driver.api === 'none'
    ? driver
    : { ...driver, providerOptions: undefined };
}

function toTool(
  artifact: Located,
  shared: Capabilities | undefined,
  variables: Variables,
): ToolArtifact {
  const { name, source, mcp } = artifact;
  const builtIn = builtInNamed(name);
  if (builtIn) {
    return {
      type: 'request-input',
      name: builtIn.name,
      options: artifact.config?.options ?? false,
    };
  }
  if (source) return { type: 'module', ...toToolSettings(artifact), source };
  if (mcp) return toMcpServer(artifact);
  if (artifact.agent) return toAgentTool(artifact);

  const own = artifact.capabilities;
  const limits = { ...shared?.limits, ...own?.limits };
  const deadlines = [artifact.timeout_secs ?? [], limits.deadline_seconds ?? []].flat();
  const env = own?.env?.allow ?? shared?.env?.allow ?? [];
  return {
    type: 'wasm',
    ...toToolSettings(artifact),
    version: artifact.version?.toLowerCase() === 'latest' ? undefined : artifact.version,
    timeoutSecs: deadlines.length > 0 ? Math.min(...deadlines) : undefined,
    grants: {
      hosts: own?.network?.allow ?? shared?.network?.allow ?? [],
      env,
      scope: own?.filesystem?.scope ?? shared?.filesystem?.scope,
      memoryBytes: limits.memory_bytes ?? LIMITS.defaultWasmMemoryBytes,
      tableElements: limits.table_elements ?? 100_000,
      instances: limits.instances ?? 1000,
    },
    variables: Object.fromEntries(
      Object.entries(variables).flatMap(([name, value = '']) =>
        env.includes(name) ? [[name, value]] : [],
      ),
    ),
  };
}

export function toMcpServer(artifact: Located): McpArtifact {
  const { command = '', args = [], env = {}, url, headers = {} } = artifact.mcp ?? {};
  const server = url ? { url, headers } : { command, args, env };
  return { type: 'mcp', ...toToolSettings(artifact), server };
}

export function toAgentTool(artifact: Located): AgentArtifact {
  const { agent = '' } = artifact;
  const target = typeof agent === 'string' ? { name: agent } : agent;
  return { type: 'agent', ...toToolSettings(artifact), agent: target };
}

function toToolSettings(artifact: Located): Omit<ModuleArtifact, 'type' | 'source'> {
  const { name, tools, idempotent, location } = artifact;
  return {
    name,
    tools,
    idempotent,
    approval: toGate(artifact.approval),
    maxResultBytes: artifact.max_result_bytes,
    expose: artifact.expose,
    timeoutSecs: artifact.timeout_secs,
    location,
  };
}

function toGate(approval: Artifact['approval']): ModuleArtifact['approval'] {
  if (!approval) return undefined;
  if (approval === true) return {};
  const { exclude_requester, timeout_secs, on_timeout, ...rest } = approval;
  return {
    ...rest,
    ...(exclude_requester !== undefined && { excludeRequester: exclude_requester }),
    ...(timeout_secs && { timeoutSecs: timeout_secs }),
    ...(on_timeout && { onTimeout: on_timeout }),
  };
}

export function toLifecycle(lifecycle: Manifest['lifecycle']): Lifecycle {
  const { escalate } = lifecycle;
  return {
    taskAcceptance: lifecycle.task_acceptance,
    queueDepth: lifecycle.queue_depth,
    afterTask: lifecycle.after_task,
    conversation: lifecycle.conversation,
    inputTimeoutSecs: lifecycle.input_timeout_secs,
    onInputTimeout: lifecycle.on_input_timeout,
    remindEverySecs: lifecycle.remind_every_secs,
    escalate: escalate && { afterSecs: escalate.after_secs, roles: escalate.roles },
    maxTaskReopens: lifecycle.max_task_reopens ?? 1,
  };
}

export function toNotification({
  webhook,
  slack,
  email,
  ...filters
}: Manifest['notifications'][number]): Notification {
  if (webhook) return { target: { type: 'webhook', ...webhook }, ...filters };
  if (email) return { target: toEmail(email), ...filters };
  assert(slack, 'The rules demand a receiver.');
  const { webhook_url: url } = slack;
  return { target: url ? { type: 'slack', url } : toSlackApp(slack), ...filters };
}

function withoutUnset(secrets: Record<string, string | undefined>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(secrets).flatMap(([name, value]) => (value ? [[name, value]] : [])),
  );
}

/** A slash at the end of a query is part of a value. */
function trimSlashes(url: string): string {
  return url.includes('?') ? url : url.replace(/(?<!\/)\/+$/, '');
}
