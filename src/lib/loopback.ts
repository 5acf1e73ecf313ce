import { isIPv4 } from 'node:net';

/** Takes a host as a URL has it, or as it is given to `--bind`. */
export function isLoopback(host: string): boolean {
  if (isIPv4(host)) return host.startsWith('127.');
  return ['localhost', '::1', '[::1]'].includes(host.toLowerCase());
}
