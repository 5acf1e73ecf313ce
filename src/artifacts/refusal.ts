import { UserError } from '../core/errors.js';
import { oneLine } from '../core/text.js';

/** A sound artifact of a kind that Holdpoint does not run. The message gives the alternative. */
export class Unrunnable extends UserError {}

/** A publisher's or a server's text, made harmless to a terminal. */
export function printable(text: string): string {
  return oneLine(text.replace(/[\p{Cc}\p{Cf}]/gu, ' '), 300);
}
