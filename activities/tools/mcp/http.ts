import {
  type FetchLike,
  isJSONRPCRequest,
  type JSONRPCMessage,
  StreamableHTTPClientTransport,
  type TransportSendOptions,
} from '@modelcontextprotocol/client';
import { Agent, fetch, type RequestInit } from 'undici';

/** The code of the error that stands in for an answer which can no longer come. */
export const STREAM_LOST = -31_000;

/** Node's own `fetch` gives up after 5 silent minutes; a held call is silent for as long as a person. */
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });

const patientFetch = ((url: string | URL, init?: RequestInit) =>
  fetch(url, { ...init, dispatcher })) as FetchLike;

/** Streamable HTTP, on which a request whose stream is cut fails at once. */
export class WatchfulHttp extends StreamableHTTPClientTransport {
  constructor({ url, headers }: { url: string; headers: Record<string, string> }) {
    super(new URL(url), { requestInit: { headers }, fetch: patientFetch });
  }

  override send(
    message: JSONRPCMessage | JSONRPCMessage[],
    options?: TransportSendOptions,
  ): Promise<void> {
    if (Array.isArray(message) || !isJSONRPCRequest(message) || message.method !== 'tools/call') {
      return super.send(message, options);
    }
    // The client drops this answer if the request already had its own.
    const error = { code: STREAM_LOST, message: 'Connection closed' };
    const onRequestStreamEnd = (): void =>
      this.onmessage?.({ jsonrpc: '2.0', id: message.id, error });
    return super.send(message, { ...options, onRequestStreamEnd });
  }
}
