/** What `doctor` looks at. No finding keeps another check from running, unless it has to. */

import { randomUUID } from 'node:crypto';
import { basename } from 'node:path';
import { loadHooks } from '../../activities/hooks/index.js';
import { connectAiSdk } from '../../activities/model/ai-sdk.js';
import { readScript } from '../../activities/model/script.js';
import { loadReceivers } from '../../activities/notifications/channels.js';
import { loadTools, type ToolSummary } from '../../activities/tools/index.js';
import type { Config, ServiceConfig } from '../agents/config.js';
import type { Role } from '../agents/manifest/variables.js';
import { credentialsOf } from '../agents/people.js';
import { type LoadedService, loadService } from '../agents/service.js';
import { messageOf, UserError } from '../core/errors.js';
import { listed } from '../core/text.js';
import { Keyring, keyringIn } from '../lib/keyring.js';
import { createLogger } from '../lib/log.js';
import { examineRecord } from '../record/health.js';
import { recordSettings } from '../record/settings.js';
import { gateWarnings, subjectWarning } from '../runtime/gate-warnings.js';
import { checkKeys } from '../tasks/lists/visibility.js';
import { EncryptionCodec } from '../temporal/codec.js';
import { connectClient } from '../temporal/connect.js';
import { installedProgram } from '../temporal/embedded/program.js';
import { configuredTemporal } from '../temporal/settings.js';
import { checkEmail, checkSlack } from './channel-checks.js';

export interface Finding {
  level: 'ok' | 'warning' | 'error';
  subject: string;
  message: string;
  /** Absent if it is about the whole service. */
  agent?: string;
}

export type AgentTool = ToolSummary & { agent: string };

/** Says what it found in order, or throws a `UserError`. */
type Look = (warn: (message: string) => void) => Promise<string | undefined>;
type Check = (subject: string, look: Look, agent?: string) => Promise<void>;

export async function examine(file: string): Promise<{ findings: Finding[]; tools: AgentTool[] }> {
  const findings: Finding[] = [];
  const check: Check = async (subject, look, agent) => {
    const warnings: Finding[] = [];
    try {
      const message = await look((message) =>
        warnings.push({ level: 'warning', subject, message, agent }),
      );
      if (message) findings.push({ level: 'ok', subject, message, agent });
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      findings.push({ level: 'error', subject, message: messageOf(error), agent });
    }
    findings.push(...warnings);
  };

  const { service, role, warnings = [], failure } = await readLeniently(file);
  await check('manifest', async (warn) => {
    warnings.forEach(warn);
    if (failure || !service) throw failure;
    const others = service.agents.filter((agent) => agent !== service.root).map(({ name }) => name);
    return `${service.name} ${service.version}${others.length > 0 ? `, with ${listed(others, 'and')}` : ''}`;
  });

  const tools: AgentTool[] = [];
  if (service) {
    for (const config of service.agents) tools.push(...(await examineAgent(config, role, check)));
    await check('access', async (warn) => {
      const warning = subjectWarning(service.network.authentication?.oidc, tools);
      if (warning) warn(warning);
      return describeAccess(service);
    });
    await check('notifications', async () => {
      // Every agent has the same receivers.
      const [config] = service.agents;
      if (!config?.notifications.length || role !== 'all') return undefined;
      loadReceivers({ config, keyring: new Keyring(randomUUID()) });
      return `${config.notifications.length} configured; none was sent`;
    });
    const {
      network,
      agents: [{ notifications = [] } = {}],
    } = service;
    for (const [index, { target }] of role === 'all' ? notifications.entries() : []) {
      const name = `notifications[${index}]`;
      if (target.type === 'slack-app')
        await check('slack', (warn) => checkSlack(target, { name, network, warn }));
      if (target.type === 'email')
        await check('email', (warn) => checkEmail(target, { name, network, warn }));
    }
  }
  await check('keys', async (warn) => describeKeys(warn));
  await check('temporal', (warn) => checkTemporal(service, warn));
  if (service) {
    const { stateDir, agents } = service;
    await check('record', (warn) => {
      const embedded = !configuredTemporal();
      const names = agents.map(({ name }) => name);
      return examineRecord(recordSettings({ stateDir, embedded }), names, warn);
    });
  }
  return { findings, tools };
}

