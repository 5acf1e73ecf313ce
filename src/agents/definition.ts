/** What users give in code: agents' definitions and a service's options. The manifest's schema checks both. */

import { z } from 'zod';
import { messageOf } from '../core/errors.js';
import { isObject, type JsonObject } from '../core/json.js';
import { LIMITS } from '../core/limits.js';
import type { RoundRequest } from '../core/round.js';
import type { AgentDefinition } from './authoring/agent.js';
import type { AgentSettings, Oidc, RateLimits, ServiceSettings, ToolArtifact } from './config.js';
import { checkProviderOptions } from './manifest/driver-rules.js';
import { Field } from './manifest/field.js';
import {
  budget,
  compactionWith,
  context,
  price,
  schedules,
  toCompaction,
  toPrice,
} from './manifest/long-tasks.js';
import { Report } from './manifest/report.js';
import {
  checkAccess,
  checkHeaderNames,
  checkLongTasks,
  checkToolSettings,
  refuseRepeats,
} from './manifest/rules.js';
import { shared } from './manifest/schema.js';
import { CODE, checkShape } from './manifest/shape.js';
import {
  toAgentTool,
  toLifecycle,
  toMcpServer,
  toNetwork,
  toNotification,
} from './manifest/to-config.js';
import { flag, list, literal, mapOf, section, text } from './manifest/values.js';
import { hooksShape, parseShape, toolShape } from './user-code/shape.js';

export interface ServiceOptions {
  /** Definitions, and paths or `file:` URLs of manifests, their folders, or modules that export a definition. */
  agents?: readonly (AgentDefinition | string | URL)[];
  /** The default is the name of a lone agent, and otherwise `holdpoint`. */
  name?: string;
  version?: string;
  description?: string;
  /** Holds minted keys and tokens, and the embedded Temporal. The default is `./.holdpoint`. */
  stateDir?: string;
  /** Absent: only this machine is served, as the operator. */
  authentication?: {
    scheme?: 'bearer';
    credentials?: Record<string, CredentialOptions>;
    oidc?: Oidc;
    /** Their holders read everything, and can change nothing by them. */
    auditorRoles?: readonly string[];
  };
  notifications?: readonly NotificationOptions[];
  /** The address for agent cards and for links. */
  publicUrl?: string;
  /** Private hosts to which callers may have updates pushed. */
  pushAllow?: readonly string[];
  limits?: Partial<RateLimits>;
}

export interface CredentialOptions {
  /** Absent: minted once, and kept in the state folder. */
  token?: string;
  roles?: readonly string[];
  /** The A2A methods that it may call. Absent: all. */
  scopes?: readonly string[];
  /** It may act for its own users. */
  delegate?: boolean;
  /** The roles to which it may make outside requests. */
  mayAsk?: readonly string[];
  /** The only agents that it may reach. Absent: all. */
  agents?: readonly string[];
  /** Its holder's Slack member ID. */
  slack?: string;
  /** Its holder's email address. */
  email?: string;
  /** The subject under which its holder signs in, or `false` if they never do. */
  oidc?: string | false;
}

type SlackAppOptions = { botToken: string; apiUrl?: string } & (
  | { signingSecret: string }
  | { appToken: string }
) &
  ({ channel: string } | { direct: true });

export type NotificationOptions = (
  | { webhook: { url: string; secret: string } }
  | { slack: { webhookUrl: string } | SlackAppOptions }
  | { email: { smtpUrl: string; from: string; link?: 'request' | 'sign-in' } }
) & {
  events?: readonly string[];
  kinds?: readonly RoundRequest['kind'][];
  roles?: readonly string[];
};

/**
 * Stands for the artifact's name where a definition gives tools or hooks. Waiting calls know their
 * tool by it, so it must never change. No other artifact's name can have a space.
 */
const OWN_CODE = 'the definition';

/** Checked by rules, or by whoever uses it. */
const opaque = z.unknown().optional();

const definitionSchema = section({
  ...shared.identity,
  model: opaque,
  instructions: literal.optional(),
  tools: list(opaque).optional(),
  hooks: opaque,
  expose: flag.optional(),
  expose_tools: flag.optional(),
  request_input: z
    .union([flag, section({ options: flag.optional() })], 'true, or { options: true }')
    .optional(),
  lifecycle: shared.lifecycle.prefault({}),
  ...shared.turns,
  provider_options: mapOf(opaque).optional(),
  price,
  context,
  compaction: compactionWith({ model: opaque }),
  budget,
  schedules,
});

