import type { Terms } from './call.js';
import { type Caller, type Channel, displayName, OPERATOR_ROLE, REQUESTER_ROLE } from './caller.js';
import { LIMITS } from './limits.js';
import type { Round, RoundRequest } from './round.js';
import type { TaskContext } from './task.js';
import { listed } from './text.js';

/** How an answer would arrive. What is left out is not checked. */
interface Arrival {
  channel?: Channel;
  /** The only agents that the caller's credential reaches. */
  agents?: string[];
}

/** Why `actor` may not answer the request in a task that `requester` started, if they may not. */
export function whyForbidden(
  request: RoundRequest,
  actor: Caller,
  requester: string,
  { channel, agents }: Arrival = {},
): string | undefined {
  return (
    whyOutOfReach(request, agents) ??
    whyNotEligible(request, actor, requester) ??
    (channel === undefined ? undefined : whyNotHere(request, channel))
  );
}

/** Whether the caller may answer the request on some channel, and has not approved it already. */
export function mayAnswer(request: RoundRequest, caller: Caller, requester: string): boolean {
  if (request.kind === 'approval' && request.approvedBy?.includes(caller.id)) return false;
  return whyForbidden(request, caller, requester) === undefined;
}

function whyNotEligible(
  request: RoundRequest,
  actor: Caller,
  requester: string,
): string | undefined {
  const isRequester = actor.id === requester;
  if (request.kind === 'approval' && request.excludeRequester && isRequester) {
    return `"${request.key}" cannot be decided by whoever started the task.`;
  }
  if (request.kind === 'approval' && request.alsoExcluded?.includes(actor.id)) {
    return `"${request.key}" cannot be decided by whoever retried the task.`;
  }
  const barred = request.kind === 'approval' && request.excludeCredential;
  if (barred && `${actor.id}/`.startsWith(`${barred}/`)) {
    return `"${request.key}" cannot be decided with the credential that asks for it.`;
  }
  const roles = rolesFor(request);
  if (roles.some((role) => (role === REQUESTER_ROLE ? isRequester : actor.roles.includes(role)))) {
    return undefined;
  }
  return `"${request.key}" needs the role ${listed(roles, 'or')}, which ${displayName(actor)} does not have.`;
}

export const PLACES: Record<Channel, string> = {
  inbox: 'in the inbox',
  slack: 'in Slack',
  email: 'by email',
  api: 'through the API',
};

/** Why the request may not be answered on this channel, if its gate names others. */
export function whyNotHere({ key, channels }: RoundRequest, channel: Channel): string | undefined {
  if (!channels || channels.includes(channel)) return undefined;
  const places = channels.map((each) => PLACES[each]);
  return `"${key}" can be decided only ${listed(places, 'or')}.`;
}

/** Whether a gate has stopped taking answers on a channel that it took them on `before`. */
export function hasFewerChannels({ channels }: Terms, before: Terms): boolean {
  return channels !== undefined && !before.channels?.every((each) => channels.includes(each));
}

/** Operators answer any question, form or URL, but only the approvals that name them. */
export function rolesFor(request: RoundRequest): string[] {
  if (request.kind === 'approval') return request.roles;
  return [...new Set([...(request.roles ?? [REQUESTER_ROLE]), OPERATOR_ROLE])];
}

/** Whether a gate asks for anything now that it did not `before`. */
export function isStricter(now: Terms, before: Terms): boolean {
  return (
    now.quorum > before.quorum ||
    (now.excludeRequester === true && !before.excludeRequester) ||
    !before.roles.every((role) => now.roles.includes(role)) ||
    hasFewerChannels(now, before) ||
    !now.decisions.includes('approve')
  );
}

/** The request, open to further roles. Whoever could answer it before still can. */
export function withRoles(request: RoundRequest, further: string[]): RoundRequest {
  return { ...request, roles: [...new Set([...(request.roles ?? [REQUESTER_ROLE]), ...further])] };
}

/** Why someone who is confined to these agents may not answer a request that is another's. */
export function whyOutOfReach(
  request: RoundRequest,
  agents: string[] | undefined,
): string | undefined {
  const owners = [request.route?.agent, request.kind === 'approval' ? request.budgetOf : undefined];
  const agent = owners.find((each) => each && agents && !agents.includes(each));
  return (
    agent && `"${request.key}" is a request of ${agent}, which your credential does not reach.`
  );
}

/** Those whom a round adds to its task's viewers. A request that has risen adds none. */
export function viewersOf(round: Round): string[] {
  const roles = round.requests.flatMap(({ from, roles = [] }) => (from ? [] : roles));
  return roles.filter((role) => role !== REQUESTER_ROLE && role !== OPERATOR_ROLE).map(roleTag);
}

/** Operators and auditors read every task of the agents that they may reach. */
export function seesAll(caller: Caller): boolean {
  return caller.auditor === true || caller.roles.includes(OPERATOR_ROLE);
}

/** The tags that let a caller see a task, or `undefined` for a caller who sees them all. */
export function tagsOf(caller: Caller): string[] | undefined {
  if (seesAll(caller)) return undefined;
  return [userTag(caller.id), ...caller.roles.map(roleTag)];
}

/**
 * Whether a caller who sees the task does so by a role. Whoever only started it is its customer,
 * and does not get to read the tools' results or to assign it.
 */
export function oversees(caller: Caller, task: TaskContext): boolean {
  return seesAll(caller) || caller.id !== task.caller.id;
}

export function maySee(caller: Caller, viewers: string[]): boolean {
  return tagsOf(caller)?.some((tag) => viewers.includes(tag)) ?? true;
}

/**
 * A task's viewers are a list of these tags. They are percent-encoded, so that any name is safe in
 * a search attribute and in a query.
 */
export function userTag(id: string): string {
  return `user:${encodeTag(id)}`;
}

export function roleTag(role: string): string {
  return `role:${encodeTag(role)}`;
}

/** Capitals are encoded too, because SQLite's index of a list ignores letter case. */
function encodeTag(name: string): string {
  return encodeName(name).replace(/%..|[A-Z]/g, (match) =>
    match.length > 1 ? match : `%${match.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

export function encodeName(name: string): string {
  return encodeURIComponent(name.toWellFormed()).replaceAll("'", '%27');
}

/** Temporal terminates a workflow whose attribute is far too long, and stops listing it before that. */
export function isFitAssignee(name: unknown): boolean {
  return typeof name === 'string' && encodeName(name).length <= LIMITS.assigneeLength;
}
