import { type FastifyBaseLogger, type FastifyInstance, fastify } from 'fastify';
import { LIMITS } from '../core/limits.js';
import type { Config } from '../manifest/config.js';
import type { TaskService } from '../tasks/service.js';
import { agentCard } from './a2a/card.js';
import { jsonRpc } from './a2a/json-rpc.js';
import { createMethods } from './a2a/methods.js';
import { Departures } from './departures.js';
import { refuseForeignRequests } from './local-only.js';

export interface GatewayDeps {
  config: Config;
  tasks: TaskService;
  log: FastifyBaseLogger;
}

/** Builds the gateway. It does not listen yet. */
export function buildGateway({ config, tasks, log }: GatewayDeps): FastifyInstance {
  const app = fastify({ loggerInstance: log, bodyLimit: LIMITS.bodyBytes });
  const departures = new Departures();

  // A page may post plain text to any origin without asking first.
  app.removeContentTypeParser('text/plain');
  app.addHook('onRequest', refuseForeignRequests);
  app.addHook('preClose', async () => departures.closeAll());

  app.get('/.well-known/agent-card.json', async (request) =>
    agentCard(config, config.network.publicUrl ?? `http://${request.host}`),
  );
  app.register(jsonRpc, { methods: createMethods(tasks), departures });
  return app;
}
