/**
 * The model's text on its way from a worker to gateways, in the heartbeats of its activity. Temporal
 * keeps only the latest heartbeat, and a reader may come at any time. Sending the whole text each time
 * would cost the square of its length, so most heartbeats of a long reply hold only its latest part.
 */

import type { Spend } from './spending.js';

/** The whole text is sent while all such sends stay within this allowance, and multiple of its length. */
const ALLOWANCE = 64 * 1024;
const MULTIPLE = 3;

/** A reader may miss one heartbeat fewer than this, and still have no gap. */
const OVERLAP = 2;

export interface ModelProgress {
  /** Temporal keeps a failed attempt's details until the next attempt sends its own. */
  attempt: number;
  /** How often this attempt has set a reply aside and begun again. */
  restarts?: number;
  /** All that has been written. It is empty if there is a `tail`. */
  text: string;
  /** What has been written from the offset `from` on. */
  tail?: { from: number; text: string };
  /** What the turn has cost so far, for the next attempt to count too. */
  spent?: Spend;
}

export class ProgressWriter {
  #progress: ModelProgress;
  #sentWhole = 0;
  /** The text's length at each of the latest heartbeats. */
  #lengths: number[] = [];

  constructor(attempt: number) {
    this.#progress = { attempt, text: '' };
  }

  append(text: string): void {
    this.#progress.text += text;
  }

  restart(): void {
    const { attempt, restarts = 0 } = this.#progress;
    this.#progress = { attempt, restarts: restarts + 1, text: '' };
    this.#sentWhole = 0;
    this.#lengths = [];
  }

  /** What the next heartbeat carries. */
  next(): ModelProgress {
    const { text } = this.#progress;
    const [from = 0] = this.#lengths;
    this.#lengths = [...this.#lengths, text.length].slice(-OVERLAP);
    if (this.#sentWhole + text.length > ALLOWANCE + MULTIPLE * text.length) {
      return { ...this.#progress, text: '', tail: { from, text: text.slice(from) } };
    }
    this.#sentWhole += text.length;
    return { ...this.#progress };
  }
}

/** What a reader knows after a heartbeat. After a gap it stays as it is, until the text comes whole. */
export function withProgress(
  known: ModelProgress | undefined,
  heard: ModelProgress,
): ModelProgress {
  const { tail, ...whole } = heard;
  if (!tail) return whole;
  const sameReply = known?.attempt === heard.attempt && known.restarts === heard.restarts;
  const text = sameReply ? known.text : '';
  if (tail.from > text.length) return { ...whole, text };
  return { ...whole, text: text + tail.text.slice(text.length - tail.from) };
}
