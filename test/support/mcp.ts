import { bearer } from './identity-provider.js';

/** Calls a tool at an MCP gate with no arguments and no client library. It gives the answer's raw text. */
export async function callAtGate(url: string, token: string, name: string) {
  const params = { name, arguments: {} };
  const response = await fetch(url, {
    method: 'POST',
    headers: {
      ...bearer(token),
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
    },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params }),
  });
  return response.text();
}
