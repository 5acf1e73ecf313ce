/** Puts a service together from a manifest, or from options in code. */

import { dirname, resolve } from 'node:path';
import { pino } from 'pino';
import { UserError } from '../core/errors.js';
import { isObject } from '../core/json.js';
import { listed } from '../core/text.js';
import { createLogger, type Logger } from '../lib/log.js';
import { stateFolderIn } from '../lib/state-folder.js';
import {
  type AgentSettings,
  isExposed,
  NO_INFERENCE,
  type ServiceConfig,
  type ServiceSettings,
} from './config.js';
import { readOptions, type ServiceOptions } from './definition.js';
import { withSubAgents } from './delegation.js';
import {
  dotenvWarnings,
  type Entry,
  exportVariables,
  findEntries,
  type ListedAgent,
  type Listing,
  readEntry,
} from './listed.js';
import { Field } from './manifest/field.js';
import { openManifest } from './manifest/load.js';
import { nearest, Report } from './manifest/report.js';
import { shared } from './manifest/schema.js';
import { toLifecycle } from './manifest/to-config.js';
import { type Needs, type Role, UNSET, type Variables } from './manifest/variables.js';

export type { CredentialOptions, NotificationOptions, ServiceOptions } from './definition.js';

export interface LoadedService {
  service: ServiceConfig;
  warnings: string[];
}

/**
 * The service that a manifest describes. Throws one `UserError` that lists every mistake. It loads
 * `.env` files into the environment, so a second call must be given the `environment` from before.
 */
export async function loadService(
  file: string,
  role: Role,
  {
    working,
    environment = { ...process.env },
  }: Pick<Needs, 'working'> & { environment?: Variables } = {},
): Promise<LoadedService> {
  const { root, report, service, agent, dotenv } = await openManifest(
    file,
    { role, working },
    environment,
  );
  const dir = dirname(resolve(file));
  const stateDir = stateFolderIn(dir);
  const listing = {
    list: root.at('agents'),
    report,
    file,
    dir,
    stateDir,
    role,
    working,
    environment,
    dotenv,
    log: createLogger,
  };
  const entries = await findEntries(listing);
  // This comes first, because modules read the environment as they load.
  exportVariables(entries, listing);
  const authentication = root.at('network', 'authentication');
  const { agents, warnings } = await readAgents(listing, entries, authentication, agent);
  if (!service) throw report.toError();
  const exposed = agents.find(isExposed);
  if (exposed && !service.network.authentication) {
    throw new UserError(
      `${report.locate(0)}: ${exposed.name} has expose, which needs network.authentication, or an MCP client could approve its own calls. Add a credential there that has no role.`,
    );
  }
  return { service: assemble(service, agents, agent), warnings };
}

/** As `loadService`, for options in code. It never writes to the environment. */
export async function buildService(
  options: ServiceOptions,
  role: Role,
  log: Logger = pino({ level: 'silent' }),
  working?: Needs['working'],
): Promise<LoadedService> {
  if (!isObject(options))
    throw new UserError('createHoldpoint takes options, such as { agents: [payer] }.');
  const root = Field.inCode(options, 'the options');
  const report = new Report('createHoldpoint');
  const given = readOptions(root, report);
  const listing = {
    list: root.at('agents'),
    report,
    dir: process.cwd(),
    stateDir: resolve(root.at('stateDir').text?.trim() || stateFolderIn('.')),
    role,
    working,
    environment: { ...process.env },
    dotenv: {},
    log: () => log,
  };
  const entries = await findEntries(listing);
  const { agents, warnings } = await readAgents(listing, entries, root.at('authentication'));
  if (!given) throw report.toError();
  const lone = agents.length === 1 ? agents[0] : undefined;
  const service = {
    ...given,
    stateDir: listing.stateDir,
    name: given.name ?? lone?.name ?? 'holdpoint',
    version: given.version ?? lone?.version ?? '0.0.0',
    description: given.description ?? lone?.description,
  };
  const { credentials = [] } = service.network.authentication ?? {};
  if (lone || !credentials.some(({ mayAsk }) => mayAsk)) {
    return { service: assemble(service, agents, lone), warnings };
  }
  const own = agents.find(({ name }) => name === service.name) ?? inboxOf(service);
  return { service: assemble(service, [...new Set([own, ...agents])], own), warnings };
}

