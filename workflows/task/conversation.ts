import { OPENING, replaceableIn, summaryEntry } from '../../src/core/compaction.js';
import { jsonBytes } from '../../src/core/json.js';
import { addSpend, NOTHING_SPENT, type Spend, spendOf } from '../../src/core/spending.js';
import {
  type Entry,
  pageOf,
  type Summary,
  type SummaryEntry,
  type TranscriptTail,
} from '../../src/core/transcript.js';

/** New entries up to this size ride along with a model call, which saves the worker a query. */
const INLINE_BYTES = 32 * 1024;
const PAGE_BYTES = 1024 * 1024;

/** All that a new run needs of the conversation. It is only as large as what the model is sent. */
export interface ConversationState {
  /** What the model is sent: the opening, the latest summary if there is one, and all since. */
  context: Entry[];
  /** The length of the whole transcript. Idempotency keys come from it, so it never goes back. */
  nextPosition: number;
  /** How much of the context a model call has been sent. */
  sent: number;
  compactions: number;
  turns: number;
  spent: Spend;
  /** By the tasks that it has delegated to and that have ended, with all below them. */
  spentBelow?: Spend;
  /** What the whole tree had spent when the budget was last granted. */
  spentBeforeGrant: Spend;
}

export function emptyConversation(): ConversationState {
  return {
    context: [],
    nextPosition: 0,
    sent: 0,
    compactions: 0,
    turns: 0,
    spent: NOTHING_SPENT,
    spentBeforeGrant: NOTHING_SPENT,
  };
}

/** The transcript of a task, which only grows, and the part of it that the model is sent. */
export class Conversation {
  /** Where this run's own entries begin in the transcript. Those before are earlier runs'. */
  readonly firstPosition: number;
  readonly #state: ConversationState;
  readonly #entries: Entry[] = [];
  /** By position: results that wait for that of an earlier call of the turn. */
  readonly #held = new Map<number, Entry>();

  constructor(state: ConversationState) {
    this.#state = state;
    this.firstPosition = state.nextPosition;
  }

  /** What a new run starts from. */
  carried(): ConversationState {
    return { ...this.#state, context: [...this.#state.context] };
  }

  add(entry: Entry): void {
    this.#state.context.push(entry);
    this.#record(entry);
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

  /** The summary was written of the first `length` entries of the context. */
  addSummary(summary: Summary, length: number): SummaryEntry {
    const state = this.#state;
    const replaced = replaceableIn(state.context.slice(0, length));
    const entry = summaryEntry(replaced, summary);
    state.context.splice(OPENING, replaced.length, entry);
    state.sent = 0;
    state.compactions++;
    this.#record(entry);
    return entry;
  }

  /**
   * This run's part of the transcript, from the position `from` on. With `compactions`, a page of the
   * context instead, unless that has been compacted again since.
   */
  page(from: number, compactions?: number): Entry[] {
    const state = this.#state;
    if (compactions !== undefined) {
      return compactions === state.compactions ? pageOf(state.context, from, PAGE_BYTES) : [];
    }
    const index = from - this.firstPosition;
    return index < 0 ? [] : pageOf(this.#entries, index, PAGE_BYTES);
  }

  /** Each entry is sent at most once, so history grows in step with the conversation. */
  takeTail(): TranscriptTail {
    const { context, sent, compactions } = this.#state;
    const fresh = context.slice(sent);
    this.#state.sent = context.length;
    const entries = jsonBytes(fresh) <= INLINE_BYTES ? fresh : [];
    return { length: context.length, entries, ...(compactions > 0 && { compactions }) };
  }

  /** Counts what an activity spends on a model, whether it succeeds or fails. */
  async paying<T>(activity: Promise<T>): Promise<T> {
    try {
      const result = await activity;
      this.payFor(result);
      return result;
    } catch (error) {
      this.payFor(error);
      throw error;
    }
  }

  /** Counts what an activity's result or failure, or an explanation's note, says was spent. */
  payFor(outcome: unknown): void {
    this.#state.spent = addSpend(this.#state.spent, spendOf(outcome) ?? NOTHING_SPENT);
  }

  /** For a reader of the context who is sent none of it. */
  extent(): TranscriptTail {
    const { context, compactions } = this.#state;
    return { length: context.length, entries: [], compactions };
  }

  #record(entry: Entry): void {
    this.#entries.push(entry);
    this.#state.nextPosition++;
  }
}
