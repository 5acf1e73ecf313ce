/** Text from a model or a user, made unable to move the cursor, reorder a line or hide anything. */

const PICTURE = String.raw`[\p{Extended_Pictographic}\p{Emoji_Modifier}]`;
const JOINED = String.raw`[\p{sc=Arabic}\p{sc=Devanagari}\p{sc=Bengali}\p{sc=Malayalam}\p{sc=Sinhala}\p{sc=Kannada}\p{sc=Telugu}]`;

/** Invisible characters without which an emoji or a word would be misspelled. */
const SPELLING = [
  String.raw`(?<=${PICTURE})\uFE0F`,
  String.raw`(?<=${PICTURE}\uFE0F?)\u200D(?=${PICTURE})`,
  String.raw`(?<=${JOINED})[\u200C\u200D](?=${JOINED})`,
].join('|');

const UNSAFE = new RegExp(
  String.raw`(?![\n\t]|${SPELLING})[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]`,
  'gu',
);

/** Spells such characters out as JSON would, so JSON text stays JSON with the same value. */
export function printable(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(UNSAFE, (found) => found.replace(/./gs, spell));
}

/** For a name or a cell, which must not start a line of its own. */
export function printableLine(text: string): string {
  return printable(text).replace(/[\n\t]/g, spell);
}

export function printableJson(value: unknown, indent = 2): string {
  return printable(JSON.stringify(value, null, indent));
}

function spell(unit: string): string {
  return `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
}
