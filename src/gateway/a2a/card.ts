import type { FastifyInstance } from 'fastify';
import type { Authentication, Config, ToolArtifact } from '../../agents/config.js';
import { SHOWN_TYPES } from '../../core/files.js';
import { listed } from '../../core/text.js';
import { hashId } from '../../tasks/ids.js';
import { INPUT_EXTENSION } from '../../tasks/wire.js';
import { discoveryUrl } from '../auth/oidc.js';
import { askedVersion } from './http.js';

interface Interface {
  url: string;
  protocolBinding: 'JSONRPC' | 'HTTP+JSON' | 'GRPC';
  protocolVersion: string;
  /** What a client names in each request, to reach this agent among others at the address. */
  tenant?: string;
}

interface Skill {
  id: string;
  name: string;
  description: string;
  tags: string[];
}

export type SecurityScheme =
  | { httpAuthSecurityScheme: { scheme: string; description: string } }
  | { openIdConnectSecurityScheme: { openIdConnectUrl: string } };

export interface AgentCard {
  name: string;
  description: string;
  version: string;
  /** In order of preference, JSON-RPC first. */
  supportedInterfaces: [Interface, ...Interface[]];
  capabilities: {
    streaming: boolean;
    pushNotifications: boolean;
    extendedAgentCard: boolean;
    extensions: { uri: string; description: string; required: boolean }[];
  };
  securitySchemes?: Record<string, SecurityScheme>;
  /** Any one of them will do. */
  securityRequirements?: { schemes: Record<string, { list: string[] }> }[];
  defaultInputModes: string[];
  defaultOutputModes: string[];
  skills: Skill[];
}

interface CardOptions {
  /** Where the agent is served, below the gateway's address. */
  path?: string;
  /** In a host's app, which serves no gRPC. */
  mounted?: boolean;
  /** Where callers must sign in, only the extended card names the tools, and strangers cannot get it. */
  showsTools?: boolean;
}

/** The card, for a client that reached the gateway at `host`, which may end in a prefix. */
export function agentCard(config: Config, host: string, options: CardOptions = {}): AgentCard {
  const { name, version, description = `The agent ${name}.`, network, tools } = config;
  const { authentication, publicUrl } = network;
  return {
    name,
    description,
    version,
    supportedInterfaces: interfacesAt(publicUrl ?? `http://${host}`, name, options),
    capabilities: {
      streaming: true,
      pushNotifications: true,
      extendedAgentCard: authentication !== undefined,
      extensions: [
        {
          uri: INPUT_EXTENSION,
          description:
            'A pause is a round of keyed requests, answered with a data part or plain text.',
          required: false,
        },
      ],
    },
    ...(authentication && security(authentication)),
    defaultInputModes: ['text/plain', 'application/json', ...SHOWN_TYPES, 'text/csv'],
    defaultOutputModes: ['text/plain', 'application/json'],
    skills: [
      { id: name, name, description, tags: ['human-in-the-loop'] },
      ...(options.showsTools ? tools.map(skillOf) : []),
    ],
  };
}

function interfacesAt(
  gateway: string,
  tenant: string,
  { path = '', mounted }: CardOptions,
): AgentCard['supportedInterfaces'] {
  const url = gateway + path;
  const { protocol, hostname, port, pathname } = URL.parse(gateway) ?? {};
  const address = `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`;
  const grpc: Interface = {
    url: address,
    protocolBinding: 'GRPC',
    protocolVersion: '1.0',
    ...(path && { tenant }),
  };
  return [
    { url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' },
    { url, protocolBinding: 'HTTP+JSON', protocolVersion: '1.0' },
    // A gRPC address has no path, so it cannot name a gateway that a proxy serves under one.
    ...(pathname === '/' && !mounted ? [grpc] : []),
    { url, protocolBinding: 'JSONRPC', protocolVersion: '0.3' },
  ];
}

function security({
  oidc,
}: Authentication): Pick<AgentCard, 'securitySchemes' | 'securityRequirements'> {
  const description = "A token from this agent's operator.";
  const securitySchemes = {
    bearer: { httpAuthSecurityScheme: { scheme: 'Bearer', description } },
    ...(oidc && {
      oidc: { openIdConnectSecurityScheme: { openIdConnectUrl: discoveryUrl(oidc) } },
    }),
  };
  const names = Object.keys(securitySchemes);
  return {
    securitySchemes,
    securityRequirements: names.map((name) => ({ schemes: { [name]: { list: [] } } })),
  };
}

/** A gateway loads no tool, so this is only what the manifest says of the artifact. */
function skillOf(artifact: ToolArtifact): Skill {
  const skill = { id: `tools:${artifact.name}`, name: artifact.name };
  if (artifact.type === 'request-input') {
    return {
      ...skill,
      description: 'Asks a person, and waits for the answer.',
      tags: ['question'],
    };
  }
  const { name, tools, approval } = artifact;
  const uses =
    artifact.type === 'agent'
      ? `Delegates to ${name}.`
      : `Uses ${tools ? listed(tools, 'and') : `the tools of ${name}`}.`;
  if (!approval) return { ...skill, description: uses, tags: ['tool'] };
  const which = approval.only || approval.except ? 'Some calls wait' : 'Each call waits';
  return { ...skill, description: `${uses} ${which} for approval.`, tags: ['tool', 'approval'] };
}

/**
 * The card with 0.3's fields beside its own. A client that names no version may be of either, and
 * each passes over the other's fields.
 */
export function legacyCard(card: AgentCard): object {
  const { supportedInterfaces, capabilities, securitySchemes } = card;
  const schemes = Object.entries(securitySchemes ?? {});
  return {
    ...card,
    protocolVersion: '0.3.0',
    url: supportedInterfaces[0].url,
    preferredTransport: 'JSONRPC',
    supportsAuthenticatedExtendedCard: capabilities.extendedAgentCard,
    ...(securitySchemes && {
      securitySchemes: Object.fromEntries(
        schemes.map(([name, scheme]) => [name, { ...scheme, ...legacyScheme(scheme) }]),
      ),
      security: schemes.map(([name]) => ({ [name]: [] })),
    }),
  };
}

function legacyScheme(scheme: SecurityScheme): object {
  return 'httpAuthSecurityScheme' in scheme
    ? { type: 'http', ...scheme.httpAuthSecurityScheme }
    : { type: 'openIdConnect', ...scheme.openIdConnectSecurityScheme };
}

const MAX_AGE_SECS = 300;

/** The card needs no token, since it is what tells a client how to get one. */
export function serveCard(app: FastifyInstance, cardFor: (host: string) => AgentCard): void {
  // The manifest is read once, so the card is as old as the process.
  const lastModified = new Date().toUTCString();

  app.get('/.well-known/agent-card.json', async (request, reply) => {
    const current = cardFor(request.host);
    const isLegacy = /^0\./.test(String(askedVersion(request) || '0.3'));
    const card = isLegacy ? legacyCard(current) : current;
    const etag = `"${hashId('card', card)}"`;
    reply.headers({
      'cache-control': `public, max-age=${MAX_AGE_SECS}`,
      'last-modified': lastModified,
      etag,
      vary: 'A2A-Version',
    });
    const { 'if-none-match': tags, 'if-modified-since': since } = request.headers;
    const fresh = tags ? tags === '*' || tags.includes(etag) : since === lastModified;
    return fresh ? reply.code(304).send() : card;
  });
}
