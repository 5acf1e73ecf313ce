/** Finds out where the agent is, and which token goes there. */

import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { HoldpointError } from '../../client/errors.js';
import type { ConnectOptions } from '../../client/link.js';
import type { Config } from '../../manifest/config.js';

export interface Whereabouts {
  url?: string;
  token?: string;
  manifest?: string;
}

export interface Location extends Pick<ConnectOptions, 'url' | 'token'> {
  /** The name that the agent there must have, if it was found by its port alone. */
  name?: string;
  /** It does not serve yet, and soon will. */
  starting?: boolean;
}

/**
 * A folder's tokens go only to that folder's agent, and an address in a folder's `.env` gets no
 * token from the environment.
 */
export async function locate(given: Whereabouts): Promise<Location> {
  const { HOLDPOINT_URL, HOLDPOINT_TOKEN } = process.env;
  const token = given.token ?? (HOLDPOINT_TOKEN || undefined);
  const url = given.url ?? (given.manifest ? undefined : HOLDPOINT_URL || undefined);
  if (url !== undefined) return { url, token };

  const manifest = resolve(given.manifest ?? 'murmur.yaml');
  const dotenv = await dotenvIn(dirname(manifest));
  if (dotenv.HOLDPOINT_URL) {
    return { url: dotenv.HOLDPOINT_URL, token: given.token ?? dotenv.HOLDPOINT_TOKEN };
  }
  const chosen = token ?? (dotenv.HOLDPOINT_TOKEN || undefined);
  return (await underRun(dirname(manifest), chosen)) ?? byPort(manifest, chosen);
}

async function underRun(dir: string, token: string | undefined): Promise<Location | undefined> {
  const { findRunning } = await import('../../temporal/embedded/lock.js');
  const stateDir = join(dir, '.holdpoint');
  let running = await findRunning(stateDir);
  if (!running) return undefined;
  let operator: Promise<string | undefined> | undefined;
  return {
    starting: !running.url,
    // A `run` that starts again may serve on another port, and a stranger on the old one.
    async url() {
      running = await findRunning(stateDir);
      if (running?.url) return running.url;
      throw unreachable(`The agent in ${dir} ${running ? 'is starting' : 'has stopped'}.`);
    },
    token() {
      if (token !== undefined || !running?.credentialsIn) return token;
      operator ??= configOf(running.credentialsIn).then(operatorToken);
      return operator;
    },
  };
}

async function byPort(manifest: string, token: string | undefined): Promise<Location> {
  const config = existsSync(manifest) ? await configOf(manifest) : undefined;
  if (!config?.network.port) {
    const fix = config
      ? 'Start it with `holdpoint run`'
      : `It has no ${basename(manifest)} either. Go to the agent's folder`;
    throw unreachable(`No agent runs in ${dirname(manifest)}. ${fix}, or name one with --url.`);
  }
  const url = `http://127.0.0.1:${config.network.port}`;
  return { url, name: config.name, token: token ?? (await operatorToken(config)) };
}

async function configOf(manifest: string): Promise<Config> {
  const { loadManifest } = await import('../../manifest/load.js');
  return (await loadManifest(manifest, { role: 'install' })).config;
}

async function operatorToken(config: Config): Promise<string | undefined> {
  return (await import('../../gateway/auth/credentials.js')).tokenOf(config, 'operator');
}

async function dotenvIn(dir: string): Promise<Record<string, string>> {
  const text = await readFile(join(dir, '.env'), 'utf8').catch(() => '');
  return text.includes('HOLDPOINT_') ? (await import('dotenv')).parse(text) : {};
}

function unreachable(message: string): HoldpointError {
  return new HoldpointError('unreachable', 0, message);
}
