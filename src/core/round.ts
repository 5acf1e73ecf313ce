import type { Channel } from './caller.js';
import type { FileRef } from './files.js';
import type { Json, JsonObject } from './json.js';

export type Decision = 'approve' | 'edit' | 'reject' | 'respond';

/** What silence does: end the task, or close the one request and let the model go on. */
export type OnTimeout = 'fail' | 'continue';

export interface Preview {
  /** `text/x-diff` and `text/markdown` are rendered; anything else is shown as plain text. */
  mediaType: string;
  text: string;
  /** A file of the task, to show beside the request. `text` is then its name. */
  file?: FileRef;
}

interface RequestBase {
  /** Unique within the round. */
  key: string;
  prompt: string;
  /** Who may answer. Absent on a question, form or URL: whoever started the task. */
  roles?: string[];
  /** Where it may be answered. Absent: anywhere. */
  channels?: Channel[];
  expiresAt?: string;
  /** Present exactly when `expiresAt` is. */
  onTimeout?: OnTimeout;
  /** Set if it has risen from a task below, which alone judges the answers. */
  from?: { agent: string; taskId: string };
  /** With `from`: that task's round, key and own agent, and the names of those below this task that led to it. */
  route?: { roundId: string; key: string; agent: string; chain: string[] };
  /** Set if its words are a remote agent's. */
  remote?: { name: string; origin: string };
}

export interface QuestionRequest extends RequestBase {
  kind: 'question';
  /** Suggestions only: any text is an answer. */
  options?: string[];
  /** The call that the answer stands in for, when a gate's only decision is `respond`. */
  tool?: string;
  args?: JsonObject;
  preview?: Preview;
}

export interface ApprovalRequest extends RequestBase {
  kind: 'approval';
  tool: string;
  /** The arguments that will run, with secrets masked. */
  args: JsonObject;
  decisions: Decision[];
  /** What an edit must satisfy. It leaves out the `fixed` arguments. */
  schema: JsonObject;
  /** Arguments that came from a person or another tool, and that an edit may not name. */
  fixed?: string[];
  preview?: Preview;
  onApprove?: string;
  onReject?: string;
  /**
   * `outcome-unknown`: the call was cut off in mid-run, and the question is whether to run it again.
   * `budget`: there is no call. The task has spent its budget, and `args` is what a yes would add.
   */
  reason?: 'outcome-unknown' | 'budget';
  /** Why a call that was approved or edited needs a further approval, in words for the approver. */
  askedAgain?: string;
  roles: string[];
  quorum: number;
  excludeRequester?: boolean;
  /** With `excludeRequester`: those who retried the task, and so count as having started it too. */
  alsoExcluded?: string[];
  /** An outside agent asks with this credential, so neither it nor a user that it speaks for may decide. */
  excludeCredential?: string;
  /** The agent whose budget it is, where a sub-agent asks for more of it. */
  budgetOf?: string;
  /** Those who have approved so far, while the quorum is not met. */
  approvedBy?: string[];
  /** An approval may say `always`. `alwaysBy` are those of `approvedBy` who did. */
  standing?: boolean;
  alwaysBy?: string[];
}

export interface FormRequest extends RequestBase {
  kind: 'form';
  schema: JsonObject;
  /** Fields that are sealed before they enter Temporal. */
  secrets?: string[];
}

export interface UrlRequest extends RequestBase {
  kind: 'url';
  url: string;
}

export type RoundRequest = QuestionRequest | ApprovalRequest | FormRequest | UrlRequest;

/**
 * A request before it joins a round. Its key may gain a suffix there, and `timeoutSecs` and
 * `onTimeout` default to the lifecycle's.
 */
export type Draft<R extends RoundRequest = RoundRequest> = R extends RoundRequest
  ? Omit<R, 'expiresAt'> & { timeoutSecs?: number }
  : never;

export type RoundResponse =
  | { action: 'respond'; text: string }
  /** `text` is a note for the trail. The model does not read it. `always` asks for a standing approval. */
  | { action: 'approve'; text?: string; always?: boolean }
  | { action: 'edit'; args: JsonObject }
  | { action: 'reject'; text?: string }
  | { action: 'accept'; content?: JsonObject }
  | { action: 'decline' }
  | { action: 'cancel' };

/** A request that is no longer open. */
export type Settled =
  | { key: string; action: RoundResponse['action']; by: string[] }
  | { key: string; action: 'expired' | 'withdrawn' };

/** Where a request was settled, and by whom. */
export interface Settlement {
  roundId: string;
  key: string;
  by: string[];
  /** They all approved later calls of the tool too. */
  always?: true;
}

/** One pause of a task. */
export interface Round {
  roundId: string;
  /** The earliest of the open requests' deadlines. */
  expiresAt?: string;
  /** What is still open, in the order of the model's calls. */
  requests: RoundRequest[];
  settled?: Settled[];
}

