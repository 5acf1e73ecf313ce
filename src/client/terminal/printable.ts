/** Text from a model or a user, made unable to move the cursor, reorder a line or hide anything. */

import { INVISIBLE } from '../../core/invisible.js';

const UNSAFE = new RegExp(INVISIBLE, 'gu');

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
