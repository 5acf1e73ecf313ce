/** The halves that `run`, `worker` and `gateway` are made of. */

import type { Client } from '@temporalio/client';
import { UserError } from '../core/errors.js';
import { type Binding, checkBinding, listen } from '../gateway/listen.js';
import { type Keyring, loadKeyring } from '../lib/keyring.js';
import type { Logger } from '../lib/log.js';
import type { Config } from '../manifest/config.js';
import { configuredTemporal, connectClient, type TemporalTarget } from '../temporal/connect.js';
import type { Service } from './service.js';

export interface GatewayOptions {
  manifest: string;
  port?: number;
  bind: string;
}

export interface Parts {
  config: Config;
  target: TemporalTarget;
  client: Client;
  keyring: Keyring;
  log: Logger;
  /** The embedded server's. A cluster's comes from `HOLDPOINT_TEMPORAL_UI`. */
  uiUrl?: string;
}

export function bindingOf({ port, bind }: GatewayOptions, { network }: Config): Binding {
  const binding = { host: bind, port: port ?? network.port ?? 0 };
  checkBinding(binding, network.authentication !== undefined);
  return binding;
}

export function requireTemporal(command: string): TemporalTarget {
  const target = configuredTemporal();
  if (target) return target;
  throw new UserError(
    `\`holdpoint ${command}\` needs a Temporal server. Set TEMPORAL_ADDRESS, or use \`holdpoint run\`, which brings its own.`,
  );
}

export async function connect(config: Config, target: TemporalTarget, log: Logger): Promise<Parts> {
  const keyring = await loadKeyring(config.stateDir);
  return { config, target, keyring, log, client: await connectClient(target) };
}

export async function startWorkerHalf(service: Service, parts: Parts): Promise<void> {
  const { startWorker } = await import('../temporal/worker.js');
  const worker = await startWorker(parts.target, parts);
  service.onStop(worker.stop);
  service.dependOn(worker.stopped);
}

/** Returns where the gateway serves, as `host:port`. */
export async function startGatewayHalf(
  service: Service,
  parts: Parts,
  binding: Binding,
): Promise<string> {
  const { buildGateway } = await import('../gateway/app.js');
  const { TaskService } = await import('../tasks/service.js');
  const { createAuthenticator } = await import('../gateway/auth/authenticator.js');
  const authenticator = await createAuthenticator(parts.config);
  const tasks = new TaskService(parts);
  const app = buildGateway({ ...parts, authenticator, tasks, runsUrl: runsUrlOf(parts) });
  if (parts.config.lifecycle.afterTask === 'exit') service.dependOn(tasks.untilWorkIsDone());
  service.onStop(() => app.close());
  return `${hostToShow(binding.host)}:${await listen(app, binding)}`;
}

function runsUrlOf({
  uiUrl = process.env.HOLDPOINT_TEMPORAL_UI,
  target,
}: Parts): string | undefined {
  if (!uiUrl) return undefined;
  return `${uiUrl.replace(/\/$/, '')}/namespaces/${encodeURIComponent(target.namespace)}/workflows`;
}

function hostToShow(host: string): string {
  if (['127.0.0.1', '0.0.0.0', '::'].includes(host)) return 'localhost';
  return host.includes(':') ? `[${host}]` : host;
}
