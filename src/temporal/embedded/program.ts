import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, isAbsolute, join, resolve } from 'node:path';
import which from 'which';
import { messageOf, UserError } from '../../core/errors.js';
import { findInstallers, type Installer } from './installers.js';

const HOW_TO_INSTALL = `Install the Temporal CLI in one of these ways, or set TEMPORAL_CLI to its path:
  brew install temporal
  conda install -c conda-forge temporalio-cli
  a download from https://docs.temporal.io/cli
To use a cluster instead, set TEMPORAL_ADDRESS.`;

export interface FindOptions {
  /** Gets a line for a person to read before each slow step. */
  progress(message: string): void;
  signal?: AbortSignal;
}

/** The Temporal CLI: the one that `TEMPORAL_CLI` names, or on PATH, or cached, or else installed now. */
export async function findProgram(options: FindOptions): Promise<string> {
  return (await installedProgram()) ?? install(join(cacheFolder(), 'temporal'), options);
}

export async function installedProgram(): Promise<string | undefined> {
  const named = process.env.TEMPORAL_CLI;
  if (named) {
    const program = await which(named, { nothrow: true });
    if (program) return resolve(program);
    throw new UserError(
      `TEMPORAL_CLI is ${named}, which is not a program that can be run.\n${HOW_TO_INSTALL}`,
    );
  }
  const home = join(cacheFolder(), 'temporal');
  const found = (await which('temporal', { nothrow: true })) ?? (await programIn(home));
  return found ? resolve(found) : undefined;
}

async function install(home: string, options: FindOptions): Promise<string> {
  const { progress, signal } = options;
  const failures: string[] = [];
  const isOffline = !/^(0|false|no|off|)$/i.test(process.env.HOLDPOINT_NO_DOWNLOAD ?? '');
  if (isOffline) failures.push('HOLDPOINT_NO_DOWNLOAD is set.');
  for (const installer of isOffline ? [] : await findInstallers()) {
    progress(
      `installing the Temporal CLI ${installer.source}; this happens once, and can take a few minutes`,
    );
    try {
      const program = await installInto(home, installer, signal);
      progress(`installed ${program}`);
      return program;
    } catch (error) {
      signal?.throwIfAborted();
      failures.push(`Installing it ${installer.source} failed: ${messageOf(error)}`);
    }
  }
  throw new UserError(
    [
      'There is no temporal program on PATH, and none could be installed.',
      ...failures.map((line) => `  ${line}`),
      HOW_TO_INSTALL,
    ].join('\n'),
  );
}

/** `home` appears whole or not at all, however many install at once and however they end. */
async function installInto(
  home: string,
  installer: Installer,
  signal?: AbortSignal,
): Promise<string> {
  await mkdir(cacheFolder(), { recursive: true });
  const scratch = await mkdtemp(`${home}-draft-`);
  try {
    const prefix = join(scratch, 'prefix');
    await installer.install({ prefix, scratch, signal });
    if (!(await programIn(prefix))) throw new Error('it left no temporal program');
    // The rename fails if another process has finished first, or if `home` is damaged.
    await rename(prefix, home).catch(async () => {
      if (await programIn(home)) return;
      await rm(home, { recursive: true, force: true });
      await rename(prefix, home);
    });
    return await which('temporal', { path: binFolders(home) });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

function programIn(prefix: string): Promise<string | null> {
  return which('temporal', { path: binFolders(prefix), nothrow: true });
}

/** Conda uses the second on Windows. */
function binFolders(prefix: string): string {
  return [join(prefix, 'bin'), join(prefix, 'Library', 'bin')].join(delimiter);
}

function cacheFolder(): string {
  const base = process.env.XDG_CACHE_HOME ?? '';
  return join(isAbsolute(base) ? base : join(homedir(), '.cache'), 'holdpoint');
}
