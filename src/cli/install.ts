import { dirname, join, relative } from 'node:path';
import { describeOrigin, type Progress } from '../agents/artifacts/fetch.js';
import type { Installed } from '../agents/artifacts/install.js';
import { LOCK_FILE, named } from '../agents/artifacts/lock.js';
import { parseReference, type Reference } from '../agents/artifacts/reference.js';
import type { Config } from '../agents/config.js';
import { builtInNamed } from '../agents/manifest/built-ins.js';
import { loadManifest } from '../agents/manifest/load.js';
import { loadService } from '../agents/service.js';
import { indent } from '../client/terminal/style.js';
import { UserError } from '../core/errors.js';
import { listed } from '../core/text.js';
import { printWarnings } from './service.js';

interface InstallOptions {
  manifest: string;
  force?: boolean;
}

export async function install(typed: string | undefined, options: InstallOptions): Promise<void> {
  const reference = typed === undefined ? undefined : parseReference(typed);
  if (reference?.type === 'name' && builtInNamed(reference.name)) {
    console.log(builtIn(reference.name));
    return;
  }
  if (reference) await installOne(reference, options);
  else await installAll(options);
}

/** Each agent's artifacts go to its own folder, and are pinned there. */
async function installAll({ manifest, force }: InstallOptions): Promise<void> {
  const { service, warnings } = await loadService(manifest, 'install');
  printWarnings(warnings);
  const changedLocks = new Set<string>();
  for (const config of service.agents) {
    const installed = await installPackaged(undefined, config, force);
    const lines = [
      ...describeOwn(config),
      ...installed.flatMap((each) => describeInstalled(each, config)),
    ].join('\n');
    const isAlone = service.agents.length === 1 && service.root;
    console.log(isAlone ? lines : `${config.name}\n${indent(lines)}`);
    if (installed.some(({ present }) => !present)) {
      changedLocks.add(relative(dirname(manifest), join(config.dir, LOCK_FILE)));
    }
  }
  const next =
    changedLocks.size > 0
      ? `Commit ${listed([...changedLocks], 'and')}, which ${changedLocks.size > 1 ? 'pin' : 'pins'} them.`
      : 'There was nothing to download.';
  console.log(`Every artifact is resolved. ${next}`);
}

async function installOne(
  reference: Reference,
  { manifest, force }: InstallOptions,
): Promise<void> {
  const { config, warnings } = await loadManifest(manifest, { role: 'install' });
  printWarnings(warnings);
  if (!config) {
    throw new UserError(
      `${manifest} only lists agents, and each has artifacts of its own. Name the manifest of one with --manifest.`,
    );
  }
  const installed = await installPackaged(reference, config, force);
  console.log(installed.flatMap((each) => describeInstalled(each, config)).join('\n'));
}

async function installPackaged(
  reference: Reference | undefined,
  config: Config,
  force?: boolean,
): Promise<Installed[]> {
  if (!reference && !config.tools.some(({ type }) => type === 'wasm')) return [];
  const { installArtifacts } = await import('../agents/artifacts/install.js');
  return installArtifacts(reference, { config, progress, force });
}

const progress: Progress = {
  say: (message) => console.error(message),
  download(file, received, total) {
    const line = `Downloading ${file} (${Math.ceil(total / 1000)} kB)`;
    if (received === 0) console.error(line);
    // The cursor is left at the start of the line, so that whatever comes next covers the figure.
    else if (process.stderr.isTTY) {
      const percent = received < total ? `${Math.floor((100 * received) / total)}%` : '';
      process.stderr.write(`${percent.padEnd(4)}\r`);
    }
  },
};

function describeInstalled({ pin, present }: Installed, { tools }: Config): string[] {
  const { name, version, from } = pin;
  const line = `${name}: ${version} ${present ? 'is already installed,' : 'installed'} from ${describeOrigin(from)}`;
  const declared = named(tools, name);
  if (declared?.type !== 'wasm') {
    return [line, `  To use it, add under artifacts: - { name: ${name}, version: "${version}" }`];
  }
  if ((declared.version ?? version) === version) return [line];
  return [line, `  ${declared.location} asks for ${declared.version}. Change that to ${version}.`];
}

/** The artifacts that need no installing. */
function describeOwn({ inference, tools, hooks }: Config): string[] {
  const { api, artifact } = inference.driver;
  return [
    ...(api === 'none'
      ? []
      : [api === 'ai-sdk' ? `${artifact}: your driver module` : builtIn(artifact)]),
    ...[...tools, ...hooks].flatMap((each) => {
      if ('source' in each) return `${each.name}: your module ${each.source}`;
      if ('server' in each) return `${each.name}: an MCP server`;
      return builtInNamed(each.name) ? builtIn(each.name) : [];
    }),
  ];
}

function builtIn(name: string): string {
  return `${name}: built in (${builtInNamed(name)?.summary})`;
}
