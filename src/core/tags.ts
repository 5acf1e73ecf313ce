/** Names as search attributes hold them. Stored tasks are found by these, so none may change. */

import { LIMITS } from './limits.js';

/**
 * A task's viewers are a list of these tags. They are percent-encoded, so that any name is safe in
 * a search attribute and in a query.
 */
export function userTag(id: string): string {
  return `user:${encodeTag(id)}`;
}

export function roleTag(role: string): string {
  return `role:${encodeTag(role)}`;
}

/** Capitals are encoded too, because SQLite's index of a list ignores letter case. */
function encodeTag(name: string): string {
  return encodeName(name).replace(/%..|[A-Z]/g, (match) =>
    match.length > 1 ? match : `%${match.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

export function encodeName(name: string): string {
  return encodeURIComponent(name.toWellFormed()).replaceAll("'", '%27');
}

/** Temporal terminates a workflow whose attribute is far too long, and stops listing it before that. */
export function isFitAssignee(name: unknown): boolean {
  return typeof name === 'string' && encodeName(name).length <= LIMITS.assigneeLength;
}
