import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { FastifyRequest } from 'fastify';
import type { Credential, ServiceConfig } from '../../agents/config.js';
import { credentialsOf, holderOf } from '../../agents/people.js';
import { type Caller, OPERATOR } from '../../core/caller.js';
import { LIMITS } from '../../core/limits.js';
import { listed, oneLine } from '../../core/text.js';
import { readToken, retireTokens } from './credentials.js';
import { AccessError, invalidToken, missingScope, missingToken } from './errors.js';
import { IdentityProvider } from './oidc.js';

export interface Identity {
  caller: Caller;
  /** The A2A methods that the caller may use. Absent: all. */
  scopes?: string[];
  /** The agents that the caller may reach. Absent: all. */
  agents?: string[];
  /** The caller holds one of `auditor_roles`: see auditors.ts. */
  auditor?: true;
}

/** Finds out who is calling, the same way for every binding. */
export interface Authenticator {
  /** False with no `network.authentication`: everyone is then the operator. */
  required: boolean;
  identityProvider?: IdentityProvider;
  /**
   * Reads `authorization`, `holdpoint-user` and `holdpoint-roles`, named in lower case. Throws an
   * `AccessError`.
   */
  authenticate(request: IncomingCall): Promise<Identity>;
}

/** What is known of a call before its body is read. */
export interface IncomingCall {
  headers: IncomingHttpHeaders;
  ip: string;
}

/**
 * Mints the tokens that the manifest leaves out, and retires those of removed credentials. It does
 * not contact the identity provider yet.
 */
export async function createAuthenticator(config: ServiceConfig): Promise<Authenticator> {
  const { authentication } = config.network;
  await retireTokens(config);
  if (!authentication) {
    return {
      required: false,
      authenticate: async ({ headers }) => ({ caller: actFor(OPERATOR, false, headers) }),
    };
  }
  const identityProvider = authentication.oidc && new IdentityProvider(authentication.oidc);
  const known = await Promise.all(
    credentialsOf(authentication).map(async (credential) => ({
      credential,
      digest: digestOf(await readToken(credential, config)),
    })),
  );

  /** Takes the same time whichever credential matches, and however much of a token is right. */
  function credentialWith(token: string): Credential | undefined {
    const digest = digestOf(token);
    return known.filter((each) => timingSafeEqual(each.digest, digest))[0]?.credential;
  }

  async function authenticate({ headers }: IncomingCall): Promise<Identity> {
    const [, token] = /^Bearer +(\S.*)$/i.exec(headers.authorization ?? '') ?? [];
    if (!token) throw missingToken();
    const credential = credentialWith(token);
    if (credential) {
      const { scopes, agents, delegate } = credential;
      return { caller: actFor(holderOf(credential), delegate, headers), scopes, agents };
    }
    if (!identityProvider) throw invalidToken();
    return { caller: actFor(await identityProvider.verify(token), false, headers) };
  }

  return { required: true, identityProvider, authenticate };
}

/** Throws an `AccessError` unless the identity may call the A2A method, such as `GetTask`. */
export function requireScope({ scopes }: Identity, method: string): void {
  if (scopes && !scopes.includes(method)) throw missingScope(method);
}

export function mayReach({ agents }: Identity, agent: string): boolean {
  return agents?.includes(agent) ?? true;
}

/** Throws an `AccessError` unless the identity may reach the agent. */
export function requireAgent(identity: Identity, agent: string): void {
  if (mayReach(identity, agent)) return;
  throw new AccessError(403, `This credential is not for the agent ${agent}.`);
}

export function digestOf(token: string): Buffer {
  return createHash('sha256').update(token).digest();
}

const identities = new WeakMap<FastifyRequest, Identity>();

/**
 * An `onRequest` hook, so that a stranger is turned away before the body is read. `narrow` says what
 * of an identity counts for the request.
 */
export function authenticateWith(
  authenticator: Authenticator,
  narrow = (identity: Identity, _: FastifyRequest): Identity => identity,
): (request: FastifyRequest) => Promise<void> {
  return async (request) => {
    identities.set(request, narrow(await authenticator.authenticate(request), request));
  };
}

/** For an error handler, which also gets the requests that were turned away. */
export function identityIfAny(request: FastifyRequest): Identity | undefined {
  return identities.get(request);
}

/** Throws on a route that lacks the hook, so that a forgotten one lets no one in. */
export function identityOf(request: FastifyRequest): Identity {
  const identity = identities.get(request);
  if (!identity) throw new Error(`${request.routeOptions.url} was not authenticated.`);
  return identity;
}

/**
 * The user that a delegate names, or else the token's holder. Headers that cannot be honoured are
 * refused, because to ignore them would give that user all of the holder's tasks and roles.
 */
export function actFor(holder: Caller, isDelegate: boolean, headers: IncomingHttpHeaders): Caller {
  const user = headers['holdpoint-user']?.toString().trim();
  const named = headers['holdpoint-roles']?.toString();
  if (user === undefined && named === undefined) return holder;
  if (!isDelegate) {
    throw refusal(
      `Holdpoint-User and Holdpoint-Roles need a credential with delegate: true, which ${holder.id} is not.`,
    );
  }
  if (!user || user.length > LIMITS.idLength || /[^ -~]/.test(user)) {
    throw refusal(
      `Holdpoint-User must name the user in 1 to ${LIMITS.idLength} ASCII characters. Percent-encode any others.`,
    );
  }
  const roles = [...new Set(named?.split(',').map((role) => role.trim()))].filter(Boolean);
  const foreign = roles.filter((role) => !holder.roles.includes(role));
  if (foreign.length > 0) {
    throw refusal(
      `Holdpoint-Roles names ${oneLine(listed(foreign, 'and'), 200)}, which ${holder.id} does not have.`,
    );
  }
  return { id: `${holder.id}/${user}`, roles, user, via: holder.id };
}

function refusal(message: string): AccessError {
  return new AccessError(403, message);
}
