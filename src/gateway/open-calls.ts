import type { EventEmitter } from 'node:events';
import { overLimit } from './auth/errors.js';

/** Aborts with `signal`, or after `secs`. On Node 20, `AbortSignal.any` lets a timeout be collected before it fires. */
export function limitedTo(secs: number, signal: AbortSignal): AbortSignal {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), secs * 1000).unref();
  signal.addEventListener('abort', () => clearTimeout(timer), { signal: late.signal });
  return AbortSignal.any([signal, late.signal]);
}

/** Ends what a call waits for when its client goes away, or when the gateway closes. */
export class OpenCalls {
  readonly #open = new Set<AbortController>();
  readonly #maxStreams: number;
  #streams = 0;
  #closing = false;

  constructor(maxStreams: number) {
    this.#maxStreams = maxStreams;
  }

  get closing(): boolean {
    return this.#closing;
  }

  /** A signal that aborts when `connection` emits `close`. */
  of(connection: EventEmitter & { destroyed: boolean }): AbortSignal {
    if (this.#closing || connection.destroyed) return AbortSignal.abort();
    const controller = new AbortController();
    this.#open.add(controller);
    connection.once('close', () => {
      this.#open.delete(controller);
      controller.abort();
    });
    return controller.signal;
  }

  /** Counts a stream, or a held call, until its signal aborts. Throws if too many are open. */
  countStream(signal: AbortSignal): void {
    if (signal.aborted) return;
    if (this.#streams >= this.#maxStreams) throw overLimit(`${this.#maxStreams} open streams`, 5);
    this.#streams++;
    signal.addEventListener('abort', () => this.#streams--);
  }

  /** Held calls then answer with their task as it stands, and streams end. */
  closeAll(): void {
    this.#closing = true;
    for (const controller of this.#open) controller.abort();
  }
}
