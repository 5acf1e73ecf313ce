import { Check, MessageSquareReply, Pencil, X } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { ApprovalRequest, Decision } from '../../core/round.js';
import { useSession } from '../data/session.js';
import { useDraft } from '../form/use-draft.js';
import { focusOnMount } from '../ui/keyboard.js';
import { Notice } from '../ui/notice.js';
import { EditForm, editableArgs } from './edit-form.js';
import { TextForm } from './text-form.js';
import type { Answering } from './use-answer.js';

type Mode = Exclude<Decision, 'approve'>;

const MODES = {
  edit: ['Edit', Pencil],
  reject: ['Reject', X],
  respond: ['Answer instead', MessageSquareReply],
} as const;

export function ApprovalAnswer(props: { request: ApprovalRequest } & Answering): ReactNode {
  const { request, ready, frozen, send } = props;
  const { caller } = useSession();
  const [{ mode, left }, setMode] = useState<{ mode?: Mode; left?: Mode }>({});
  const [text, setText] = useState('');
  const draft = useDraft(request.schema, () => editableArgs(request));
  const hasApproved = request.approvedBy?.includes(caller.id);
  const back = (
    <button type="button" className="quiet" onClick={() => setMode({ left: mode })}>
      Back
    </button>
  );

  if (mode === 'edit') return <EditForm {...props} draft={draft} back={back} />;
  if (mode) {
    const rejects = mode === 'reject';
    return (
      <TextForm
        label={
          rejects
            ? 'Reason for the agent (optional)'
            : 'What the agent is told in place of the result'
        }
        text={text}
        frozen={frozen}
        focused
        onChange={setText}
        onSubmit={() => send(rejects && !text.trim() ? { action: mode } : { action: mode, text })}
      >
        <fieldset className="actions" disabled={!ready}>
          <button
            type="submit"
            className={rejects ? 'danger' : 'primary'}
            disabled={!rejects && !text.trim()}
          >
            {rejects ? 'Reject the call' : 'Send without running'}
          </button>
          {back}
        </fieldset>
      </TextForm>
    );
  }

  return (
    <>
      <fieldset className="actions" disabled={!ready}>
        {request.decisions.includes('approve') && (
          <button
            type="button"
            className="primary"
            disabled={hasApproved}
            // The second click of a double one may be meant for what was here before.
            onClick={({ detail }) => detail < 2 && send({ action: 'approve' })}
          >
            <Check /> Approve
          </button>
        )}
        {(Object.keys(MODES) as Mode[])
          .filter((each) => request.decisions.includes(each))
          .map((each) => {
            const [label, Icon] = MODES[each];
            return (
              <button
                key={each}
                type="button"
                ref={each === left ? focusOnMount : undefined}
                onClick={() => setMode({ mode: each })}
              >
                <Icon /> {label}
              </button>
            );
          })}
      </fieldset>
      {hasApproved && <Notice tone="good">You have approved. It waits for the others.</Notice>}
    </>
  );
}
