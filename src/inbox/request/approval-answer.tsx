import { Check, MessageSquareReply, Pencil, X } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { describeAlways } from '../../client/task-text.js';
import type { ApprovalRequest, Decision } from '../../core/round.js';
import { useSession } from '../data/session.js';
import { useDraft } from '../form/use-draft.js';
import { Text } from '../text/text.js';
import { useKept } from '../ui/kept.js';
import { focusOnMount } from '../ui/keyboard.js';
import { Notice } from '../ui/notice.js';
import { isBudget } from './details.js';
import { EditForm, editableArgs } from './edit-form.js';
import { TextForm } from './text-form.js';
import type { Answering } from './use-answer.js';

type Mode = Exclude<Decision, 'approve'>;

const MODES = {
  edit: ['Edit', Pencil],
  reject: ['Reject', X],
  respond: ['Answer instead', MessageSquareReply],
} as const;

/** Each way to answer has a draft of its own. Once the request is closed, all of them are shown. */
export function ApprovalAnswer(props: { request: ApprovalRequest } & Answering): ReactNode {
  const { request, draftName, open, ready, frozen, refusal, send } = props;
  const { caller } = useSession();
  const [{ mode, left }, setMode] = useState<{ mode?: Mode; left?: Mode }>({});
  const [reason, setReason] = useKept(`${draftName} reason`, '');
  const [result, setResult] = useKept(`${draftName} result`, '');
  const [note, setNote] = useKept(`${draftName} note`, '');
  const [noting, setNoting] = useState(note !== '');
  const [always, setAlways] = useState(false);
  const approval = {
    action: 'approve',
    ...(note.trim() && { text: note }),
    ...(always && { always }),
  } as const;
  const original = editableArgs(request);
  const draft = useDraft({ name: `${draftName} edit`, schema: request.schema, original, refusal });

  const hasApproved = request.approvedBy?.includes(caller.id);
  const shows = (which: Mode, typed: unknown): boolean => mode === which || (!open && !!typed);
  const back = open && (
    <button type="button" className="quiet" onClick={() => setMode({ left: mode })}>
      Back
    </button>
  );

  return (
    <>
      {noting && (!mode || !open) && (
        <label className="field">
          <span className="label">Note on your approval, for the audit trail</span>
          <textarea
            ref={note ? undefined : focusOnMount}
            value={note}
            readOnly={frozen}
            onChange={({ target }) => setNote(target.value)}
          />
        </label>
      )}
      {open && !mode && request.standing && !hasApproved && (
        <label className="check">
          <input
            type="checkbox"
            checked={always}
            disabled={frozen}
            onChange={({ target }) => setAlways(target.checked)}
          />
          <Text>{describeAlways(request)}</Text>
        </label>
      )}
      {!mode && (
        <fieldset className="actions" disabled={!ready}>
          {request.decisions.includes('approve') && (
            <button
              type="button"
              className="primary"
              disabled={hasApproved}
              // The second click of a double one may be meant for what was here before.
              onClick={({ detail }) => detail < 2 && send(approval)}
            >
              <Check /> {always ? 'Approve, now and later' : 'Approve'}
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
          {!noting && !hasApproved && request.decisions.includes('approve') && (
            <button type="button" className="quiet" onClick={() => setNoting(true)}>
              Add a note
            </button>
          )}
        </fieldset>
      )}
      {open && !mode && draft.touched && (
        <p className="hint">Your edit is kept under Edit. Approve runs the call without it.</p>
      )}
      {open && !mode && hasApproved && (
        <Notice tone="good">You have approved. It waits for the others.</Notice>
      )}
      {/* It is only hidden, since part of a date lives in its control and nowhere else. */}
      {(mode === 'edit' || draft.touched) && (
        <div hidden={!shows('edit', draft.touched)}>
          <EditForm {...props} draft={draft} focused={mode === 'edit'} back={back} />
        </div>
      )}
      {shows('reject', reason) && (
        <TextForm
          label={isBudget(request) ? 'Reason (optional)' : 'Reason for the agent (optional)'}
          text={reason}
          frozen={frozen}
          focused={mode === 'reject'}
          onChange={setReason}
          onSubmit={() => send({ action: 'reject', ...(reason.trim() && { text: reason }) })}
        >
          <fieldset className="actions" disabled={!ready}>
            <button type="submit" className="danger">
              {isBudget(request) ? 'Reject, and end the task' : 'Reject the call'}
            </button>
            {back}
          </fieldset>
        </TextForm>
      )}
      {shows('respond', result) && (
        <TextForm
          label="What the agent is told in place of the result"
          text={result}
          frozen={frozen}
          focused={mode === 'respond'}
          onChange={setResult}
          onSubmit={() => send({ action: 'respond', text: result })}
        >
          <fieldset className="actions" disabled={!ready}>
            <button type="submit" className="primary" disabled={!result.trim()}>
              Send without running
            </button>
            {back}
          </fieldset>
        </TextForm>
      )}
    </>
  );
}