const serverSchema = section({ name: shared.artifactName, ...shared.toolSettings });

const optionsSchema = section({
  agents: list(opaque).optional(),
  name: shared.identity.name.optional(),
  version: text.optional(),
  description: text.optional(),
  state_dir: text.optional(),
  ...shared.access,
  notifications: list(shared.notification).default([]),
  // The runtime reads these. They are here so that a typo for one of them is named.
  temporal: opaque,
  logger: opaque,
  worker: opaque,
  gateway: opaque,
  authenticate: opaque,
  sign_in_url: opaque,
  drain_secs: opaque,
});

/** The service's settings, if `root` has no mistake. What it leaves out is the caller's to fill in. */
export function readOptions(
  root: Field,
  report: Report,
): (Partial<ServiceSettings> & Pick<ServiceSettings, 'network' | 'notifications'>) | undefined {
  for (const token of root
    .find('authentication.credentials.*')
    .flatMap(({ children }) => children)) {
    if (token.key !== 'token' || token.value !== undefined) continue;
    report.refuse(
      token,
      'is undefined, as when its variable is not set. Give the token, or leave the key out to have one minted.',
    );
  }
  const options = checkShape(root, optionsSchema, CODE, report);
  checkAccess(root.at('authentication'), root.at('notifications'), report);
  const isInbox = root.find('authentication.credentials.*.mayAsk').length > 0;
  if (!isInbox && root.at('agents').children.length === 0) {
    const fault = root.at('agents').given ? 'must be an array of at least one' : 'is missing';
    report.refuse(
      root.at('agents'),
      `${fault}. Only an inbox, with a credential that has mayAsk, needs no agent.`,
    );
  }
  if (!options || report.failed) return undefined;
  const { name, version, description } = options;
  return {
    name,
    version,
    description,
    network: toNetwork(options),
    notifications: options.notifications.map(toNotification),
  };
}

export function looksLikeAgent(value: unknown): boolean {
  return isObject(value) && ('model' in value || 'instructions' in value);
}

/** `fallback` names the agent in notes if it has no name that can be shown. */
export function readDefinition(
  given: object,
  fallback: string,
  folders: Pick<AgentSettings, 'dir' | 'stateDir'>,
): { agent?: AgentSettings; root: Field; report: Report } {
  const root = Field.inCode(given, 'the definition');
  const { data: shown } = shared.identity.name.safeParse(root.at('name').value);
  const report = new Report(shown ? `agent ${shown}` : fallback);
  const location = report.locate(0);

  const definition = checkShape(root, definitionSchema, CODE, report);
  const model = root.at('model');
  checkModel(model, report);
  const summariser = root.at('compaction', 'model');
  if (summariser.given) checkModel(summariser, report);
  checkLongTasks(root, report);
  const providerOptions = readProviderOptions(root.at('providerOptions'), report);
  const tools = readTools(root.at('tools'), location, report);
  const hooks = root.at('hooks');
  const hookSets = Array.isArray(hooks.value) ? hooks.children : root.find('hooks');
  for (const each of hookSets) checkCode(each, hooksShape, report);
  if (!definition || report.failed) return { root, report };

  const { name, version, description, request_input: asks } = definition;
  if (asks) {
    const options = asks !== true && asks.options === true;
    tools.unshift({ type: 'request-input', name: 'murmur/tool-request-input', options });
  }
  const agent: AgentSettings = {
    name,
    version,
    description,
    ...folders,
    inference: {
      driver: {
        artifact: location,
        api: 'ai-sdk',
        providerOptions,
        load: async () => model.value,
      },
      systemPrompt: definition.instructions?.trim() || undefined,
      maxTokens: definition.max_tokens,
      maxTurns: definition.max_turns,
      price: toPrice(definition.price),
      contextTokens: definition.context?.max_tokens,
      compaction: toCompaction(definition.compaction, () =>
        summariser.given
          ? { driver: { artifact: location, api: 'ai-sdk', load: async () => summariser.value } }
          : {},
      ),
    },
    budget: definition.budget,
    schedules: definition.schedules,
    expose: definition.expose,
    tools: tools.map((each) =>
      each.type === 'code' ? { ...each, expose: definition.expose_tools } : each,
    ),
    hooks: hookSets.map(({ label, value }) => ({ name: label, location, hooks: value })),
    lifecycle: toLifecycle(definition.lifecycle),
  };
  return { agent, root, report };
}

