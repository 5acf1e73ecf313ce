/** The manifest's credentials and their tokens. Commands import this, so it loads no server. */

import { existsSync } from 'node:fs';
import { readdir, rename } from 'node:fs/promises';
import { join } from 'node:path';
import type { Config, Credential } from '../../agents/config.js';
import { credentialsOf } from '../../agents/people.js';
import { messageOf, UserError } from '../../core/errors.js';
import { listed } from '../../core/text.js';
import { mintOnce } from '../../lib/state-folder.js';

const TOKENS = 'tokens';

type Agent = Pick<Config, 'name' | 'network' | 'stateDir'>;

/**
 * A credential's token: the manifest's, or else one that is minted in the state folder and kept.
 * `undefined` if the agent has no authentication. The manifest may have been read for any role.
 */
export async function tokenOf(agent: Agent, name: string): Promise<string | undefined> {
  const { network } = agent;
  if (!network.authentication) return undefined;
  const credentials = credentialsOf(network.authentication);
  const credential = credentials.find((each) => each.name === name);
  if (credential) return readToken(credential, agent);
  const names = credentials.map((each) => each.name);
  throw new UserError(`There is no credential "${name}". Name ${listed(names, 'or')}.`);
}

export async function readToken(
  { name, token, tokenUnset }: Credential,
  agent: Agent,
): Promise<string> {
  const { stateDir } = agent;
  if (tokenUnset) {
    throw new UserError(
      `The token of ${name} comes from a variable that is not set. Export it, or set it in a .env file beside the manifest.`,
    );
  }
  if (token !== undefined) return token;
  const path = join(TOKENS, fileOf(name));
  const replacement = join(stateDir, replacementOf(agent, fileOf(name)));
  try {
    await rename(replacement, join(stateDir, path)).catch((error: unknown) => {
      if (existsSync(replacement)) throw error;
    });
    return await mintOnce(stateDir, path);
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new UserError(
      `Cannot keep a token for ${name}: ${messageOf(error)}. Make ${stateDir} writable, or set network.authentication.credentials.${name}.token.`,
    );
  }
}

/**
 * Ends the minted tokens that the manifest no longer uses: each gets a replacement, which takes its
 * place if the name comes back. It is not deleted, since another agent in the folder may use it.
 */
export async function retireTokens(agent: Agent): Promise<void> {
  const { network, stateDir } = agent;
  const folder = join(stateDir, TOKENS);
  const inUse = credentialsOf(network.authentication ?? { credentials: [] })
    .filter(({ token }) => token === undefined)
    .map(({ name }) => fileOf(name));
  const files = existsSync(folder) ? await readdir(folder) : [];
  for (const file of files.filter((each) => !inUse.includes(each))) {
    await mintOnce(stateDir, replacementOf(agent, file)).catch((error: unknown) => {
      throw new UserError(
        `Cannot retire the token of a removed credential: ${messageOf(error)}. Make ${stateDir} writable, or delete ${join(folder, file)}.`,
      );
    });
  }
}

function replacementOf({ name }: Agent, file: string): string {
  return join('next-tokens', fileOf(encodeURIComponent(name)), file);
}

/** Marked capitals keep `ci` and `CI` apart on a disk that ignores letter case. */
function fileOf(name: string): string {
  return name.replace(/[A-Z]/g, '+$&');
}
