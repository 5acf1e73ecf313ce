import type { JsonObject } from '../core/json.js';
import { describeSettled } from '../core/judge.js';
import { readText } from '../core/plain-text.js';
import type { ApprovalRequest, RoundRequest, RoundResponse } from '../core/round.js';
import { hasEnded, type Status } from '../core/task.js';
import { HoldpointError } from './errors.js';

/** A response, or text as a person would type it: an answer, `yes` or `no`, a value or JSON. */
export type Answer = RoundResponse | string;

export function responseTo(request: RoundRequest, answer: Answer): RoundResponse {
  const response = typeof answer === 'string' ? readText(request, answer) : answer;
  if ('kind' in response) throw new HoldpointError('invalid', 0, response.message);
  return response;
}

/** Why the request is no longer open, if it is not. */
export function whyClosed(status: Status, roundId: string, key: string): string | undefined {
  if (hasEnded(status)) return `The task has ended (${status.state}).`;
  const round =
    status.state === 'input-required' && status.round.roundId === roundId
      ? status.round
      : undefined;
  if (round?.requests.some((request) => request.key === key)) return undefined;
  const settled = round?.settled?.find((entry) => entry.key === key);
  return settled ? describeSettled(settled) : `"${key}" was answered elsewhere, or has expired.`;
}

/** The arguments that an edit consists of. */
export function editableArgs({ args, fixed = [] }: ApprovalRequest): JsonObject {
  return Object.fromEntries(Object.entries(args).filter(([name]) => !fixed.includes(name)));
}
