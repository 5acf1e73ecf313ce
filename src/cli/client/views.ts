/** Parts of a task as printable text. */

import { printable, printableJson, printableLine } from '../../client/terminal/printable.js';
import { viewRequest, viewRows } from '../../client/terminal/request-view.js';
import { cyan, localTime } from '../../client/terminal/style.js';
import { mayAnswer, whyForbidden } from '../../core/access.js';
import type { AuditEntry } from '../../core/audit.js';
import { namesIn } from '../../core/caller.js';
import { fieldsOf } from '../../core/plain-text.js';
import type { RoundRequest } from '../../core/round.js';
import { secretsOf } from '../../core/round.js';
import type { Outcome, TaskContext, TaskResponse, WaitingCall } from '../../core/task.js';
import type { Connection } from './connection.js';

export interface Cursor {
  task: TaskContext;
  roundId: string;
}

/** An open request, and the commands that answer exactly that one. */
export function viewOpenRequest(
  connection: Connection,
  place: Cursor & { trail: AuditEntry[] },
  request: RoundRequest,
): string {
  return `${viewRequest(withNames(request, place.trail))}\n${viewHowToReply(connection, place, request)}`;
}

/** The request with its approvers' names in place of their ids. It is only for showing. */
export function withNames(request: RoundRequest, trail: AuditEntry[]): RoundRequest {
  if (request.kind !== 'approval') return request;
  return { ...request, approvedBy: request.approvedBy?.map(namesIn(trail)) };
}

export function viewHowToReply(
  connection: Connection,
  { task, roundId }: Cursor,
  request: RoundRequest,
): string {
  const { caller } = connection;
  const commands = repliesTo(request).map(([name = '', ...words]) =>
    cyan(connection.command(name, task.taskId, ...words, '--round', roundId, '--key', request.key)),
  );
  const barred =
    !mayAnswer(request, caller, task.caller.id) &&
    (whyForbidden(request, caller, task.caller.id) ?? 'You have approved it. Others must too.');
  return viewRows([
    ['Not yours', barred && printableLine(barred)],
    ['To reply', commands.join('\n')],
  ]);
}

function repliesTo(request: RoundRequest): string[][] {
  switch (request.kind) {
    case 'question':
      return [['answer', 'TEXT']];
    case 'form':
      // A secret is better typed at a prompt than kept in a shell's history.
      if (secretsOf(request).length > 0) return [['answer']];
      return [['answer', fieldsOf(request.schema).length === 1 ? 'VALUE' : 'JSON']];
    case 'url':
      return [['approve'], ['reject']];
    case 'approval': {
      const { decisions } = request;
      return [
        decisions.includes('approve') && ['approve'],
        request.standing === true && ['approve', '--always'],
        decisions.includes('edit') &&
          !decisions.includes('approve') && ['approve', '--edit', 'JSON'],
        decisions.includes('reject') && ['reject'],
      ].filter((words) => words !== false);
    }
  }
}

export function viewResponse(response: TaskResponse): string {
  return 'text' in response ? printable(response.text) : printableJson(response.data);
}

export function viewFailure(outcome: Exclude<Outcome, { state: 'completed' }>): string {
  const { state, message } = outcome;
  const cause = message ? `: ${printable(message)}` : '.';
  return `The task ${state === 'failed' ? 'failed' : `was ${state}`}${cause}`;
}

export function viewWaiting({ tool, label, expiresAt }: WaitingCall): string {
  const until = expiresAt ? `, until ${localTime(expiresAt)} at most` : '';
  return printableLine(`${tool} waits${until}: ${label}`);
}
