import type { ReactNode } from 'react';
import type { JsonObject } from '../../core/json.js';
import { fieldsOf } from '../../core/plain-text.js';
import type { FormRequest } from '../../core/round.js';
import { SchemaForm } from '../form/schema-form.js';
import { useDraft } from '../form/use-draft.js';
import type { Answering } from './use-answer.js';

export function FormAnswer(props: { request: FormRequest } & Answering): ReactNode {
  const { request, ready, frozen, send } = props;
  const draft = useDraft(request.schema, () => defaultsOf(request.schema));
  return (
    <form
      className="stack"
      noValidate
      onSubmit={(event) => {
        event.preventDefault();
        if (draft.check()) send({ action: 'accept', content: draft.value });
      }}
    >
      <SchemaForm draft={draft} secrets={request.secrets} frozen={frozen} />
      <fieldset className="actions" disabled={!ready}>
        <button type="submit" className="primary">
          Submit
        </button>
        <button type="button" className="quiet" onClick={() => send({ action: 'decline' })}>
          Decline
        </button>
      </fieldset>
    </form>
  );
}

/** Only what the schema states. The form library would also answer "no" for the person. */
function defaultsOf(schema: JsonObject): JsonObject {
  const stated = fieldsOf(schema).map(([name, field]) => [name, field.default ?? field.const]);
  return Object.fromEntries(stated.filter(([, value]) => value !== undefined));
}
