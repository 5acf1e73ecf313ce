/** What the inbox and the commands both say of a task. All of it is plain text, not markup. */

import type { SteeringAcknowledgement, TaskDetail } from '../core/api.js';
import { namesIn } from '../core/caller.js';
import { type FileRef, newAmong } from '../core/files.js';
import { isObject, type Json } from '../core/json.js';
import type { Comment } from '../core/notes.js';
import { type CallReport, MCP_RESULT, type ReportedMessage } from '../core/outside.js';
import { addSpend, formatUsd, NOTHING_SPENT, spendFields } from '../core/spending.js';
import type { Grant, Task } from '../core/task.js';
import { listed } from '../core/text.js';

export { describeAlways, OWN_CLAIM } from '../core/plain-text.js';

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
export function describeCost({
  usage,
  costUsd,
}: Pick<Task, 'usage' | 'costUsd'>): string | undefined {
  if (!usage || usage.inputTokens + usage.outputTokens === 0) return undefined;
  if (costUsd === undefined) return 'unknown';
  return `${usage.estimated ? 'about ' : ''}${formatUsd(costUsd)}`;
}

export function commentsOf({ trail }: TaskDetail): Comment[] {
  return trail.filter((entry) => entry.type === 'comment.added');
}

/** The trail adds those that are only for whoever may read the transcript. */
export function filesOf({ files = [], trail }: TaskDetail): FileRef[] {
  const added = trail.flatMap((entry) => (entry.type === 'file.added' ? [entry.file] : []));
  return [...files, ...newAmong(added, files)];
}

export function describeFile({ mediaType, size, tool }: FileRef): string {
  return `${mediaType}, ${describeSize(size)}${tool ? `, from ${tool}` : ''}`;
}

export function describeSize(bytes: number): string {
  if (bytes < 1024) return bytes === 1 ? '1 byte' : `${bytes} bytes`;
  return bytes < 2 ** 20 ? `${Math.ceil(bytes / 1024)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

export function describeGrant({ tool, by }: Grant, { trail }: TaskDetail): string {
  const approvers = listed(by.map(namesIn(trail)), 'and');
  return `Calls of ${tool} in this task run without asking, as ${approvers} approved.`;
}

export function hasSubTasks({ trail }: TaskDetail): boolean {
  return trail.some(({ type }) => type === 'task.delegated');
}

export function describeTreeCost(tasks: Task[]): string | undefined {
  const spent = tasks.flatMap(({ usage, costUsd }) => (usage ? { ...usage, costUsd } : []));
  return describeCost(spendFields(spent.reduce(addSpend, NOTHING_SPENT)));
}

/** Tells the person who steered a task what came of it. */
export function describeSteering({ queued, running }: SteeringAcknowledgement): string {
  if (queued) return 'Your message is stored. The agent gets it when a worker runs.';
  const begun = running ? ` ${running} had already begun, and was not stopped.` : '';
  return `The agent reads your message at its next turn. It approves nothing.${begun}`;
}

export const SPEAKERS = { system: 'Instructions', user: 'User', assistant: 'Agent', tool: 'Tool' };

/** What an outside agent told of its conversation. */
export function reportedIn({ trail }: Pick<TaskDetail, 'trail'>): ReportedMessage[] {
  return trail.find((entry) => entry.type === 'conversation.reported')?.conversation ?? [];
}

/** The result of a call at the MCP gate, from the data with which its task completed. */
export function textOfCall(data: Json): string {
  const { output } = data as unknown as CallReport;
  const whole = isObject(output) ? output[MCP_RESULT] : undefined;
  if (typeof whole === 'string') return 'The result is large, and is kept as the file result.json.';
  if (!isObject(whole))
    return typeof output === 'string' ? output : JSON.stringify(output, null, 2);
  const blocks = [whole.content].flat().map((block) => Object(block));
  return blocks.map(({ type, text }) => text ?? `[${type}]`).join('\n');
}
