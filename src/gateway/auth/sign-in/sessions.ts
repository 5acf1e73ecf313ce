import type { IncomingHttpHeaders } from 'node:http';
import type { FastifyReply } from 'fastify';
import { encodeName } from '../../../core/access.js';
import type { Caller } from '../../../core/caller.js';
import { canonical } from '../../../core/json.js';
import { INBOX_HEADER, SHOWN_HEADER } from '../../../core/sign-in.js';
import type { Keyring } from '../../../lib/keyring.js';
import type { People } from '../../../record/people.js';
import type { Authenticator, Identity, IncomingCall } from '../authenticator.js';
import { AccessError, invalidToken } from '../errors.js';
import { throttled } from '../throttle.js';
import type { SignInDeps } from './index.js';
import { type Opened, SealedCookie } from './sealed-cookie.js';

const LIFETIME_SECS = 12 * 3600;

type Session =
  /** Checked anew on each request, so a changed or removed credential ends the session. */
  | { token: string }
  /** `provider` is a digest of the `oidc` settings under which the caller signed in. */
  | { caller: Caller; provider: string };

/** A session lives in its cookie, so every gateway with the same key honours it. The record knows those that have ended. */
export class Sessions {
  /** Takes a session wherever the request brings no `Authorization`. */
  readonly authenticator: Authenticator;
  readonly #tokens: Authenticator;
  readonly #cookie: SealedCookie<Session>;
  readonly #people: People;
  readonly #keyring: Keyring;
  readonly #providers: string[];
  readonly #publicUrl: string | undefined;

  constructor(deps: SignInDeps) {
    const { config, authenticator, keyring } = deps;
    const { authentication, limits, publicUrl } = config.network;
    this.#tokens = authenticator;
    this.#people = deps.people;
    this.#keyring = keyring;
    this.#providers = keyring.digests(canonical(authentication?.oidc ?? null));
    this.#publicUrl = publicUrl;
    this.#cookie = new SealedCookie(deps, {
      purpose: 'session',
      lifetimeSecs: LIFETIME_SECS,
      sameSite: 'strict',
    });
    const bySession = throttled({ required: true, authenticate: this.#resume }, limits);
    this.authenticator = {
      ...authenticator,
      authenticate: (incoming) =>
        (incoming.headers.authorization ? authenticator : bySession).authenticate(incoming),
    };
  }

  /** Throws an `AccessError` if the token is not valid. */
  async beginWithToken(reply: FastifyReply, token: string): Promise<void> {
    await this.#holderOf(token, reply.request.ip);
    this.#cookie.write(reply, { token });
  }

  beginAs(reply: FastifyReply, caller: Caller): void {
    this.#cookie.write(reply, { caller, provider: this.#providers[0] as string });
  }

  /** If the record cannot be told, this throws and leaves the cookie, so that its holder can try again. */
  async end(reply: FastifyReply): Promise<void> {
    const session = this.#cookie.open(reply.request.headers);
    if (session) await this.#people.endSession(this.#idsOf(session), session.until);
    this.#cookie.clear(reply);
  }

  readonly #resume = async ({ headers, ip }: IncomingCall): Promise<Identity> => {
    const session = this.#cookie.open(headers);
    if (!session) return this.#tokens.authenticate({ headers, ip });
    refuseForged(headers, this.#publicUrl);
    if (await this.#people.hasSessionEnded(this.#idsOf(session))) throw ended();
    const identity = await this.#identityOf(session.value, ip);
    refuseUnshown(headers, identity.caller);
    return identity;
  };

  async #identityOf(session: Session, ip: string): Promise<Identity> {
    if ('token' in session) return this.#holderOf(session.token, ip);
    if (this.#providers.includes(session.provider)) return { caller: session.caller };
    throw ended();
  }

  /** One under each key. They go by what the cookie holds, since its text can be spelled in several ways. */
  #idsOf(session: Opened<Session>): string[] {
    return this.#keyring.digests(canonical(session));
  }

  #holderOf(token: string, ip: string): Promise<Identity> {
    return this.#tokens.authenticate({ headers: { authorization: `Bearer ${token}` }, ip });
  }
}

function ended(): AccessError {
  return invalidToken('The session has ended. Sign in again.');
}

/** Throws unless the inbox's own page made the request. */
export function refuseForged(headers: IncomingHttpHeaders, publicUrl: string | undefined): void {
  if (headers[INBOX_HEADER] && isSameOrigin(headers, publicUrl)) return;
  throw new AccessError(403, "Refused a request that did not come from the inbox's own page.");
}

/** Throws if the page that made the request shows someone else than the session now names. */
export function refuseUnshown(headers: IncomingHttpHeaders, caller: Caller): void {
  const shown = headers[SHOWN_HEADER];
  if (shown === undefined || shown === encodeName(caller.id)) return;
  throw invalidToken('Someone else has signed in from this browser, so nothing was done.');
}

/** Browsers send `Sec-Fetch-Site` only over https and to loopback, and `Origin` on every write. */
function isSameOrigin(headers: IncomingHttpHeaders, publicUrl = ''): boolean {
  const { origin, host, 'sec-fetch-site': site } = headers;
  if (site) return site === 'same-origin';
  if (origin === undefined) return true;
  const from = URL.parse(origin)?.host;
  return !!from && [host, URL.parse(publicUrl)?.host].includes(from);
}
