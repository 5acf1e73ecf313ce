import { randomUUID } from 'node:crypto';
import { decodeJwt, exportJWK, generateKeyPair, SignJWT } from 'jose';
import { serve } from './http.js';

export interface ProviderOptions {
  /** The issuer's path. */
  path?: string;
  clientId?: string;
  /** The claims of an ID token. A person's other ones come from the userinfo endpoint. */
  idTokenClaims?: string[];
}

/** A real OpenID provider, `oidc-provider`, on loopback and with a key that it makes up. */
export async function startIdentityProvider(options: ProviderOptions = {}) {
  const { path = '', clientId = 'inbox', idTokenClaims = ['groups'] } = options;
  const { Provider } = await import('oidc-provider');
  const { privateKey } = await generateKeyPair('RS256', { extractable: true });
  const kid = randomUUID();
  const keys = [{ ...(await exportJWK(privateKey)), kid, alg: 'RS256', use: 'sig' }];
  const client = { client_id: clientId, client_secret: 'made up: 100%' };
  /** Those who can sign in: their claims, by `sub`. */
  const people = new Map<string, object>();
  /** Paths below the issuer's that answer 502. */
  const down = new Set<string>();
  /** Claims that are changed in each ID token on its way out, as no honest provider would. */
  const forged: { claims?: object; key?: CryptoKey } = {};
  const redirects: string[] = [];

  /** A valid bearer token, but for what `claims` changes. `undefined` leaves a claim out. */
  function sign(claims: object = {}, key = privateKey) {
    const exp = Math.floor(Date.now() / 1000) + 3600;
    return new SignJWT({ iss: issuer, aud: 'holdpoint', sub: 'user-a', exp, ...claims })
      .setProtectedHeader({ alg: 'RS256', kid })
      .sign(key);
  }

  function build() {
    const provider = new Provider(issuer, {
      clients: redirects.length > 0 ? [{ ...client, redirect_uris: redirects }] : [],
      jwks: { keys },
      routes: { jwks: '/keys', userinfo: '/userinfo' },
      cookies: { keys: [randomUUID()] },
      claims: {
        openid: ['sub', ...idTokenClaims],
        profile: ['name', 'preferred_username'],
        email: ['email', 'email_verified'],
      },
      pkce: { required: () => true },
      ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
      features: { devInteractions: { enabled: false } },
      interactions: { url: (_, { uid }) => `${path}/who/${uid}` },
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ ...people.get(sub), sub }) }),
      // The inbox is the organisation's own app, so no one is asked for consent.
      async loadExistingGrant({ oidc }) {
        const grant = new provider.Grant({ clientId, accountId: oidc.session.accountId });
        grant.addOIDCScope(oidc.params.scope);
        await grant.save();
        return grant;
      },
    });
    provider.use(async (context, next) => {
      if (context.path.startsWith('/who/')) return askWho(provider, context);
      await next();
      const { body } = context;
      if (forged.claims && body?.id_token)
        body.id_token = await sign({ ...decodeJwt(body.id_token), ...forged.claims }, forged.key);
    });
    return provider.callback();
  }

  /** The login page has a link for each person, and one to refuse. */
  async function askWho(provider, context) {
    const { as } = context.query;
    if (as === undefined) {
      const links = [...people.keys()].map((sub) => `<a href="?as=${sub}">I am ${sub}</a>`);
      context.body = `<!doctype html>${links.join('<br>')}`;
      return;
    }
    const result = people.has(as) ? { login: { accountId: as } } : { error: 'access_denied' };
    context.redirect(await provider.interactionResult(context.req, context.res, result));
  }

  let handle: ReturnType<typeof build> | undefined;
  const origin = await serve((request, response) => {
    const url = request.url.slice(path.replace(/\/$/, '').length);
    response.setHeader('connection', 'close');
    if (down.has(url)) return void response.writeHead(502).end();
    handle ??= build();
    handle(Object.assign(request, { originalUrl: request.url, url }), response);
  });
  const issuer = origin + path;

  return {
    /** The manifest's `oidc`. */
    oidc: { issuer, audience: 'holdpoint', roles_claim: 'groups' },
    /** What `oidc` gains for signing in to the inbox. */
    client,
    /** Registers the client with the callback of an agent's inbox. */
    register(agent: { url: string }) {
      redirects.push(`${agent.url}/inbox/oidc/callback`);
      handle = undefined;
    },
    people,
    down,
    forged,
    sign,
  };
}

export function bearer(token: string) {
  return { authorization: `Bearer ${token}` };
}
