/**
 * Slack's incoming webhooks. Whatever a user or a model wrote goes into `plain_text`, with Slack's
 * three control characters escaped. The link to the inbox is the only markup.
 */

import type { KnownBlock, PlainTextElement } from '@slack/web-api';
import { needOf } from '../../src/channels/card.js';
import { AS_TEXT } from '../../src/channels/slack/api.js';
import type { Message } from '../../src/channels/slack/blocks.js';
import { escaped } from '../../src/channels/slack/blocks.js';
import { displayActor, displayName } from '../../src/core/caller.js';
import { describeChain } from '../../src/core/delegation.js';
import { remoteNote, silenceText } from '../../src/core/plain-text.js';
import type { RoundRequest } from '../../src/core/round.js';
import { listed, oneLine } from '../../src/core/text.js';
import type { Format, Notice } from './receiver.js';

/** Slack takes 3,000 characters in a section, and 50 blocks. */
const SECTION_LENGTH = 3000;
const REQUESTS_SHOWN = 5;
const CUT = '… (cut short)';

/** Slack answers so to a malformed message, a ban, a revoked webhook and an archived channel. */
const FINAL_STATUSES = [400, 403, 404, 410];

export const slackFormat: Format = (notice) => ({
  headers: { 'content-type': 'application/json' },
  body: JSON.stringify({ ...eventMessage(notice), ...AS_TEXT }),
  finalStatuses: FINAL_STATUSES,
});

/** An event as a message with no buttons. */
export function eventMessage(notice: Notice): Message {
  const { event, task, link } = notice;
  const headline = headlineOf(notice);
  const context = [`Task: ${task.title}`, `Started by ${displayName(task.caller)}`, task.taskId];
  const blocks: KnownBlock[] = [
    ...[headline, ...detailsOf(notice)].filter((text) => text.trim()).map(section),
    { type: 'context', elements: context.map(plainText) },
    ...(link ? [linkTo(link)] : []),
  ];
  const first = 'round' in event ? event.round.requests[0]?.prompt : undefined;
  return { text: fitted(`${headline} ${oneLine(first ?? task.title, 150)}`), blocks };
}

function headlineOf({ event, task, agent: own }: Notice): string {
  const agent = describeChain(task) ?? own;
  if (event.type === 'task.started') return `${agent} started a task.`;
  if (event.type === 'comment.added') {
    return `${displayActor(event.by)} commented on a task of ${agent}.`;
  }
  if (event.type === 'task.ended') {
    const by = event.by ? ` by ${displayActor(event.by)}` : '';
    return `A task of ${agent} ended: ${event.outcome.state}${by}.`;
  }
  const needs = listed([...new Set(event.round.requests.map(needOf))], 'and');
  switch (event.type) {
    case 'input.requested':
      return `${agent} needs ${needs}.`;
    case 'input.reminded':
      return `${agent} still needs ${needs}.`;
    case 'input.escalated':
      return `Escalated to ${listed(event.roles, 'and')}: ${agent} still needs ${needs}.`;
    case 'input.expired':
      return `No one answered ${agent} in time.`;
    case 'input.withdrawn':
      return `${agent} was sent a new message, and no longer needs ${needs}.`;
    case 'input.answered':
      return `${displayActor(event.by)} answered ${agent}: ${event.response.action}.`;
  }
}

/** Answers, comments and responses stay in the inbox, which knows who may read them. A channel does not. */
function detailsOf({ event }: Notice): string[] {
  if (event.type === 'task.started' || event.type === 'comment.added') return [];
  if (event.type === 'task.ended') {
    return 'message' in event.outcome ? [event.outcome.message ?? ''] : [];
  }
  const { requests } = event.round;
  const open = !['input.answered', 'input.expired', 'input.withdrawn'].includes(event.type);
  const more = requests.length - REQUESTS_SHOWN;
  return [
    ...requests
      .slice(0, REQUESTS_SHOWN)
      .flatMap((request) => (open ? describe(request) : request.prompt)),
    ...(more > 0 ? [`And ${more} more.`] : []),
  ];
}

function describe(request: RoundRequest): string[] {
  const silence = request.expiresAt ? silenceText(request) : '';
  if (request.remote) return [remoteNote(request.remote), request.prompt, silence];
  if (request.kind !== 'approval') return [request.prompt, silence];
  const { prompt, reason, askedAgain = '', tool, args } = request;
  const warning = reason ? 'This call was cut off in mid-run, and may have taken effect.' : '';
  return [prompt, warning, askedAgain, `${tool} ${JSON.stringify(args)}`, silence];
}

function section(text: string): KnownBlock {
  return { type: 'section', text: plainText(text) };
}

function plainText(text: string): PlainTextElement {
  return { type: 'plain_text', text: fitted(text), emoji: false };
}

function linkTo(url: string): KnownBlock {
  const text = `<${fitted(url).replaceAll('|', '%7C')}|Open in the inbox>`;
  return { type: 'section', text: { type: 'mrkdwn', text, verbatim: true } };
}

/** Escaped, and cut to a section's length, though never inside an entity or a character. */
function fitted(text: string): string {
  const whole = escaped(text.slice(0, SECTION_LENGTH + 1));
  if (whole.length <= SECTION_LENGTH) return whole.toWellFormed();
  const start = whole.slice(0, SECTION_LENGTH - CUT.length).replace(/&\w*$|[\ud800-\udbff]$/, '');
  return start.toWellFormed() + CUT;
}