/** The agent with no model that takes a service's outside requests. */
function inboxOf({ name, version, description, stateDir }: ServiceSettings): AgentSettings {
  const lifecycle = toLifecycle(shared.lifecycle.parse({}));
  const bare = { inference: NO_INFERENCE, tools: [], hooks: [], lifecycle };
  return { name, version, description, dir: process.cwd(), stateDir, ...bare };
}

function assemble(
  { notifications, ...settings }: ServiceSettings,
  members: AgentSettings[],
  root: AgentSettings | undefined,
): ServiceConfig {
  const agents = members.map((agent) => ({
    ...agent,
    network: settings.network,
    notifications,
  }));
  return { ...settings, agents, root: agents.find(({ name }) => name === root?.name) };
}

/** Reads every entry before it throws, so that one error has the mistakes of all. */
async function readAgents(
  listing: Listing,
  entries: Entry[],
  authentication: Field,
  own?: AgentSettings,
): Promise<{ agents: AgentSettings[]; warnings: string[] }> {
  const read: ListedAgent[] = [];
  const failures: UserError[] = [];
  for (const entry of entries) {
    // A module has nothing to install, and may need what a build has not got.
    if (entry.type === 'module' && listing.role === 'install') continue;
    try {
      read.push(await readEntry(entry, listing));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      failures.push(error);
    }
  }
  const agents = [...(own ? [own] : []), ...read.flatMap((each) => joining(each) ?? [])];
  checkNames(read, own, listing.report);
  const allKnown = agents.length === listing.list.children.length + (own ? 1 : 0);
  if (allKnown && !listing.report.failed) checkConfinement(authentication, agents, listing.report);

  const reports = [listing.report, ...read.map(({ report }) => report)];
  const errors = [
    ...reports.filter(({ failed }) => failed).map((each) => each.toError()),
    ...failures,
  ];
  if (errors.length > 0) throw new UserError(errors.map(({ message }) => message).join('\n'));
  const warnings = [
    ...reports.flatMap((report) => report.warnings),
    ...read.flatMap((each) => dotenvWarnings(each, listing)),
  ];
  // To install, the agents that modules define have not been read.
  const tied = listing.role === 'install' ? agents : withSubAgents(agents);
  return { agents: tied, warnings: [...new Set(warnings)] };
}

/** A listed agent cannot end the process, which is not its own. */
function joining({ agent, root, report }: ListedAgent): AgentSettings | undefined {
  if (agent?.lifecycle.afterTask !== 'exit') return agent;
  for (const field of ['after_task', 'afterTask'].flatMap((key) =>
    root.at('lifecycle').find(key),
  )) {
    report.warn(field, 'is ignored: the service goes on when a task of this agent ends.');
  }
  return { ...agent, lifecycle: { ...agent.lifecycle, afterTask: 'sleep' } };
}

/** Each agent is served under /agents/NAME, and no two may share a route. */
function checkNames(read: ListedAgent[], own: AgentSettings | undefined, report: Report): void {
  const taken = own ? [{ name: own.name, by: "this manifest's own agent" }] : [];
  for (const { agent, entry } of read) {
    if (!agent) continue;
    const { name } = agent;
    const clash = taken.find(
      (other) => `${name}/`.startsWith(`${other.name}/`) || other.name.startsWith(`${name}/`),
    );
    if (clash?.name === name) {
      report.refuse(entry.field, `is named ${name}, as ${clash.by} is. Each name must differ.`);
    } else if (clash) {
      report.refuse(
        entry.field,
        `is named ${name}, and ${clash.by} is named ${clash.name}, so their routes under /agents would overlap. Rename one.`,
      );
    } else if (name.split('/').some((part) => /^\.{0,2}$/.test(part))) {
      report.refuse(
        entry.field,
        `is named ${name}, which cannot be part of an address. Rename it.`,
      );
    }
    taken.push({ name, by: entry.field.label });
  }
}

function checkConfinement(authentication: Field, agents: AgentSettings[], report: Report): void {
  const names = agents.map(({ name }) => name);
  for (const field of authentication.find('credentials.*.agents.*')) {
    const typed = field.text?.trim() ?? '';
    if (typed === UNSET || names.includes(typed)) continue;
    const { word, likely } = nearest(typed, names);
    const advice = likely ? `Did you mean ${word}?` : `Name ${listed(names, 'or')}.`;
    report.refuse(field, `is no agent of this service. ${advice}`);
  }
}
