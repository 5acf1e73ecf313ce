import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import type { SignInOptions } from '../../../core/sign-in.js';
import { TaskError } from '../../../tasks/errors.js';
import { sendFailure } from '../../api/errors.js';
import { parse } from '../../schemas.js';
import { AccessError } from '../errors.js';
import { refuseForged, type Sessions } from './sessions.js';

const signIn = z.strictObject({ token: z.string().trim() });

/** Tells the page how to sign in. With `sessions`, it also signs in with a token, and signs out. */
export async function tokenSignIn(
  app: FastifyInstance,
  {
    sessions,
    options,
    publicUrl,
  }: { sessions?: Sessions; options: SignInOptions; publicUrl?: string },
): Promise<void> {
  app.addHook('onRequest', async ({ headers }, reply) => {
    reply.header('cache-control', 'no-store');
    refuseForged(headers, publicUrl);
  });
  app.setErrorHandler(sendFailure);

  app.get('/inbox/sign-in', async () => options);
  if (!sessions) return;

  app.post('/inbox/sign-in', async ({ body }, reply) => {
    const { token } = parse(signIn, body, 'body');
    if (!token) throw new TaskError('invalid', 'Enter your access token.');
    await sessions.beginWithToken(reply, token).catch(inPlainWords);
    return {};
  });

  app.post('/inbox/sign-out', async (_, reply) => {
    await sessions.end(reply);
    return {};
  });
}

/** The API's refusals speak of headers, claims and settings. These are for someone at a form. */
function inPlainWords(error: unknown): never {
  if (!(error instanceof AccessError)) throw error;
  const { statusCode, headers } = error;
  const messages: Record<number, string> = {
    401: 'The token is not valid. Check that you copied all of it, and that it has not expired.',
    429: `There have been too many attempts. Try again in ${headers['retry-after']} s.`,
  };
  throw new AccessError(statusCode, messages[statusCode] ?? error.message, {
    headers,
    cause: error,
  });
}
