/** A request as one Slack message, and the dialogs that its buttons open. */

import type { Button, KnownBlock, ModalView } from '@slack/web-api';
import { whyNotHere } from '../../core/access.js';
import { spellInvisible, spellOut } from '../../core/invisible.js';
import { jsonBytes } from '../../core/json.js';
import type { Comment } from '../../core/notes.js';
import { hasModel } from '../../core/outside.js';
import { describeAlways, describeEdit, fieldsOf, OWN_CLAIM } from '../../core/plain-text.js';
import { type RoundRequest, secretsOf } from '../../core/round.js';
import type { Task } from '../../core/task.js';
import { oneLine } from '../../core/text.js';
import { type Asked, type Card, cardOf, describeClosing, type Pin, pinOf } from '../card.js';
import {
  bold,
  contentOf,
  factsOf,
  fitsLabel,
  inboxLink,
  MAX,
  type Message,
  paragraph,
  plain,
  richText,
  shortened,
  verbatim,
} from './blocks.js';
import { dialogFields, inputOf, textInput } from './fields.js';

/**
 * Slack refuses a message whose blocks pass some 13,000 characters together, though it documents no such
 * limit. This is for what is asked, and leaves room for the names of approvers and for the link.
 */
const CONTENT_BYTES = 9000;
const OPTION_BUTTONS = 10;

/** The buttons that open a dialog. */
export const DIALOGS = ['reject', 'edit', 'respond', 'form', 'ask'] as const;
export type Dialog = (typeof DIALOGS)[number];

/** A button's `action_id`. */
export type Action = Dialog | 'approve' | 'always' | 'accept' | 'decline' | `option_${number}`;

/** Why the request can be decided only from a link, if so. No one decides what they cannot see whole. */
export function whyOnlyLinked(asked: Asked): string | undefined {
  const { request } = asked;
  const elsewhere = whyNotHere(request, 'slack');
  if (elsewhere) return elsewhere;
  if (request.from) return "It is a sub-agent's request, which has a message of its own.";
  if (secretsOf(request).length > 0)
    return 'It asks for a secret, which must not be typed in Slack.';
  if (request.kind === 'url')
    return 'The address may be meant for one person, so it is not shown here.';
  if ('preview' in request && request.preview?.file) return 'It comes with a file to look at.';

  // Approvals so far do not count, so that a request that fits at first goes on fitting.
  const fresh = { ...asked, request: { ...request, approvedBy: [] } };
  const fits =
    jsonBytes([...bodyOf(fresh), buttonsOf(fresh)]) <= CONTENT_BYTES &&
    packed(pinOf(asked)).length <= MAX.buttonValue &&
    (request.kind !== 'form' || dialogFields(request));
  return fits ? undefined : TOO_LARGE;
}

export const TOO_LARGE = 'It is too large to show here in full.';

/** `whyLinked` leaves out the buttons and all but the start of the request. */
export function openMessage(
  asked: Asked,
  link?: string,
  whyLinked = whyOnlyLinked(asked),
): Message {
  const card = cardOf(asked);
  const body: KnownBlock[] = whyLinked
    ? [
        ...startOf(card),
        ...factsOf({ facts: card.facts.filter(({ at, label }) => at || label === 'Approvals') }),
        richText(paragraph(spellInvisible(whyLinked))),
      ]
    : [...bodyOf(asked), { type: 'actions', elements: buttonsOf(asked) }];
  return framed(card, body, link);
}

export function closedMessage(
  asked: Asked,
  link?: string,
  whyLinked = whyOnlyLinked(asked),
): Message {
  const card = { ...cardOf(asked), headline: describeClosing(asked) };
  const context = `${asked.task.agent} · ${card.context}`;
  return framed({ ...card, context }, whyLinked ? startOf(card) : contentOf(card), link);
}

function framed({ headline, prompt, context }: Card, body: KnownBlock[], link?: string): Message {
  return {
    text: plain(`${headline.replace(/\.$/, '')}: ${oneLine(prompt, 150)}`, 500).text,
    blocks: [
      richText(paragraph(bold(headline))),
      ...body,
      ...inboxLink(link),
      { type: 'context', elements: [plain(context, 1000)] },
    ],
  };
}

function startOf({ prompt }: Card): KnownBlock[] {
  return prompt.trim() ? [richText(paragraph(oneLine(prompt, 300)))] : [];
}

function bodyOf(asked: Asked): KnownBlock[] {
  const { request } = asked;
  const card = cardOf(asked);
  const options = request.kind === 'question' ? (request.options ?? []) : [];
  const list = options.map((option, index) => `${index + 1}. ${spellInvisible(option)}`).join('\n');
  const isOnButtons = options.length <= OPTION_BUTTONS && options.every(fitsLabel);
  const isEditElsewhere =
    request.kind === 'approval' && request.decisions.includes('edit') && !isEditable(request);
  return [
    ...contentOf(card),
    ...(isOnButtons ? [] : [richText(paragraph(bold('Options')), verbatim(list))]),
    ...factsOf(card),
    ...(isEditElsewhere ? [richText(paragraph('To edit the call, open the inbox.'))] : []),
  ];
}

function isEditable(request: RoundRequest): boolean {
  return request.kind === 'approval' && (dialogFields(request)?.length ?? 0) > 0;
}

