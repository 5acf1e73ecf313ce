import { INVISIBLE } from '../../core/invisible.js';

const MAX_NAMED = 3;

const RUN = new RegExp(`((?:${INVISIBLE})+)`, 'u');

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

/** For where there can be no markup. */
export function spellOutInvisible(text: string): string {
  return revealInvisible(text)
    .map((piece) => (piece.mark ? `[${piece.text}]` : piece.text))
    .join('');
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
