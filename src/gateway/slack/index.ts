/** The ways in from Slack: signed posts to `/slack/events`, and Socket Mode. */

import { createHmac, timingSafeEqual } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { SlackAppTarget } from '../../agents/config.js';
import {
  clientOptions,
  connectSlack,
  failureOf,
  SILENT,
  slackAppsIn,
} from '../../channels/slack/api.js';
import { sendFailure } from '../api/errors.js';
import { digestOf } from '../auth/authenticator.js';
import { AccessError } from '../auth/errors.js';
import { type InteractionDeps, Interactions } from './interactions.js';
import { parseJson } from './payload.js';

/** As Slack advises. Within this time, a post that is played again is a repeat. */
const FRESH_SECS = 5 * 60;
const LONGEST_PAUSE_MS = 60_000;
const PATIENT_RETRIES = 3;

export interface SlackApps {
  /** Those that Slack posts to. */
  signed: { secret: string; interactions: Interactions }[];
  /** Resolves once the sockets have closed, and what was acknowledged has been done. */
  closed(): Promise<unknown>;
}

/** Connects those in Socket Mode, and keeps them connected. A Slack that is down holds nothing up. */
export async function openSlackApps(given: Omit<InteractionDeps, 'track'>): Promise<SlackApps> {
  const underWay = new Set<Promise<unknown>>();
  function track(work: Promise<unknown>): void {
    const tracked = work
      .catch((err) => given.log.error({ err }, 'An interaction from Slack failed'))
      .finally(() => underWay.delete(tracked));
    underWay.add(tracked);
  }
  const deps = { ...given, track };

  // Receivers may share an app. Every agent has the same ones.
  const receivers = slackAppsIn(deps.service.agents[0]?.notifications ?? []);
  const apps = new Map(receivers.map((app) => [app.appToken ?? app.signingSecret, app]));
  const signed: SlackApps['signed'] = [];
  for (const app of apps.values()) {
    const clients = {
      prompt: await connectSlack(app),
      patient: await connectSlack(app, PATIENT_RETRIES),
    };
    const interactions = new Interactions(clients, deps);
    // This spares the first click the wait. If it fails, that click asks again.
    interactions.workspace().catch(() => {});
    if (app.signingSecret) signed.push({ secret: app.signingSecret, interactions });
    else track(stayConnected(app, interactions, deps));
  }
  return {
    signed,
    async closed() {
      while (underWay.size > 0) await Promise.all(underWay);
    },
  };
}

export async function slackRoutes(
  app: FastifyInstance,
  { signed }: Pick<SlackApps, 'signed'>,
): Promise<void> {
  if (signed.length === 0) return;
  // The signature is of the body's very bytes.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_, body, done) => done(null, body));

  app.post<{ Body?: Buffer }>(
    '/slack/events',
    { errorHandler: sendFailure },
    async (request, reply) => {
      const form = new URLSearchParams(request.body?.toString());
      // Slack checks the certificate like this now and then, with no signature.
      if (form.has('ssl_check')) return reply.send();
      const sender = signed.find(({ secret }) => isSigned(request, secret));
      if (!sender)
        throw new AccessError(401, 'The request was not signed by Slack in the last five minutes.');
      return reply.send(await sender.interactions.hear(parseJson(form.get('payload') ?? '')));
    },
  );
}

function isSigned({ headers, body }: FastifyRequest<{ Body?: Buffer }>, secret: string): boolean {
  const { 'x-slack-request-timestamp': time, 'x-slack-signature': signature } = headers;
  const isFresh = Math.abs(Date.now() / 1000 - Number(time)) <= FRESH_SECS;
  const expected = createHmac('sha256', secret)
    .update(`v0:${time}:`)
    .update(body ?? '')
    .digest('hex');
  return timingSafeEqual(digestOf(`v0=${expected}`), digestOf(String(signature))) && isFresh;
}

/** The client's own reconnecting ends the process when Slack cannot be reached, as when a laptop sleeps. */
async function stayConnected(
  app: SlackAppTarget & { name: string },
  interactions: Interactions,
  { closing, log, track }: InteractionDeps,
): Promise<void> {
  const { SocketModeClient } = await import('@slack/socket-mode');
  for (let pause = 0; !closing.aborted; ) {
    const socket = new SocketModeClient({
      appToken: app.appToken as string,
      autoReconnectEnabled: false,
      clientOptions: clientOptions(app),
      logger: SILENT,
    });
    socket.on('interactive', ({ body, ack }) => track(interactions.hear(body).then(ack)));
    const lost = new Promise((resolve) => socket.once('disconnected', resolve));
    const disconnect = (): unknown => socket.disconnect();
    closing.addEventListener('abort', disconnect);
    const began = Date.now();
    let asked = 0;
    try {
      await socket.start();
      log.info({ receiver: app.name }, 'Connected to Slack');
      await lost;
    } catch (error) {
      const { cause, retryAfterMs = 0 } = failureOf(error);
      asked = retryAfterMs;
      if (!closing.aborted) log.warn({ receiver: app.name, cause }, 'Could not connect to Slack');
    }
    closing.removeEventListener('abort', disconnect);
    // Slack ends a connection every few hours, and then expects the next at once.
    pause = Date.now() - began > LONGEST_PAUSE_MS ? 0 : Math.min(2 * pause + 250, LONGEST_PAUSE_MS);
    await sleep(Math.max(pause, asked), undefined, { signal: closing }).catch(() => {});
  }
}
