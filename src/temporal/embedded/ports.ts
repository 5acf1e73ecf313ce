import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Server } from 'node:net';
import { UserError } from '../../core/errors.js';

export const LOOPBACK = '127.0.0.1';

/** Below the ports that systems give to outgoing connections, so none is taken during a restart. */
const FIRST = 20_000;
const BLOCKS = 4000;
const MAX_ATTEMPTS = 50;

export interface Ports {
  grpc: number;
  ui: number;
  release(): void;
}

/**
 * Reserves three ports in a row, from `preferred` if it can. Temporal gets the first two. This
 * process holds the third, so that no other Holdpoint picks them while Temporal is not listening.
 */
export async function reservePorts(preferred?: number): Promise<Ports> {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const grpc = (attempt === 0 && preferred) || FIRST + 3 * randomInt(BLOCKS);
    const guard = await listen(grpc + 2);
    if (!guard) continue;
    if ((await isFree(grpc)) && (await isFree(grpc + 1))) {
      return { grpc, ui: grpc + 1, release: () => guard.close() };
    }
    guard.close();
  }
  throw new UserError(
    `Found no free port on ${LOOPBACK} for Temporal. Allow listening on ports from ${FIRST}, or set TEMPORAL_ADDRESS.`,
  );
}

async function isFree(port: number): Promise<boolean> {
  const server = await listen(port);
  if (server) await once(server.close(), 'close');
  return server !== undefined;
}

async function listen(port: number): Promise<Server | undefined> {
  const server = createServer((socket) => socket.destroy())
    .listen(port, LOOPBACK)
    .unref();
  return once(server, 'listening').then(
    () => server,
    () => undefined,
  );
}
