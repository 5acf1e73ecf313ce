/** A caller that does what the docs ask of one: when it gets no answer, it sends the same again. */

import { setTimeout as sleep } from 'node:timers/promises';
import type { Wire } from '../test/support/provider/types.js';

const PATIENCE_MS = 60_000;
const RETRY_MS = 500;

export type Answer = { result: Wire } | { error: { code: number; message: string } };
export type Client = (method: string, params: object) => Promise<Answer>;

export function clientOf(gatewayUrls: string[], token: string): Client {
  const send = senderOf(gatewayUrls, token);
  return (method, params) => send('', { jsonrpc: '2.0', id: 1, method, params });
}

/** The operator API: a `POST` if there is a body, and otherwise a `GET`. */
export function apiOf(gatewayUrls: string[], token: string): Sender {
  const send = senderOf(gatewayUrls, token);
  return (path, body) => send(`/api${path}`, body);
}

export interface McpResult {
  content: { text: string }[];
  structuredContent?: { taskId?: string };
  isError?: boolean;
}

/** Calls a tool through the MCP gate, which is told to hold no call. */
export function mcpOf(
  gatewayUrls: string[],
  token: string,
): (name: string, args: object) => Promise<McpResult> {
  const send = senderOf(gatewayUrls, token, (text) =>
    JSON.parse(/^data: (.*)$/m.exec(text)?.[1] ?? text),
  );
  return async (name, args) => {
    const call = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args } };
    for (; ; await sleep(RETRY_MS)) {
      const { result } = await send<{ result?: McpResult }>('/mcp?hold=0', call);
      if (result && !/try again/i.test(result.content[0]?.text ?? '')) return result;
    }
  };
}

/** The record's export, as text. */
export function exportOf(gatewayUrls: string[], token: string): Promise<string> {
  return senderOf(gatewayUrls, token, String)('/api/export');
}

export type Sender = <T>(path: string, body?: object) => Promise<T>;

/** Takes the gateways in turn. */
function senderOf(
  gatewayUrls: string[],
  token: string,
  read: (text: string) => unknown = JSON.parse,
): Sender {
  let calls = 0;
  return async <T>(path: string, body?: object) => {
    for (;;) {
      try {
        const response = await fetch(gatewayUrls[calls++ % gatewayUrls.length] + path, {
          method: body ? 'POST' : 'GET',
          headers: {
            authorization: `Bearer ${token}`,
            'content-type': 'application/json',
            accept: 'application/json, text/event-stream',
            'a2a-version': '1.0',
          },
          body: body && JSON.stringify(body),
          signal: AbortSignal.timeout(PATIENCE_MS),
        });
        const answer = read(await response.text()) as T;
        if (response.status !== 503) return answer;
      } catch {
        // The gateway is down, or was killed in mid-call.
      }
      await sleep(RETRY_MS);
    }
  };
}
