import type { FastifyRequest } from 'fastify';
import type { Authenticator, Identity } from './authenticator.js';

const identities = new WeakMap<FastifyRequest, Identity>();

/** An `onRequest` hook, so that a stranger is turned away before the body is read. */
export function authenticateWith(
  authenticator: Authenticator,
): (request: FastifyRequest) => Promise<void> {
  return async (request) => {
    identities.set(request, await authenticator.authenticate(request));
  };
}

/** Throws on a route that lacks the hook, so that a forgotten one lets no one in. */
export function identityOf(request: FastifyRequest): Identity {
  const identity = identities.get(request);
  if (!identity) throw new Error(`${request.routeOptions.url} was not authenticated.`);
  return identity;
}
