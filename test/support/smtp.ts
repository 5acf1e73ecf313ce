import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { type ParsedMail, simpleParser } from 'mailparser';
import { SMTPServer } from 'smtp-server';

export type Mail = ParsedMail & {
  /** Whom the server was told to deliver it to, whatever its headers say. */
  recipients: string[];
  /** The last link in its text. */
  link: string;
};

/** A mail server on loopback that demands a password. It needs no test runner. */
export async function startSmtp() {
  const [user, password] = ['holdpoint', 'made/up:pass@word'];
  const mails: Mail[] = [];
  /** By address: the codes with which its next mails are refused. */
  const refusals = new Map<string, number[]>();
  const server = new SMTPServer({
    disabledCommands: ['STARTTLS'],
    allowInsecureAuth: true,
    disableReverseLookup: true,
    closeTimeout: 100,
    onAuth(given, _, done) {
      if (given.username === user && given.password === password) done(null, { user });
      else done(new Error('Wrong user or password'));
    },
    onRcptTo({ address }, _, done) {
      const responseCode = refusals.get(address)?.shift();
      done(responseCode && Object.assign(new Error(`Not for ${address}`), { responseCode }));
    },
    onData(stream, { envelope }, done) {
      simpleParser(stream).then((mail) => {
        const recipients = envelope.rcptTo.map(({ address }) => address);
        mails.push({ ...mail, recipients, link: mail.text.match(/^http\S+$/gm)?.at(-1) });
        done();
      }, done);
    },
  }).on('error', () => {});
  const listening = server.listen(0, '127.0.0.1');
  await once(listening, 'listening');
  const { port } = listening.address() as AddressInfo;
  return {
    url: `smtp://${user}:${encodeURIComponent(password)}@127.0.0.1:${port}`,
    mails,
    about: (taskId: string, to?: string) =>
      mails.filter((mail) => mail.text.includes(taskId) && (!to || mail.recipients.includes(to))),
    refuse: (address: string, ...codes: number[]) => void refusals.set(address, codes),
    close: () => new Promise<void>((resolve) => server.close(resolve)),
  };
}
