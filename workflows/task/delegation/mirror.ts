import type { Notice } from '../../../src/core/delegation.js';
import { describeSettled, judge } from '../../../src/core/judge.js';
import { REPLY_SIGNAL } from '../../../src/core/protocol.js';
import { type BareReply, pinBareReply, type Refusal, type Reply } from '../../../src/core/reply.js';
import { goesOn, splitReply, withNew, withoutClosed } from '../../../src/core/risen.js';
import { hasRisen, type Round, type RoundRequest, requested } from '../../../src/core/round.js';
import type { LiveStatus } from '../../../src/core/task.js';
import { listed } from '../../../src/core/text.js';
import type { Publisher } from '../publisher.js';
import type { WorkflowState } from '../state.js';
import type { Outbox } from './outbox.js';

/** A reply that has been passed down, until every task that it went to has judged its part. */
export interface PassedReply {
  id: string;
  parts: { taskId: string; keys: string[]; judged?: true; refusal?: Refusal }[];
  /** Of its answers to requests that had already closed, which went to no task from here. */
  refusal?: Refusal;
}

/** Shows the open requests of a task's sub-agents as its round, and passes the replies to them down. */
export class Mirror {
  readonly #state: WorkflowState;
  readonly #publisher: Publisher;
  readonly #outbox: Outbox;

  constructor(
    state: WorkflowState,
    { publisher, outbox }: { publisher: Publisher; outbox: Outbox },
  ) {
    this.#state = state;
    this.#publisher = publisher;
    this.#outbox = outbox;
  }

  /** Absent unless the task waits for requests that have risen. */
  get round(): Round | undefined {
    const { status } = this.#state.published;
    return status.state === 'input-required' && hasRisen(status.round) ? status.round : undefined;
  }

  /** Only the task that asked judges an answer, so this refuses nothing but what it cannot place. */
  pass(signal: Reply | BareReply, round: Round): void {
    const reply = 'text' in signal ? pinBareReply(signal, round, Date.now()) : signal;
    const parts = 'kind' in reply ? [] : splitReply(reply, round);
    const refusal = 'kind' in reply ? reply : whyMisplaced(reply, round);
    // One request may have closed on the reply's way here. The gateway has sent the other parts down all the same.
    const isPartlyLate =
      refusal?.kind === 'closed' && 'roundId' in reply && reply.roundId === round.roundId;
    if (refusal && !(isPartlyLate && parts.length > 0)) {
      this.#publisher.publish(undefined, { verdict: { replyId: signal.id, refusal } });
      return;
    }
    this.#state.passed = [
      ...(this.#state.passed ?? []),
      {
        id: signal.id,
        parts: parts.map(({ taskId, keys }) => ({ taskId, keys })),
        refusal,
      },
    ];
    for (const part of parts) this.#outbox.signal(part.taskId, REPLY_SIGNAL, part.reply);
  }

  /** `open` is all that is open below. While that is nothing, the task's status is `otherwise`. */
  show(open: RoundRequest[], notices: Notice[], otherwise: LiveStatus): void {
    const before = this.round;
    const left = before && withoutClosed(before, open, notices);
    if (before && left && goesOn(before, open)) {
      const round = withNew(left.round, open);
      const facts = [...left.facts, ...requested(round, before.requests)];
      const isSame = round.requests.every((request, at) => request === before.requests[at]);
      if (facts.length > 0 || !isSame)
        this.#publisher.publish({ state: 'input-required', round }, { facts });
    } else {
      if (left) this.#publisher.publish(otherwise, { facts: left.facts });
      if (open.length > 0) this.#open(open);
      else if (labelOf(otherwise) !== labelOf(this.#state.published.status))
        this.#publisher.publish(otherwise);
    }
    this.#giveVerdicts(notices, left?.round);
  }

  #open(open: RoundRequest[]): void {
    const round = withNew({ roundId: `rnd_${++this.#state.rounds.opened}`, requests: [] }, open);
    this.#publisher.publish({ state: 'input-required', round }, { facts: requested(round, []) });
  }

  /** A verdict comes with the news of what it closed. So a part whose request has gone without one was too late. */
  #giveVerdicts(notices: Notice[], round: Round | undefined): void {
    const { passed } = this.#state;
    if (!passed) return;
    for (const { id, parts } of passed) {
      for (const part of parts.filter(({ judged }) => !judged)) {
        const verdict = notices
          .flatMap((each) => (each.type === 'verdict' && each.taskId === part.taskId ? each : []))
          .find((each) => each.verdict.replyId === id)?.verdict;
        const closed = round?.settled?.find(({ key }) => part.keys.includes(key));
        if (verdict) Object.assign(part, { judged: true, refusal: verdict.refusal });
        else if (closed) {
          const refusal = { kind: 'closed', message: describeSettled(closed) };
          Object.assign(part, { judged: true, refusal });
        }
      }
    }
    const isJudged = ({ parts }: PassedReply): boolean => parts.every(({ judged }) => judged);
    this.#state.passed = passed.filter((reply) => !isJudged(reply));
    for (const reply of passed.filter(isJudged)) {
      const verdict = { replyId: reply.id, refusal: refusalOf(reply) };
      this.#publisher.publish(undefined, { verdict });
    }
  }
}

/** For a reply that names another round, or a request that is not open, the judge has the words. */
function whyMisplaced(reply: Reply, round: Round): Refusal | undefined {
  const isOpen = (key: string): boolean => round.requests.some((request) => request.key === key);
  const entries = Object.entries(reply.responses);
  const strays = entries.filter(([key]) => !isOpen(key));
  if (reply.roundId === round.roundId && entries.length > 0 && strays.length === 0)
    return undefined;
  const ruling = judge(round, { ...reply, responses: Object.fromEntries(strays) }, '');
  return 'refusal' in ruling ? ruling.refusal : undefined;
}

/** Tasks judge their parts apart, so one may refuse its part after another has acted on its own. */
function refusalOf({ parts, refusal: late }: PassedReply): Refusal | undefined {
  const refusal = late ?? parts.find((part) => part.refusal)?.refusal;
  const counted = parts.flatMap((part) => (part.refusal ? [] : part.keys.map((key) => `"${key}"`)));
  if (!refusal || counted.length === 0) return refusal;
  const message = `${refusal.message} The answer to ${listed(counted, 'and')} went to another task, and has counted.`;
  return { ...refusal, message };
}

function labelOf(status: { state: string; message?: string }): string | undefined {
  return status.message;
}
