import type { IncomingHttpHeaders } from 'node:http';
import type { Caller } from '../../core/caller.js';
import { LIMITS } from '../../core/limits.js';
import { listed, oneLine } from '../../core/text.js';
import { AccessError } from './errors.js';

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
