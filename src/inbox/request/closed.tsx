import type { ReactNode } from 'react';
import type { TaskDetail } from '../../core/api.js';
import { describeEntry } from '../../core/audit-text.js';
import { Text } from '../text/text.js';
import { Notice } from '../ui/notice.js';
import { type Ending, settles } from './trail.js';
import type { Progress } from './use-answer.js';

export interface ClosedProps {
  task: TaskDetail;
  /** The last answer to the request, or its expiry. */
  ending?: Ending;
  progress: Progress;
  onFold(): void;
}

/** Says why a request was closed by something other than this page. */
export function Closed({ task, ending, progress, onFold }: ClosedProps): ReactNode {
  const { status } = task;
  const cause = ending && settles(ending) ? ending : undefined;
  const headline = {
    'input.answered': `This was answered${progress.step === 'unsure' ? '' : ' elsewhere'}.`,
    'input.expired': 'This request has expired.',
    'input.withdrawn': 'This request was withdrawn.',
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
