import type { FastifyInstance } from 'fastify';
import type { ServiceConfig } from '../../../agents/config.js';
import type { Keyring } from '../../../lib/keyring.js';
import type { People } from '../../../record/people.js';
import type { Authenticator } from '../authenticator.js';
import type { HostSignIn } from '../host.js';
import { Sessions } from './sessions.js';
import { tokenSignIn } from './token.js';

export interface SignInDeps {
  config: Pick<ServiceConfig, 'name' | 'network'>;
  authenticator: Authenticator;
  keyring: Keyring;
  people: People;
}

/** Serves the inbox's sign-in. Returns the one authenticator that takes its sessions too. */
export function serveSignIn(
  app: FastifyInstance,
  deps: SignInDeps,
  { authenticate, signInUrl }: HostSignIn,
): Authenticator {
  const { config, authenticator } = deps;
  const sessions = authenticator.required ? new Sessions(deps) : undefined;
  const provider = authenticator.identityProvider;
  const { authentication, publicUrl } = config.network;
  const { clientId, ...oidc } = authentication?.oidc ?? {};
  const client = provider && clientId ? { ...oidc, clientId, provider } : undefined;
  const byHost = authenticate && { token: authenticator.required, host: { signInUrl } };
  const options = { agent: config.name, oidc: !!client, ...byHost };
  app.register(tokenSignIn, { sessions, options, publicUrl });
  if (sessions && client) {
    app.register(async (scope) => {
      const { oidcSignIn } = await import('./oidc.js');
      await oidcSignIn(scope, { ...deps, sessions, client });
    });
  }
  return sessions?.authenticator ?? authenticator;
}
