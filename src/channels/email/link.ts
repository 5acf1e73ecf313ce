/** The link in an email: one person's credential for one request. Nothing stores it. */

import type { Contact } from '../../agents/people.js';
import { LINK_PAGE } from '../../core/links.js';
import type { Keyring } from '../../lib/keyring.js';
import type { Pin } from '../card.js';

/** Whom the link was sent to. It works only while that credential has that address. */
export type Link = Pin & Pick<Contact, 'credential' | 'address'>;

/**
 * The token is the address's fragment, which a browser sends to no server and puts in no referrer. It
 * ends in a letter or a digit, so that a mail program takes all of it for the link.
 */
export function linkTo(base: string, link: Link, keyring: Keyring): string {
  const { credential, address, taskId, createdAt, roundId, key } = link;
  const plain = Buffer.from(JSON.stringify([credential, address, createdAt, roundId, key]));
  const { keyId, data } = keyring.encrypt(plain, scopeOf(taskId));
  return `${base}${LINK_PAGE}#${taskId}.${Buffer.from(data).toString('base64url')}.${keyId}`;
}

/** `undefined` for a token that this service did not make. */
export function readLink(token: string, keyring: Keyring): Link | undefined {
  const [taskId = '', data = '', keyId = ''] = token.split('.');
  try {
    const plain = keyring.decrypt({ keyId, data: Buffer.from(data, 'base64url') }, scopeOf(taskId));
    if (!plain) return undefined;
    const [credential, address, createdAt, roundId, key] = JSON.parse(plain.toString());
    return { credential, address, taskId, createdAt, roundId, key };
  } catch {
    return undefined;
  }
}

function scopeOf(taskId: string): string {
  return `email link to ${taskId}`;
}
