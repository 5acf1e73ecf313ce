/** Calls a remote agent over A2A 1.0 or 0.3, at the origin that the manifest names and at no other. */

import type { AgentCard } from '@a2a-js/sdk';
import {
  type Client,
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  RestTransportFactory,
} from '@a2a-js/sdk/client';
import { Agent, fetch as undiciFetch } from 'undici';
import type { RemoteAddress } from '../../src/agents/config.js';
import { messageOf } from '../../src/core/errors.js';
import { formatBytes, LIMITS } from '../../src/core/limits.js';
import { oneLine } from '../../src/core/text.js';
import { permittedAddresses, pinnedTo } from '../../src/lib/addresses.js';
import type { Logger } from '../../src/lib/log.js';
import { INPUT_EXTENSION } from '../../src/tasks/wire.js';

/** The second is where agents had their card before A2A 0.3. */
const CARD_PATHS = ['/.well-known/agent-card.json', '/.well-known/agent.json'];
const DESCRIPTION_LENGTH = 2000;
const START_UP_MS = 5000;
const REDIRECTS = 3;

/** No connection was made, or the server said that it did nothing. */
const NEVER_SENT =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$|CERT|TLS|SSL/;
const NOT_TAKEN = [408, 429, 503];

const legacyCompat = { enabled: true };

/** There was no answer from the agent itself, so trying again may help. */
export class NoAnswer extends Error {
  constructor(
    message: string,
    readonly maybeTaken = false,
  ) {
    super(message);
  }
}

/** The agent does not accept the token, or the want of one. */
export class NotAdmitted extends NoAnswer {}

export interface Connection {
  client: Client;
  card: AgentCard;
  /** It speaks in rounds, and drops a message that it has had before. */
  isHoldpoint: boolean;
  /** `allow` are the private hosts that a file may be at, besides the agent's own. */
  download(url: string, allow: string[]): Promise<Response>;
}

/** Reads the agent's card. Every call that follows ends when `signal` aborts. */
export async function connect(address: RemoteAddress, signal: AbortSignal): Promise<Connection> {
  const { origin } = new URL(address.url);
  const atOrigin = (url: URL, init?: RequestInit): Promise<Response> => {
    const headers = new Headers(init?.headers);
    if (address.token) headers.set('authorization', `Bearer ${address.token}`);
    return request(movedTo(origin, url), { ...init, headers, signal });
  };
  // Whichever host a card names, only the path of its address counts.
  const fetchImpl: typeof fetch = async (url, init) =>
    answerOf(await atOrigin(new URL(String(url), address.url), init));

  const card = await readCard(address.url, fetchImpl);
  const options = { fetchImpl, legacyCompat };
  const transports = [new JsonRpcTransportFactory(options), new RestTransportFactory(options)];
  const client = await new ClientFactory({ transports }).createFromAgentCard(card).catch(() => {
    throw new NoAnswer('its card offers neither JSON-RPC nor HTTP+JSON');
  });
  const own = [origin, ...card.supportedInterfaces.map(({ url }) => URL.parse(url)?.origin)];

  async function download(href: string, allow: string[]): Promise<Response> {
    let url = new URL(href, address.url);
    for (let hops = 0; ; hops++) {
      if (!isHttp(url)) throw new Error('its address is not http or https');
      const response = await (own.includes(url.origin)
        ? atOrigin(url)
        : elsewhere(url, allow, signal));
      const location = response.headers.get('location');
      if (!location || response.ok || hops === REDIRECTS) return response;
      url = new URL(location, url);
    }
  }

  const isHoldpoint = card.capabilities?.extensions?.some(({ uri }) => uri === INPUT_EXTENSION);
  return { client, card, isHoldpoint: isHoldpoint === true, download };
}

/** The path and query of `url`, at `origin`. */
export function movedTo(origin: string, url: URL): URL {
  if (!isHttp(url)) throw new NoAnswer('its card names an address that is not http or https');
  return Object.assign(new URL(origin), { pathname: url.pathname, search: url.search });
}

function isHttp({ protocol }: URL): boolean {
  return protocol === 'http:' || protocol === 'https:';
}

