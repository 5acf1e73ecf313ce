/** The gateway half: the ways into a service, over a port, in a host's app, or from the process's own code. */

import { randomBytes } from 'node:crypto';
import { finished } from 'node:stream/promises';
import type { FastifyInstance, FastifyPluginAsync } from 'fastify';
import type { Config, ServiceConfig } from '../agents/config.js';
import { type AgentClient, connect } from '../client/agent.js';
import { UserError } from '../core/errors.js';
import { listed } from '../core/text.js';
import type { GatewayDeps } from '../gateway/app.js';
import { tokenOf } from '../gateway/auth/credentials.js';
import type { HostSignIn } from '../gateway/auth/host.js';
import { type Binding, checkBinding, listen, urlOf } from '../gateway/listen.js';
import type { Keyring } from '../lib/keyring.js';
import type { Logger } from '../lib/log.js';
import type { Metrics } from '../telemetry/metrics.js';
import type { RecordAccess } from './database.js';
import type { Lifetime } from './lifetime.js';
import type { Temporal } from './temporal.js';

/** How long after its start a notification waits to learn where the host will listen. */
const ADDRESS_MS = 3000;

export interface ServeOptions extends HostSignIn {
  log: Logger;
  gateway: boolean;
  /** How long calls in flight get to finish when it closes. */
  drainMs: number;
  /** `listen` is sure to be called, so notifications wait for its address however long that takes. */
  willListen?: boolean;
}

export interface WaysIn {
  /** Serves A2A, the inbox and the operator API. By default on loopback, at any free port. */
  listen(options?: Partial<Binding>): Promise<{ url: string }>;
  /** The same routes for a Fastify app of your own: `app.register(holdpoint.plugin, { prefix })`. */
  plugin: FastifyPluginAsync<HostSignIn>;
  /** The client library's view of an agent, as the operator. It needs no `listen`. */
  agent(name: string): AgentClient;
  /** A credential's token, which may have been minted. `undefined` with no `authentication`. */
  token(name: string): Promise<string | undefined>;
}

export interface Serving extends WaysIn {
  /** For `after_task: exit`. */
  untilWorkIsDone(agent: string): Promise<void>;
}

interface Parts {
  service: ServiceConfig;
  options: ServeOptions;
  temporal: Temporal;
  record: RecordAccess;
  keyring: Keyring;
  metrics: Metrics;
  address: Address;
  lifetime: Lifetime;
}

/** A process that only works loads none of the gateway, until its own code asks for an agent. */
export async function serve(parts: Parts): Promise<Serving> {
  const { service, options, address, lifetime } = parts;
  const { closing } = lifetime;
  const loadGateway = once(() => gatewayOf(parts));
  if (options.gateway) await loadGateway();

  async function start(app: FastifyInstance, binding: Binding): Promise<string> {
    if (closing.aborted) throw new UserError('Holdpoint has been closed.');
    lifetime.onClose(async () => {
      await lifetime.drain(app.close(), options.drainMs);
      app.server.closeAllConnections();
    });
    return urlOf(binding.host, await listen(app, binding));
  }

  function requireGateway(): void {
    if (!options.gateway) throw new UserError('This Holdpoint was created with gateway: false.');
  }

  const secret = randomBytes(32).toString('base64url');
  const privateUrl = once(async () => {
    const { routes, deps } = await loadGateway();
    const app = routes.buildPrivateApi(deps, secret);
    const answered = followCalls(app);
    const url = await start(app, { host: '127.0.0.1', port: 0 });
    lifetime.onClose(() => lifetime.drain(answered(), options.drainMs));
    return url;
  });

  return {
    async listen({ host = '127.0.0.1', port = service.network.port ?? 0 } = {}) {
      requireGateway();
      const { routes, deps } = await loadGateway();
      checkBinding({ host, port }, deps.tokens.required || options.authenticate !== undefined);
      const url = await start(routes.buildGateway(deps, options), { host, port });
      address.set(url);
      return { url };
    },

    async plugin(app, { authenticate = options.authenticate, signInUrl = options.signInUrl }) {
      requireGateway();
      const { routes, deps } = await loadGateway();
      if (!authenticate && !deps.tokens.required) {
        throw new UserError(
          'Mounted like this, Holdpoint would let anyone who reaches the app approve anything. Give the plugin an authenticate function, or createHoldpoint its authentication.',
        );
      }
      const answered = followCalls(app);
      lifetime.onClose(() => lifetime.drain(answered(), options.drainMs));
      routes.mountGateway(app, deps, { authenticate, signInUrl });
      app.addHook('onListen', async () => {
        const [bound] = app.addresses();
        if (typeof bound === 'object')
          address.set(urlOf(bound.address, bound.port) + app.prefix.replace(/\/$/, ''));
      });
    },

    agent(name) {
      agentNamed(name, service);
      async function url(): Promise<string> {
        if (closing.aborted) throw new UserError('Holdpoint has been closed.');
        return (await privateUrl()) + (await loadGateway()).routes.pathOf({ name });
      }
      return connect({ url, token: secret });
    },

    token: (name) => tokenOf(service, name),
    untilWorkIsDone: async (agent) => (await loadGateway()).deps.tasks.untilWorkIsDone(agent),
  };
}

