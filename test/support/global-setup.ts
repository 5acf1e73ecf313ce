import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { connectClient } from '../../src/temporal/connect.js';
import { findProgram } from '../../src/temporal/embedded/program.js';
import { findPostgres } from './postgres.js';
import { shellWords, writeProgram } from './processes.js';
import { createTemporalServer } from './temporal-server.js';

declare module 'vitest' {
  interface ProvidedContext {
    temporalAddress: string;
  }
}

/** One real Temporal server for the whole run. Tests keep apart by naming their agents apart. */
export default async function setup(project: TestProject) {
  try {
    // Here, so that two test files do not install it at once.
    findPostgres();
  } catch {
    // The tests that need it fail, and say why.
  }
  const stateDir = await mkdtemp(join(tmpdir(), 'holdpoint-temporal-'));
  const server = await createTemporalServer(stateDir, await thriftyTemporal(stateDir));
  await server.start();
  await (await connectClient(server.target)).connection.close();
  project.provide('temporalAddress', server.address);
  return async () => {
    await server.kill();
    await rm(stateDir, { recursive: true, force: true });
  };
}

/** With one thread, few collections and no wait for the disk, the server takes about a quarter less CPU. */
async function thriftyTemporal(dir: string) {
  const program = await findProgram({ progress: console.error });
  return writeProgram(
    join(dir, 'temporal'),
    `GOMAXPROCS=1 GOGC=400 exec ${shellWords(program)} "$@" --sqlite-pragma synchronous=off`,
  );
}
