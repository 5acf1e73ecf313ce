/** The mail server, through nodemailer, which is loaded only by a service that uses it. */

import type { Transporter } from 'nodemailer';
import type { EmailTarget } from '../../agents/config.js';
import { isLoopback } from '../../lib/loopback.js';

const TIMEOUT_MS = 15_000;

/** Each mail has a connection of its own. */
export async function connectSmtp({ smtpUrl }: EmailTarget): Promise<Transporter> {
  const { createTransport } = await import('nodemailer');
  const url = new URL(smtpUrl);
  // A mail holds a credential, so it leaves this machine unencrypted only if the URL says so.
  if (!isLoopback(url.hostname) && !url.searchParams.has('requireTLS')) {
    url.searchParams.set('requireTLS', 'true');
  }
  return createTransport({
    url: url.href,
    connectionTimeout: TIMEOUT_MS,
    greetingTimeout: TIMEOUT_MS,
    socketTimeout: 2 * TIMEOUT_MS,
    disableFileAccess: true,
    disableUrlAccess: true,
  });
}

/** `cause` is fit for history and logs: the server's own words may quote an address or the mail. */
export function smtpFailureOf(thrown: unknown): { cause: string; final: boolean } {
  const { code, responseCode, command, name } = Object(thrown);
  if (!responseCode) {
    return { cause: `the mail server could not be reached (${code ?? name})`, final: false };
  }
  const [step] = /^[A-Z]+( FROM| TO)?/.exec(command) ?? ['the mail'];
  // A refused password or sender is the manifest's fault, which a deploy can mend.
  const isOfThisMail = step === 'RCPT TO' || step === 'DATA';
  return {
    cause: `the mail server answered ${responseCode} to ${step}`,
    final: responseCode >= 500 && isOfThisMail,
  };
}
