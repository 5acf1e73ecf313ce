/**
 * Holds each task's witnesses against each other: its people, its model, its tools and the
 * receiver. None of this reads Temporal's history or Holdpoint's audit trail.
 */

import { isDeepStrictEqual } from 'node:util';
import type { ModelRequest } from '../test/support/provider/index.js';
import type { Effect } from './effects.js';
import type { Diary, Reply } from './people.js';
import { answerTo, responseTo, type Step } from './plan.js';
import type { Delivery } from './receiver.js';

const COMPLETED = 'TASK_STATE_COMPLETED';
const CANCELED = 'TASK_STATE_CANCELED';

export const FAULTS = ['lost', 'unapproved', 'doubled', 'stuck', 'wrong'] as const;

export type Finding = [fault: (typeof FAULTS)[number], what: string];

export interface Evidence extends Diary {
  modelRequests: ModelRequest[];
  /** By `ref`. */
  effects: Map<string, Effect[]>;
  webhooks: Delivery[];
  pushes: string[];
}

export function* checkTask(evidence: Evidence): Generator<Finding> {
  const { plan, task, complaint, done } = evidence;
  const steps = plan.turns.flat();
  for (const step of steps) yield* checkRuns(step, evidence);

  if (complaint) return yield ['wrong', complaint];
  if (!done) return yield ['stuck', `it was last seen as ${JSON.stringify(task?.status)}`];
  const canceled = plan.cancelAt !== undefined;
  const ending = [task.status.state, task.artifacts?.[0].parts[0].text];
  const planned = canceled ? [CANCELED, undefined] : [COMPLETED, responseTo(plan)];
  if (!isDeepStrictEqual(ending, planned)) {
    return yield ['wrong', `it ended as ${JSON.stringify(task.status)}`];
  }

  const finished = steps.filter(({ turn }) => turn < (plan.cancelAt ?? Infinity));
  const last = evidence.modelRequests.findLast((each) => each.results.length === finished.length);
  for (const [at, step] of finished.entries())
    yield* checkResult(step, last?.results[at], evidence);
  yield* checkNotifications(evidence);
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
    } else if (tool === 'pay' && !(approval && approval.at <= run.at)) {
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

/** The model must have been told what really happened. */
function* checkResult(
  step: Step,
  result: ModelRequest['results'][number] | undefined,
  { replies, effects }: Evidence,
): Generator<Finding> {
  const { ref } = step;
  const said = replies.filter((reply) => reply.ref === ref);
  const told = `the model was told ${JSON.stringify(result?.text)}`;
  if (said.filter(({ rerun }) => !rerun).length > 1) yield ['lost', `${ref} was asked twice`];

  const latest = said.at(-1);
  if (step.tool === 'ask') {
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
  for (const { roundId, key } of replies) {
    due.add(`input.requested ${roundId}`).add(`input.answered ${roundId} ${key}`);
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

function isYes({ response: { action } }: Reply): boolean {
  return action === 'approve' || action === 'edit';
}
