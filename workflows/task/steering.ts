import { LIMITS } from '../../src/core/limits.js';
import type { SteeringMessage } from '../../src/core/protocol.js';
import type { Refusal } from '../../src/core/reply.js';
import { isAllowed, type Rules } from '../rules.js';
import type { Conversation } from './conversation.js';
import { isCanceled } from './guards.js';
import type { Publisher } from './publisher.js';
import type { WorkflowState } from './state.js';

const TOO_LATE: Refusal = {
  kind: 'closed',
  message: 'The message came too late: the task has had its last model turn.',
};

const TOO_MANY: Refusal = {
  kind: 'invalid',
  message: `A task takes ${LIMITS.taskMessages} steering messages at most.`,
};

interface Dependencies {
  conversation: Conversation;
  publisher: Publisher;
  requester: string;
  rules: Rules;
}

/** Takes in messages for the model. It accepts one only while a model turn is sure to follow. */
export class Steering {
  readonly #state: WorkflowState;
  readonly #deps: Dependencies;
  /** The messages that wait for a verdict. */
  readonly #queue: SteeringMessage[] = [];
  /** Absent while it is not known whether the task will go on. */
  #maxTurns: number | undefined;

  constructor(state: WorkflowState, deps: Dependencies) {
    this.#state = state;
    this.#deps = deps;
  }

  /** The messages that were accepted, and that the model has yet to be given. */
  unread(): SteeringMessage[] {
    this.#judge();
    return this.#state.steering.unread;
  }

  /** The handler of the `steer` signal. */
  receive(message: SteeringMessage): void {
    this.#queue.push(message);
    this.#judge();
  }

  open(maxTurns: number): void {
    this.#maxTurns = maxTurns;
    this.#judge();
  }

  /** The task is about to end. A message now gets a verdict only if a hook reopens it. */
  close(): void {
    this.#maxTurns = undefined;
  }

  /** Adds the unread messages to the conversation. */
  tell(): void {
    const { conversation, requester } = this.#deps;
    for (const { text, by } of this.unread().splice(0)) {
      const who = by.actor === requester ? 'whoever started the task' : 'an operator';
      conversation.add({
        role: 'user',
        parts: [{ text: `A new message from ${who}:\n\n${text}` }],
      });
    }
  }

  #judge(): void {
    const { publisher, rules } = this.#deps;
    if (this.#queue.length === 0 || this.#maxTurns === undefined || isCanceled()) return;
    if (!isAllowed('steering', rules)) return;
    const { steering, conversation, turn } = this.#state;
    const isOver = conversation.turns >= this.#maxTurns || turn?.timedOut || turn?.failure;
    for (const message of this.#queue.splice(0)) {
      const { id: replyId, text, by } = message;
      if (isOver || steering.count >= LIMITS.taskMessages) {
        const refusal = isOver ? TOO_LATE : TOO_MANY;
        publisher.publish(undefined, { verdict: { replyId, refusal } });
        continue;
      }
      steering.count++;
      steering.unread.push(message);
      const working = turn?.delegated?.find(
        ({ started, ending, status }) => started && !ending && status?.state !== 'input-required',
      );
      const running = (turn?.current ?? working)?.call.proposal.tool;
      const fact = { type: 'task.steered', id: replyId, text, running, ...by } as const;
      publisher.publish(undefined, { verdict: { replyId }, facts: [fact] });
    }
  }
}
