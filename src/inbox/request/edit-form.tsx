import { ArrowRight } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Json, JsonObject } from '../../core/json.js';
import { describeEdit } from '../../core/plain-text.js';
import type { ApprovalRequest } from '../../core/round.js';
import { listed } from '../../core/text.js';
import { changesBetween, describePath } from '../form/changes.js';
import { SchemaForm } from '../form/schema-form.js';
import type { Draft } from '../form/use-draft.js';
import { Text } from '../text/text.js';
import { Value } from '../text/values.js';
import { focusOnMount } from '../ui/keyboard.js';
import type { Answering } from './use-answer.js';

export interface EditFormProps extends Answering {
  request: ApprovalRequest;
  draft: Draft;
  focused: boolean;
  back: ReactNode;
}

/** Not a `<form>`: Enter in a field must not run a call that is half edited. */
export function EditForm(props: EditFormProps): ReactNode {
  const { request, draft, focused, back, open, ready, frozen, send } = props;
  const { fixed = [], decisions } = request;
  const changes = changesBetween(editableArgs(request), draft.value);
  return (
    <div className="stack">
      <h3 tabIndex={-1} ref={focused ? focusOnMount : undefined}>
        Edit the arguments
      </h3>
      <SchemaForm draft={draft} frozen={frozen} />
      {fixed.length > 0 && (
        <p className="hint">
          <Text>{`${listed(fixed, 'and')} came from a person or a tool, and cannot be edited.`}</Text>
        </p>
      )}
      {changes.length > 0 && (
        <section className="changes" aria-label="Your changes">
          <h4 className="caption">Your changes</h4>
          {changes.map(({ path, before, after }) => (
            <div key={JSON.stringify(path)}>
              <Text>{describePath(path)}</Text>
              <del>{shown(before)}</del>
              <ArrowRight aria-label="becomes" />
              <ins>{shown(after)}</ins>
            </div>
          ))}
          {open && (
            <p className="hint">
              {draft.valid ? describeEdit(request) : 'Nothing is sent while a field has a problem.'}{' '}
              The description above is of the call as it was proposed.
            </p>
          )}
        </section>
      )}
      <fieldset className="actions" disabled={!ready}>
        <button
          type="button"
          className="primary"
          disabled={changes.length === 0 && draft.valid && decisions.includes('approve')}
          onClick={() => draft.check() && send({ action: 'edit', args: draft.value })}
        >
          Approve with changes
        </button>
        {back}
      </fieldset>
    </div>
  );
}

export function editableArgs({ args, fixed = [] }: ApprovalRequest): JsonObject {
  return Object.fromEntries(Object.entries(args).filter(([name]) => !fixed.includes(name)));
}

function shown(value: Json | undefined): ReactNode {
  return value === undefined ? <i>not set</i> : <Value value={value} />;
}
