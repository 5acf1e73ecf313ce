import type { Child } from '../../src/temporal/embedded/child.js';
import { launchDevServer } from '../../src/temporal/embedded/dev-server.js';
import { LOOPBACK, reservePorts } from '../../src/temporal/embedded/ports.js';
import { findProgram } from '../../src/temporal/embedded/program.js';

/** A Temporal server that nothing supervises: once killed, it stays down until it is started. */
export async function createTemporalServer(stateDir: string, program?: string) {
  program ??= await findProgram({ progress: console.error });
  const ports = await reservePorts();
  const address = `${LOOPBACK}:${ports.grpc}`;
  const target = { namespace: 'default', connectionOptions: { address } };
  const { signal } = new AbortController();
  const launch = { program, stateDir, ports, target, retentionDays: 1, signal, onSpawn() {} };
  let server: Child | undefined;
  return {
    address,
    target,
    async start() {
      server = await launchDevServer(launch);
    },
    async kill() {
      await server?.kill();
    },
  };
}
