/** Which addresses a caller may have the agent post to. */

import { lookup } from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import ipaddr from 'ipaddr.js';

const GLOBAL_UNICAST = ipaddr.IPv6.parseCIDR('2000::/3');

export type Resolver = (hostname: string) => Promise<string[]>;

/** False for every special range, the ones that wrap an IPv4 address in IPv6 included. */
function isPublicAddress(address: string): boolean {
  const parsed = ipaddr.parse(address);
  if (parsed.range() !== 'unicast') return false;
  return parsed instanceof ipaddr.IPv4 || parsed.match(GLOBAL_UNICAST);
}

/**
 * Those addresses of the URL's host that are public, or that `allow` names by host or by address.
 * Rejects if the host cannot be resolved.
 */
export async function permittedAddresses(
  url: URL,
  allow: string[],
  resolve: Resolver = resolveHost,
): Promise<string[]> {
  const port = Number(url.port || (url.protocol === 'https:' ? 443 : 80));
  const allowed = new Set(
    allow.flatMap((entry) => {
      const [, host = '', only] = /^(.*?)(?::(\d+))?$/.exec(entry) ?? [];
      return only === undefined || Number(only) === port ? normalHost(host) : [];
    }),
  );
  const literal = url.hostname.replace(/^\[|]$/g, '');
  const addresses = ipaddr.isValid(literal) ? [literal] : await resolve(url.hostname);
  if (allowed.has(normalHost(url.hostname))) return addresses;
  return addresses.filter(
    (address) =>
      isPublicAddress(address) ||
      allowed.has(normalHost(address.includes(':') ? `[${address}]` : address)),
  );
}

/** One spelling for each host: lower case, addresses in their usual form, no final dot. */
function normalHost(host: string): string {
  return (URL.parse(`http://${host}`)?.hostname ?? host).replace(/\.$/, '');
}

async function resolveHost(hostname: string): Promise<string[]> {
  return (await lookup(hostname, { all: true })).map(({ address }) => address);
}

/** The connection goes to the addresses that were checked, whatever the name resolves to by now. */
export function pinnedTo(addresses: string[]): LookupFunction {
  const found = addresses.map((address) => ({ address, family: isIP(address) }));
  return (_hostname, { all }, callback) => {
    if (all) callback(null, found);
    else callback(null, found[0]?.address ?? '', found[0]?.family);
  };
}
