import type { FastifyInstance } from 'fastify';
import type { Config } from '../../manifest/config.js';
import { hashId } from '../../tasks/ids.js';
import { agentCard } from './card.js';
import { askedVersion } from './http.js';
import { legacyCard } from './legacy/card.js';

const MAX_AGE_SECS = 300;

/** The card needs no token, since it is what tells a client how to get one. */
export function serveCard(app: FastifyInstance, config: Config): void {
  // The manifest is read once, so the card is as old as the process.
  const lastModified = new Date().toUTCString();

  app.get('/.well-known/agent-card.json', async (request, reply) => {
    const current = agentCard(config, request.host);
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
