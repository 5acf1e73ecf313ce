import { z } from 'zod';
import { isInputRequired } from '../../src/agents/authoring/input-required.js';
import { isWaiting } from '../../src/agents/authoring/waiting.js';
import type { CodeArtifact, ModuleArtifact } from '../../src/agents/config.js';
import { parseShape, quoted, toolShape } from '../../src/agents/user-code/shape.js';
import { messageOf, UserError } from '../../src/core/errors.js';
import { isObject } from '../../src/core/json.js';
import { looksSecret } from '../../src/lib/json-schema.js';
import { parametersOf } from './parameters.js';
import { propertiesOf } from './schema.js';
import {
  fixedFields,
  type Policy,
  type Step,
  secretFields,
  type Tool,
  type ToolDependencies,
  type ToolSource,
} from './tool.js';

/** The tools that a user's module exports by default: one, or a list. */
export async function loadModule(
  artifact: ModuleArtifact,
  dependencies: ToolDependencies,
): Promise<ToolSource> {
  const { location, name, source } = artifact;
  const { importModule } = await import('../../src/agents/user-code/import.js');
  const exports = await importModule(artifact, dependencies);
  const definitions: unknown[] = [exports.default ?? []].flat();
  if (definitions.length === 0) {
    throw new UserError(
      `${location}: ${source} has no tool for ${name}. Its default export must be a tool or a list of tools.`,
    );
  }
  return readTools({ location, name: source, definitions });
}

/** Tools as `defineTool` gives them. `name` says where they come from. */
export function readTools({
  location,
  name,
  definitions,
}: Pick<CodeArtifact, 'location' | 'name' | 'definitions'>): ToolSource {
  const tools = definitions.map((definition, index) => {
    try {
      return readTool(definition);
    } catch (error) {
      const which = isObject(definition) && definition.name ? `"${definition.name}"` : index + 1;
      throw new UserError(
        `${location}: tool ${which} of ${name} is not valid: ${messageOf(error)}.`,
      );
    }
  });
  return { tools };
}

function readTool(definition: unknown): Tool {
  const { parameters, approval, run, ...rest } = parseShape(toolShape, definition);
  const tool: Tool = {
    ...rest,
    parameters: parametersOf(parameters),
    approval: approval && readPolicy(approval),
    run: run && (async (args, context) => stepOf(await run.call(definition, args, context))),
  };
  const { schema } = tool.parameters;
  const fields = Object.keys(propertiesOf(schema));
  const unknown = fixedFields(tool).filter((field) => !fields.includes(field));
  if (unknown.length > 0) {
    throw new Error(
      `"ask" or "needs" names ${quoted(unknown)}, but the parameters are: ${fields.join(', ') || 'none'}`,
    );
  }
  const both = Object.keys(tool.ask ?? {}).filter((field) =>
    Object.hasOwn(tool.needs ?? {}, field),
  );
  if (both.length > 0) throw new Error(`${quoted(both)} is under both "ask" and "needs"`);
  const secrets = secretFields(tool);
  const exposed = Object.keys(tool.ask ?? {}).filter(
    (field) => !secrets.includes(field) && looksSecret(propertiesOf(schema)[field] ?? {}, schema),
  );
  if (exposed.length > 0) {
    throw new Error(
      `the schema marks ${quoted(exposed)} as a secret, so "ask" must say secret: true`,
    );
  }
  if (secrets.length > 0 && parameters instanceof z.ZodPipe) {
    throw new Error(
      'a transform of the whole object could copy a secret into an argument that is shown; transform single fields, or do it in "run"',
    );
  }
  return tool;
}

function readPolicy(approval: NonNullable<z.infer<typeof toolShape>['approval']>): Policy {
  const { exclude_requester, timeout_secs, on_timeout, ...policy } = approval;
  return {
    ...policy,
    excludeRequester: policy.excludeRequester ?? exclude_requester,
    timeoutSecs: policy.timeoutSecs ?? timeout_secs,
    onTimeout: policy.onTimeout ?? on_timeout,
  };
}

function stepOf(returned: unknown): Step {
  if (isWaiting(returned))
    return { type: 'waits', options: Object.fromEntries(Object.entries(returned)) };
  if (!isInputRequired(returned)) return { type: 'result', output: returned };
  return { type: 'asks', requests: returned.requests, state: returned.state };
}