/** For an app whose own close is not there to wait: gives a wait for the calls that it has in flight. */
function followCalls(app: FastifyInstance): () => Promise<unknown> {
  const open = new Set<Promise<unknown>>();
  app.addHook('onRequest', async (_, reply) => {
    const forget = (): boolean => open.delete(call);
    const call: Promise<unknown> = finished(reply.raw).then(forget, forget);
    open.add(call);
  });
  return () => Promise.all(open);
}

async function gatewayOf(
  parts: Parts,
): Promise<{ routes: typeof import('../gateway/app.js'); deps: GatewayDeps }> {
  const { service, options, temporal, keyring, metrics } = parts;
  const { closing } = parts.lifetime;
  const routes = await import('../gateway/app.js');
  const { createAuthenticator } = await import('../gateway/auth/authenticator.js');
  const { throttled } = await import('../gateway/auth/throttle.js');
  const { openSlackApps } = await import('../gateway/slack/index.js');
  const { openRecord } = await import('../record/record.js');
  const { TaskService } = await import('../tasks/service.js');
  const { TaskStore } = await import('../tasks/store.js');

  const { network, agents } = service;
  const names = agents.map(({ name }) => name);
  const { client, eagerClient } = await temporal.clientsForGateway();
  const store = new TaskStore(client, names);
  const { log } = options;
  const record = await openRecord({
    ...parts.record,
    stateDir: service.stateDir,
    store,
    log,
  });
  parts.lifetime.onClose(() => record.close());
  const tasks = new TaskService({
    store,
    index: record,
    files: parts.record.files,
    eagerClient,
    keyring,
    pushAllow: network.pushAllow,
  });
  // A process that only works may lack the callers' tokens, and serves none of them.
  const tokens = options.gateway
    ? throttled(await createAuthenticator(service), network.limits)
    : NO_ONE;
  if (options.gateway) metrics.reportRecord(names, record);
  const publicUrl = async (): Promise<string | undefined> =>
    network.publicUrl ?? parts.address.whenKnown(true);
  const slack = options.gateway
    ? await openSlackApps({ service, tasks, log, closing, publicUrl })
    : undefined;
  if (slack) parts.lifetime.onClose(() => parts.lifetime.drain(slack.closed(), options.drainMs));
  const { codec, uiUrl } = temporal;
  return {
    routes,
    deps: {
      service,
      tasks,
      record,
      files: parts.record.files,
      tokens,
      slack,
      keyring,
      client,
      codec,
      uiUrl,
      metrics,
      log,
      closing,
    },
  };
}

const NO_ONE: GatewayDeps['tokens'] = {
  required: true,
  authenticate: () => Promise.reject(new Error('This process has no gateway.')),
};

export function agentNamed(name: string, { agents }: ServiceConfig): Config {
  const agent = agents.find((each) => each.name === name);
  if (agent) return agent;
  const names = agents.map((each) => each.name);
  throw new UserError(`There is no agent "${name}". Name ${listed(names, 'or')}.`);
}

/** Where this process serves, for the links in notifications. */
export class Address {
  readonly #willListen: boolean;
  #url: string | undefined;
  #settle = (): void => {};
  readonly #settled = new Promise<void>((resolve) => {
    this.#settle = resolve;
  });

  constructor({ gateway, willListen }: ServeOptions, closing: AbortSignal) {
    this.#willListen = willListen === true;
    if (!gateway) this.#settle();
    else if (!willListen) setTimeout(this.#settle, ADDRESS_MS).unref();
    closing.addEventListener('abort', this.#settle);
  }

  set(url: string): void {
    this.#url ??= url;
    this.#settle();
  }

  /**
   * Waiting for it lets a receiver answer at once, also just after a restart. A tool's call is in
   * a `hurry`, and does not wait for a host that may never listen.
   */
  async whenKnown(hurry = false): Promise<string | undefined> {
    if (this.#willListen || !hurry) await this.#settled;
    return this.#url;
  }
}

function once<T>(make: () => Promise<T>): () => Promise<T> {
  let made: Promise<T> | undefined;
  return () => {
    made ??= make();
    return made;
  };
}
