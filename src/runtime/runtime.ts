/** The one place where Temporal, the workers and the gateway are put together into a service. */

import type { ServiceConfig } from '../agents/config.js';
import { loadKeyring } from '../lib/keyring.js';
import { recordSettings } from '../record/settings.js';
import { Metrics } from '../telemetry/metrics.js';
import type { ProbeDeps } from '../telemetry/probes.js';
import { type Claim, claimFolder } from '../temporal/embedded/lock.js';
import { reachRecord } from './database.js';
import { readRunEvents } from './environment.js';
import {
  Address,
  agentNamed,
  type ServeOptions,
  type Serving,
  serve,
  type WaysIn,
} from './gateway.js';
import { Lifetime } from './lifetime.js';
import { type Reaching, reachTemporal } from './temporal.js';
import type { RunningWorkers } from './worker.js';

/** After the grace period a worker aborts its calls, and has this long to tell Temporal so. */
const REPORT_MS = 3000;

export interface RuntimeOptions extends ServeOptions, Reaching {
  /** The names of the agents whose tasks this process runs. */
  worker: string[];
  /** Takes the state folder for this process alone. With an embedded server it always does. */
  claimsFolder?: boolean;
  /** In place of `HOLDPOINT_DATABASE_URL`. */
  database?: string;
}

export interface Holdpoint extends WaysIn, AsyncDisposable {
  /** Lets calls in flight finish, and frees all that was opened. Waiting tasks stay as they are. */
  close(): Promise<void>;
}

/** What the commands need besides. */
export interface Runtime extends Holdpoint, Serving {
  workers: RunningWorkers | undefined;
  claim: Claim | undefined;
  probes: ProbeDeps;
  /** The Temporal UI, if its address is known. */
  uiUrl: string | undefined;
}

/** Throws a `UserError` if the service cannot start, and then leaves nothing open. */
export async function startRuntime(
  service: ServiceConfig,
  options: RuntimeOptions,
): Promise<Runtime> {
  const lifetime = new Lifetime(options.log);
  const close = (): Promise<void> => lifetime.close();
  try {
    return { ...(await assemble(service, options, lifetime)), close, [Symbol.asyncDispose]: close };
  } catch (error) {
    await close().catch(() => {});
    throw error;
  }
}

async function assemble(
  service: ServiceConfig,
  options: RuntimeOptions,
  lifetime: Lifetime,
): Promise<Omit<Runtime, 'close' | typeof Symbol.asyncDispose>> {
  const { log, drainMs } = options;
  const working = options.worker.map((name) => agentNamed(name, service));
  const { stateDir } = service;
  const settings = recordSettings({
    stateDir,
    database: options.database,
    embedded: !options.temporal,
  });
  const claim = options.claimsFolder || !options.temporal ? await claimFolder(stateDir) : undefined;
  if (claim) lifetime.onClose(claim.release);

  // An embedded server starts on another core, so its time is free for loading the worker's libraries.
  const loading = working.length > 0 ? import('./worker.js') : undefined;
  loading?.catch(() => {});
  const temporal = await reachTemporal(service, options, lifetime);
  const keyring = await loadKeyring(stateDir);
  const record = reachRecord(settings, lifetime);
  const metrics = new Metrics(service.name);
  const address = new Address(options, lifetime.closing);

  let workers: RunningWorkers | undefined;
  if (loading) {
    const connection = await temporal.nativeConnection();
    const localUrl = (hurry?: boolean): Promise<string | undefined> => address.whenKnown(hurry);
    const runEvents = readRunEvents(settings.shared);
    const deps = { ...temporal, connection, keyring, log, metrics, drainMs, localUrl, runEvents };
    const started = await (await loading).startWorkers(working, { ...deps, files: record.files });
    lifetime.onClose(() => lifetime.drain(started.stop(), drainMs + REPORT_MS));
    workers = started;
  }

  const parts = { service, options, temporal, record, keyring, metrics, address, lifetime };
  const probes = { client: temporal.client, metrics };
  return { ...(await serve(parts)), workers, claim, probes, uiUrl: temporal.uiUrl };
}
