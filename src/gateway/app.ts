import { type FastifyBaseLogger, type FastifyInstance, fastify } from 'fastify';
import { LIMITS } from '../core/limits.js';
import type { Config } from '../manifest/config.js';
import { agentCard } from './a2a/card.js';
import { jsonRpc } from './a2a/json-rpc.js';
import { createMethods } from './a2a/methods.js';
import { operatorApi } from './api/routes.js';
import { Departures } from './departures.js';
import { refuseForeign } from './local-only.js';
import { addOperations, isFromTemporalUi, type OperationsDeps } from './operations.js';

export interface GatewayDeps extends OperationsDeps {
  config: Config;
  log: FastifyBaseLogger;
}

/** Builds the gateway. It does not listen yet. */
export function buildGateway(deps: GatewayDeps): FastifyInstance {
  const { config, tasks, authenticator, log, client, uiUrl } = deps;
  const app = fastify({ loggerInstance: log, bodyLimit: LIMITS.bodyBytes });
  const departures = new Departures();

  // A page may post plain text to any origin without asking first.
  app.removeContentTypeParser('text/plain');
  if (!authenticator.required) {
    app.addHook('onRequest', async (request) => {
      const { headers } = request;
      refuseForeign(isFromTemporalUi(request, uiUrl) ? { host: headers.host } : headers);
    });
  }
  app.addHook('preClose', async () => departures.closeAll());
  addOperations(app, deps);

  app.get('/.well-known/agent-card.json', async (request) =>
    agentCard(config, config.network.publicUrl ?? `http://${request.host}`),
  );
  app.register(jsonRpc, { methods: createMethods(tasks), authenticator, departures });
  const runsUrl = uiUrl && `${uiUrl}/namespaces/${client.options.namespace}/workflows`;
  app.register(operatorApi, { prefix: '/api', config, tasks, authenticator, departures, runsUrl });
  return app;
}
