import { jsonBytes } from '../src/core/json.js';
import {
  type Entry,
  type ModelTurn,
  pageOf,
  type TranscriptTail,
  type Usage,
} from '../src/core/transcript.js';
import { callModel } from './activities.js';

/** New entries up to this size ride along with a model call, which saves the worker a query. */
const INLINE_BYTES = 32 * 1024;
const PAGE_BYTES = 1024 * 1024;

/** The transcript of a task, and the model turns that extend it. */
export class Conversation {
  readonly entries: Entry[] = [];
  readonly usage: Required<Usage> = { inputTokens: 0, outputTokens: 0, cachedInputTokens: 0 };
  #turns = 0;
  #sent = 0;

  get turns(): number {
    return this.#turns;
  }

  add(entry: Entry): void {
    this.entries.push(entry);
  }

  page(from: number): Entry[] {
    return pageOf(this.entries, from, PAGE_BYTES);
  }

  async nextTurn(): Promise<ModelTurn> {
    const turn = await callModel(this.#tail(), ++this.#turns);
    this.add(turn.entry);
    this.usage.inputTokens += turn.usage.inputTokens;
    this.usage.outputTokens += turn.usage.outputTokens;
    this.usage.cachedInputTokens += turn.usage.cachedInputTokens ?? 0;
    return turn;
  }

  /** Each entry is sent at most once, so history grows in step with the conversation. */
  #tail(): TranscriptTail {
    const fresh = this.entries.slice(this.#sent);
    this.#sent = this.entries.length;
    return { length: this.#sent, entries: jsonBytes(fresh) <= INLINE_BYTES ? fresh : [] };
  }
}
