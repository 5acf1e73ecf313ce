import { setTimeout as sleep } from 'node:timers/promises';
import type { TaskEvent } from '../core/api.js';
import { hasEnded, type Status } from '../core/task.js';
import { type Api, type CallOptions, createApi } from './api.js';
import { HoldpointError } from './errors.js';

const DEFAULT_RETRY_MS = 30_000;
const FIRST_DELAY_MS = 100;
const MAX_DELAY_MS = 3000;

export interface ConnectOptions {
  /** The agent's address. A function is asked before each attempt, for an agent that moves. */
  url: string | (() => string | Promise<string>);
  /** One agent of a service. The client then reaches no other agent's tasks. */
  agent?: string;
  /** A function is asked before each attempt, for a token that expires. */
  token?: string | (() => string | undefined | Promise<string | undefined>);
  headers?: Record<string, string>;
  /** How long a call is retried while the agent is away. A wait that has begun never gives up. */
  retryForMs?: number;
  /** Told of each failed attempt that will be repeated. The first of an outage is 1. */
  onRetry?(error: HoldpointError, attempt: number): void;
}

export type RetryOptions = CallOptions & Pick<ConnectOptions, 'retryForMs'>;

/** The operator API, across restarts of the gateway. Every route of it is safe to repeat. */
export class Link {
  constructor(readonly options: ConnectOptions) {
    if (typeof options.url !== 'function') addressOf(options.url);
  }

  async call<T>(
    attempt: (api: Api) => Promise<T>,
    { signal, retryForMs }: RetryOptions = {},
  ): Promise<T> {
    const giveUpAt = this.#giveUpAt(retryForMs);
    for (let failures = 1; ; failures++) {
      try {
        return await attempt(await this.#api());
      } catch (error) {
        await this.#backOff(error, { failures, giveUpAt, signal });
      }
    }
  }

  /** Ends only with the task. Each new connection begins with a `task` event. */
  async *events(id: string, { signal }: CallOptions = {}): AsyncGenerator<TaskEvent> {
    let giveUpAt = this.#giveUpAt();
    for (let failures = 1; ; failures++) {
      try {
        for await (const event of (await this.#api()).taskEvents(id, { signal })) {
          [failures, giveUpAt] = [1, Infinity];
          yield event;
          const status = statusIn(event);
          if (status && hasEnded(status)) return;
        }
        throw new HoldpointError('unreachable', 0, 'The agent closed the connection.');
      } catch (error) {
        await this.#backOff(error, { failures, giveUpAt, signal });
      }
    }
  }

  async #api(): Promise<Api> {
    const { address: url, headers } = await this.target();
    return createApi({ url, headers });
  }

  /** Where the next attempt goes, and with which headers. */
  async target(): Promise<{ address: string; headers: Record<string, string> }> {
    const { url, agent, token, headers } = this.options;
    const address = addressOf(typeof url === 'function' ? await url() : url);
    const bearer = (typeof token === 'function' ? await token() : token)?.trim();
    // Left to `fetch`, this would be an error that quotes the token.
    if (bearer && /[^ -~]/.test(bearer)) {
      throw new HoldpointError('invalid', 0, 'The token has a character that no token has.');
    }
    const authorization = bearer ? { authorization: `Bearer ${bearer}` } : undefined;
    return { address: address + pathOf(agent), headers: { ...headers, ...authorization } };
  }

  #giveUpAt(retryForMs = this.options.retryForMs ?? DEFAULT_RETRY_MS): number {
    return Date.now() + retryForMs;
  }

  /** Throws the error, unless it is worth another attempt. */
  async #backOff(
    error: unknown,
    { failures, giveUpAt, signal }: { failures: number; giveUpAt: number } & CallOptions,
  ): Promise<void> {
    if (!(error instanceof HoldpointError && error.transient) || Date.now() >= giveUpAt)
      throw error;
    this.options.onRetry?.(error, failures);
    const delay = Math.min(FIRST_DELAY_MS * 2 ** (failures - 1), MAX_DELAY_MS);
    // At random, so that clients do not all come back to a restarted gateway at once.
    await sleep(delay * (0.5 + Math.random() / 2), undefined, { signal }).catch(() =>
      signal?.throwIfAborted(),
    );
  }
}

export function statusIn(event: TaskEvent): Status | undefined {
  if (event.type === 'task') return event.task.status;
  return event.type === 'status' ? event.status : undefined;
}

/** Where a service serves that agent, whose name may have slashes. */
function pathOf(agent: string | undefined): string {
  // A program may pass the options of an HTTP library, whose `agent` is an object.
  if (!agent || typeof agent !== 'string') return '';
  return `/agents/${agent.split('/').map(encodeURIComponent).join('/')}`;
}

/** Also takes `localhost:52222`, as `run` prints it. Any other bare host is reached by https. */
function addressOf(typed: string | undefined): string {
  const text = typed?.trim() ?? '';
  const scheme = /^(localhost|127(\.\d+){3}|\[::1\])([:/]|$)/i.test(text) ? 'http' : 'https';
  const url = URL.parse(text.includes('://') ? text : `${scheme}://${text}`);
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) {
    return `${url.origin}${url.pathname}`.replace(/\/+$/, '');
  }
  const message =
    "The agent's address must be an http or https URL with no password in it, such as http://localhost:52222.";
  throw new HoldpointError('invalid', 0, message);
}
