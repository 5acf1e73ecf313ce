/**
 * Auditors read everything and change nothing. Their roles are taken out of the caller as it is
 * authenticated, and only a read gets `auditor: true` in their place. So no route that writes can
 * honour one, whatever it checks or forgets to.
 */

import type { Network } from '../../agents/config.js';
import { TaskError } from '../../tasks/errors.js';
import type { Authenticator, Identity } from './authenticator.js';
import { AccessError } from './errors.js';

export function withAuditors(others: Authenticator, { authentication }: Network): Authenticator {
  const auditorRoles = authentication?.auditorRoles ?? [];
  if (auditorRoles.length === 0) return others;
  return {
    ...others,
    async authenticate(call) {
      const identity = await others.authenticate(call);
      const { caller } = identity;
      const roles = caller.roles.filter((role) => !auditorRoles.includes(role));
      if (roles.length === caller.roles.length) return identity;
      return { ...identity, caller: { ...caller, roles }, auditor: true };
    },
  };
}

/** The identity as it counts for one call. Throws an `AccessError` if it may only read. */
export function identityFor(purpose: 'read' | 'write', identity: Identity): Identity {
  const { auditor, caller } = identity;
  if (!auditor) return identity;
  if (purpose === 'read') return { ...identity, caller: { ...caller, auditor } };
  if (caller.roles.length > 0) return identity;
  throw new AccessError(403, "An auditor's role only reads, and can change nothing.");
}

/** A write does not find a task that its caller sees only as an auditor. This tells them why. */
export function explainToAuditor(error: unknown, identity: Identity | undefined): unknown {
  const isWrite = identity?.auditor && !identity.caller.auditor;
  if (!isWrite || !(error instanceof TaskError) || error.kind !== 'not-found') return error;
  return new TaskError(
    'forbidden',
    "An auditor's role only reads, and none of your other roles lets you change this.",
  );
}
