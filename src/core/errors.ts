/**
 * A mistake that the person running Holdpoint can mend. The message names the cause and the fix,
 * and is all that the command prints.
 */
export class UserError extends Error {
  override readonly name = 'UserError';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
