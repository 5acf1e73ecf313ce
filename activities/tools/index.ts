import type { ToolArtifact } from '../../src/agents/config.js';
import type { ToolSpec } from '../../src/core/call.js';
import { UserError } from '../../src/core/errors.js';
import { jsonBytes } from '../../src/core/json.js';
import { formatBytes, LIMITS } from '../../src/core/limits.js';
import type { ExposedTool } from '../../src/core/outside.js';
import type { ToolActivities } from '../types.js';
import { type Loaded, offerTools } from './catalog.js';
import { gateOf } from './gate.js';
import { prepareCalls } from './prepare.js';
import { requestInput } from './request-input.js';
import { runCall } from './run.js';
import { specOf } from './spec.js';
import type { Checks, OfferedTool, ToolDependencies, ToolSource } from './tool.js';

export interface Tools {
  specs: ToolSpec[];
  summaries: ToolSummary[];
  /** Those that the MCP gate serves. */
  exposed: ExposedTool[];
  activities(checks: Checks): ToolActivities;
  close(): Promise<void>;
}

/** A tool as an operator would have it listed. */
export interface ToolSummary {
  name: string;
  artifact: string;
  idempotent: boolean;
  /** `conditional`: the tool's `when` lets some calls through. */
  gate?: ReturnType<typeof gateOf> & { conditional: boolean };
}

/** Loads every tool of the manifest. Throws a `UserError` if one is unfit, leaving nothing open. */
export async function loadTools(dependencies: ToolDependencies): Promise<Tools> {
  const { config } = dependencies;
  const attempts = await Promise.allSettled(
    config.tools.map(async (artifact) => ({
      artifact,
      source: await loadSource(artifact, dependencies),
    })),
  );
  const loaded: Loaded[] = attempts.flatMap((each) => ('value' in each ? each.value : []));
  const close = async (): Promise<void> => {
    await Promise.all(loaded.map(({ source }) => source.close?.()));
  };
  try {
    const failures = attempts.flatMap((each) => ('reason' in each ? [each.reason] : []));
    for (const failure of failures) if (!(failure instanceof UserError)) throw failure;
    if (failures.length > 0) throw new UserError(failures.map(({ message }) => message).join('\n'));
    const tools = offerTools(loaded, dependencies);
    const specs = tools.map(specOf);
    if (jsonBytes([config.inference.systemPrompt, specs]) > LIMITS.promptBytes) {
      throw new UserError(
        `The system prompt and the tools' descriptions of ${config.name} together pass the limit of ${formatBytes(LIMITS.promptBytes)}. Shorten the prompt, or offer fewer tools.`,
      );
    }
    return {
      specs,
      summaries: tools.map(summarize),
      exposed: tools.filter(({ exposed }) => exposed).map(forClients),
      activities(checks) {
        const toolbox = { ...dependencies, ...checks, tools };
        return {
          prepareCalls: (task, proposals) => prepareCalls(toolbox, task, proposals),
          runCall: (request) => runCall(toolbox, request),
        };
      },
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Loaders are imported on demand: most agents need only some, and each brings a large library. */
async function loadSource(
  artifact: ToolArtifact,
  dependencies: ToolDependencies,
): Promise<ToolSource> {
  switch (artifact.type) {
    case 'request-input':
      return { tools: [requestInput(artifact)] };
    case 'module':
      return (await import('./module.js')).loadModule(artifact, dependencies);
    case 'code':
      return (await import('./module.js')).readTools(artifact);
    case 'mcp':
      return (await import('./mcp/index.js')).loadMcp(artifact, dependencies);
    case 'agent':
      return (await import('./agent.js')).loadAgentTool(artifact, dependencies);
    case 'wasm':
      return (await import('./wasm/index.js')).loadWasm(artifact, dependencies);
  }
}

function forClients(tool: OfferedTool): ExposedTool {
  const { name, description, parameters: inputSchema } = specOf(tool);
  const { annotations, idempotent = false, approval } = tool;
  return { name, description, inputSchema, annotations, idempotent, gated: Boolean(approval) };
}

function summarize({ name, artifact, idempotent = false, approval }: OfferedTool): ToolSummary {
  const gate = approval && { ...gateOf(approval), conditional: approval.when !== undefined };
  return { name, artifact, idempotent, ...(gate && { gate }) };
}
