/** People approve what they read, so nothing in a text may hide or reorder any of it. */

const MAX_NAMED = 3;

const HIDDEN = String.raw`[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2000-\u200a\u205f\u2800]`;

/** Tabs and line ends show as themselves, and an emoji needs its joiners. */
const HARMLESS = [
  String.raw`[\t\n]|\r\n`,
  String.raw`(?<=\p{Extended_Pictographic})\ufe0f`,
  String.raw`(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}]\ufe0f?)\u200d\p{Extended_Pictographic}`,
].join('|');

const RUN = new RegExp(`((?:(?!${HARMLESS})${HIDDEN})+)`, 'u');

export interface Piece {
  text: string;
  /** The text names characters that would not show, and stands in their place. */
  mark: boolean;
}

export function revealInvisible(text: string): Piece[] {
  return text
    .split(RUN)
    .map((piece, index) =>
      index % 2 === 0 ? { text: piece, mark: false } : { text: nameAll(piece), mark: true },
    );
}

export function hasInvisible(text: string): boolean {
  return RUN.test(text);
}

function nameAll(run: string): string {
  const characters = [...run];
  const named = characters
    .slice(0, MAX_NAMED)
    .map((each) => `U+${each.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`);
  const more = characters.length - named.length;
  return `${named.join(' ')}${more > 0 ? ` and ${more} more` : ''}`;
}
