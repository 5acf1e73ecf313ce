/** A request as an email, in plain text and in HTML. It decides nothing, so a long text is cut. */

import { oneLine } from '../../core/text.js';
import { type Asked, type Card, cardOf, utc } from '../card.js';

const TEXT_LENGTH = 4000;

export interface Invitation {
  link: string;
  /** Whoever has the link can answer as the recipient. */
  personal: boolean;
  reminder: boolean;
}

export function emailOf(
  asked: Asked,
  invitation: Invitation,
): { subject: string; text: string; html: string } {
  const card = shortened(cardOf(asked));
  const subject = `${card.headline}: ${oneLine(card.prompt, 100)}`;
  const { link, personal, reminder } = invitation;
  const ending = {
    link,
    action: personal ? 'Review and decide' : 'Open in the inbox',
    caution: personal
      ? 'Do not forward this email. Whoever has its link can answer this one request in your name. Opening it decides nothing.'
      : 'Opening the link decides nothing.',
  };
  return {
    subject: reminder ? `Reminder: ${subject}` : subject,
    text: textOf(card, ending),
    html: htmlOf(card, ending),
  };
}

type Ending = Record<'link' | 'action' | 'caution', string>;

function shortened(card: Card): Card {
  const cut = (text: string): string =>
    text.length > TEXT_LENGTH
      ? `${text.slice(0, TEXT_LENGTH).toWellFormed()}\n… (cut short; the link shows all of it)`
      : text;
  return {
    ...card,
    prompt: cut(card.prompt),
    quotes: card.quotes.map(({ label, text }) => ({ label, text: cut(text) })),
    facts: card.facts.map(({ label, text, at }) => ({
      label,
      text: at ? `${text}${utc(at)}.` : cut(text),
    })),
  };
}

/** What others wrote is indented, so that none of it can pass for the line with the link. */
function textOf(card: Card, { link, action, caution }: Ending): string {
  const indented = (text: string): string => text.replace(/^/gm, '    ');
  const paragraphs = [
    `${card.headline}:\n\n${indented(card.prompt)}`,
    ...card.warnings,
    ...card.quotes.map(({ label, text }) => `${label}:\n\n${indented(text)}`),
    card.facts.map(({ label, text }) => `${label}: ${indented(text).trimStart()}`).join('\n'),
    `${action}:\n${link}`,
    caution,
    card.context,
  ];
  return `${paragraphs.filter(Boolean).join('\n\n')}\n`;
}

/** Mail programs drop style sheets, so each element carries its own. */
const WRAP = 'white-space:pre-wrap;overflow-wrap:anywhere;word-break:break-word';
const STYLES = {
  body: 'margin:0;padding:16px;background:#f4f4f5;color:#18181b;font:16px/1.5 -apple-system,Segoe UI,Roboto,Helvetica,Arial,sans-serif',
  card: 'max-width:560px;margin:0 auto;padding:20px;background:#ffffff;border:1px solid #e4e4e7;border-radius:10px',
  label: `margin:16px 0 4px;font-size:13px;font-weight:600;color:#52525b;${WRAP}`,
  prompt: `margin:0;font-size:19px;line-height:1.35;font-weight:600;${WRAP}`,
  text: `margin:0;font-size:16px;font-weight:400;${WRAP}`,
  warning: `margin:16px 0 0;padding:10px 12px;background:#fef3c7;border-radius:6px;${WRAP}`,
  quote: `margin:0;padding:10px 12px;background:#f4f4f5;border-radius:6px;font:14px/1.45 Menlo,Consolas,monospace;${WRAP}`,
  button:
    'display:block;margin:24px 0 0;padding:13px 16px;background:#18181b;color:#ffffff;border-radius:8px;font-weight:600;text-align:center;text-decoration:none',
  small: `margin:16px 0 0;font-size:13px;color:#52525b;${WRAP}`,
};

function htmlOf(card: Card, { link, action, caution }: Ending): string {
  const set = (tag: string, style: string, text: string): string =>
    `<${tag} style="${style}">${escaped(text)}</${tag}>`;
  const parts = [
    set('p', `${STYLES.label};margin-top:0`, card.headline),
    set('h1', card.prompt.length > 160 ? STYLES.text : STYLES.prompt, card.prompt),
    ...card.warnings.map((warning) => set('p', STYLES.warning, warning)),
    ...card.quotes.map(
      ({ label, text }) => set('p', STYLES.label, label) + set('pre', STYLES.quote, text),
    ),
    ...card.facts.map(
      ({ label, text }) => set('p', STYLES.label, label) + set('p', STYLES.text, text),
    ),
    `<a href="${escaped(link)}" rel="noreferrer" style="${STYLES.button}">${action}</a>`,
    set('p', STYLES.small, caution),
    set('p', STYLES.small, card.context),
  ];
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${escaped(card.headline)}</title>
</head>
<body style="${STYLES.body}">
<div style="${STYLES.card}">
${parts.join('\n')}
</div>
</body>
</html>
`;
}

function escaped(text: string): string {
  return text.replace(/[&<>"']/g, (special) => `&#${special.charCodeAt(0)};`);
}
