/**
 * Holds each task's witnesses against each other: its people, its model, its tools and the
 * receiver. Only `checkRecord` reads what Holdpoint itself says, and holds that against them.
 */

import { isDeepStrictEqual } from 'node:util';
import type { AuditEntry } from '../src/core/audit.js';
import type { ModelRequest } from '../test/support/provider/index.js';
import type { Result } from './callers.js';
import type { Effect } from './effects.js';
import type { Diary, Reply } from './people.js';
import { answerTo, hasModel, isGated, responseTo, type Step, steeringFor } from './plan.js';
import type { Delivery } from './receiver.js';

const COMPLETED = 'TASK_STATE_COMPLETED';
const CANCELED = 'TASK_STATE_CANCELED';

export const FAULTS = ['lost', 'unapproved', 'doubled', 'stuck', 'misrecorded', 'wrong'] as const;

export type Finding = [fault: (typeof FAULTS)[number], what: string];

export interface Evidence extends Diary {
  modelRequests: ModelRequest[];
  /** By `ref`. */
  effects: Map<string, Effect[]>;
  webhooks: Delivery[];
  pushes: string[];
  /** Its entries in the record's export. */
  trail: AuditEntry[];
}

export function* checkTask(evidence: Evidence): Generator<Finding> {
  const { plan, task, complaint, done } = evidence;
  const steps = plan.turns.flat();
  for (const step of steps) yield* checkRuns(step, evidence);

  if (complaint) return yield ['wrong', complaint];
  if (!done) return yield ['stuck', `it was last seen as ${JSON.stringify(task?.status)}`];
  const canceled = plan.cancelAt !== undefined;
  const ending = [task.status.state, task.artifacts?.[0].parts[0].text];
  const response = hasModel(plan) ? responseTo(plan) : undefined;
  const planned = canceled ? [CANCELED, undefined] : [COMPLETED, response];
  if (!isDeepStrictEqual(ending, planned)) {
    return yield ['wrong', `it ended as ${JSON.stringify(task.status)}`];
  }

  const finished = steps.filter(({ turn }) => turn < (plan.cancelAt ?? Infinity));
  const last = evidence.modelRequests.findLast((each) => each.results.length === finished.length);
  const results = evidence.results ?? last?.results ?? [];
  const check = plan.way === 'outside' ? checkResponse : checkResult;
  for (const [at, step] of finished.entries()) yield* check(step, results[at], evidence);
  if (plan.steerAt !== undefined) {
    const times = (last?.userTexts.join() ?? '').split(steeringFor(plan)).length - 1;
    if (times !== 1) yield [times ? 'doubled' : 'lost', `the model was steered ${times} times`];
  }
  yield* checkNotifications(evidence);
  yield* checkRecord(evidence, results);
}

/** Each run of a call needs leave of its own, given before it. */
function* checkRuns(step: Step, { plan, replies, effects }: Evidence): Generator<Finding> {
  if (step.tool === 'ask') return;
  const { ref, tool } = step;
  const runs = effects.get(ref) ?? [];
  const yeses = replies.filter((reply) => reply.ref === ref && isYes(reply));
  const approval = yeses.find(({ rerun }) => !rerun);
  const amount = approval?.response.action === 'edit' ? approval.response.args.amount : step.amount;

  for (const [earlier, run] of runs.entries()) {
    if (step.turn >= (plan.cancelAt ?? Infinity)) {
      yield ['unapproved', `${ref} ran, though its task was canceled first`];
    } else if (step.turn === plan.steerAt) {
      yield ['unapproved', `${ref} ran, though a steering message had withdrawn it`];
    } else if (isGated(step) && !(approval && approval.at <= run.at)) {
      yield ['unapproved', `${ref} ran with no approval`];
    } else if (run.amount !== amount) {
      yield ['unapproved', `${ref} ran with ${run.amount}, not ${amount}`];
    }
    const reruns = yeses.filter(({ rerun, at }) => rerun && at <= run.at);
    if (tool !== 'sync' && earlier > reruns.length) {
      yield ['doubled', `${ref} ran again, and no one had said so`];
    }
    if (run.idempotencyKey !== runs[0]?.idempotencyKey) {
      yield ['doubled', `${ref} ran again under another idempotency key`];
    }
  }
}

/** An outside agent must have been given what its person answered. */
function* checkResponse(
  { ref }: Step,
  result: Result | undefined,
  { replies }: Evidence,
): Generator<Finding> {
  const { by: _, ...given } = JSON.parse(result?.text ?? '{}');
  const said = replies.filter((reply) => reply.ref === ref).map(({ response }) => response);
  if (!isDeepStrictEqual([given], said)) {
    yield [
      'lost',
      `${ref} was answered ${JSON.stringify(said)}, and its agent got ${result?.text}`,
    ];
  }
}

