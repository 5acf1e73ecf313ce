import type { AddressInfo } from 'node:net';
import type { FastifyInstance } from 'fastify';
import { messageOf, UserError } from '../core/errors.js';
import { isLoopback } from '../lib/loopback.js';

export interface Binding {
  host: string;
  /** 0: any free one. */
  port: number;
}

/** Throws, before anything has been started, if the binding would expose an open agent. */
export function checkBinding({ host }: Binding, authenticated: boolean): void {
  if (authenticated || isLoopback(host)) return;
  throw new UserError(
    `--bind ${host} would let anyone who reaches this machine approve anything. Add network.authentication to the manifest, or bind loopback.`,
  );
}

/** Returns the port. */
export async function listen(app: FastifyInstance, { host, port }: Binding): Promise<number> {
  try {
    // For `localhost` Fastify would open a second server, which knows nothing of gRPC.
    await app.listen({ host: host === 'localhost' ? '127.0.0.1' : host, port });
    return (app.server.address() as AddressInfo).port;
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (!syscall) throw error;
    const cause =
      code === 'EADDRINUSE'
        ? `Port ${port} is already in use. Stop what holds it, or choose`
        : `Cannot listen on ${host}, port ${port}: ${messageOf(error)}. Check --bind, or choose`;
    throw new UserError(`${cause} another port with --port or network.internal_port.`);
  }
}
