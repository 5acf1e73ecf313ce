import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { createAgent } from '../support/agent.js';
import { serve } from '../support/http.js';

/** Holds a folder for each release, with its `state.tgz` and what its callers knew. */
export const RELEASES = join(import.meta.dirname, 'releases');

/** The agent of the folder `agent`, with a retention under which no task expires by the date. */
export async function createUpgradedAgent() {
  // The stack trace of a failed delivery would leave the checkout's path in a recorded folder.
  const env = { HOLDPOINT_RETENTION_DAYS: '36500', NODE_OPTIONS: '--stack-trace-limit=0' };
  const agent = await createAgent({ embedded: true, env });
  await cp(join(import.meta.dirname, 'agent'), agent.dir, { recursive: true });
  return agent;
}

/** The manifest's webhook. It keeps the events that it takes, and takes none while it is `down`. */
export async function startWebhook() {
  const webhook = { down: false, refused: 0, events: [] };
  await serve(async (request, response) => {
    const event = await json(request);
    if (webhook.down) webhook.refused++;
    else webhook.events.push(event);
    response.writeHead(webhook.down ? 503 : 200).end();
  }, 24617);
  return webhook;
}
