import { AsyncLocalStorage } from 'node:async_hooks';

export interface Bounds {
  /** Ends the wait, with the signal's reason. The code itself cannot be stopped. */
  signal: AbortSignal;
  /** Gets each rejection that the code leaves unhandled, however much later it comes. */
  onStray(error: unknown): void;
}

const current = new AsyncLocalStorage<Bounds>();

/** Calls users' code so that neither a hang nor a forgotten promise takes the worker with it. */
export async function contain<T>(code: () => T | Promise<T>, bounds: Bounds): Promise<T> {
  if (!process.listeners('unhandledRejection').includes(onUnhandledRejection)) {
    process.on('unhandledRejection', onUnhandledRejection);
  }
  return untilAborted(bounds.signal, async () => current.run(bounds, code));
}

/** Settles as `work` does, or rejects as soon as `signal` is aborted. */
export function untilAborted<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = (): void => reject(signal.reason);
    signal.addEventListener('abort', abort, { once: true });
    work()
      .then(resolve, reject)
      .finally(() => signal.removeEventListener('abort', abort));
  });
}

/** Gives `work` a signal that is aborted after `secs`, with a reason that says so. */
export async function withDeadline<T>(
  secs: number,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const expire = (): void =>
    controller.abort(new DOMException(`It did not finish within ${secs} s.`, 'TimeoutError'));
  const timer = setTimeout(expire, Math.min(secs * 1000, LONGEST_TIMER_MS));
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
  }
}

/** Node fires a longer timer at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A rejection of Holdpoint's own is a bug, and still ends the process. */
function onUnhandledRejection(error: unknown): void {
  const bounds = current.getStore();
  if (bounds) bounds.onStray(error);
  else if (process.listenerCount('unhandledRejection') === 1) throw error;
}
