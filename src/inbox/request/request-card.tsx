import { type ReactNode, useEffect, useEffectEvent, useId } from 'react';
import type { TaskDetail } from '../../core/api.js';
import { describeEntry } from '../../core/audit-text.js';
import { describeChain } from '../../core/delegation.js';
import { remoteNote } from '../../core/plain-text.js';
import type { RoundRequest } from '../../core/round.js';
import { Link } from '../data/address.js';
import { useSession } from '../data/session.js';
import { AskWhy } from '../task/comments.js';
import { Text } from '../text/text.js';
import { AgentName, Kind } from '../ui/badges.js';
import { dropKept } from '../ui/kept.js';
import { useFocusKept } from '../ui/keyboard.js';
import { Notice } from '../ui/notice.js';
import { TimeLeft } from '../ui/time.js';
import { ApprovalAnswer } from './approval-answer.js';
import { Closed } from './closed.js';
import { Details, promptOf, Quorum } from './details.js';
import { FormAnswer } from './form-answer.js';
import { QuestionAnswer } from './question-answer.js';
import { closes, type Shown } from './trail.js';
import { UrlAnswer } from './url-answer.js';
import { type Answering, type Progress, useAnswer } from './use-answer.js';

/** A prompt up to this long is set as a headline. */
const HEADLINE_LENGTH = 160;

export interface RequestCardProps {
  task: TaskDetail;
  shown: Shown;
  open: boolean;
  /** False just after cards have moved. */
  steady: boolean;
  /** It is closed, and shown as one line. */
  folded: boolean;
  onFold(): void;
}

export function RequestCard(props: RequestCardProps): ReactNode {
  const { task, shown, open, steady, folded } = props;
  const { request } = shown;
  const { caller } = useSession();
  const promptId = useId();
  const { progress, refusal, send } = useAnswer(task, shown);
  const { step } = progress;
  const ending = task.trail.findLast((entry) => closes(entry, shown));
  const forbidden = open && (task.readOnly || Object.hasOwn(task.forbidden, request.key));
  const frozen = !open || step === 'sending' || step === 'queued';
  const ready = steady && !frozen;
  useFocusKept(!ready);

  // A closed request is not shown on a later visit, so nothing would read its drafts.
  const draftName = JSON.stringify([task.taskId, shown.id]);
  useEffect(() => {
    if (!open) dropKept(draftName);
  }, [open, draftName]);

  const fold = useEffectEvent(props.onFold);
  // An approval from here may have been one of several, and someone else had the last word.
  const answeredHere =
    !open && step === 'applied' && ending?.type === 'input.answered' && ending.actor === caller.id;
  useEffect(() => {
    if (answeredHere) fold();
  }, [answeredHere]);

  if (folded) {
    return (
      ending && (
        <div tabIndex={-1} ref={catchFocus}>
          <Notice tone={answeredHere ? 'good' : 'info'}>
            <Text>{describeEntry(ending)}</Text>
          </Notice>
        </div>
      )
    );
  }

  const prompt = promptOf(request);
  const chain = describeChain(task, request);
  const lost = !open && step !== 'sending' && !answeredHere;
  return (
    <article className="card request" data-open={open} aria-labelledby={promptId}>
      <header>
        <p className="facts">
          <Kind kind={request.kind} />
          {chain && <AgentName name={task.agent} chain={chain} />}
          {request.from && <Link href={`/tasks/${request.from.taskId}`}>Open its task</Link>}
          {open ? request.expiresAt && <TimeLeft until={request.expiresAt} /> : <b>Closed</b>}
        </p>
        {request.remote && (
          <Notice tone="warn">
            <Text>{remoteNote(request.remote)}</Text>
          </Notice>
        )}
        <h2 id={promptId} data-long={prompt.length > HEADLINE_LENGTH}>
          <Text>{prompt}</Text>
        </h2>
      </header>
      <Details taskId={(request.from ?? task).taskId} request={request} />
      {request.kind === 'approval' && request.quorum > 1 && (
        <Quorum request={request} open={open} ending={ending} trail={task.trail} />
      )}
      <footer>
        {forbidden ? (
          <Notice>
            <strong>This is not yours to answer.</strong>{' '}
            <Text>
              {task.readOnly
                ? 'You see this task as an auditor.'
                : (task.forbidden[request.key] ?? '')}
            </Text>
          </Notice>
        ) : (
          <Answer {...{ request, draftName, open, frozen, ready, refusal, send }} />
        )}
        {lost && <Closed task={task} ending={ending} progress={progress} onFold={props.onFold} />}
        {open && <ProgressNotice progress={progress} explained={refusal !== undefined} />}
        {open && !request.from && <AskWhy task={task} shown={shown} />}
      </footer>
    </article>
  );
}

/** The button that had the focus has gone with its card. */
function catchFocus(element: HTMLElement | null): void {
  if (document.activeElement === document.body) element?.focus();
}

function Answer({ request, ...answering }: { request: RoundRequest } & Answering): ReactNode {
  switch (request.kind) {
    case 'question':
      return <QuestionAnswer request={request} {...answering} />;
    case 'approval':
      return <ApprovalAnswer request={request} {...answering} />;
    case 'form':
      return <FormAnswer request={request} {...answering} />;
    case 'url':
      return <UrlAnswer request={request} {...answering} />;
  }
}

/** If `explained`, the form says why the answer was refused. */
function ProgressNotice({
  progress,
  explained,
}: {
  progress: Progress;
  explained: boolean;
}): ReactNode {
  if (progress.step === 'queued') {
    return (
      <Notice>
        <strong>Your answer is saved, and not yet applied.</strong> No worker has picked it up. It
        takes its turn when one does, and counts as sent now. You may close this page.
      </Notice>
    );
  }
  if (!('message' in progress)) return null;
  const unsure = progress.step === 'unsure';
  return (
    <Notice tone="bad">
      <strong>
        {unsure ? 'Your answer may not have arrived.' : 'Your answer was not accepted.'}
      </strong>{' '}
      {!explained && <Text>{progress.message}</Text>} {unsure && 'It is safe to send it again.'}
    </Notice>
  );
}
