/** `holdpoint mcp`: the MCP gate on stdio, for clients that start their servers themselves. */

import { resolve } from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  ProtocolError,
  ProtocolErrorCode,
  Server,
} from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { Link } from '../client/link.js';
import { messageOf, UserError } from '../core/errors.js';
import { LIMITS } from '../core/limits.js';
import { locate, settingsOf, type Whereabouts } from './client/locate.js';

/** Only this protocol lets a question outlive the request that raised it. Older clients get it as they know it. */
const PROTOCOL = '2026-07-28';
const CALL_MS = (LIMITS.gateHoldSecs + 30) * 1000;

interface BridgeOptions extends Whereabouts {
  as?: string;
  agent?: string;
  hold?: number;
}

export async function mcp(options: BridgeOptions, version: string): Promise<void> {
  const token = await tokenFor(options);
  // A folder's token goes to that folder's service, whatever HOLDPOINT_URL says.
  const manifest = options.manifest ?? (options.as && 'murmur.yaml');
  const info = { name: 'holdpoint', version };

  /** Each request finds the gate anew, so the bridge may start before it, and outlives its restarts. */
  async function atGate<T>(
    capabilities: ClientCapabilities,
    send: (client: Client) => Promise<T>,
  ): Promise<T> {
    const { url } = await locate({ ...options, manifest, token });
    const { address, headers } = await new Link({ url, token, agent: options.agent }).target();
    const endpoint = new URL(`${address}/mcp`);
    if (options.hold !== undefined) endpoint.searchParams.set('hold', String(options.hold));
    const client = new Client(info, {
      capabilities,
      versionNegotiation: { mode: { pin: PROTOCOL } },
      inputRequired: { autoFulfill: false },
    });
    try {
      await client.connect(
        new StreamableHTTPClientTransport(endpoint, { requestInit: { headers }, fetch: explained }),
      );
      return await send(client);
    } finally {
      await client.close();
    }
  }

  serveStdio(() => {
    const server = new Server(info, { capabilities: { tools: {} } });

    server.setRequestHandler('tools/list', () =>
      atGate({}, async (client) => ({ tools: (await client.listTools()).tools })).catch((error) => {
        throw new ProtocolError(ProtocolErrorCode.InternalError, messageOf(error));
      }),
    );

    server.setRequestHandler('tools/call', async ({ params }, { mcpReq }) => {
      const declared = Object(mcpReq.envelope)[CLIENT_CAPABILITIES_META_KEY];
      const { elicitation } = declared ?? server.getClientCapabilities() ?? {};
      const { inputResponses, signal } = mcpReq;
      const call = { name: params.name, arguments: params.arguments };
      const resumed = { inputResponses, requestState: mcpReq.requestState<string>() };
      const progressToken = mcpReq._meta?.progressToken;
      function onprogress(progress: object): void {
        if (progressToken === undefined) return;
        const params = { ...progress, progressToken };
        mcpReq.notify({ method: 'notifications/progress', params }).catch(() => {});
      }
      try {
        const result = await atGate({ elicitation }, (client) =>
          client.request(
            { method: 'tools/call', params: { ...call, ...resumed } },
            { signal, onprogress, timeout: CALL_MS, allowInputRequired: true },
          ),
        );
        const { _meta, ...own } = result as CallToolResult;
        return own.content ? server.projectCallToolResult(own, undefined) : own;
      } catch (error) {
        if (error instanceof ProtocolError) throw error;
        const text = `The gate gave no answer: ${messageOf(error)}\nThe call may have run. The very same call joins it only if the gate had not yet sent its result, and otherwise runs anew. If it must not happen twice, find out before you repeat it.`;
        return { content: [{ type: 'text', text }], isError: true };
      }
    });
    return server;
  });
}

/** The other commands fall back on the operator's token. A client with that would be the one who approves. */
async function tokenFor({ as, token, manifest }: BridgeOptions): Promise<string> {
  if (as !== undefined) {
    const { service } = await settingsOf(resolve(manifest ?? 'murmur.yaml'));
    token = await (await import('../gateway/auth/credentials.js')).tokenOf(service, as);
  } else {
    token ??= process.env.HOLDPOINT_TOKEN;
  }
  if (token) return token;
  throw new UserError(
    'The client needs a credential of its own, under network.authentication. Name it with --as, or give its token in HOLDPOINT_TOKEN.',
  );
}

/** The library would take a 401 for the start of a sign-in, and a 404 for another protocol. */
async function explained(url: string | URL, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init);
  if (![401, 403, 404].includes(response.status)) return response;
  const { error } = Object(await response.json().catch(() => undefined));
  const nothing = 'Nothing is exposed there. Give an artifact expose: true, or name its --agent.';
  throw new UserError(response.status === 404 ? nothing : (error?.message ?? response.statusText));
}