/** With a variable missing, the rest can still be checked. `failure` is what would stop a start. */
async function readLeniently(
  file: string,
): Promise<Partial<LoadedService> & { role?: Role; failure?: UserError }> {
  const environment = { ...process.env };
  let failure: UserError | undefined;
  for (const role of ['all', 'tools', 'install'] as const) {
    try {
      return { ...(await loadService(file, role, { environment })), role, failure };
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      failure ??= error;
    }
  }
  return { failure };
}

async function examineAgent(
  config: Config,
  role: Role | undefined,
  check: Check,
): Promise<AgentTool[]> {
  const agent = config.name;
  let tools: ToolSummary[] = [];
  const checkTools: Look = async (warn) => {
    const fit = config.tools.filter(({ type }) => role !== 'install' || type !== 'mcp');
    if (fit.length < config.tools.length)
      warn('MCP servers were not tried, because of the error in the manifest.');
    tools = await summarize({ ...config, tools: fit });
    gateWarnings(tools, config).forEach(warn);
    return `${tools.length} loaded`;
  };
  const checkHooks: Look = async () =>
    listed((await loadHooks({ config, log: createLogger() })).names, 'and');
  await check('model', () => checkModel(config, role === 'all'), agent);
  await check('tools', checkTools, agent);
  await check('hooks', checkHooks, agent);
  return tools.map((tool) => ({ ...tool, agent }));
}

async function checkModel(
  { inference: { driver } }: Config,
  complete: boolean,
): Promise<string | undefined> {
  if (driver.api === 'none') return 'none: it serves agents that run elsewhere';
  if (driver.api === 'scripted') {
    await readScript(driver.script);
    return `the scripted driver plays ${basename(driver.script)}`;
  }
  if (!complete) return undefined;
  if (driver.api === 'ai-sdk') {
    const log = createLogger();
    const model = await driver.load(log);
    await connectAiSdk({ ...driver, load: async () => model }, log);
    const { provider, modelId } = Object(model);
    return `${modelId} of ${provider}; it was not tried`;
  }
  // The query may hold a key.
  const [endpoint] = driver.endpoint.split(/[?#]/);
  const key = driver.apiKey ? 'its key is set, and was not tried' : 'keyless';
  return `${driver.model} at ${endpoint}; ${key}`;
}

async function summarize(config: Config): Promise<ToolSummary[]> {
  const tools = await loadTools({
    config,
    // No call is made, so nothing is sealed or stored, and no task is waited for.
    keyring: new Keyring(randomUUID()),
    files: {} as never,
    taskEnded: async () => {},
    log: createLogger(),
  });
  await tools.close();
  return tools.summaries;
}

function describeAccess({ network: { authentication } }: ServiceConfig): string {
  if (!authentication) return 'no authentication: only this machine is served, as the operator';
  const names = credentialsOf(authentication).map(({ name, agents }) =>
    agents ? `${name} (only for ${agents.join(', ')})` : name,
  );
  const { oidc } = authentication;
  return `tokens of ${listed(names, 'and')}${oidc ? `; OIDC from ${oidc.issuer}, not tried` : ''}`;
}

function describeKeys(warn: (message: string) => void): string {
  const payloads = new EncryptionCodec().encrypts ? 'encrypted' : 'not encrypted';
  const given = keyringIn('HOLDPOINT_KEY') !== undefined;
  if (!given && process.env.TEMPORAL_ADDRESS) {
    warn('HOLDPOINT_KEY is not set. Set it if any gateway or worker runs outside this folder.');
  }
  return `secrets are sealed with ${given ? 'HOLDPOINT_KEY' : 'a key minted in .holdpoint'}; payloads are ${payloads}`;
}

async function checkTemporal(
  service: ServiceConfig | undefined,
  warn: (message: string) => void,
): Promise<string | undefined> {
  const target = configuredTemporal();
  if (!target) {
    const program = await installedProgram();
    if (!program)
      warn('The Temporal CLI is not installed. `holdpoint run` will try to install it.');
    return program && `embedded, with ${program}`;
  }
  const { dataConverter } = new EncryptionCodec();
  const client = await connectClient(target, { dataConverter });
  try {
    if (service)
      await checkKeys(
        client,
        service.agents.map(({ name }) => name),
      );
    return `${target.connectionOptions.address}, namespace ${target.namespace}`;
  } finally {
    await client.connection.close();
  }
}
