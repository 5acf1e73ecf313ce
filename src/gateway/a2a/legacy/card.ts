import type { AgentCard, SecurityScheme } from '../card.js';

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
