import type { Tool as McpTool } from '@modelcontextprotocol/client';
import type { McpArtifact } from '../../../src/agents/config.js';
import { messageOf, UserError } from '../../../src/core/errors.js';
import type { JsonObject } from '../../../src/core/json.js';
import { parametersOf } from '../parameters.js';
import type { Tool, ToolDependencies, ToolSource } from '../tool.js';
import { callTool, type Server } from './call.js';
import { connector } from './connect.js';
import { HeldCalls } from './held.js';
import { problemOf } from './incoming.js';
import { Pool } from './pool.js';

/** The tools that an MCP server has now. One that it gains later waits for the next start. */
export async function loadMcp(
  artifact: McpArtifact,
  { config, log: rootLog, taskEnded }: ToolDependencies,
): Promise<ToolSource> {
  const log = rootLog.child({ artifact: artifact.name });
  const pool = new Pool(connector(artifact, { dir: config.dir, log }));
  const held = new HeldCalls(taskEnded, log);
  const close = async (): Promise<void> => {
    held.dropAll();
    await pool.close();
  };
  try {
    const lease = await pool.lease(new AbortController().signal);
    const listing = await lease.client.listTools().finally(() => lease.release());
    const tools = new Map<string, Tool>();
    const unusable = new Map<string, string>();
    for (const definition of listing.tools) {
      const { name } = definition;
      try {
        if (tools.delete(name) || unusable.has(name)) throw new Error('its name is listed twice');
        tools.set(name, toolOf(definition, artifact, { pool, held }));
      } catch (error) {
        unusable.set(name, `cannot be used: ${messageOf(error)}`);
      }
    }
    return { tools: [...tools.values()], unusable, foreign: true, close };
  } catch (error) {
    await close();
    throw new UserError(
      `${artifact.location}: the MCP server of ${artifact.name} cannot be used: ${messageOf(error)}`,
    );
  }
}

function toolOf(definition: McpTool, artifact: McpArtifact, server: Server): Tool {
  const problem = problemOf(definition);
  if (problem) throw new Error(problem);
  const { name, title, description, inputSchema, annotations } = definition;
  const repeatable = Boolean(
    annotations?.readOnlyHint || annotations?.idempotentHint || artifact.idempotent.includes(name),
  );
  return {
    name,
    description: description ?? title ?? name,
    parameters: parametersOf(inputSchema),
    restrictsFiles: true,
    annotations: { ...(title && { title }), ...annotations } as JsonObject,
    run: (args, context) =>
      callTool(server, {
        definition,
        repeatable,
        args,
        context,
        maxBytes: artifact.maxResultBytes,
      }),
  };
}
