import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { createLogger } from '../../src/lib/log.js';
import { connectClient } from '../../src/temporal/connect.js';
import { startEmbedded } from '../../src/temporal/embedded/server.js';
import { findPostgres } from './postgres.js';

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
  const server = await startEmbedded({ stateDir, log: createLogger(), progress: console.error });
  await (await connectClient(server.target)).connection.close();
  project.provide('temporalAddress', server.target.connectionOptions.address);
  return async () => {
    await server.stop();
    await rm(stateDir, { recursive: true, force: true });
  };
}
