import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { NOTICE_PARAMETER, type SignInFailure } from '../../../core/sign-in.js';
import { AccessError } from '../errors.js';
import {
  type Attempt,
  authorizationUrl,
  newAttempt,
  type OidcClient,
  redeem,
} from './code-flow.js';
import type { SignInDeps } from './index.js';
import { CookieTooLarge, isForwardedHttps, SealedCookie } from './sealed-cookie.js';
import type { Sessions } from './sessions.js';

const CALLBACK = '/inbox/oidc/callback';

/** Each tab of a browser has its own attempt. This many fit in a cookie. */
const ATTEMPTS = 8;

/** A view of the inbox, as a path below it. Nothing else is returned to. */
const view = z
  .string()
  .regex(/^(\/(tasks\/[\w-]{1,64}|new|audit|insights|schedules))?(\?agent=[\w.%-]{1,120})?$/)
  .catch('');

const text = z.string().catch('');
const startQuery = z.object({ view, account: text });
const callbackQuery = z.object({ state: text, code: text, error: text });

/** Signing in at the identity provider. The browser carries the attempt there and back. */
export async function oidcSignIn(
  app: FastifyInstance,
  deps: SignInDeps & { sessions: Sessions; client: OidcClient },
): Promise<void> {
  const { config, sessions, client } = deps;
  const pending = new SealedCookie<Attempt[]>(deps, {
    purpose: 'sign-ins',
    lifetimeSecs: 600,
    // The provider's redirect is a navigation from another site.
    sameSite: 'lax',
  });
  app.addHook('onRequest', async (_, reply) => void reply.header('cache-control', 'no-store'));

  app.get('/inbox/oidc/start', async (request, reply) => {
    const { view, account } = startQuery.parse(request.query);
    const attempt = newAttempt(Buffer.from(view).toString('base64url'));
    try {
      const url = await authorizationUrl(client, attempt, {
        callback: callbackUrl(request),
        chooseAccount: account === 'other',
      });
      pending.write(reply, [attempt, ...(pending.read(request.headers) ?? [])].slice(0, ATTEMPTS));
      return reply.redirect(url.href);
    } catch (error) {
      return returnTo(reply, view, failureOf(error, reply));
    }
  });

  app.get(CALLBACK, async (request, reply) => {
    const { state, code, error } = callbackQuery.parse(request.query);
    const back = view.parse(Buffer.from(state.split('.')[0] ?? '', 'base64url').toString());
    const attempts = pending.read(request.headers) ?? [];
    const attempt = attempts.find((each) => each.state === state);
    if (!attempt) return returnTo(reply, back, 'stale');
    const others = attempts.filter((each) => each !== attempt);
    if (others.length > 0) pending.write(reply, others);
    else pending.clear(reply);

    if (!code) {
      request.log.warn({ error }, 'The identity provider refused a sign-in');
      return returnTo(reply, back, 'denied');
    }
    try {
      const answer = callbackUrl(request);
      answer.search = new URL(request.url, answer).search;
      sessions.beginAs(reply, await redeem(client, attempt, { answer, log: request.log }));
      return returnTo(reply, back);
    } catch (error) {
      return returnTo(reply, back, failureOf(error, reply));
    }
  });

  function callbackUrl({ headers, host }: FastifyRequest): URL {
    const own = `${isForwardedHttps(headers) ? 'https' : 'http'}://${host}${app.prefix}`;
    return new URL((config.network.publicUrl ?? own).replace(/\/$/, '') + CALLBACK);
  }
}

function returnTo(reply: FastifyReply, view: string, failure?: SignInFailure): FastifyReply {
  const notice = failure ? `${view.includes('?') ? '&' : '?'}${NOTICE_PARAMETER}=${failure}` : '';
  return reply.redirect(`../../inbox${view}${notice}`);
}

function failureOf(error: unknown, { log }: FastifyReply): SignInFailure {
  log.warn({ err: error }, 'A sign-in by OIDC failed');
  if (error instanceof CookieTooLarge) return 'too-large';
  const isDown = (each: unknown): boolean => each instanceof AccessError && each.statusCode === 503;
  return isDown(error) || isDown((error as Error).cause) ? 'unavailable' : 'invalid';
}
