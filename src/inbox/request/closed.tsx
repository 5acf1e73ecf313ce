import type { ReactNode } from 'react';
import type { TaskDetail } from '../../core/api.js';
import type { AuditEntry } from '../../core/audit.js';
import { describeEntry } from '../../core/audit-text.js';
import { Text } from '../text/text.js';
import { Notice } from '../ui/notice.js';
import type { Progress } from './use-answer.js';

export interface ClosedProps {
  task: TaskDetail;
  /** The last answer to the request, or its expiry. */
  ending?: AuditEntry;
  progress: Progress;
  onFold(): void;
}

/** Says why a request was closed by something other than this page. */
export function Closed({ task, ending, progress, onFold }: ClosedProps): ReactNode {
  const { status } = task;
  // An approval that left its quorum short is not what closed the request.
  const short =
    ending?.type === 'input.answered' &&
    ending.request.kind === 'approval' &&
    ending.response.action === 'approve' &&
    (ending.request.approvedBy?.length ?? 0) + 1 < ending.request.quorum;
  const cause = short ? undefined : ending;
  const headline = {
    'input.answered': `This was answered${progress.step === 'unsure' ? '' : ' elsewhere'}.`,
    'input.expired': 'This request has expired.',
  }[cause?.type as string];

  return (
    <Notice tone="warn">
      <p>
        <strong>{headline ?? 'The task no longer waits for this.'}</strong>{' '}
        {cause && <Text>{describeEntry(cause)}</Text>}
      </p>
      <p>
        {progress.step === 'refused' && 'Your answer was not applied. '}
        Anything you typed is kept here.
        {status.state === 'input-required' && ' Another request is waiting on this page.'}
      </p>
      <button type="button" className="small" onClick={onFold}>
        Dismiss
      </button>
    </Notice>
  );
}