/** What may be done with the request in Slack, with each button's label. */
export function actionsOf({ task, request }: Asked): Map<Action, string> {
  const allows = (decision: string): boolean =>
    request.kind === 'approval' && request.decisions.some((each) => each === decision);
  const options = request.kind === 'question' ? (request.options ?? []) : [];
  const isNumbered = options.length > OPTION_BUTTONS || !options.every(fitsLabel);
  const hasFields = request.kind === 'form' && fieldsOf(request.schema).length > 0;
  const actions: ([Action, string] | false | undefined)[] = [
    allows('approve') && ['approve', 'Approve'],
    request.kind === 'approval' && request.standing && ['always', 'Approve, now and later'],
    allows('edit') && isEditable(request) && ['edit', 'Edit'],
    allows('reject') && ['reject', 'Reject'],
    allows('respond') && ['respond', 'Answer instead'],
    ...options
      .slice(0, OPTION_BUTTONS)
      .map((option, index): [Action, string] => [
        `option_${index}`,
        isNumbered ? `${index + 1}. ${option}` : option,
      ]),
    request.kind === 'question' && ['respond', options.length > 0 ? 'Another answer' : 'Answer'],
    request.kind === 'form' && (hasFields ? ['form', 'Fill in'] : ['accept', 'Accept']),
    request.kind !== 'approval' && ['decline', 'Decline'],
    hasModel(task) && ['ask', 'Ask the agent'],
  ];
  return new Map(actions.filter((action) => Array.isArray(action)));
}

/** JSON with none of the characters that Slack escapes or recodes in what it sends back. */
function packed(pin: Pin | DialogState): string {
  return JSON.stringify(pin).replace(/[&<>]|[^ -~]/g, spellOut);
}

function buttonsOf(asked: Asked): Button[] {
  const { request } = asked;
  const value = packed(pinOf(asked));
  return [...actionsOf(asked)].map(([action, label]) => ({
    type: 'button',
    action_id: action,
    text: plain(label),
    value,
    ...(['approve', 'form', 'accept'].includes(action) && { style: 'primary' as const }),
    ...(action === 'reject' && { style: 'danger' as const }),
    ...(action === 'always' &&
      request.kind === 'approval' && {
        confirm: {
          title: plain('Approve later calls too?'),
          text: plain(`${describeAlways(request)}.`, MAX.confirmation),
          confirm: plain('Approve'),
          deny: plain('Back'),
        },
      }),
  }));
}

/** It decides nothing, so a long one is cut. */
export function explanationMessage(
  { task, question, answer }: { task: Task; question: Comment; answer: Comment },
  link?: string,
): Message {
  const text = shortened(spellInvisible(answer.text));
  const asked = `You asked ${task.agent}: ${spellInvisible(oneLine(question.text, 300))}`;
  return {
    text: plain(`${task.agent} has answered your question.`, 300).text,
    blocks: [
      richText(paragraph(bold(asked))),
      richText(paragraph(text || '…')),
      ...inboxLink(link),
      ...(answer.failed ? [] : [{ type: 'context' as const, elements: [plain(OWN_CLAIM, 300)] }]),
    ],
  };
}

/** What a dialog remembers. `channel` is that of the message, where its reader can be told more. */
export interface DialogState extends Pin {
  channel: string;
}

/** It shows the request again, since it covers the message. */
export function dialogOf(asked: Asked, dialog: Dialog, channel: string): ModalView {
  const { title, submit, inputs } = partsOf(asked.request, dialog);
  return {
    type: 'modal',
    callback_id: dialog,
    private_metadata: packed({ ...pinOf(asked), channel }),
    title: plain(title),
    submit: plain(submit),
    close: plain('Back'),
    blocks: [...bodyOf(asked), ...inputs],
  };
}

function partsOf(
  request: RoundRequest,
  dialog: Dialog,
): { title: string; submit: string; inputs: KnownBlock[] } {
  const approval = request.kind === 'approval' ? request : undefined;
  const fields = 'schema' in request ? (dialogFields(request) ?? []).map(inputOf) : [];
  switch (dialog) {
    case 'reject': {
      const label = approval?.reason === 'budget' ? 'Reason' : 'Reason for the agent';
      return { title: 'Reject', submit: 'Reject', inputs: [textInput(label, { optional: true })] };
    }
    case 'respond': {
      const label = approval ? 'What the agent is told in place of the result' : 'Your answer';
      const submit = approval ? 'Send without running' : 'Send';
      return { title: 'Answer', submit, inputs: [textInput(label)] };
    }
    case 'ask': {
      const hint = plain('This decides nothing. The answer comes in a direct message.');
      const inputs = [{ ...textInput('Your question about this request'), hint }];
      return { title: 'Ask the agent', submit: 'Ask', inputs };
    }
    case 'form':
      return { title: 'Fill in', submit: 'Send', inputs: fields };
    case 'edit': {
      const inputs = [...fields, richText(paragraph(describeEdit(request)))];
      return { title: 'Edit the arguments', submit: 'Approve with changes', inputs };
    }
  }
}

/** A dialog that only tells something. */
export function noticeOf({ blocks }: Message): ModalView {
  return { type: 'modal', title: plain('Holdpoint'), close: plain('Close'), blocks };
}
