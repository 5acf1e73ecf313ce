import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Webhook } from 'standardwebhooks';
import type { Random } from './random.js';

export interface Delivery {
  /** The `webhook-id`, which a repeat must share. */
  id: string;
  /** Such as `task.started`, `input.requested rnd_1` or `input.answered rnd_1 pay`. */
  event: string;
}

export interface Receiver {
  url: string;
  secret: string;
  /** By task, in order of arrival. Only those that were answered 200 count. */
  webhooks: Map<string, Delivery[]>;
  /** By task: the state that each push told of. */
  pushes: Map<string, string[]>;
}

/**
 * Takes signed webhooks at `/webhook` and A2A pushes at `/push`, and answers one in twenty with a 503.
 * At `/job` it is the outside job of a tool that waits.
 */
export async function startReceiver(random: Random): Promise<Receiver> {
  const secret = `whsec_${randomBytes(32).toString('base64')}`;
  const webhooks = new Map<string, Delivery[]>();
  const pushes = new Map<string, string[]>();

  function takeWebhook(body: string, headers: Record<string, string>): void {
    new Webhook(secret).verify(body, headers);
    const { type, data } = JSON.parse(body);
    const key = type === 'input.answered' ? data.round.requests[0].key : undefined;
    const event = [type, data.round?.roundId, key].filter(Boolean).join(' ');
    append(webhooks, data.taskId, { id: headers['webhook-id'] as string, event });
  }

  function takePush(body: string): void {
    const { task, statusUpdate = task } = JSON.parse(body);
    if (!statusUpdate) return;
    append(pushes, statusUpdate.taskId ?? statusUpdate.id, statusUpdate.status.state);
  }

  /** It calls back until that is acknowledged, and then once more. */
  async function runJob(body: string): Promise<void> {
    const { callbackUrl, receipt } = JSON.parse(body);
    const headers = { 'content-type': 'application/json' };
    const callback = { method: 'POST', headers, body: JSON.stringify({ receipt }) };
    for (let heard = 0; heard < 2; ) {
      await sleep(random.below(1500));
      const response = await fetch(callbackUrl, callback).catch(() => undefined);
      await response?.body?.cancel();
      if (response && response.status !== 503) heard++;
    }
  }

  const server = createServer(async (request, response) => {
    try {
      const body = await text(request);
      if (request.url === '/job') void runJob(body);
      else if (random.chance(0.05)) response.statusCode = 503;
      else if (request.url === '/push') takePush(body);
      else takeWebhook(body, request.headers as Record<string, string>);
    } catch {
      response.statusCode = 400;
    }
    response.end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, secret, webhooks, pushes };
}

export function append<T>(lists: Map<string, T[]>, key: string, item: T): void {
  lists.set(key, [...(lists.get(key) ?? []), item]);
}
