import { builtInNamed } from '../manifest/built-ins.js';
import type { ToolArtifact } from '../manifest/config.js';
import { readConfig } from './manifest.js';

export async function install(options: { manifest: string }): Promise<void> {
  const { inference, tools, hooks } = await readConfig(options.manifest, 'install');
  const lines = [
    builtIn(inference.driver.artifact),
    ...tools.map(describeTool),
    ...hooks.map(({ name, source }) => `${name}: your module ${source}`),
  ];
  console.log([...lines, 'Every artifact is resolved. There was nothing to download.'].join('\n'));
}

function describeTool(tool: ToolArtifact): string {
  if (tool.type === 'request-input') return builtIn(tool.name);
  return `${tool.name}: ${tool.type === 'module' ? `your module ${tool.source}` : 'an MCP server'}`;
}

function builtIn(name: string): string {
  return `${name}: built in (${builtInNamed(name)?.summary})`;
}
