/** What `doctor` asks of Slack and of a mail server. It sends no message. */

import type { EmailTarget, Network, SlackAppTarget } from '../agents/config.js';
import { contactsOf } from '../agents/people.js';
import { connectSmtp, smtpFailureOf } from '../channels/email/smtp.js';
import { connectSlack, failureOf } from '../channels/slack/api.js';
import { UserError } from '../core/errors.js';
import { listed } from '../core/text.js';

interface Context {
  /** The receiver's place in the manifest. */
  name: string;
  network: Network;
  warn(message: string): void;
}

const INVITE = 'Check its ID, and type /invite there to add the app.';

export async function checkSlack(app: SlackAppTarget, context: Context): Promise<string> {
  const { name, network, warn } = context;
  const people = peopleOn('slack', context);
  if (!app.socketMode && !network.publicUrl?.startsWith('https:')) {
    warn(
      `${name}: Slack posts clicks only to a public https:// address. Set network.public_url, or use app_token for Socket Mode.`,
    );
  }
  const failing = (key: string, advice: string) => (thrown: unknown) => {
    const { cause, error } = failureOf(thrown);
    throw new UserError(`${name}.slack.${key}: ${cause}.${error ? ` ${advice}` : ''}`);
  };

  const slack = await connectSlack(app);
  const { team, user, response_metadata } = await slack.auth
    .test()
    .catch(
      failing('bot_token', "Copy the Bot User OAuth Token from the app's OAuth & Permissions."),
    );
  const { scopes } = response_metadata ?? {};
  if (scopes && !scopes.includes('chat:write')) {
    throw new UserError(
      `${name}.slack.bot_token lacks the scope chat:write. Add it, and install the app again.`,
    );
  }
  if (app.appToken) {
    const asApp = await connectSlack({ ...app, botToken: app.appToken });
    await asApp.apps.connections
      .open()
      .catch(failing('app_token', 'Make an app-level token with the scope connections:write.'));
  }

  let where = 'in direct messages';
  if (app.channel) {
    const { channel } = await slack.conversations.info({ channel: app.channel }).catch((thrown) => {
      const isScope = failureOf(thrown).error === 'missing_scope';
      return failing(
        'channel',
        isScope ? 'Give the app channels:read and groups:read.' : INVITE,
      )(thrown);
    });
    where = `in #${channel?.name}`;
    if (channel?.is_archived)
      throw new UserError(`${name}.slack.channel: #${channel.name} is archived.`);
    if (!channel?.is_member) {
      throw new UserError(
        `${name}.slack.channel: the app is not a member of #${channel?.name}. ${INVITE}`,
      );
    }
  }
  const clicks = app.socketMode
    ? 'over Socket Mode'
    : 'at /slack/events, whose secret was not tried';
  return `${user} of ${team} posts ${where}, and hears ${people} ${clicks}`;
}

export async function checkEmail(target: EmailTarget, context: Context): Promise<string> {
  const { name, network, warn } = context;
  const people = peopleOn('email', context);
  if (!network.publicUrl) {
    warn(`${name}: with no network.public_url, links in mails open only on this machine.`);
  }
  const transport = await connectSmtp(target);
  await transport.verify().catch((thrown: unknown) => {
    throw new UserError(`${name}.email.smtp_url: ${smtpFailureOf(thrown).cause}.`);
  });
  transport.close();
  return `${new URL(target.smtpUrl).host} takes the connection, for mail to ${people}`;
}

function peopleOn(channel: 'slack' | 'email', { name, network, warn }: Context): string {
  const names = contactsOf(network, channel).map(({ credential }) => credential);
  if (names.length > 0) return listed(names, 'and');
  warn(
    `${name}: no one can decide there. Give a credential under network.authentication the key ${channel}.`,
  );
  return 'no one';
}
