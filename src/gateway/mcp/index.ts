/** The MCP gate over Streamable HTTP. It keeps no session, so any gateway can take any request. */

import { randomUUID } from 'node:crypto';
import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import type { Config } from '../../agents/config.js';
import { LIMITS } from '../../core/limits.js';
import type { TaskService } from '../../tasks/service.js';
import { sendFailure } from '../api/errors.js';
import { identityFor } from '../auth/auditors.js';
import {
  type Authenticator,
  authenticateWith,
  identityOf,
  requireAgent,
  requireScope,
} from '../auth/authenticator.js';
import { AccessError } from '../auth/errors.js';
import type { OpenCalls } from '../open-calls.js';
import { parse, refuseUnsafeJson } from '../schemas.js';

const SESSION_HEADER = 'mcp-session-id';

/** `hold` is for a client that gives up sooner than most. */
const query = z.object({
  hold: z.coerce.number().min(0).max(LIMITS.gateHoldSecs).default(LIMITS.gateHoldSecs),
});

export interface McpDeps {
  agent: Config;
  /** Where it is served, below the service's address. */
  paths: string[];
  tasks: TaskService;
  authenticator: Authenticator;
  openCalls: OpenCalls;
}

/** Only a service that exposes something loads the MCP library. */
export async function mcpGate(app: FastifyInstance, deps: McpDeps): Promise<void> {
  const { createMcpHandler } = await import('@modelcontextprotocol/server');
  const { gateServer } = await import('./server.js');
  const { agent, authenticator, openCalls } = deps;
  const tasks = deps.tasks.of([agent.name]);
  const gate = tasks.gateOf(agent);

  app.setErrorHandler(sendFailure);
  app.addHook(
    'onRequest',
    authenticateWith(authenticator, (identity) => {
      if (!authenticator.required) {
        const message =
          'The MCP gate needs authentication, or a client could approve its own calls.';
        throw new AccessError(403, message);
      }
      requireAgent(identity, agent.name);
      requireScope(identity, 'SendMessage');
      return identityFor('write', identity);
    }),
  );

  for (const path of deps.paths) {
    app.all(`${path}/mcp`, async (request, reply) => {
      const { method, body } = request;
      refuseUnsafeJson(body);
      const { hold } = parse(query, request.query, 'query');
      const { caller, agents } = identityOf(request);
      const named = (id: unknown): unknown => [caller.id, request.headers[SESSION_HEADER], id];
      for (const message of [body].flat().map((each) => Object(each))) {
        // The id only tells one client's requests from another's. Nothing is kept under it.
        if (message.method === 'initialize') reply.header(SESSION_HEADER, randomUUID());
        if (message.method === 'notifications/cancelled') {
          await gate.claims.abandon(named(message.params?.requestId));
        }
      }

      const connected = openCalls.of(reply.raw);
      openCalls.countStream(connected);
      const address = agent.network.publicUrl ?? `http://${request.host}${app.prefix}`;
      const client = {
        caller,
        agents,
        connected,
        holdSecs: hold,
        address: address.replace(/\/$/, ''),
      };
      const handler = createMcpHandler(({ era }) =>
        gateServer({
          ...client,
          agent,
          tasks,
          gate,
          log: request.log,
          gaveUp: async (id) => era === 'legacy' && (await gate.claims.wasAbandoned(named(id))),
        }),
      );
      const headers = Object.entries(request.headers).map(([name, value]) => [name, `${value}`]);
      const incoming = new Request('http://localhost/mcp', { method, headers });
      return handler.fetch(incoming, { parsedBody: body });
    });
  }
}
