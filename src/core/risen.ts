/** The round of a task that waits for its sub-agents. It shows their open requests, and judges none. */

import type { Notice, Origin } from './delegation.js';
import { canonical, jsonBytes } from './json.js';
import { LIMITS } from './limits.js';
import type { Reply } from './reply.js';
import { freeKey, type Round, type RoundRequest, type Settled, withRequests } from './round.js';
import type { Fact } from './snapshot.js';

/** The requests of a sub-agent's round, as its parent is to show them. `name` is that of a remote agent. */
export function rising(
  { roundId, requests }: Round,
  { agent, taskId }: NonNullable<RoundRequest['from']>,
  name = agent,
): RoundRequest[] {
  return requests.map((request) => {
    const { route = { roundId, key: request.key, agent, chain: [] } } = request;
    return {
      ...request,
      from: request.from ?? { agent: name, taskId },
      route: { ...route, chain: [name, ...route.chain] },
    };
  });
}

export function originOf({ from, route }: RoundRequest): Origin {
  return { taskId: from?.taskId ?? '', roundId: route?.roundId ?? '', key: route?.key ?? '' };
}

function nameOf({ taskId, roundId, key }: Origin): string {
  return `${taskId} ${roundId} ${key}`;
}

function byOrigin(requests: RoundRequest[]): Map<string, RoundRequest> {
  return new Map(requests.map((request) => [nameOf(originOf(request)), request]));
}

/**
 * The round with only those requests that are still `open` below, and what became of the others. A
 * request keeps its key and its place, so an answer that is on its way still finds it.
 */
export function withoutClosed(
  round: Round,
  open: RoundRequest[],
  notices: Notice[],
): { round: Round; facts: Fact[] } {
  const { roundId } = round;
  const [shown, current] = [byOrigin(round.requests), byOrigin(open)];
  const facts: Fact[] = [];
  const settled = new Map<string, Settled>();
  for (const notice of notices) {
    const key = 'key' in notice && shown.get(nameOf(notice))?.key;
    if (!key) continue;
    if (notice.type === 'answered') {
      const { answer, settledBy: by } = notice;
      const { action } = answer.response;
      facts.push({ type: 'input.answered', roundId, key, action, answer });
      if (by) settled.set(key, { key, action, by });
    } else if (!settled.has(key)) {
      facts.push({ type: `input.${notice.type}`, roundId, key, by: notice.by });
      settled.set(key, { key, action: notice.type });
    }
  }
  const requests = [...shown].flatMap(([name, request]) => {
    const { key } = request;
    const now = current.get(name);
    if (now) return canonical({ ...now, key }) === canonical(request) ? request : { ...now, key };
    if (!settled.has(key)) {
      facts.push({ type: 'input.withdrawn', roundId, key });
      settled.set(key, { key, action: 'withdrawn' });
    }
    return [];
  });
  return { round: withRequests(round, requests, [...settled.values()]), facts };
}

/** The round with those `open` requests added that it lacks, as far as its limit allows. The rest rise later. */
export function withNew(round: Round, open: RoundRequest[]): Round {
  const shown = byOrigin(round.requests);
  const taken = new Set([...round.requests, ...(round.settled ?? [])].map(({ key }) => key));
  const requests = [...round.requests];
  let bytes = jsonBytes(requests);
  for (const [name, request] of byOrigin(open)) {
    if (shown.has(name)) continue;
    bytes += jsonBytes(request);
    if (requests.length > 0 && bytes > LIMITS.risenBytes) break;
    const key = freeKey(originOf(request).key, taken);
    taken.add(key);
    requests.push({ ...request, key });
  }
  return withRequests(round, requests);
}

/** Whether any round below that `round` showed is still open, if only with other requests. */
export function goesOn(round: Round, open: RoundRequest[]): boolean {
  const roundOf = (request: RoundRequest): string => nameOf({ ...originOf(request), key: '' });
  const rounds = new Set(round.requests.map(roundOf));
  return open.some((request) => rounds.has(roundOf(request)));
}

/** As much of a reply as one task below is to judge, and the `keys` that it had above. */
export interface ReplyPart {
  taskId: string;
  keys: string[];
  reply: Reply;
}

/** Each part has the reply's id, actor and time, so it counts once, and as if it had been sent there. */
export function splitReply(reply: Reply, round: Round): ReplyPart[] {
  const parts = new Map<string, ReplyPart>();
  for (const request of round.requests) {
    if (!request.from || !Object.hasOwn(reply.responses, request.key)) continue;
    const { taskId, roundId, key } = originOf(request);
    const part = parts.get(taskId) ?? { taskId, keys: [], reply: { ...reply, responses: {} } };
    const responses = { ...part.reply.responses, [key]: reply.responses[request.key] };
    parts.set(taskId, {
      taskId,
      keys: [...part.keys, request.key],
      reply: { ...reply, roundId, responses } as Reply,
    });
  }
  return [...parts.values()];
}

/** No steering message withdraws a question about an unknown outcome or a budget. */
export function mustStay(request: RoundRequest): boolean {
  return request.kind === 'approval' && request.reason !== undefined;
}
