/** Text from a model or a user, made unable to move the cursor, reorder a line or hide anything. */

import { spellInvisible as printable, spellOut } from '../../core/invisible.js';

export { printable };

/** For a name or a cell, which must not start a line of its own. */
export function printableLine(text: string): string {
  return printable(text).replace(/[\n\t]/g, spellOut);
}

export function printableJson(value: unknown, indent = 2): string {
  return printable(JSON.stringify(value, null, indent));
}
