import type { ConnectionInjector } from '@grpc/grpc-js';
import type { FastifyInstance } from 'fastify';
import type { Config } from '../../agents/config.js';
import type { TaskService } from '../../tasks/service.js';
import { divertHttp2 } from '../shared-port.js';
import { type AgentCard, agentCard, serveCard } from './card.js';
import type { A2aAgents, BindingDeps } from './dispatch.js';
import { jsonRpc } from './json-rpc.js';
import { createMethods } from './methods.js';
import { rest } from './rest.js';

export type { A2aAgents };

/** How long gRPC calls in flight may take once the gateway is closing. */
const GRPC_GRACE_MS = 5000;

interface A2aDeps extends Omit<BindingDeps, 'agent' | 'methods' | 'addressFor'> {
  agent: Config;
  tasks: TaskService;
  /** Where the agent is served, below the gateway's address. */
  path: string;
  mounted: boolean;
}

/** Serves an agent's card and its two bindings over HTTP. Returns what gRPC needs to serve it too. */
export function serveA2a(app: FastifyInstance, deps: A2aDeps): BindingDeps {
  const { agent, tasks, path, mounted, authenticator, openCalls, log } = deps;
  const guarded = authenticator.required;
  const card = (host: string, extended = false): AgentCard =>
    agentCard(agent, host + app.prefix.replace(/\/$/, ''), {
      path,
      mounted,
      showsTools: extended || !guarded,
    });
  const methods = createMethods({
    agent,
    tasks: tasks.of([agent.name]),
    openCalls,
    extendedCard: guarded ? (host) => card(host, true) : undefined,
  });
  const addressFor = (host: string): string =>
    (agent.network.publicUrl ?? `http://${host}${app.prefix}`).replace(/\/$/, '');
  const binding = { agent: agent.name, methods, addressFor, authenticator, openCalls, log };
  app.register(
    async (scope) => {
      serveCard(scope, card);
      scope.register(jsonRpc, binding);
      scope.register(rest, binding);
    },
    { prefix: path },
  );
  return binding;
}

/** Serves gRPC on the app's own port. */
export function serveGrpc(app: FastifyInstance, agents: A2aAgents): void {
  if (agents.named.length === 0) return;
  // Most gateways never see a gRPC client, and so never load its code.
  let grpc: Promise<ConnectionInjector> | undefined;
  const dropSilent = divertHttp2(app.server, async (socket) => {
    grpc ??= import('./grpc.js').then(({ createGrpcServer }) => createGrpcServer(agents));
    const server = await grpc;
    if (!socket.destroyed) server.injectConnection(socket);
  });
  app.addHook('preClose', async () => {
    dropSilent();
    (await grpc)?.drain(GRPC_GRACE_MS);
  });
}
