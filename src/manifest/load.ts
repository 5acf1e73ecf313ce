import { createHash } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { parse as parseDotenv } from 'dotenv';
import { messageOf, UserError } from '../core/errors.js';
import { canonical } from '../core/json.js';
import { formatBytes, LIMITS } from '../core/limits.js';
import { checkCapabilities, dropUnenforced } from './capabilities.js';
import type { Config } from './config.js';
import type { Field } from './field.js';
import { dropIgnored } from './murmur.js';
import { Report } from './report.js';
import { checkRules } from './rules.js';
import { checkShape } from './shape.js';
import { toConfig } from './to-config.js';
import { expandVariables, type Role, UNSET } from './variables.js';
import { readYaml } from './yaml.js';

export interface LoadedManifest {
  config: Config;
  warnings: string[];
}

/**
 * Loads the `.env` beside `file` into the environment, and reads the manifest. Throws one
 * `UserError` that lists every mistake. Where `role` has no use for a variable that is not set, a
 * secret is left out of the result, and any other value is a stand-in.
 */
export async function loadManifest(
  file: string,
  { role = 'all' }: { role?: Role } = {},
): Promise<LoadedManifest> {
  const path = resolve(file);
  const dir = dirname(path);
  if (!existsSync(path)) {
    throw new UserError(
      `There is no manifest at ${path}. Run this in the agent's folder, or name its manifest with --manifest.`,
    );
  }
  const source = await readText(path).catch((error) => {
    throw new UserError(`Cannot read the manifest ${path}: ${messageOf(error)}`);
  });
  await loadDotenv(dir);

  const report = new Report(basename(path));
  const root = readYaml(source, report);
  dropIgnored(root, report);
  const written = canonical(root.value);
  expandVariables(root, role, report);
  dropUnenforced(root, report);
  const manifest = checkShape(root, report);
  checkRules(root, report);
  checkCapabilities(root, report);
  const promptFile = await readNamed(root.at('inference', 'system_prompt_file'), dir, report);
  if (!manifest || report.failed) throw report.toError();

  const config = toConfig(manifest, {
    dir,
    promptFile,
    fingerprint: createHash('sha256')
      .update(canonical([written, promptFile?.trim()]))
      .digest('hex'),
    locateArtifact: (index) => report.locate(root.at('artifacts', index).line),
  });
  return { config, warnings: report.warnings };
}

/** Sets the variables of the folder's `.env` that the real environment does not have. */
export async function loadDotenv(dir: string): Promise<void> {
  const file = join(dir, '.env');
  // A Python virtual environment is often a folder of the same name.
  if (statSync(file, { throwIfNoEntry: false })?.isDirectory() ?? true) return;
  const text = await readText(file).catch((error) => {
    throw new UserError(`Cannot read ${file}: ${messageOf(error)}`);
  });
  for (const [name, value] of Object.entries(parseDotenv(text))) process.env[name] ??= value;
}

async function readNamed(field: Field, dir: string, report: Report): Promise<string | undefined> {
  if (!field.text || field.text === UNSET) return undefined;
  const path = resolve(dir, field.text.trim());
  try {
    return await readText(path);
  } catch (error) {
    report.refuse(field, `names ${path}, but ${messageOf(error)}`);
    return undefined;
  }
}

const READ_FAILURES: Record<string, string> = {
  ENOENT: 'there is no such file. Create it, or correct the path.',
  EISDIR: 'it is a folder. Name the file in it.',
  EACCES: 'this user may not read it. Change its permissions.',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not UTF-8 text. Save it as UTF-8.',
};

/** Without a BOM, and with plain line ends. A failure's message ends the caller's sentence. */
async function readText(path: string): Promise<string> {
  try {
    if ((await stat(path)).size > LIMITS.manifestBytes) {
      throw new Error(`it is over the limit of ${formatBytes(LIMITS.manifestBytes)}. Shorten it.`);
    }
    const text = new TextDecoder('utf-8', { fatal: true }).decode(await readFile(path));
    return text.replace(/\r\n?/g, '\n');
  } catch (error) {
    throw new Error(READ_FAILURES[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error));
  }
}
