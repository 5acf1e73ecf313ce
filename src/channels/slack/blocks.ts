/**
 * Slack's blocks. What a user or a model wrote goes into rich text, whose `text` elements Slack never
 * reads as markup, or into `plain_text` with Slack's three control characters escaped.
 */

import type { KnownBlock, PlainTextElement, RichTextBlock, RichTextElement } from '@slack/web-api';
import { spellInvisible } from '../../core/invisible.js';
import { oneLine } from '../../core/text.js';
import { type Card, utc } from '../card.js';

/** Slack's documented limits, in characters or items. */
export const MAX = {
  label: 75,
  confirmation: 300,
  inputLabel: 2000,
  buttonValue: 2000,
  input: 3000,
  options: 100,
  dialogBlocks: 100,
} as const;

/** All that a message is made of. `text` is what a phone's notification shows. */
export interface Message {
  text: string;
  blocks: KnownBlock[];
}

type Part = RichTextBlock['elements'][number];

export function escaped(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

/** On one line, and cut to `max` as it is once escaped. */
export function plain(text: string, max: number = MAX.label): PlainTextElement {
  const line = escaped(spellInvisible(oneLine(text, max)));
  const cut = (): string => `${line.slice(0, max - 1).replace(/&\w*$|[\ud800-\udbff]$/, '')}…`;
  return { type: 'plain_text', text: (line.length > max ? cut() : line) || '…', emoji: false };
}

/** Whether `plain` would show all of the text, as it is. */
export function fitsLabel(text: string): boolean {
  return plain(text).text === escaped(text);
}

export function bold(text: string): RichTextElement {
  return { type: 'text', text, style: { bold: true } };
}

export function paragraph(...pieces: (string | RichTextElement)[]): Part {
  const elements = pieces
    .filter(Boolean)
    .map((text): RichTextElement => (typeof text === 'string' ? { type: 'text', text } : text));
  return { type: 'rich_text_section', elements };
}

export function verbatim(text: string): Part {
  return { type: 'rich_text_preformatted', elements: [{ type: 'text', text }] };
}

/** Slack refuses a part that is empty. */
export function richText(...parts: Part[]): RichTextBlock {
  return { type: 'rich_text', elements: parts.filter(({ elements }) => elements.length > 0) };
}

export function inboxLink(url: string | undefined): KnownBlock[] {
  return url ? [richText(paragraph({ type: 'link', url, text: 'Open in the inbox' }))] : [];
}

/** What is asked, and all that goes with it. A block for each part sets them apart. */
export function contentOf({ prompt, warnings, quotes }: Card): KnownBlock[] {
  return [
    ...(prompt ? [richText(paragraph(prompt))] : []),
    ...warnings.map((warning) => richText(paragraph(bold(warning)))),
    ...quotes.map(({ label, text }) => richText(paragraph(bold(label)), verbatim(text))),
  ];
}

export function factsOf({ facts }: Pick<Card, 'facts'>): KnownBlock[] {
  const lines = facts.flatMap(({ label, text, at }, index): (string | RichTextElement)[] => [
    index > 0 ? '\n' : '',
    bold(`${label}: `),
    text,
    ...(at ? [dateOf(at), '.'] : []),
  ]);
  return lines.length > 0 ? [richText(paragraph(...lines))] : [];
}

/** Slack shows it in each reader's own zone. */
function dateOf(at: string): RichTextElement {
  const timestamp = Math.floor(Date.parse(at) / 1000);
  return { type: 'date', timestamp, format: '{date_short} at {time}', fallback: utc(at) };
}

/** For a text that no one decides by. */
export function shortened(text: string): string {
  return text.length > MAX.input ? `${text.slice(0, MAX.input).toWellFormed()}… (cut short)` : text;
}

/** A few sentences, and perhaps a link to the inbox. */
export function note(text: string, link?: string): Message {
  const shown = shortened(spellInvisible(text));
  return { text: plain(text, 300).text, blocks: [richText(paragraph(shown)), ...inboxLink(link)] };
}
