/** A caller that does what the docs ask of one: when it gets no answer, it sends the same again. */

import { setTimeout as sleep } from 'node:timers/promises';
import type { Wire } from '../test/support/provider/types.js';

const PATIENCE_MS = 60_000;
const RETRY_MS = 500;

export type Answer = { result: Wire } | { error: { code: number; message: string } };
export type Client = (method: string, params: object) => Promise<Answer>;

/** Takes the gateways in turn. */
export function clientOf(gatewayUrls: string[], token: string): Client {
  let calls = 0;
  return async (method, params) => {
    for (;;) {
      try {
        const response = await fetch(gatewayUrls[calls++ % gatewayUrls.length] as string, {
          method: 'POST',
          headers: {
            authorization: `Bearer ${token}`,
            'content-type': 'application/json',
            'a2a-version': '1.0',
          },
          body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
          signal: AbortSignal.timeout(PATIENCE_MS),
        });
        const answer = (await response.json()) as Answer;
        if (response.status !== 503) return answer;
      } catch {
        // The gateway is down, or was killed in mid-call.
      }
      await sleep(RETRY_MS);
    }
  };
}
