/** What the inbox and the commands both say of a task. All of it is plain text, not markup. */

import { formatUsd } from '../core/spending.js';
import type { Task } from '../core/task.js';

const CAUSES = new Map([
  ['input-timeout', 'No one answered in time.'],
  ['max-turns', 'The agent used up its turns.'],
  ['context-limit', "The conversation outgrew the model's context."],
  ['history-limit', 'The task outgrew the history that Temporal allows.'],
  ['budget-exceeded', 'It spent its budget, and was given no more.'],
]);

/** The message of a task that has ended, as a sentence if it is one of the runtime's codes. */
export function describeCause(message: string): string {
  return CAUSES.get(message) ?? message;
}

/** `undefined` until the task has used a model. A price that is not known is never shown as none. */
export function describeCost({ usage, costUsd }: Task): string | undefined {
  if (!usage || usage.inputTokens + usage.outputTokens === 0) return undefined;
  if (costUsd === undefined) return 'unknown';
  return `${usage.estimated ? 'about ' : ''}${formatUsd(costUsd)}`;
}
