import { type FastifyBaseLogger, type FastifyInstance, fastify } from 'fastify';
import { LIMITS } from '../core/limits.js';
import type { Config } from '../manifest/config.js';
import type { TaskService } from '../tasks/service.js';
import { agentCard } from './a2a/card.js';
import { jsonRpc } from './a2a/json-rpc.js';
import { createMethods } from './a2a/methods.js';
import { operatorApi } from './api/routes.js';
import type { Authenticator } from './auth/authenticator.js';
import { Departures } from './departures.js';
import { refuseForeign } from './local-only.js';

export interface GatewayDeps {
  config: Config;
  tasks: TaskService;
  authenticator: Authenticator;
  log: FastifyBaseLogger;
  /** The namespace's list of workflows in the Temporal UI, if its address is known. */
  runsUrl?: string;
}

/** Builds the gateway. It does not listen yet. */
export function buildGateway({
  config,
  tasks,
  authenticator,
  log,
  runsUrl,
}: GatewayDeps): FastifyInstance {
  const app = fastify({ loggerInstance: log, bodyLimit: LIMITS.bodyBytes });
  const departures = new Departures();

  // A page may post plain text to any origin without asking first.
  app.removeContentTypeParser('text/plain');
  if (!authenticator.required) {
    app.addHook('onRequest', async ({ headers }) => refuseForeign(headers));
  }
  app.addHook('preClose', async () => departures.closeAll());

  app.get('/.well-known/agent-card.json', async (request) =>
    agentCard(config, config.network.publicUrl ?? `http://${request.host}`),
  );
  app.register(jsonRpc, { methods: createMethods(tasks), authenticator, departures });
  app.register(operatorApi, { prefix: '/api', config, tasks, authenticator, departures, runsUrl });
  return app;
}
