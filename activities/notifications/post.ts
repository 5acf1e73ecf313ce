import type { Client } from 'undici';
import { permittedAddresses, pinnedTo } from '../../src/lib/addresses.js';
import { askedDelay } from './retries.js';

const TIMEOUT_MS = 15_000;

export interface Post {
  url: string;
  headers: Record<string, string>;
  body: string;
  /** For a URL that a caller gave: the private hosts that it may lead to. Absent: it is trusted. */
  allow?: string[];
  /** The HTTP statuses after which trying again cannot help. Absent: 410 alone. */
  finalStatuses?: number[];
}

export interface Failure {
  /** Fit for history and logs: it holds nothing of the URL, and nothing that the receiver wrote. */
  cause: string;
  /** Trying again cannot help. */
  final?: boolean;
  /** How long the receiver asked to be left alone. */
  retryAfterMs?: number;
}

/** One attempt. It follows no redirect, and does not read the body of the response. */
export async function post(
  { url: href, headers, body, allow, finalStatuses = [410] }: Post,
  signal: AbortSignal,
): Promise<Failure | undefined> {
  const url = new URL(href);
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  let client: Client | undefined;
  try {
    const addresses = allow && (await permittedAddresses(url, allow));
    if (addresses?.length === 0) {
      return { cause: 'its address is not public, and not in network.push_allow', final: true };
    }
    // It is slow to load, and most agents never need it.
    const undici = await import('undici');
    client = new undici.Client(url.origin, {
      connect: addresses && { lookup: pinnedTo(addresses) },
    });
    const response = await client.request({
      method: 'POST',
      path: url.pathname + url.search,
      headers: { 'user-agent': 'holdpoint', ...headers },
      body,
      signal: AbortSignal.any([signal, timeout]),
    });
    response.body.on('error', () => {}).destroy();
    const { statusCode } = response;
    if (statusCode >= 200 && statusCode < 300) return undefined;
    return {
      cause: `it answered HTTP ${statusCode}`,
      final: finalStatuses.includes(statusCode),
      retryAfterMs: askedDelay(response.headers['retry-after']?.toString(), Date.now()),
    };
  } catch (error) {
    signal.throwIfAborted();
    if (timeout.aborted) return { cause: `it did not answer within ${TIMEOUT_MS / 1000} s` };
    const { code, name } = error as NodeJS.ErrnoException;
    return { cause: `it could not be reached (${code ?? name})` };
  } finally {
    await client?.destroy();
  }
}
