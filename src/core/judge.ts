import { whyForbidden } from './access.js';
import { displayName } from './caller.js';
import type { Refusal, Reply } from './reply.js';
import {
  isExpired,
  type Round,
  type RoundRequest,
  type RoundResponse,
  type Settled,
  withRequests,
} from './round.js';
import { listed, oneLine } from './text.js';

/** One response that counted. */
export interface CountedResponse {
  request: RoundRequest;
  response: RoundResponse;
  /** Everyone who stands behind it. Absent for an approval that leaves its quorum short. */
  settledBy?: string[];
  /** It settles an approval, and everyone behind it has said `always`. */
  always?: true;
}

export type Ruling = { refusal: Refusal } | { round: Round; answers: CountedResponse[] };

/**
 * Judges a reply to a round of a task that `requester` started: all of it counts, or none does.
 * The gateway asks before it signals, and the workflow asks again before it acts.
 */
export function judge(round: Round, reply: Reply, requester: string): Ruling {
  const refusal = checkRound(round, reply);
  if (refusal) return { refusal };

  const answers = new Map<string, CountedResponse>();
  for (const [key, response] of Object.entries(reply.responses)) {
    const request = round.requests.find((open) => open.key === key);
    if (!request) return { refusal: notOpen(round, key) };
    const refusal = checkResponse(request, response, reply, requester);
    if (refusal) return { refusal };
    const settledBy = backers(request, response, reply.actor.id);
    const said = saidAlways(request, response, reply.actor.id);
    const always = settledBy?.every((id) => said.includes(id)) || undefined;
    answers.set(key, { request, response, settledBy, ...(always && { always }) });
  }

  const open: RoundRequest[] = [];
  const settled: Settled[] = [];
  for (const request of round.requests) {
    const answer = answers.get(request.key);
    if (!answer) open.push(request);
    else if (answer.settledBy) {
      settled.push({ key: request.key, action: answer.response.action, by: answer.settledBy });
    } else if (request.kind === 'approval') {
      const approvedBy = [...(request.approvedBy ?? []), reply.actor.id];
      const alwaysBy = saidAlways(request, answer.response, reply.actor.id);
      open.push({ ...request, approvedBy, ...(alwaysBy.length > 0 && { alwaysBy }) });
    }
  }
  return { round: withRequests(round, open, settled), answers: [...answers.values()] };
}

export function actionsFor(request: RoundRequest): RoundResponse['action'][] {
  if (request.kind === 'approval') return request.decisions;
  return request.kind === 'question' ? ['respond', 'decline'] : ['accept', 'decline', 'cancel'];
}

/** Says how a request was closed, and by whom. */
export function describeSettled(settled: Settled): string {
  const { key, action } = settled;
  if ('by' in settled)
    return `"${key}" was already answered by ${listed(settled.by, 'and')} (${action}).`;
  return action === 'expired'
    ? `"${key}" expired before anyone answered.`
    : `"${key}" was withdrawn: the agent was sent a new message, or no longer asks it.`;
}

function checkRound(round: Round, reply: Reply): Refusal | undefined {
  if (reply.roundId !== round.roundId) {
    return closed(`Round ${oneLine(reply.roundId, 40)} is not open; ${round.roundId} is.`);
  }
  // With no worker the timer has not fired yet, but the attempt was over all the same.
  const at = Date.parse(reply.receivedAt);
  // That is for the task which asked to say, if the request has risen.
  const fatal = round.requests.find(
    (open) => !open.from && open.onTimeout === 'fail' && isExpired(open, at),
  );
  if (fatal) return expired(fatal);
  if (Object.keys(reply.responses).length > 0) return undefined;
  return invalid(`The reply has no responses. ${openKeys(round)}`);
}

function checkResponse(
  request: RoundRequest,
  response: RoundResponse,
  { actor, receivedAt }: Reply,
  requester: string,
): Refusal | undefined {
  const { key, kind } = request;
  if (isExpired(request, Date.parse(receivedAt))) return expired(request);
  const { channel = 'api' } = actor;
  const forbidden = whyForbidden(request, actor, requester, { channel });
  if (forbidden) return { kind: 'forbidden', message: forbidden };

  const actions = actionsFor(request);
  if (!actions.includes(response.action)) {
    return invalid(`"${key}" takes ${listed(actions, 'or')}, not ${response.action}.`);
  }
  if (kind === 'url' && response.action === 'accept' && response.content) {
    return invalid(`"${key}" asks only for consent, and takes no content.`);
  }
  if (kind !== 'approval') return undefined;

  if (
    'always' in response &&
    response.always &&
    !(response.action === 'approve' && request.standing)
  ) {
    return invalid(`"${key}" takes no standing approval. Approve it without "always".`);
  }
  if (response.action === 'approve' && request.approvedBy?.includes(actor.id)) {
    return closed(
      `${displayName(actor)} has already approved "${key}", which needs ${request.quorum} people.`,
    );
  }
  if (response.action === 'edit') {
    const fixed = (request.fixed ?? []).filter((name) => Object.hasOwn(response.args, name));
    if (fixed.length > 0)
      return invalid(`An edit of "${key}" must leave out ${listed(fixed, 'and')}.`);
  }
  return undefined;
}

/** Only `approve` waits for a quorum: an edit voids the approvals so far, and a rejection decides. */
function backers(
  request: RoundRequest,
  response: RoundResponse,
  actor: string,
): string[] | undefined {
  if (request.kind !== 'approval' || response.action !== 'approve') return [actor];
  const approvers = [...(request.approvedBy ?? []), actor];
  return approvers.length >= request.quorum ? approvers : undefined;
}

/** Those who have approved the request for later calls too, with `actor` if their response does. */
function saidAlways(request: RoundRequest, response: RoundResponse, actor: string): string[] {
  if (request.kind !== 'approval' || response.action !== 'approve') return [];
  return [...(request.alwaysBy ?? []), ...(response.always === true ? [actor] : [])];
}

function notOpen(round: Round, key: string): Refusal {
  const settled = round.settled?.find((entry) => entry.key === key);
  if (settled) return closed(describeSettled(settled));
  return invalid(`Round ${round.roundId} has no request "${oneLine(key, 80)}". ${openKeys(round)}`);
}

function openKeys(round: Round): string {
  return `Open: ${round.requests.map(({ key }) => `"${key}"`).join(', ')}.`;
}

function expired({ key, expiresAt }: RoundRequest): Refusal {
  return closed(`"${key}" expired at ${expiresAt}.`);
}

function closed(message: string): Refusal {
  return { kind: 'closed', message };
}

function invalid(message: string): Refusal {
  return { kind: 'invalid', message };
}
