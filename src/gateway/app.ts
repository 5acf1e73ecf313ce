import {
  type FastifyBaseLogger,
  type FastifyInstance,
  type FastifyServerOptions,
  fastify,
} from 'fastify';
import { type Config, isExposed, type ServiceConfig } from '../agents/config.js';
import { LIMITS } from '../core/limits.js';
import { LINK_ROOT } from '../core/links.js';
import type { Keyring } from '../lib/keyring.js';
import type { TaskRecord } from '../record/record.js';
import { TaskError } from '../tasks/errors.js';
import type { FileStore } from '../tasks/files.js';
import type { TaskService } from '../tasks/service.js';
import { type A2aAgents, serveA2a, serveGrpc } from './a2a/index.js';
import { sendFailure } from './api/errors.js';
import { serveOpenApi } from './api/openapi.js';
import { operatorApi } from './api/routes.js';
import { withAuditors } from './auth/auditors.js';
import type { Authenticator } from './auth/authenticator.js';
import { AccessError } from './auth/errors.js';
import { type HostSignIn, inProcess, withHostSignIn } from './auth/host.js';
import { refuseForeign } from './auth/local-only.js';
import { serveSignIn } from './auth/sign-in/index.js';
import { serveCallbacks } from './callbacks.js';
import { emailRoutes } from './email/routes.js';
import { inboxPage } from './inbox-page.js';
import { mcpGate } from './mcp/index.js';
import { OpenCalls } from './open-calls.js';
import { addOperations, isFromTemporalUi, type OperationsDeps } from './operations.js';
import { exactJson } from './schemas.js';
import { type SlackApps, slackRoutes } from './slack/index.js';

export interface GatewayDeps extends Omit<OperationsDeps, 'authenticator'> {
  service: ServiceConfig;
  tasks: TaskService;
  record: TaskRecord;
  files: FileStore;
  /** Knows the callers of `network.authentication`. */
  tokens: Authenticator;
  /** Absent in a process that only works. */
  slack?: SlackApps;
  keyring: Keyring;
  log: FastifyBaseLogger;
  /** Aborts when the runtime begins to close. */
  closing: AbortSignal;
}

/** A gateway with a server of its own. It does not listen yet. */
export function buildGateway(deps: GatewayDeps, host: HostSignIn): FastifyInstance {
  const app = newServer(deps);
  serveGrpc(app, addRoutes(app, deps, { host, mounted: false }));
  return app;
}

/** Adds a gateway to a scope of a host's app. gRPC is left out, since it needs the server to itself. */
export function mountGateway(app: FastifyInstance, deps: GatewayDeps, host: HostSignIn): void {
  app.addHook('onRequest', async () => {
    if (deps.closing.aborted) throw new AccessError(503, 'Holdpoint has been closed.');
  });
  addRoutes(app, deps, { host, mounted: true });
}

/** Each agent's operator API, for the process's own code, which alone knows `secret`. */
export function buildPrivateApi(deps: GatewayDeps, secret: string): FastifyInstance {
  // Its one client is closing too, and keeps spare connections that would hold the close up.
  const app = newServer(deps, { forceCloseConnections: true });
  const authenticator = withAuditors(inProcess(secret), deps.service.network);
  const api = { ...deps, openCalls: prepare(app, deps), authenticator };
  for (const agent of deps.service.agents) {
    app.register(operatorApi, { ...api, prefix: `${pathOf(agent)}/api`, only: agent });
  }
  return app;
}

/** Where an agent is served, below its service's address. */
export function pathOf({ name }: Pick<Config, 'name'>): string {
  return `/agents/${name}`;
}

function newServer({ log }: GatewayDeps, options?: FastifyServerOptions): FastifyInstance {
  return fastify({
    ...options,
    loggerInstance: log,
    requestTimeout: LIMITS.bodySecs * 1000,
    // An id in a path may be percent-encoded throughout.
    routerOptions: { maxParamLength: 9 * LIMITS.idLength },
  });
}

function addRoutes(
  app: FastifyInstance,
  deps: GatewayDeps,
  { host, mounted }: { host: HostSignIn; mounted: boolean },
): A2aAgents {
  const { service, tokens, client, uiUrl } = deps;
  const openCalls = prepare(app, deps);
  const knowing = (callers: Authenticator): Authenticator =>
    withAuditors(withHostSignIn(callers, host, service.network), service.network);
  const authenticator = knowing(tokens);
  if (!authenticator.required) {
    app.addHook('onRequest', async (request) => {
      const { headers } = request;
      refuseForeign(isFromTemporalUi(request, uiUrl) ? { host: headers.host } : headers);
    });
  }
  addOperations(app, { ...deps, authenticator });

  app.get('/.well-known/jwks.json', async () => ({ keys: deps.record.publicKeys }));
  serveCallbacks(app, deps.tasks);
  app.register(slackRoutes, { signed: deps.slack?.signed ?? [] });
  app.register(emailRoutes, { ...deps, prefix: `${LINK_ROOT}/api` });
  app.register(inboxPage);
  const sessions = serveSignIn(
    app,
    { ...deps, config: service, authenticator: tokens, people: deps.record.people },
    host,
  );
  const api = {
    ...deps,
    openCalls,
    authenticator: knowing(sessions),
    runsUrl: uiUrl && `${uiUrl}/namespaces/${client.options.namespace}/workflows`,
  };
  serveOpenApi(app, service);
  app.register(operatorApi, { ...api, prefix: '/api' });

  const a2a = { ...deps, authenticator, openCalls, mounted };
  const named = service.agents.map((agent) => {
    app.register(operatorApi, { ...api, prefix: `${pathOf(agent)}/api`, only: agent });
    const paths = [pathOf(agent), ...(agent === service.root ? [''] : [])];
    if (isExposed(agent)) app.register(mcpGate, { ...a2a, agent, paths });
    return serveA2a(app, { ...a2a, agent, path: pathOf(agent) });
  });
  // Strangers are not told which agents there are.
  app.all('/agents/*', (request, reply) => {
    const message = 'No agent is served at this address. GET /api/agents lists them.';
    return sendFailure(new TaskError('not-found', message), request, reply);
  });
  return { named, root: service.root && serveA2a(app, { ...a2a, agent: service.root, path: '' }) };
}

/** What every route needs: JSON as the only kind of body, and calls that end when the gateway does. */
function prepare(app: FastifyInstance, { service, closing }: GatewayDeps): OpenCalls {
  // A page may post plain text or a form to any origin without asking first.
  app.removeAllContentTypeParsers();
  const parseJson = exactJson(app.getDefaultJsonParser('error', 'ignore'));
  app.addContentTypeParser('application/json', { parseAs: 'string' }, parseJson);
  app.addHook('onRoute', (route) => {
    route.bodyLimit ??= LIMITS.bodyBytes;
  });

  const openCalls = new OpenCalls(service.network.limits.openStreams);
  closing.addEventListener('abort', () => openCalls.closeAll());
  app.addHook('preClose', async () => openCalls.closeAll());
  // Or a client whose held call has just been answered would keep the closing gateway waiting.
  app.addHook('onSend', async (_, reply) => {
    if (openCalls.closing) reply.header('connection', 'close');
  });
  return openCalls;
}
