import { Webhook } from 'standardwebhooks';
import { UserError } from '../../src/core/errors.js';
import type { Event } from './events.js';
import type { Format, Notice } from './receiver.js';

/** Standard Webhooks. Each attempt is signed with its own time, since receivers refuse old ones. */
export function webhookFormat(secret: string, name: string): Format {
  const signer = signerOf(secret, name);
  return (notice) => {
    const now = new Date();
    const body = JSON.stringify(payloadOf(notice));
    const headers = {
      'content-type': 'application/json',
      'webhook-id': notice.id,
      'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
      'webhook-signature': signer.sign(notice.id, now, body),
    };
    return { headers, body };
  };
}

function signerOf(secret: string, name: string): Webhook {
  try {
    return new Webhook(secret);
  } catch {
    throw new UserError(
      `${name}.secret is not base64, as Standard Webhooks demands. Make one with: echo whsec_$(openssl rand -base64 32)`,
    );
  }
}

function payloadOf({ event, task, agent, link }: Notice): object {
  const { type, at, by, outcome, ...details }: Event & { by?: object; outcome?: object } = event;
  const { taskId, contextId, title, caller, metadata, parentId, chain } = task;
  const startedBy = { caller: caller.id, callerName: caller.name, callerEmail: caller.email };
  const about = {
    taskId,
    contextId,
    agent,
    title,
    ...startedBy,
    url: link,
    metadata,
    parentId,
    chain,
  };
  return { type, timestamp: at, data: { ...about, ...by, ...outcome, ...details } };
}
