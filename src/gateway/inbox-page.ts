import { readdir, readFile } from 'node:fs/promises';
import { extname } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { FastifyInstance } from 'fastify';
import { LINK_PAGE } from '../core/links.js';

/** Where scripts/build-inbox.mjs puts the page. */
const BUILT = new URL('../../inbox/', import.meta.url);

const VIEWS = [
  '/inbox',
  '/inbox/',
  '/inbox/new',
  '/inbox/audit',
  '/inbox/insights',
  '/inbox/schedules',
  '/inbox/tasks/:id',
  LINK_PAGE,
];

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "font-src 'self'",
    // A task's images and PDFs are fetched by the page, and shown from memory.
    "img-src 'self' blob:",
    'frame-src blob:',
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join('; '),
  'cross-origin-opener-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'x-frame-options': 'DENY',
  'x-robots-tag': 'noindex',
};

const MEDIA_TYPES: Record<string, string> = {
  '.css': 'text/css; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.woff2': 'font/woff2',
};

interface Built {
  html: string;
  assets: Map<string, { plain: Buffer; gzipped: Buffer }>;
}

/** The same files for everyone: whatever fetches a link to a task learns and decides nothing. */
export async function inboxPage(app: FastifyInstance): Promise<void> {
  let built: Built | undefined;
  app.addHook('onRequest', async (_, reply) => void reply.headers(HEADERS));

  // Addresses are relative, so that a proxy may put the gateway under a path.
  app.get('/', ({ url }, reply) => {
    const last = url.split('?')[0]?.split('/').at(-1);
    return reply.redirect(last ? `./${last}/inbox` : 'inbox');
  });

  for (const view of VIEWS) {
    const root = '../'.repeat(view.split('/').length - 2);
    app.get(view, async (_, reply) => {
      built ??= await readBuilt();
      reply.type('text/html; charset=utf-8').header('cache-control', 'no-cache');
      return built.html.replaceAll('="assets/', `="${root}inbox/assets/`);
    });
  }

  app.get<{ Params: { name: string } }>('/inbox/assets/:name', async (request, reply) => {
    built ??= await readBuilt();
    const { name } = request.params;
    const asset = built.assets.get(name);
    if (!asset) return reply.callNotFound();
    reply.headers({
      'content-type': MEDIA_TYPES[extname(name)],
      'cache-control': 'public, max-age=31536000, immutable',
      vary: 'accept-encoding',
    });
    if (!request.headers['accept-encoding']?.includes('gzip')) return asset.plain;
    return reply.header('content-encoding', 'gzip').send(asset.gzipped);
  });
}

async function readBuilt(): Promise<Built> {
  const assets: Built['assets'] = new Map();
  for (const name of await readdir(new URL('assets', BUILT))) {
    const plain = await readFile(new URL(`assets/${name}`, BUILT));
    assets.set(name, { plain, gzipped: await promisify(gzip)(plain) });
  }
  return { html: await readFile(new URL('index.html', BUILT), 'utf8'), assets };
}
