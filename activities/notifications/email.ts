/** Mail to those who may decide. A link is made here, as the mail is sent, and so never enters history. */

import type { EmailTarget, Network } from '../../src/agents/config.js';
import { type Contact, contactsOf } from '../../src/agents/people.js';
import { pinOf } from '../../src/channels/card.js';
import { linkTo } from '../../src/channels/email/link.js';
import { emailOf } from '../../src/channels/email/message.js';
import { connectSmtp, smtpFailureOf } from '../../src/channels/email/smtp.js';
import { whyNotHere } from '../../src/core/access.js';
import { taskLink } from '../../src/core/links.js';
import type { Keyring } from '../../src/lib/keyring.js';
import type { Failure } from './post.js';
import type { Delivery, Destination, Posted } from './requests.js';

interface Dependencies {
  name: string;
  network: Network;
  keyring: Keyring;
  publicUrl(): Promise<string | undefined>;
}

export function emailDestinations(target: EmailTarget, dependencies: Dependencies): Destination[] {
  const { name, network, keyring, publicUrl } = dependencies;
  // It is the same for every attempt, so that a mailbox can drop a repeat.
  const messageIdOf = (id: string): string => `<${id}@${/[^@]+?(?=>?$)/.exec(target.from)?.[0]}>`;

  /** With `first`, it is a reminder, in the thread of that mail. */
  async function send(
    to: Contact,
    { id, asked }: Delivery,
    first?: Posted,
  ): Promise<Failure | undefined> {
    const base = await publicUrl();
    if (!base) return { cause: 'a mail needs a link, so network.public_url must be set' };
    const personal = target.link === 'request' && !whyNotHere(asked.request, 'email');
    const link = personal
      ? linkTo(base, { ...pinOf(asked), ...to }, keyring)
      : taskLink(base, asked.task.taskId);
    const thread = first && messageIdOf(first.id);
    try {
      const transport = await connectSmtp(target);
      await transport.sendMail({
        from: target.from,
        to: { name: '', address: to.address },
        messageId: messageIdOf(id),
        inReplyTo: thread,
        references: thread,
        // No absence notice is to quote the link back to the sender's mailbox.
        headers: { 'Auto-Submitted': 'auto-generated', 'X-Auto-Response-Suppress': 'All' },
        ...emailOf(asked, { link, personal, reminder: first !== undefined }),
      });
      transport.close();
      return undefined;
    } catch (error) {
      return smtpFailureOf(error);
    }
  }

  return contactsOf(network, 'email').map((contact) => ({
    type: 'email',
    name: `${name} (${contact.credential})`,
    address: contact.address,
    contact,
    post: async (delivery) => (await send(contact, delivery)) ?? { id: delivery.id },
    remind: (delivery, first) => send(contact, delivery, first),
  }));
}