/** The model, or the MCP client, must have been told what really happened. */
function* checkResult(
  step: Step,
  result: Result | undefined,
  { plan, replies, effects }: Evidence,
): Generator<Finding> {
  const { ref } = step;
  const said = replies.filter((reply) => reply.ref === ref);
  const told = `its caller was told ${JSON.stringify(result?.text)}`;
  if (said.filter(({ rerun }) => !rerun).length > 1) yield ['lost', `${ref} was asked twice`];

  const latest = said.at(-1);
  if (step.turn === plan.steerAt) {
    if (!result?.isError) yield ['wrong', `${ref} was withdrawn, but ${told}`];
  } else if (step.tool === 'ask') {
    if (result?.text !== answerTo(step)) yield ['lost', `${ref} was answered, but ${told}`];
  } else if (latest && !isYes(latest)) {
    if (!result?.isError) yield ['wrong', `${ref} was rejected, but ${told}`];
  } else if (!effects.get(ref)?.some(({ receipt }) => result?.text.endsWith(receipt))) {
    yield ['lost', `${ref} was to run, but ${told}`];
  }
}

/** An event may come again, but only under the same id. */
function* checkNotifications(evidence: Evidence): Generator<Finding> {
  const { plan, task, replies, webhooks, pushes } = evidence;
  const heard = [...new Map(webhooks.map(({ id, event }) => [id, event])).values()];
  const due = new Set(['task.started']);
  for (const { roundId, key, response } of replies) {
    due.add(`input.requested ${roundId}`);
    if (response.action !== 'steer') due.add(`input.answered ${roundId} ${key}`);
  }
  const rounds = new Set(replies.map(({ roundId }) => roundId));
  if (plan.cancelAt !== undefined) due.add(`input.requested rnd_${rounds.size + 1}`);
  due.add('task.ended');

  const missing = [...due].filter((event) => !heard.includes(event));
  if (missing.length > 0) yield ['lost', `no webhook told of ${missing.join(', ')}`];
  else if (heard.length > due.size) yield ['doubled', `the webhooks were ${heard.join(', ')}`];
  else if (!isDeepStrictEqual(heard, [...due])) {
    yield ['wrong', `the webhooks came in the order ${heard.join(', ')}`];
  }

  const pauses = pushes.filter((state) => state === 'TASK_STATE_INPUT_REQUIRED');
  if (plan.push && (pauses.length < rounds.size || !pushes.includes(task.status.state))) {
    yield ['lost', `for ${rounds.size} rounds and its end, the pushes were [${pushes.join(', ')}]`];
  }
}

/** The record must have each answer once, and say of each call what its tool wrote down. */
function* checkRecord(evidence: Evidence, results: Result[]): Generator<Finding> {
  const { plan, trail, replies, effects } = evidence;
  const told = trail.flatMap((entry) => {
    if (entry.type === 'task.steered') return 'steer';
    if (entry.type === 'task.started' || entry.type === 'task.ended') return entry.type;
    if (entry.type !== 'input.answered') return [];
    const { roundId, request, response, channel } = entry;
    return `${roundId} ${request.key} ${response.action}${channel === 'slack' ? ' in Slack' : ''}`;
  });
  const said = replies.map(({ roundId, key, response: { action }, inSlack }) =>
    action === 'steer' ? action : `${roundId} ${key} ${action}${inSlack ? ' in Slack' : ''}`,
  );
  if (!isDeepStrictEqual(told, ['task.started', ...said, 'task.ended'])) {
    yield ['misrecorded', `people said [${said.join(', ')}], and the record [${told.join(', ')}]`];
  }

  const calls = callsIn(trail);
  for (const { ref, tool } of plan.turns.flat()) {
    const runs = effects.get(ref) ?? [];
    const fates = calls.filter((call) => call.ref === ref).map(({ outcome }) => outcome);
    const isDone = runs.some(({ receipt }) => results.some(({ text }) => text.endsWith(receipt)));
    const successes = fates.filter((fate) => fate === 'succeeded').length;
    const begun = successes + fates.filter((fate) => fate === 'unknown').length;
    // The attempts at an idempotent call are one entry.
    if (
      successes !== Number(isDone) ||
      begun < Math.min(runs.length, tool === 'sync' ? 1 : Infinity)
    ) {
      yield ['misrecorded', `${ref} ran ${runs.length} times, and the record has [${fates}]`];
    }
  }
}

/** An approved call's entry names the request that showed its arguments. */
function callsIn(trail: AuditEntry[]): { ref: unknown; outcome: string }[] {
  return trail.flatMap((entry) => {
    if (entry.type === 'call.ran') return { ref: entry.args.ref, outcome: entry.outcome };
    if (entry.type !== 'call.finished') return [];
    const { roundId, key } = entry.approval;
    const [ref] = trail.flatMap((each) =>
      each.type === 'input.requested' &&
      each.roundId === roundId &&
      each.request.key === key &&
      'args' in each.request
        ? each.request.args?.ref
        : [],
    );
    return { ref, outcome: entry.outcome };
  });
}

function isYes({ response: { action } }: Reply): boolean {
  return action === 'approve' || action === 'edit';
}
