/** Finds out where the agent is, and which token goes there. */

import { existsSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import type { LoadedManifest } from '../../agents/manifest/load.js';
import { readDotenv } from '../../agents/manifest/variables.js';
import { HoldpointError } from '../../client/errors.js';
import type { ConnectOptions } from '../../client/link.js';
import { UserError } from '../../core/errors.js';
import { INBOX_HEADER } from '../../core/sign-in.js';
import { oneLine } from '../../core/text.js';
import { stateFolderIn } from '../../lib/state-folder.js';

const CARD_MS = 5000;

export interface Whereabouts {
  url?: string;
  token?: string;
  manifest?: string;
}

export interface Location extends Pick<ConnectOptions, 'url' | 'token'> {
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
  const dotenv = await readDotenv(dirname(manifest));
  if (dotenv.HOLDPOINT_URL) {
    return { url: dotenv.HOLDPOINT_URL, token: given.token ?? dotenv.HOLDPOINT_TOKEN };
  }
  const chosen = token ?? (dotenv.HOLDPOINT_TOKEN || undefined);
  return (await underRun(dirname(manifest), chosen)) ?? byPort(manifest, chosen);
}

async function underRun(dir: string, token: string | undefined): Promise<Location | undefined> {
  const { findRunning } = await import('../../temporal/embedded/lock.js');
  const stateDir = stateFolderIn(dir);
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
      operator ??= settingsOf(running.credentialsIn).then(operatorToken);
      return operator;
    },
  };
}

async function byPort(manifest: string, token: string | undefined): Promise<Location> {
  const settings = existsSync(manifest) ? await settingsOf(manifest) : undefined;
  const port = settings?.service.network.port;
  if (!port) {
    const fix = settings
      ? 'Start it with `holdpoint run`'
      : `It has no ${basename(manifest)} either. Go to the agent's folder`;
    throw unreachable(`No agent runs in ${dirname(manifest)}. ${fix}, or name one with --url.`);
  }
  const url = `http://127.0.0.1:${port}`;
  await refuseStranger(url, settings);
  return { url, token: token ?? (await operatorToken(settings)) };
}

/** Another program may have the agent's port. It is asked for its public name, and gets no token. */
async function refuseStranger(url: string, { service, config }: LoadedManifest): Promise<void> {
  // A service with no agent of its own has no card.
  const response = await fetch(url + (config ? '/.well-known/agent-card.json' : '/inbox/sign-in'), {
    headers: { [INBOX_HEADER]: '1' },
    signal: AbortSignal.timeout(CARD_MS),
  }).catch(() => {
    throw unreachable(
      `No agent answers at ${url}. Start it with \`holdpoint run\`, or name one with --url.`,
    );
  });
  const body = Object(await response.json().catch(() => undefined));
  const name: unknown = config ? body.name : body.agent;
  if (name === service.name) return;
  const other = typeof name === 'string' ? oneLine(name, 80) : 'another program';
  throw new UserError(
    `This folder's agent is ${service.name}, but ${other} serves at ${url}. Start this one on another port, or name the other with --url.`,
  );
}

export async function settingsOf(manifest: string): Promise<LoadedManifest> {
  return (await import('../../agents/manifest/load.js')).loadManifest(manifest, {
    role: 'install',
  });
}

async function operatorToken({ service }: LoadedManifest): Promise<string | undefined> {
  return (await import('../../gateway/auth/credentials.js')).tokenOf(service, 'operator');
}

function unreachable(message: string): HoldpointError {
  return new HoldpointError('unreachable', 0, message);
}
