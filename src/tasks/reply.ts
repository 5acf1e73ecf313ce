/** The way of a reply, in order: it is checked, signaled, and answered with the workflow's verdict. */

import { randomUUID } from 'node:crypto';
import { whyOutOfReach } from '../core/access.js';
import { type Caller, displayActor } from '../core/caller.js';
import { canonical, jsonBytes } from '../core/json.js';
import { describeSettled, judge } from '../core/judge.js';
import { formatBytes, LIMITS } from '../core/limits.js';
import { readText } from '../core/plain-text.js';
import { REPLY_SIGNAL } from '../core/protocol.js';
import type { Refusal, Reply } from '../core/reply.js';
import { splitReply } from '../core/risen.js';
import type { Round, RoundRequest, RoundResponse, Settled } from '../core/round.js';
import { hideSecrets, secretsOf } from '../core/round.js';
import { hasEnded, type Status, type Task } from '../core/task.js';
import { checkSchema } from '../lib/json-schema.js';
import type { Keyring } from '../lib/keyring.js';
import { TaskError } from './errors.js';
import type { Follower } from './history/follower.js';
import type { TaskLog } from './history/log.js';
import { hashId, idFrom } from './ids.js';
import type { PushConfigs, PushRequest } from './push.js';
import { latestReceipt, type Receipt, receiptAt } from './receipt.js';
import type { TaskStore } from './store.js';

/** How long a caller who will not be held waits for a worker's verdict. */
export const VERDICT_MS = 2500;

type PinnedResponses = Pick<Reply, 'roundId' | 'responses'>;

/** Responses pinned to a round, or plain text for whichever request is the first open one. */
export type ReplyContent = PinnedResponses | { text: string };

export interface ReplyMessage {
  messageId: string;
  taskId: string;
  contextId?: string;
  answer: ReplyContent;
  push?: PushRequest;
}

export interface ReplyOptions {
  /** If given, a reply that settles its round waits for its verdict until this aborts. */
  hold?: AbortSignal;
  /** The only agents whose requests the caller may answer, also where they have risen. Absent: all. */
  agents?: string[];
}

/** A reply on its way, with the task as it stood when the reply arrived. */
interface Replying {
  task: Task;
  follower: Follower;
  answer: ReplyContent;
}

export async function sendReply(
  { store, keyring, pushConfigs }: { store: TaskStore; keyring: Keyring; pushConfigs: PushConfigs },
  message: ReplyMessage,
  caller: Caller,
  { hold, agents }: ReplyOptions = {},
): Promise<Receipt> {
  const stamp = { receipt: randomUUID(), actor: caller, receivedAt: new Date().toISOString() };
  const briefly = AbortSignal.timeout(VERDICT_MS);

  // 1. Read the task and its history.
  const found = await store.find(message.taskId, caller);
  const { task } = found;
  if (message.contextId && message.contextId !== task.contextId) {
    throw new TaskError(
      'invalid',
      `The task's contextId is ${task.contextId}. Send that, or none.`,
    );
  }
  const replying = { task, follower: await store.follow(found), answer: message.answer };

  // 2. Check the reply, unless it is a repeat of one that is stored.
  const ids = idsOf(message, caller, keyring);
  const earlier = [ids.plain, ...ids.keyed].find((id) => replying.follower.log.hasHeard(id));
  const reply = earlier ? undefined : checkReply(replying, { ids, stamp, keyring, agents });

  // 3. Store it. A push config goes first, so that its receiver hears of all that the reply leads to.
  if (message.push) await pushConfigs.attach(task.taskId, message.push, caller);
  if (reply) await storeReply(store, replying, reply);
  // An attempt that failed may have stored it, and got no further.
  const unjudged = unjudgedIn(replying.follower.log).find(({ id }) => id === earlier);
  if (unjudged) await passDown(store, currentStatus(replying), unjudged);

  // 4. Wait for the verdict.
  const holds = hold && settlesRound(replying, reply);
  return awaitReplyVerdict(replying, reply ?? { id: earlier as string }, holds ? hold : briefly);
}

interface ReplyIds {
  plain: string;
  /** For a reply that holds a secret, which a plain hash would lay open to guessing. */
  keyed: string[];
}

