/** The keys for deciding in Slack and by email, and the rules that tie them together. */

import { z } from 'zod';
import { isObject } from '../../core/json.js';
import type { EmailTarget, SlackAppTarget } from '../config.js';
import type { Field } from './field.js';
import type { Report } from './report.js';
import {
  flag,
  matching,
  oneOf,
  readFlag,
  secret,
  section,
  secureUrl,
  text,
  url,
} from './values.js';

/** No space, comma, quote or bracket, so that it is one address wherever it is put. */
const ADDRESS = String.raw`[^\s@<>()[\],;:"\\/]+@[^\s@<>()[\],;:"\\/]+`;

/** `unset` is what stands for a variable that this process does not need. */
function shaped(pattern: string, wanted: string) {
  return matching(new RegExp(`^(?:${pattern}|unset)$`), wanted);
}

const SUBJECT = "the subject of the person's sign-in, or false";

/** The keys of a credential that say where else its holder is known. */
export const contact = {
  slack: shaped('[UW][A-Z\\d]{2,}', 'a Slack member ID, such as U024BE7LH')
    .optional()
    .describe("Its holder's Slack member ID."),
  email: shaped(ADDRESS, 'one email address').optional().describe("Its holder's email address."),
  oidc: z
    .preprocess(
      (typed) => (typeof typed === 'string' && readFlag(typed) === false ? false : typed),
      z.union([z.literal(false, SUBJECT), matching(/^[^\0]{1,256}$/, SUBJECT)], SUBJECT),
    )
    .optional()
    .describe('The subject under which its holder signs in, or false if they never do.'),
};

export const slack = section({
  webhook_url: url
    .optional()
    .describe('An incoming webhook, whose messages only link to the inbox.'),
  bot_token: secret.describe('The bot token of your Slack app, for messages with buttons.'),
  signing_secret: secret.describe('Verifies what Slack posts to /slack/events.'),
  app_token: secret.describe('Connects over Socket Mode, which needs no public address.'),
  channel: shaped('[CG][A-Z\\d]{2,}', "a channel's ID, such as C0123ABCD, and not its name")
    .optional()
    .describe('The channel to post in.'),
  direct: flag.optional().describe('Sends direct messages to those who may decide.'),
  api_url: secureUrl.optional().describe("Slack's API, for a proxy or GovSlack."),
});

export const email = section({
  smtp_url: text
    .refine(
      (typed) =>
        typed === 'unset' ||
        (/^smtps?:\/\/[^/?#]+\/?(\?[^#]*)?$/i.test(typed) && URL.canParse(typed)),
      'a URL such as smtps://user:password@mail.example.com, with any / ? or # in the password percent-encoded',
    )
    .describe('The mail server.'),
  from: shaped(
    `${ADDRESS}|[^<>\\r\\n]+<${ADDRESS}>`,
    'an address, such as holdpoint@example.com or Holdpoint <holdpoint@example.com>',
  ).describe('The sender.'),
  link: oneOf('request', 'sign-in')
    .default('request')
    .describe(
      'request: a link that opens that one request. sign-in: an ordinary link to the inbox.',
    ),
});

export function toSlackApp(given: z.output<typeof slack>): SlackAppTarget {
  return {
    type: 'slack-app',
    botToken: given.bot_token ?? '',
    signingSecret: given.signing_secret,
    appToken: given.app_token,
    socketMode: 'app_token' in given,
    channel: given.channel,
    apiUrl: given.api_url,
  };
}

export function toEmail({ smtp_url, from, link }: z.output<typeof email>): EmailTarget {
  return { type: 'email', smtpUrl: smtp_url, from, link };
}

/** With OIDC, a credential that does not say who it is could let one person count twice. */
export function checkContacts(authentication: Field, report: Report): void {
  const hasOidc = report.mentions(authentication.at('oidc'));
  for (const credential of authentication.find('credentials.*')) {
    const oidc = credential.at('oidc');
    const isReached = ['slack', 'email'].some((key) => credential.at(key).given);
    if (hasOidc && isReached && !report.mentions(oidc)) {
      report.refuse(
        oidc,
        'is missing, so one person could count twice towards a quorum. Give the subject under which they sign in, or false if they never do.',
      );
    }
    // What such a credential may do, and may not decide, goes by its own name.
    const forPrograms = ['delegate', 'may_ask', 'mayAsk'].map((key) => credential.at(key));
    const program = forPrograms.find(
      (key) => key.given && key.value !== false && readFlag(key.text) !== false,
    );
    if (program && isSubject(oidc)) report.refuseBoth(program, oidc);
    if (!hasOidc && isSubject(oidc)) {
      report.refuse(
        oidc,
        'names a signed-in person, but authentication has no oidc. Add that, or remove this.',
      );
    }
  }
}

export function isSubject({ text }: Field): boolean {
  return text !== undefined && readFlag(text) !== false;
}

export function checkReceiver(notification: Field, report: Report): void {
  const receivers = ['webhook', 'slack', 'email'].map((key) => notification.at(key));
  const [first, ...others] = receivers.filter(({ given }) => given);
  for (const other of others) report.refuseBoth(first as Field, other);
  if (!receivers.some((receiver) => report.mentions(receiver))) {
    report.refuse(notification, 'needs either webhook or slack, or else email.');
  }
  if (isObject(notification.at('slack').value)) checkSlack(notification.at('slack'), report);

  if (!notification.at('email').given && !isDirect(notification.at('slack'))) return;
  for (const event of notification.find('events.*')) {
    if (!/^(task|comment)\./.test(event.word ?? '')) continue;
    report.refuse(
      event,
      'is about no request, and this receiver writes only to those who may decide one. Send it to a channel or a webhook.',
    );
  }
}

function isDirect(slack: Field): boolean {
  const { value, text } = slack.at('direct');
  return value === true || readFlag(text) === true;
}

function checkSlack(slack: Field, report: Report): void {
  // In code, the keys are in camel case.
  const spell = (key: string): string =>
    slack.line ? key : key.replace(/_(.)/, (_, letter: string) => letter.toUpperCase());
  const at = (key: string): Field => slack.at(spell(key));
  const has = (key: string): boolean => report.mentions(at(key));

  if (has('webhook_url')) {
    for (const key of [
      'bot_token',
      'signing_secret',
      'app_token',
      'channel',
      'direct',
      'api_url',
    ]) {
      report.refuseBoth(at('webhook_url'), at(key));
    }
    return;
  }
  if (!has('bot_token')) {
    const isApp = slack.children.some(({ given }) => given);
    const [wanted, other] = isApp ? ['bot_token', 'webhook_url'] : ['webhook_url', 'bot_token'];
    report.refuse(at(wanted), `is missing. Give it, or ${spell(other)}.`);
    return;
  }
  report.refuseBoth(at('signing_secret'), at('app_token'));
  if (isDirect(slack)) report.refuseBoth(at('direct'), at('channel'));
  else if (!has('channel')) {
    report.refuse(at('channel'), "is missing. Give a channel's ID, or set direct to true.");
  }
  if (!has('signing_secret') && !has('app_token')) {
    report.refuse(
      at('signing_secret'),
      `is missing, so no click could be heard. Give it, or ${spell('app_token')} for Socket Mode.`,
    );
  }
}
