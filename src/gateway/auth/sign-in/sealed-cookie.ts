import { createHash } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { parse, serialize } from 'cookie';
import type { FastifyReply } from 'fastify';
import type { Config } from '../../../agents/config.js';
import type { Json } from '../../../core/json.js';
import { SIGN_IN_FAILURES } from '../../../core/sign-in.js';
import type { Keyring } from '../../../lib/keyring.js';
import { AccessError } from '../errors.js';

/** A cookie of another format does not open, and its holder signs in again. */
const COOKIE_FORMAT = 1;

/** Browsers drop a longer cookie without a word. */
const MAX_BYTES = 4096;

export class CookieTooLarge extends AccessError {
  constructor() {
    super(403, SIGN_IN_FAILURES['too-large']);
  }
}

export interface CookieTerms {
  purpose: string;
  lifetimeSecs: number;
  sameSite: 'strict' | 'lax';
}

export interface Opened<T> {
  value: T;
  until: number;
}

/** A value that the browser keeps for the gateway, and can neither read, change nor keep longer. */
export class SealedCookie<T> {
  readonly #keyring: Keyring;
  readonly #terms: CookieTerms;
  readonly #name: string;
  readonly #scope: string;
  readonly #alwaysSecure: boolean;

  constructor(
    { config, keyring }: { config: Pick<Config, 'name' | 'network'>; keyring: Keyring },
    terms: CookieTerms,
  ) {
    this.#keyring = keyring;
    this.#terms = terms;
    // Agents on the ports of one host share its cookies.
    const agent = createHash('sha256').update(config.name).digest('hex').slice(0, 12);
    this.#name = `holdpoint-${terms.purpose}-${agent}`;
    this.#scope = `${this.#name} ${COOKIE_FORMAT}`;
    this.#alwaysSecure = /^https:/i.test(config.network.publicUrl ?? '');
  }

  /** `undefined` if it is absent, has expired, or was not sealed for this agent and purpose. */
  read(headers: IncomingHttpHeaders): T | undefined {
    return this.open(headers)?.value;
  }

  /** Like `read`, with the time at which it expires. */
  open(headers: IncomingHttpHeaders): Opened<T> | undefined {
    const sealed = parse(headers.cookie ?? '')[this.#formFor(headers).name];
    try {
      const opened = this.#keyring.open(sealed ?? '', this.#scope) as unknown as Opened<T>;
      return Date.now() < opened.until ? opened : undefined;
    } catch {
      return undefined;
    }
  }

  write(reply: FastifyReply, value: T): void {
    const { lifetimeSecs } = this.#terms;
    const until = Date.now() + lifetimeSecs * 1000;
    this.#set(
      reply,
      this.#keyring.seal({ value: value as Json, until }, this.#scope),
      lifetimeSecs,
    );
  }

  clear(reply: FastifyReply): void {
    this.#set(reply, '', 0);
  }

  #set(reply: FastifyReply, text: string, maxAge: number): void {
    const { name, secure } = this.#formFor(reply.request.headers);
    const { sameSite } = this.#terms;
    const cookie = serialize(name, text, { path: '/', httpOnly: true, secure, sameSite, maxAge });
    if (cookie.length > MAX_BYTES) throw new CookieTooLarge();
    reply.header('set-cookie', cookie);
  }

  /** The prefix keeps a sibling subdomain from planting a session of its own. */
  #formFor(headers: IncomingHttpHeaders): { name: string; secure: boolean } {
    const secure = this.#alwaysSecure || isForwardedHttps(headers);
    return { name: secure ? `__Host-${this.#name}` : this.#name, secure };
  }
}

export function isForwardedHttps(headers: IncomingHttpHeaders): boolean {
  return /^https/i.test(String(headers['x-forwarded-proto']));
}
