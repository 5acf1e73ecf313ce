import type { EventEmitter } from 'node:events';

/** Ends what a call waits for when its client goes away, or when the gateway closes. */
export class Departures {
  readonly #open = new Set<AbortController>();
  #closing = false;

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

  /** Held calls then answer with their task as it stands, and streams end. */
  closeAll(): void {
    this.#closing = true;
    for (const controller of this.#open) controller.abort();
  }
}
