import type { Acknowledgement } from '../../core/api.js';
import { describeResponse, withOneStop } from '../../core/audit-text.js';
import type { RoundRequest, RoundResponse } from '../../core/round.js';
import { asksAgainAfterEdit } from '../../core/round.js';

const QUEUED =
  'Your reply is stored, but no worker has judged it yet, so it has not taken effect. It is judged when a worker runs.';

export interface SentReply {
  roundId: string;
  request: RoundRequest;
  response: RoundResponse;
}

/** Tells the person who replied what came of it. */
export function describeReceipt(
  { task: { status }, queued }: Acknowledgement,
  { roundId, request, response }: SentReply,
): string {
  if (queued) return QUEUED;
  const done = withOneStop(`You ${describeResponse(request, response)}.`);
  const open =
    status.state === 'input-required' && status.round.roundId === roundId
      ? status.round.requests.find(({ key }) => key === request.key)
      : undefined;
  if (open?.kind === 'approval') {
    return `${done} It has ${open.approvedBy?.length} of the ${open.quorum} approvals that it needs.`;
  }
  const askedAgain = response.action === 'edit' && asksAgainAfterEdit(request);
  return askedAgain ? `${done} Earlier approvals no longer count.` : done;
}