/** An agent that is down must not keep ours from starting. */
export async function describeRemote(
  name: string,
  address: RemoteAddress,
  log: Logger,
): Promise<string> {
  const plain = `The remote agent ${name}.`;
  try {
    const { card } = await connect(address, AbortSignal.timeout(START_UP_MS));
    const skills = (card.skills ?? []).map(({ description }) => description);
    const said = [...new Set([card.description, ...skills])].filter(Boolean).join(' ');
    return oneLine(said, DESCRIPTION_LENGTH) || plain;
  } catch (error) {
    log.warn(
      `The card of the remote agent ${name} could not be read: ${messageOf(error)}. Its tool works once it can be reached, but has no description until this worker starts again.`,
    );
    return plain;
  }
}

async function readCard(url: string, fetchImpl: typeof fetch): Promise<AgentCard> {
  const base = url.replace(/\/+$/, '');
  for (const href of base.endsWith('.json') ? [base] : CARD_PATHS.map((path) => base + path)) {
    const response = await fetchImpl(href, { headers: { 'a2a-version': '1.0' } }).catch((error) => {
      // To read a card starts nothing.
      throw error instanceof NoAnswer ? Object.assign(error, { maybeTaken: false }) : error;
    });
    if (response.status === 404) continue;
    try {
      const card = new DefaultAgentCardResolver({ legacyCompat }).normalizeAgentCard(
        await response.json(),
      );
      if (card.supportedInterfaces.length > 0) return card;
    } catch {
      // The message below says all that helps.
    }
    throw new NoAnswer('what it serves as its agent card is none');
  }
  throw new NoAnswer('it has no agent card at that address');
}

/** Throws unless the response is the agent's own answer, be that an error of A2A. */
async function answerOf(response: Response): Promise<Response> {
  const { status } = response;
  const message = `it answered HTTP ${status}`;
  if (status === 401) throw new NotAdmitted(message);
  if (NOT_TAKEN.includes(status)) throw new NoAnswer(message, status === 503);
  if (status >= 300 && status < 400) throw new NoAnswer(`${message}, and no redirect is followed`);
  if (status >= 500 && !/"jsonrpc"/.test(await response.clone().text()))
    throw new NoAnswer(message, true);
  return response;
}

/** A stranger named the address, so it must be public or allowed, and gets no token. */
async function elsewhere(url: URL, allow: string[], signal: AbortSignal): Promise<Response> {
  const addresses = await permittedAddresses(url, allow);
  if (addresses.length === 0)
    throw new Error('its address is not public, and not in network.push_allow');
  return request(url, { signal }, addresses).catch((error) => {
    throw new Error(messageOf(error));
  });
}

/** One request on a connection of its own, read to its end. It follows no redirect. */
async function request(url: URL, init: RequestInit, addresses?: string[]): Promise<Response> {
  const dispatcher = new Agent({
    headersTimeout: 0,
    connect: addresses && { lookup: pinnedTo(addresses) },
  });
  try {
    const response = await undiciFetch(url, {
      ...(init as object),
      headers: [...new Headers(init.headers)],
      redirect: 'manual',
      dispatcher,
    });
    const chunks: Uint8Array[] = [];
    let bytes = 0;
    for await (const chunk of response.body ?? []) {
      bytes += chunk.length;
      if (bytes > LIMITS.remoteBytes) break;
      chunks.push(chunk);
    }
    if (bytes > LIMITS.remoteBytes) throw new TooLarge();
    const body = bytes > 0 ? Buffer.concat(chunks) : null;
    return new Response(body, { status: response.status, headers: [...response.headers] });
  } catch (error) {
    if (error instanceof TooLarge) throw error;
    if (init.signal?.aborted) throw new NoAnswer('it did not answer in time', true);
    const { code = 'the connection failed' } = Object((error as Error).cause);
    throw new NoAnswer(code, !NEVER_SENT.test(code));
  } finally {
    await dispatcher.destroy();
  }
}

export class TooLarge extends Error {
  override readonly message = `its answer is larger than ${formatBytes(LIMITS.remoteBytes)}`;
}
