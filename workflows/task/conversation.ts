import { jsonBytes } from '../../src/core/json.js';
import {
  type Entry,
  type ModelTurn,
  pageOf,
  type TranscriptTail,
  type Usage,
} from '../../src/core/transcript.js';
import { callModel } from './activities.js';

/** New entries up to this size ride along with a model call, which saves the worker a query. */
const INLINE_BYTES = 32 * 1024;
const PAGE_BYTES = 1024 * 1024;

export interface ConversationState {
  entries: Entry[];
  /** Counts every entry that was ever added. Idempotency keys come from it, so it never goes back. */
  nextPosition: number;
  /** How many of the entries a model call has been sent. */
  sent: number;
  turns: number;
  usage: Required<Usage>;
}

export function emptyConversation(): ConversationState {
  const usage = { inputTokens: 0, outputTokens: 0, cachedInputTokens: 0 };
  return { entries: [], nextPosition: 0, sent: 0, turns: 0, usage };
}

/** The transcript of a task, and the model turns that extend it. */
export class Conversation {
  readonly #state: ConversationState;
  /** By position: results that wait for that of an earlier call of the turn. */
  readonly #held = new Map<number, Entry>();

  constructor(state: ConversationState) {
    this.#state = state;
  }

  add(entry: Entry): void {
    this.#state.entries.push(entry);
    this.#state.nextPosition++;
  }

  /** Results stand in the order of their calls, though a final call runs last. */
  addResult(position: number, result: Entry): void {
    this.#held.set(position, result);
    for (let next = this.#state.nextPosition; this.#held.has(next); next++) {
      this.add(this.#held.get(next) as Entry);
      this.#held.delete(next);
    }
  }

  /** Ends a turn. If it was stopped, the results that were waited for never come. */
  releaseResults(): void {
    for (const result of this.#held.values()) this.add(result);
    this.#held.clear();
  }

  page(from: number): Entry[] {
    return pageOf(this.#state.entries, from, PAGE_BYTES);
  }

  async nextTurn(): Promise<ModelTurn> {
    const turn = await callModel(this.#tail(), ++this.#state.turns);
    this.add(turn.entry);
    const { usage } = this.#state;
    usage.inputTokens += turn.usage.inputTokens;
    usage.outputTokens += turn.usage.outputTokens;
    usage.cachedInputTokens += turn.usage.cachedInputTokens ?? 0;
    return turn;
  }

  /** Each entry is sent at most once, so history grows in step with the conversation. */
  #tail(): TranscriptTail {
    const { entries, sent } = this.#state;
    const fresh = entries.slice(sent);
    this.#state.sent = entries.length;
    return { length: entries.length, entries: jsonBytes(fresh) <= INLINE_BYTES ? fresh : [] };
  }
}