/** The lifecycle's rule for requests that bring none of their own. */
export interface WaitPolicy {
  timeoutSecs?: number;
  onTimeout: OnTimeout;
  /** Further roles, who may answer what is still open this long after a round began. */
  escalate?: { afterSecs: number; roles: string[] };
  /** Every approval gets it, whatever its gate says. */
  excludeCredential?: string;
}

/** The round's requests are the drafts, in the same order. */
export function openRound(
  roundId: string,
  drafts: Draft[],
  policy: WaitPolicy,
  now: number,
): Round {
  // No reply could name a request by this key, since the gateway refuses it anywhere in JSON.
  const taken = new Set(['__proto__']);
  const requests = drafts.map(({ timeoutSecs = policy.timeoutSecs, onTimeout, ...given }) => {
    const draft = excluding(given, policy);
    const key = freeKey(draft.key, taken);
    taken.add(key);
    if (timeoutSecs === undefined) return { ...draft, key };
    const expiresAt = new Date(now + timeoutSecs * 1000).toISOString();
    return { ...draft, key, expiresAt, onTimeout: onTimeout ?? policy.onTimeout };
  });
  return withRequests({ roundId, requests }, requests);
}

/** The request, closed to the credential if it is an approval. */
export function excluding<R extends { kind: RoundRequest['kind'] }>(
  request: R,
  { excludeCredential }: { excludeCredential?: string },
): R {
  if (!excludeCredential || request.kind !== 'approval') return request;
  return { ...request, excludeRequester: true, excludeCredential };
}

/** `wanted`, or the first of `wanted_2`, `wanted_3`… that is not taken. */
export function freeKey(wanted: string, taken: Set<string>): string {
  let key = wanted;
  for (let n = 2; taken.has(key); n++) key = `${wanted}_${n}`;
  return key;
}

/** The round with other open requests, and with `newlySettled` added to its record. */
export function withRequests(
  round: Round,
  requests: RoundRequest[],
  newlySettled: Settled[] = [],
): Round {
  const [expiresAt] = requests.flatMap((request) => request.expiresAt ?? []).sort();
  const settled = [...(round.settled ?? []), ...newlySettled];
  return {
    roundId: round.roundId,
    ...(expiresAt && { expiresAt }),
    requests,
    ...(settled.length > 0 && { settled }),
  };
}

/** The fact that the round has requests which were not among those `before`. */
export function requested({ roundId, requests }: Round, before: RoundRequest[]) {
  const known = new Set(before.map(({ key }) => key));
  const keys = requests.map(({ key }) => key).filter((key) => !known.has(key));
  return keys.length > 0 ? [{ type: 'input.requested' as const, roundId, keys }] : [];
}

/** A round has only its task's own requests, or only ones that have risen. */
export function hasRisen({ requests }: Round): boolean {
  return requests[0]?.from !== undefined;
}

export function isExpired(request: RoundRequest, now: number): boolean {
  return request.expiresAt !== undefined && Date.parse(request.expiresAt) <= now;
}

/** What an answer or an expiry did to a round. Its size is that of the requests that it touched. */
export interface RoundChange {
  /** The keys of the requests that were closed or altered. */
  removed: string[];
  /** The new and the altered requests, each with its place among the open ones. */
  added: { index: number; request: RoundRequest }[];
  settled: Settled[];
}

/** A request is never changed in place, so one that is the same object in both is untouched. */
export function changeBetween(before: Round, after: Round): RoundChange {
  const [old, current] = [new Set(before.requests), new Set(after.requests)];
  return {
    removed: before.requests.flatMap((request) => (current.has(request) ? [] : request.key)),
    added: after.requests.flatMap((request, index) => (old.has(request) ? [] : { index, request })),
    settled: after.settled?.slice(before.settled?.length) ?? [],
  };
}

export function withChange(round: Round, { removed, added, settled }: RoundChange): Round {
  const requests = round.requests.filter(({ key }) => !removed.includes(key));
  for (const { index, request } of added) requests.splice(index, 0, request);
  return withRequests(round, requests, settled);
}

export const MASK = '[secret]';

export function secretsOf(request: RoundRequest): string[] {
  return request.kind === 'form' ? (request.secrets ?? []) : [];
}

/** The response with `hide` applied to each secret in it. */
export function hideSecrets(
  request: RoundRequest,
  response: RoundResponse,
  hide: (secret: Json) => string = () => MASK,
): RoundResponse {
  if (response.action !== 'accept' || !response.content) return response;
  const secrets = secretsOf(request);
  const fields = Object.entries(response.content).map(([name, value]) => [
    name,
    secrets.includes(name) ? hide(value) : value,
  ]);
  return { action: 'accept', content: Object.fromEntries(fields) };
}

/** Under a quorum, one person's edit does not run: the edited call is put to the approvers again. */
export function asksAgainAfterEdit(request: Draft): boolean {
  return request.kind === 'approval' && request.quorum > 1;
}
