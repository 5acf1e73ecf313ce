/** The OpenAPI document, made from the routes as they are added and the schemas by which they read a request. */

import type { FastifyInstance, RouteShorthandOptions } from 'fastify';
import { z } from 'zod';
import type { ServiceConfig } from '../../agents/config.js';
import type * as responses from './responses.js';

const BYTES = 'application/octet-stream';
const CONVERSION = { io: 'input', unrepresentable: 'any' } as const;

type Named = keyof typeof responses;

/** What a route says of itself. */
interface Operation {
  id: string;
  summary: string;
  query?: z.ZodObject;
  body?: z.ZodType | 'bytes';
  /** A JSON body, server-sent events that each hold such JSON, or a body of that media type. */
  gives: Named | { events: Named } | { mediaType: string };
}

interface Route {
  method: string;
  path: string;
  operation?: Operation;
}

export function described(operation: Operation): RouteShorthandOptions {
  return { config: { operation } };
}

/** It describes the routes under `/api` that are added after it. It holds nothing of one service, so anyone may read it. */
export function serveOpenApi(app: FastifyInstance, { network }: ServiceConfig): void {
  const base = `${app.prefix.replace(/\/$/, '')}/api`;
  const routes: Route[] = [];
  let content: Promise<object> | undefined;
  app.get('/api/openapi.json', async () => {
    content ??= describe(routes);
    const url = network.publicUrl ? `${network.publicUrl}/api` : base;
    const info = { title: 'Holdpoint', version: '1' };
    return { openapi: '3.1.0', info, servers: [{ url }], ...(await content) };
  });
  app.addHook('onRoute', ({ method, url, config }) => {
    if (method === 'HEAD' || !url.startsWith(`${base}/`)) return;
    const { operation } = Object(config);
    routes.push({ method: `${method}`.toLowerCase(), path: url.slice(base.length), operation });
  });
}

async function describe(routes: Route[]): Promise<object> {
  const registry = z.registry<{ id: string }>();
  for (const [id, schema] of Object.entries(await import('./responses.js'))) {
    registry.add(schema, { id });
  }
  const { schemas } = z.toJSONSchema(registry, { ...CONVERSION, uri: (id) => refTo(id).$ref });
  const paths: Record<string, object> = {};
  for (const route of routes) {
    const path = route.path.replace(/:(\w+)/g, '{$1}');
    paths[path] = { ...paths[path], [route.method]: operationOf(route) };
  }
  return {
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
      schemas: Object.fromEntries(Object.entries(schemas).map(([id, each]) => [id, bare(each)])),
    },
  };
}

function operationOf({ path, operation }: Route): object {
  if (!operation) return {};
  const { id, summary, query = z.object(), body, gives } = operation;
  const inPath = [...path.matchAll(/:(\w+)/g)].map(([, name]) => ({
    name,
    in: 'path',
    required: true,
    schema: { type: 'string' },
  }));
  const inQuery = Object.entries(query.shape).map(([name, schema]) => ({
    name,
    in: 'query',
    required: isRequired(schema),
    // A query is all text, so what it is read as says more than what it is sent as.
    schema: bare(z.toJSONSchema(schema, { ...CONVERSION, io: 'output' })),
  }));
  const requestBody =
    body === 'bytes'
      ? { required: true, content: { [BYTES]: {} } }
      : body && {
          required: isRequired(body),
          content: asJson(bare(z.toJSONSchema(body, CONVERSION))),
        };
  return {
    operationId: id,
    summary,
    parameters: [...inPath, ...inQuery],
    requestBody,
    responses: {
      200: successOf(gives),
      default: { description: 'A failure.', content: asJson(refTo('ApiError')) },
    },
  };
}

function successOf(gives: Operation['gives']): object {
  if (typeof gives === 'string') return { description: 'Done.', content: asJson(refTo(gives)) };
  if ('mediaType' in gives) return { description: 'Done.', content: { [gives.mediaType]: {} } };
  return {
    description: 'Server-sent events. The schema is that of the JSON in the data of each.',
    content: { 'text/event-stream': { schema: refTo(gives.events) } },
  };
}

function isRequired(schema: z.ZodType): boolean {
  return !schema.safeParse(undefined).success;
}

function asJson(schema: object): object {
  return { 'application/json': { schema } };
}

function refTo(name: string): { $ref: string } {
  return { $ref: `#/components/schemas/${name}` };
}

/** Within the document, a schema has neither a dialect nor an id of its own. */
function bare({ $schema: _, $id: __, ...schema }: Record<string, unknown>): object {
  return schema;
}