function idsOf(
  { messageId, taskId, answer }: ReplyMessage,
  caller: Caller,
  keyring: Keyring,
): ReplyIds {
  const identity = [caller.id, taskId, messageId, answer];
  const keyed = keyring.digests(canonical(identity)).map((digest) => idFrom('rpl', digest));
  return { plain: hashId('rpl', identity), keyed };
}

/** Makes the signal. It throws what the workflow would refuse, so that a bad reply is never stored. */
function checkReply(
  replying: Replying,
  {
    ids,
    stamp,
    keyring,
    agents,
  }: {
    ids: ReplyIds;
    stamp: Omit<Reply, 'id' | keyof PinnedResponses>;
    keyring: Keyring;
    agents?: string[];
  },
): Reply {
  const {
    task,
    answer,
    follower: { log },
  } = replying;
  const status = currentStatus(replying);
  if (status.state !== 'input-required') throw refuse(notWaiting(status), answer, log);

  // Text answers the task as it stood on arrival. What was published since, its sender has not seen.
  const pinned = 'text' in answer ? pinText(answer.text, task.status, log) : answer;
  const reply: Reply = { id: ids.plain, ...pinned, ...stamp };
  const round = roundAfter(unjudgedIn(log).filter(isSureToCount), status.round, task);
  const ruling = judge(round, reply, task.caller.id);
  if ('refusal' in ruling) throw refuse(ruling.refusal, pinned, log);

  const [barred] = ruling.answers.flatMap(({ request }) => whyOutOfReach(request, agents) ?? []);
  if (barred) throw new TaskError('forbidden', barred);

  const responses = ruling.answers.map(({ request, response }) => [
    request.key,
    checkContent(request, response, (secret) =>
      keyring.seal(secret, (request.from ?? task).taskId),
    ),
  ]);
  reply.responses = Object.fromEntries(responses);
  if (ruling.answers.some(({ request }) => secretsOf(request).length > 0)) {
    reply.id = ids.keyed[0] as string;
  }
  if (jsonBytes(reply.responses) > LIMITS.bodyBytes) {
    throw new TaskError('invalid', `A reply is limited to ${formatBytes(LIMITS.bodyBytes)}.`);
  }
  return reply;
}

async function storeReply(store: TaskStore, replying: Replying, reply: Reply): Promise<void> {
  const status = currentStatus(replying);
  if (await store.signal(replying.task.taskId, REPLY_SIGNAL, reply))
    await passDown(store, status, reply);
}

/**
 * The task passes the answer to a risen request down itself. But its worker may be away, and the deadline is
 * that of the task which asked, so that one is sent its part at once. It counts once.
 */
async function passDown(store: TaskStore, status: Status, reply: Reply): Promise<void> {
  if (status.state !== 'input-required' || status.round.roundId !== reply.roundId) return;
  const parts = splitReply(reply, status.round);
  await Promise.all(parts.map((part) => store.signal(part.taskId, REPLY_SIGNAL, part.reply)));
}

function pinText(text: string, status: Status, log: TaskLog): PinnedResponses {
  if (status.state !== 'input-required') throw refuse(notWaiting(status), { text }, log);
  const { roundId, requests } = status.round;
  const request = requests[0] as RoundRequest;
  const response = readText(request, text);
  if ('kind' in response) throw refuse(response, { text }, log);
  return { roundId, responses: { [request.key]: response } };
}

/** The replies that are stored, and that no worker has judged yet. */
function unjudgedIn({ replies }: TaskLog): Reply[] {
  return [...replies.values()].flatMap(({ signal, verdict }) =>
    verdict || 'text' in signal ? [] : [signal],
  );
}

/** Only a worker runs a tool's own validation, so it may yet refuse an edit or a form. */
function isSureToCount({ responses }: Reply): boolean {
  return Object.values(responses).every(
    (response) => !('args' in response || 'content' in response),
  );
}

/** The round as it will stand if the replies count. */
function roundAfter(replies: Reply[], round: Round, { caller }: Task): Round {
  return replies.reduce((expected, reply) => {
    const ruling = judge(expected, reply, caller.id);
    return 'round' in ruling ? ruling.round : expected;
  }, round);
}

