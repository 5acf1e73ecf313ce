import { createHash } from 'node:crypto';
import { serve } from '../support/http.js';

export interface FakeRelease {
  tag: string;
  draft?: boolean;
  prerelease?: boolean;
  /** `served` takes the place of `bytes` in the download, and `cutAt` breaks the connection. */
  assets: Record<string, Buffer | { bytes: Buffer; served?: Buffer; cutAt?: number }>;
}

export interface FakeRepository {
  /** Newest first. */
  releases?: FakeRelease[];
  /** Makes it private. */
  token?: string;
  movedTo?: string;
  /** Every request gets this. */
  fault?: { status: number; headers?: object; message: string };
  /** Its `Link` headers point to the download host. */
  linksElsewhere?: boolean;
}

/** GitHub's releases API, under Enterprise Server's path, and a second host that serves the files. */
export async function startGitHub(repositories: Record<string, FakeRepository>) {
  const requests: { host: 'api' | 'files'; path: string; token?: string }[] = [];
  const assets = [];
  const tokenOf = ({ headers }) => headers.authorization?.replace(/^(bearer|token) /i, '');

  const files = await serve((request, response) => {
    requests.push({ host: 'files', path: request.url, token: tokenOf(request) });
    const asset = assets[request.url.slice(1)];
    if (!asset) return response.writeHead(200, { 'content-type': 'application/json' }).end('[]');
    const { bytes, served = bytes, cutAt } = asset;
    response.writeHead(200, { 'content-length': served.length });
    if (cutAt) response.write(served.subarray(0, cutAt), () => response.destroy());
    else response.end(served);
  });

  function describe({ tag, draft = false, prerelease = false, assets: own }: FakeRelease) {
    const listed = Object.entries(own).map(([name, given]) => {
      const asset = Buffer.isBuffer(given) ? { bytes: given } : given;
      const digest = `sha256:${createHash('sha256').update(asset.bytes).digest('hex')}`;
      return { id: assets.push(asset) - 1, name, size: asset.bytes.length, digest };
    });
    return { tag_name: tag, draft, prerelease, assets: listed };
  }

  const api = await serve((request, response) => {
    const token = tokenOf(request);
    const { pathname, searchParams, search } = new URL(request.url, api);
    requests.push({ host: 'api', path: request.url, token });
    const send = (status: number, body: unknown, headers = {}) =>
      response
        .writeHead(status, { 'content-type': 'application/json; charset=utf-8', ...headers })
        .end(JSON.stringify(body));
    const notFound = () => send(404, { message: 'Not Found' });

    if (!request.headers['user-agent']) return send(403, { message: 'A User-Agent is required.' });
    if (token && !Object.values(repositories).some((each) => each.token === token)) {
      return send(401, { message: 'Bad credentials' });
    }
    const [, name, rest] = /^\/api\/v3\/repos\/([^/]+\/[^/]+)\/releases(.*)$/.exec(pathname) ?? [];
    const repository = repositories[name];
    if (!repository || (repository.token && repository.token !== token)) return notFound();
    const { releases = [], fault, movedTo, linksElsewhere } = repository;
    if (fault) return send(fault.status, { message: fault.message }, fault.headers);
    if (movedTo) {
      const location = `${api}/api/v3/repos/${movedTo}/releases${rest}${search}`;
      return send(301, { message: 'Moved Permanently' }, { location });
    }

    if (rest.startsWith('/assets/')) {
      if (request.headers.accept !== 'application/octet-stream') return send(200, { id: 1 });
      return response.writeHead(302, { location: `${files}/${rest.split('/')[2]}` }).end();
    }
    if (rest) {
      const release = releases.find(({ tag, draft, prerelease }) =>
        rest === '/latest' ? !draft && !prerelease : rest === `/tags/${encodeURIComponent(tag)}`,
      );
      return release && !release.draft ? send(200, describe(release)) : notFound();
    }
    const size = Math.min(Number(searchParams.get('per_page') ?? 30), 100);
    const page = Number(searchParams.get('page') ?? 1);
    const next = `${linksElsewhere ? files : api}${pathname}?per_page=${size}&page=${page + 1}`;
    const link = page * size < releases.length ? { link: `<${next}>; rel="next"` } : {};
    return send(200, releases.slice((page - 1) * size, page * size).map(describe), link);
  });

  return { url: `${api}/api/v3`, requests };
}
