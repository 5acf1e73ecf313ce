/** Slack's Web API, through its own client, which is loaded only by a service that uses it. */

import type { Logger as SlackLogger, WebClient, WebClientOptions } from '@slack/web-api';
import type { Notification, SlackAppTarget } from '../../agents/config.js';

const TIMEOUT_MS = 15_000;

/** Keeps Slack from making a mention, a link or a preview of anything in a message. */
export const AS_TEXT = {
  mrkdwn: false,
  parse: 'none',
  link_names: false,
  unfurl_links: false,
  unfurl_media: false,
} as const;

/** The libraries would print to the console. Their failures are thrown too, and told from there. */
export const SILENT = {
  ...Object.fromEntries(
    ['debug', 'info', 'warn', 'error', 'setLevel', 'setName'].map((method) => [method, () => {}]),
  ),
  getLevel: () => 'error',
} as unknown as SlackLogger;

export function slackAppsIn(notifications: Notification[]): (SlackAppTarget & { name: string })[] {
  return notifications.flatMap(({ target }, index) =>
    target.type === 'slack-app' ? { ...target, name: `notifications[${index}].slack` } : [],
  );
}

/** A call is tried once, unless `retries` says otherwise. */
export function clientOptions({ apiUrl }: SlackAppTarget, retries = 0): WebClientOptions {
  return {
    slackApiUrl: apiUrl,
    timeout: TIMEOUT_MS,
    retryConfig: { retries },
    rejectRateLimitedCalls: retries === 0,
  };
}

export async function connectSlack(app: SlackAppTarget, retries = 0): Promise<WebClient> {
  const { WebClient } = await import('@slack/web-api');
  return new WebClient(app.botToken, { ...clientOptions(app, retries), logger: SILENT });
}

export interface SlackFailure {
  /** Fit for history and logs: it holds no token, and nothing of a message. */
  cause: string;
  /** Slack's name for the error, if it answered `ok: false`. */
  error?: string;
  retryAfterMs?: number;
}

export function failureOf(thrown: unknown): SlackFailure {
  const { data, retryAfter, statusCode, original, name } = Object(thrown);
  if (typeof retryAfter === 'number') {
    return { cause: 'Slack answered HTTP 429', retryAfterMs: retryAfter * 1000 };
  }
  if (statusCode) return { cause: `Slack answered HTTP ${statusCode}` };
  if (data) {
    // A proxy's page would be here in place of a name.
    const error = /^\w{1,60}$/.test(data.error) ? String(data.error) : 'an_unreadable_response';
    return { cause: `Slack answered ${error}`, error };
  }
  // A socket that closes before its greeting gives no error at all.
  const why = original?.cause?.code ?? original?.name ?? name ?? 'the socket closed';
  return { cause: `Slack could not be reached (${why})` };
}
