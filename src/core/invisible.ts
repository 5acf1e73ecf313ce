/** People approve what they read, so no page or terminal shows these characters as they are. */

const PICTURE = String.raw`[\p{Extended_Pictographic}\p{Emoji_Modifier}]`;
const JOINED = String.raw`[\p{sc=Arabic}\p{sc=Devanagari}\p{sc=Bengali}\p{sc=Malayalam}\p{sc=Sinhala}\p{sc=Kannada}\p{sc=Telugu}]`;

/** Invisible characters without which an emoji or a word would be misspelled. */
const SPELLING = [
  String.raw`(?<=${PICTURE})\uFE0F`,
  String.raw`(?<=${PICTURE}\uFE0F?)\u200D(?=${PICTURE})`,
  String.raw`(?<=${JOINED})[\u200C\u200D](?=${JOINED})`,
].join('|');

/** A pattern, for the `u` flag: one character that would hide or reorder text, or act on a terminal. */
export const INVISIBLE = String.raw`(?![\n\t]|\r\n|${SPELLING})[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]`;

const EACH_INVISIBLE = new RegExp(INVISIBLE, 'gu');

/** Spells such characters out as JSON would, so JSON text stays JSON with the same value. */
export function spellInvisible(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(EACH_INVISIBLE, spellOut);
}

export function spellOut(text: string): string {
  return text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