/** Checks an edit or a form against its schema, fills in a form's defaults, and seals its secrets. */
function checkContent(
  request: RoundRequest,
  response: RoundResponse,
  seal: Parameters<typeof hideSecrets>[2],
): RoundResponse {
  const invalid = (problem: string): TaskError =>
    new TaskError('invalid', `The answer to "${request.key}" is not valid: ${problem}.`);

  if (request.kind === 'approval' && response.action === 'edit') {
    const checked = checkSchema(request.schema, response.args);
    if (!checked.valid) throw invalid(checked.problem);
  }
  if (request.kind !== 'form' || response.action !== 'accept') return response;

  // A secret under a mistyped name would otherwise enter history unsealed.
  const strictness = secretsOf(request).length > 0 && { additionalProperties: false };
  const checked = checkSchema({ ...request.schema, ...strictness }, response.content ?? {});
  if (!checked.valid) throw invalid(checked.problem);
  const content = checked.value as typeof response.content;
  return hideSecrets(request, { action: 'accept', content }, seal);
}

/** Whether the task will stop waiting once a worker has judged what is stored, and `reply`. */
function settlesRound(replying: Replying, reply: Reply | undefined): boolean {
  const status = currentStatus(replying);
  if (status.state !== 'input-required') return true;
  const replies = [...unjudgedIn(replying.follower.log), ...(reply ? [reply] : [])];
  return roundAfter(replies, status.round, replying.task).requests.length === 0;
}

/** Each of two racing senders gets a true answer, even if the task has moved on or closed. */
async function awaitReplyVerdict(
  sent: Replying,
  { id, receipt }: Pick<Reply, 'id' | 'receipt'>,
  giveUp: AbortSignal,
): Promise<Receipt> {
  const { task, answer } = sent;
  const isDecided = (log: TaskLog): boolean =>
    log.verdictOn(id) !== undefined || log.ended || hasEnded(task.status);
  const follower = await sent.follower.across('soon', isDecided, giveUp);
  const replying = { ...sent, follower };
  const { log } = follower;
  const ended = (): boolean => hasEnded(currentStatus(replying));

  const verdict = log.verdictOn(id);
  const first = (log.replies.get(id) ?? sent.follower.log.replies.get(id))?.signal;
  const meant = first && 'responses' in first ? first : answer;
  if (verdict?.refusal) throw refuse(verdict.refusal, meant, log);
  if (!verdict && ended()) throw refuse(notWaiting(currentStatus(replying)), meant, log);

  // A verdict with no signal beside it is that of an earlier run.
  const repeat = first ? 'responses' in first && first.receipt !== receipt : verdict !== undefined;
  if (verdict && !repeat) return receiptAt(task, follower, verdict.update);
  const standing = { ...latestReceipt(task, follower), repeat };
  if (verdict) return standing;
  const judged: Receipt['judged'] = (signal) =>
    awaitReplyVerdict(replying, { id, receipt }, signal);
  return { ...standing, queued: true, judged };
}

function currentStatus({ task, follower }: Replying): Status {
  return latestReceipt(task, follower).task.status;
}

function notWaiting(status: Status): Refusal {
  const state = hasEnded(status) ? `has ended (${status.state})` : `is ${status.state}`;
  const cause = status.state === 'failed' ? ` Cause: ${status.message}` : '';
  return {
    kind: 'closed',
    message: `The task ${state}, and is not waiting for an answer.${cause}`,
  };
}

/** A reply that came too late is also told what became of the requests that it was meant for. */
function refuse({ kind, message }: Refusal, answer: ReplyContent, log: TaskLog): TaskError {
  if (kind !== 'closed') return new TaskError(kind, message);
  const closings = log.trail.flatMap((entry) => {
    if (
      !('request' in entry) ||
      entry.type === 'input.requested' ||
      entry.type === 'input.escalated'
    )
      return [];
    const { key } = entry.request;
    const settled: Settled =
      entry.type === 'input.answered'
        ? { key, action: entry.response.action, by: [displayActor(entry)] }
        : { key, action: entry.type === 'input.expired' ? 'expired' : 'withdrawn' };
    return [{ roundId: entry.roundId, settled }];
  });
  const meant =
    'text' in answer
      ? closings.slice(-1)
      : closings.filter(
          ({ roundId, settled }) =>
            roundId === answer.roundId && Object.hasOwn(answer.responses, settled.key),
        );
  // The judge has already told of the requests of a round that is still open.
  const news = meant.filter(({ settled }) => !message.startsWith(`"${settled.key}"`));
  const told = news.map(({ settled }) => describeSettled(settled));
  return new TaskError('closed', [message, ...told].join(' '));
}
