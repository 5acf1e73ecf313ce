import type { Config, RequestInputArtifact, ToolArtifact } from '../../src/agents/config.js';
import { quoted } from '../../src/agents/user-code/shape.js';
import { messageOf, UserError } from '../../src/core/errors.js';
import { LIMITS } from '../../src/core/limits.js';
import { onlyResponds } from './gate.js';
import { modelNames } from './names.js';
import { assertUsable } from './parameters.js';
import { propertiesOf } from './schema.js';
import { specOf } from './spec.js';
import type { OfferedTool, Policy, Tool, ToolDependencies, ToolSource } from './tool.js';

const DEFAULT_TIMEOUT_SECS = 300;
const ANTHROPIC_ARGUMENT = /^[a-zA-Z0-9_.-]{1,64}$/;

export interface Loaded {
  artifact: ToolArtifact;
  source: ToolSource;
}

type Settings = Exclude<ToolArtifact, RequestInputArtifact>;

/** The tools that the model is offered, with the manifest applied. Throws a `UserError`. */
export function offerTools(loaded: Loaded[], dependencies: ToolDependencies): OfferedTool[] {
  const { config, log } = dependencies;
  const entries = loaded.flatMap(({ artifact, source }) => {
    const settings = artifact.type === 'request-input' ? undefined : artifact;
    if (settings) checkListedNames(settings, source);
    return (settings?.type === 'mcp' ? usableTools(settings, source, dependencies) : source.tools)
      .filter(({ name }) => settings?.tools?.includes(name) ?? true)
      .map((tool) => ({
        tool: configure(tool, artifact.name, settings),
        foreign: source.foreign ?? false,
        location: settings?.location,
      }));
  });
  const names = modelNames(entries.map(({ tool, foreign }) => ({ ...tool, foreign })));
  const tools = entries.map(({ tool }, index) => ({ ...tool, name: names[index] ?? tool.name }));

  for (const [index, { tool, location }] of entries.entries()) {
    const offered = tools[index] ?? tool;
    const problem = problemWith(offered, tools, config);
    if (problem) {
      const where = location ? `${location}: ` : '';
      throw new UserError(`${where}the tool "${tool.name}" of ${tool.artifact} ${problem}.`);
    }
    if (offered.name !== tool.name) {
      log.info({ artifact: tool.artifact, tool: tool.name, as: offered.name }, 'Renamed a tool');
    }
  }
  return tools;
}

/** A server's tools are not the user's to mend, so a bad one stops the start only if it was asked for. */
function usableTools(
  settings: Settings,
  source: ToolSource,
  { config, log }: ToolDependencies,
): Tool[] {
  const problems = new Map(source.unusable);
  for (const tool of source.tools) {
    if (settings.tools && !settings.tools.includes(tool.name)) continue;
    const problem = schemaProblemWith(tool, config);
    if (problem) problems.set(tool.name, problem);
  }
  for (const [name, problem] of problems) {
    const said = `${settings.location}: the tool "${name}" of ${settings.name} ${problem}.`;
    if (!settings.tools) log.warn(`${said} It is left out.`);
    else if (settings.tools.includes(name))
      throw new UserError(`${said} Take it off the "tools" list.`);
  }
  return source.tools.filter(({ name }) => !problems.has(name));
}

function checkListedNames(settings: Settings, { tools, unusable }: ToolSource): void {
  const names = [...tools.map(({ name }) => name), ...(unusable?.keys() ?? [])];
  const lists = {
    tools: settings.tools,
    idempotent: settings.idempotent,
    'approval.only': settings.approval?.only,
    'approval.except': settings.approval?.except,
  };
  for (const [key, listed = []] of Object.entries(lists)) {
    const unknown = listed.filter((name) => !names.includes(name));
    if (unknown.length === 0) continue;
    throw new UserError(
      `${settings.location}: ${key} lists ${quoted(unknown)}, which ${settings.name} does not have. Its tools are: ${names.join(', ') || 'none'}.`,
    );
  }
}

function configure(tool: Tool, artifact: string, settings?: Settings): OfferedTool {
  return {
    ...tool,
    artifact,
    origin: `${artifact}#${tool.name}`,
    approval: policyOf(tool, settings?.approval),
    idempotent: tool.idempotent || settings?.idempotent.includes(tool.name),
    exposed: settings?.expose,
    timeoutSecs: settings?.timeoutSecs ?? tool.timeoutSecs ?? DEFAULT_TIMEOUT_SECS,
    maxResultBytes: settings?.maxResultBytes ?? LIMITS.defaultResultBytes,
  };
}

/** The manifest's gate covers every call, and its fields win. It never takes a module's gate away. */
function policyOf(tool: Tool, approval: Settings['approval']): Policy | undefined {
  if (!approval) return tool.approval;
  const { only, except, ...gate } = approval;
  if (except?.includes(tool.name) || (only && !only.includes(tool.name))) return tool.approval;
  const given = Object.entries(gate).filter(([, value]) => value !== undefined);
  return { ...tool.approval, ...Object.fromEntries(given), when: undefined };
}

function problemWith(tool: OfferedTool, all: OfferedTool[], config: Config): string | undefined {
  const hide = 'leave it out with the artifact\'s "tools" list';
  const twin = all.find((other) => other !== tool && other.name === tool.name);
  if (twin) return `has the same name as a tool of ${twin.artifact}. Rename one, or ${hide}`;

  for (const needed of Object.values(tool.needs ?? {})) {
    if (!all.some(({ name }) => name === needed)) {
      const names = all.map(({ name }) => name).join(', ');
      return `needs "${needed}", which is not a tool of this agent. The tools are: ${names}`;
    }
  }
  if (tool.exposed && Object.keys(tool.needs ?? {}).length > 0) {
    return `needs another tool's result, which a call at the MCP gate never has. Take expose away, or ${hide}`;
  }
  if (needsItself(tool, all)) return 'needs its own result, so it could never be called';

  const { quorum = 1, excludeRequester } = tool.approval ?? {};
  if (tool.approval && onlyResponds(tool.approval) && (quorum > 1 || excludeRequester)) {
    return 'has a gate whose only decision is "respond". That is a question, which takes no quorum and no exclude_requester. Use roles, or add the decision "reject"';
  }
  const answered = tool.approval && !tool.approval.when && onlyResponds(tool.approval);
  if (!tool.run && !tool.final && !tool.question && !answered) {
    return 'has no "run". Only a final tool, or one whose only decision is "respond", can do without';
  }
  const problem = schemaProblemWith(tool, config);
  return problem && `${problem}. Mend it, or ${hide}`;
}

function schemaProblemWith(tool: Tool, config: Config): string | undefined {
  try {
    assertUsable(tool.parameters.schema);
  } catch (error) {
    return `has a broken schema: ${messageOf(error)}`;
  }
  const refused = Object.keys(propertiesOf(specOf(tool).parameters)).filter(
    (field) => config.inference.driver.api === 'anthropic' && !ANTHROPIC_ARGUMENT.test(field),
  );
  if (refused.length === 0) return undefined;
  return `has an argument name that Anthropic refuses: ${quoted(refused)}. It takes up to 64 letters, digits, "_", "." and "-"`;
}

function needsItself(tool: Tool, all: Tool[]): boolean {
  const needed = new Set(Object.values(tool.needs ?? {}));
  for (const name of needed) {
    const { needs = {} } = all.find((other) => other.name === name) ?? {};
    for (const next of Object.values(needs)) needed.add(next);
  }
  return needed.has(tool.name);
}