function checkModel(field: Field, report: Report): void {
  const model = Object(field.value);
  if (typeof model.doStream === 'function') return;
  const example = "google('gemini-3-pro')";
  const wanted = `a language model from an AI SDK provider, such as ${example} from @ai-sdk/google`;
  const complain = (): string => {
    if (!field.given) return `is missing. Give ${wanted}.`;
    if (field.text !== undefined) return `is text, which names no provider. Give ${wanted}.`;
    if (model instanceof Promise) return 'is a promise. Await it.';
    if (typeof model === 'function' || typeof model.languageModel === 'function') {
      return `is a provider, not one of its models. Call it with a model's id, as in ${example}.`;
    }
    return `must be ${wanted}.`;
  };
  report.refuse(field, complain());
}

function readProviderOptions(field: Field, report: Report): JsonObject | undefined {
  if (!field.given) return undefined;
  checkProviderOptions(field, report);
  try {
    return JSON.parse(JSON.stringify(field.value));
  } catch {
    report.refuse(field, 'must hold only what JSON can.');
    return undefined;
  }
}

function readTools(tools: Field, location: string, report: Report): ToolArtifact[] {
  if (!Array.isArray(tools.value)) return [];
  checkHeaderNames(tools, report);
  const servers = tools.children.filter(
    ({ value }) => isObject(value) && ('mcp' in value || 'agent' in value || looksLikeAgent(value)),
  );
  const own = tools.children.filter(({ key }) => !servers.some((server) => server.key === key));
  for (const group of [own, servers]) {
    refuseRepeats(
      group.map((each) => each.at('name')),
      String,
      report,
    );
  }
  for (const tool of own) checkTool(tool, report);

  const artifacts = servers.flatMap((server): ToolArtifact[] => {
    const entry = namingAgent(server);
    const settings = checkShape(entry, serverSchema, CODE, report);
    const key = 'agent' in Object(entry.value) ? 'agent' : 'mcp';
    const wanted = key === 'mcp' ? 'either command or url' : 'an agent, its name, or a url';
    if (!entry.at(key).given) report.refuse(entry.at(key), `needs ${wanted}.`);
    checkToolSettings(entry, report);
    return settings ? [(key === 'mcp' ? toMcpServer : toAgentTool)({ ...settings, location })] : [];
  });
  if (own.length === 0) return artifacts;
  const definitions = own.map(({ value }) => value);
  const settings = { idempotent: [], maxResultBytes: LIMITS.defaultResultBytes, location };
  return [{ type: 'code', name: OWN_CODE, definitions, ...settings }, ...artifacts];
}

/** An agent among the tools, or under `agent`, stands for its name. */
function namingAgent(tool: Field): Field {
  const given = Object(tool.value);
  const { agent, ...settings } = looksLikeAgent(given) ? { agent: given } : given;
  if (!looksLikeAgent(agent) && typeof agent !== 'string') return tool;
  const name = typeof agent === 'string' ? agent : agent.name;
  return Field.inCode({ name, ...settings, agent: name }, tool.label);
}

function checkTool(tool: Field, report: Report): void {
  const { value } = tool;
  if (Array.isArray(value)) {
    report.refuse(tool, 'is an array. Spread it, as in tools: [...others].');
  } else if (!isObject(value)) {
    report.refuse(
      tool,
      'must be a tool from defineTool, an agent, or an MCP server: { name, mcp }.',
    );
  } else if ('execute' in value || 'inputSchema' in value) {
    report.refuse(
      tool,
      "is another library's tool. Write it with defineTool({ name, description, parameters, run }).",
    );
  } else {
    checkCode(tool, toolShape, report);
  }
}

function checkCode(field: Field, shape: z.ZodType, report: Report): void {
  try {
    parseShape(shape, field.value);
  } catch (error) {
    const { data: name } = toolShape.shape.name.safeParse(field.at('name').value);
    report.refuseLine(
      0,
      `${field.label}${name ? ` (${name})` : ''} is not valid: ${messageOf(error)}.`,
    );
  }
}
