import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { messageOf, UserError } from '../../core/errors.js';
import { canonical } from '../../core/json.js';
import { readTextFile } from '../../lib/files.js';
import { stateFolderIn } from '../../lib/state-folder.js';
import type { AgentSettings, Config, ServiceSettings } from '../config.js';
import { checkCapabilities, dropUnenforced } from './capabilities.js';
import type { Field } from './field.js';
import { dropIgnored } from './murmur.js';
import { Report } from './report.js';
import { checkHeaderNames, checkRules, servesOutsiders } from './rules.js';
import { manifestSchema } from './schema.js';
import { checkShape, YAML } from './shape.js';
import { toAgent, toNetwork, toNotification } from './to-config.js';
import {
  expandVariables,
  type Needs,
  type Role,
  readDotenv,
  UNSET,
  type Variables,
} from './variables.js';
import { readYaml } from './yaml.js';

/** One manifest, without the agents that it lists. With a mistake in `report`, it has no settings. */
export interface ManifestFile {
  root: Field;
  report: Report;
  /** The names of the variables that it uses. */
  used: Set<string>;
  service?: ServiceSettings;
  /** Its own agent, unless it only lists others. */
  agent?: AgentSettings;
}

export interface LoadedManifest {
  service: ServiceSettings;
  /** Its own agent, unless it only lists others. */
  config?: Config;
  warnings: string[];
}

/**
 * Reads a manifest, but not the agents that it lists, and loads the `.env` beside it into the
 * environment. Throws one `UserError` that lists every mistake.
 */
export async function loadManifest(
  file: string,
  { role = 'all' }: { role?: Role } = {},
): Promise<LoadedManifest> {
  const { service, agent, report } = await openManifest(file, { role }, { ...process.env });
  if (!service) throw report.toError();
  const { network, notifications } = service;
  const config = agent && { ...agent, network, notifications };
  return { service, config, warnings: report.warnings };
}

/** Reads the manifest that a command was given, and loads its `.env` into the environment. */
export async function openManifest(
  file: string,
  needs: Needs,
  environment: Variables,
): Promise<ManifestFile & { dotenv: Variables }> {
  const path = resolve(file);
  if (!existsSync(path)) {
    throw new UserError(
      `There is no manifest at ${path}. Run this in the agent's folder, or name its manifest with --manifest.`,
    );
  }
  const dotenv = await readDotenv(dirname(path));
  for (const [name, value] of Object.entries(dotenv)) process.env[name] ??= value;
  const variables = { ...dotenv, ...environment };
  return { ...(await readManifest(path, { shownAs: basename(path), needs, variables })), dotenv };
}

export interface Reading {
  /** The file's name in notes. */
  shownAs: string;
  /**
   * Where a variable is neither needed nor set, a secret is left out of the result, and any other
   * value is a stand-in.
   */
  needs: Needs;
  variables: Variables;
  /** Takes out keys before their variables are needed. */
  prune?(root: Field, report: Report): void;
}

/** Throws a `UserError` only for a file that cannot be read as YAML. */
export async function readManifest(path: string, reading: Reading): Promise<ManifestFile> {
  const { shownAs, needs, variables } = reading;
  const dir = dirname(path);
  const source = await readTextFile(path).catch((error) => {
    throw new UserError(`Cannot read the manifest ${path}: ${messageOf(error)}`);
  });

  const report = new Report(shownAs);
  const root = readYaml(source, report);
  dropIgnored(root, report);
  checkHeaderNames(root.at('artifacts'), report);
  const written = canonical(root.value);
  reading.prune?.(root, report);
  const used = expandVariables(root, variables, needs, report);
  dropUnenforced(root, report);
  const manifest = checkShape(root, manifestSchema, YAML, report);
  checkRules(root, report);
  checkCapabilities(root, report);
  const promptFile = await readNamed(root.at('inference', 'system_prompt_file'), dir, report);
  const summaryPromptFile = await readNamed(
    root.at('inference', 'compaction', 'system_prompt_file'),
    dir,
    report,
  );
  if (!manifest || report.failed) return { root, report, used };

  const { name, version, description } = manifest;
  const service = {
    name,
    version,
    description,
    stateDir: stateFolderIn(dir),
    network: toNetwork(manifest.network),
    notifications: manifest.notifications.map(toNotification),
  };
  const agent =
    (manifest.inference ?? (servesOutsiders(root) || undefined)) &&
    toAgent(manifest, {
      dir,
      variables,
      promptFile,
      summaryPromptFile,
      fingerprint: createHash('sha256')
        .update(canonical([written, promptFile?.trim()]))
        .digest('hex'),
      locateArtifact: (index) => report.locate(root.at('artifacts', index).line),
    });
  return { root, report, used, service, agent };
}

async function readNamed(field: Field, dir: string, report: Report): Promise<string | undefined> {
  if (!field.text || field.text === UNSET) return undefined;
  const path = resolve(dir, field.text.trim());
  try {
    return await readTextFile(path);
  } catch (error) {
    report.refuse(field, `names ${path}, but ${messageOf(error)}`);
    return undefined;
  }
}
