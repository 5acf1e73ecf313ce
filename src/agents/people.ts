/** Who the manifest's credentials are. A person is the same caller by token, in Slack and by email. */

import { type Caller, OPERATOR, OPERATOR_ROLE } from '../core/caller.js';
import type { Authentication, Credential, Network } from './config.js';

/** Those that the manifest declares, and `operator`, which always exists and has that role. */
export function credentialsOf({ credentials }: Authentication): Credential[] {
  const declared = credentials.find(({ name }) => name === OPERATOR.id);
  const operator = {
    name: OPERATOR.id,
    delegate: false,
    ...declared,
    roles: [...new Set([OPERATOR_ROLE, ...(declared?.roles ?? [])])],
  };
  return [operator, ...credentials.filter((credential) => credential !== declared)];
}

/** With `oidc`, the holder has the id of that signed-in person, and is still shown by name. */
export function holderOf({ name, roles, oidc, email }: Credential): Caller {
  return oidc ? { id: `oidc:${oidc}`, roles, name, ...(email && { email }) } : { id: name, roles };
}

/** Someone who can be reached in Slack or by email. */
export interface Contact {
  credential: string;
  /** Their Slack user id, or their email address. */
  address: string;
  /** Without an auditor's roles, which decide nothing. */
  caller: Caller;
  /** Whether their credential may reply to the tasks of this agent. */
  mayReplyTo(agent: string): boolean;
}

export function contactsOf({ authentication }: Network, channel: 'slack' | 'email'): Contact[] {
  if (!authentication) return [];
  const { auditorRoles = [] } = authentication;
  return credentialsOf(authentication).flatMap((credential) => {
    const { name, scopes, agents, [channel]: address } = credential;
    if (!address) return [];
    const roles = credential.roles.filter((role) => !auditorRoles.includes(role));
    return {
      credential: name,
      address,
      caller: { ...holderOf(credential), roles, channel },
      mayReplyTo: (agent) =>
        (scopes?.includes('SendMessage') ?? true) && (agents?.includes(agent) ?? true),
    };
  });
}
