// Not from the package's index, which imports Ajv for a test helper.
import Form from '@rjsf/core/lib/components/Form.js';
import type { Experimental_DefaultFormStateBehavior } from '@rjsf/utils';
import { Braces } from 'lucide-react';
import { type ReactNode, useEffect, useId, useRef, useState } from 'react';
import { isObject } from '../../core/json.js';
import { fieldsOf } from '../../core/plain-text.js';
import { Text } from '../text/text.js';
import { Boundary } from '../ui/boundary.js';
import { Notice } from '../ui/notice.js';
import { FormContext } from './context.js';
import { FIELDS } from './fields.js';
import { JsonInput } from './json-input.js';
import { TEMPLATES, WIDGETS } from './templates.js';
import type { Draft } from './use-draft.js';
import { type Problem, validator } from './validator.js';

/** A field shows what the draft holds, and never a default that would not be sent. */
const NO_DEFAULTS: Experimental_DefaultFormStateBehavior = {
  emptyObjectFields: 'skipDefaults',
  arrayMinItems: { populate: 'never' },
  constAsDefaults: 'never',
};

export interface SchemaFormProps {
  draft: Draft;
  secrets?: string[];
  frozen: boolean;
}

/** The library lays out the fields. It never holds the value, which it would fill in and prune. */
export function SchemaForm({ draft, secrets = [], frozen }: SchemaFormProps): ReactNode {
  const id = useId();
  const root = useRef<HTMLDivElement>(null);
  const [asJson, setAsJson] = useState(false);
  const { problems, refusals } = draft;
  const hasField = (path: string[]): boolean =>
    path.length === 1 && fieldsOf(draft.schema).some(([name]) => name === path[0]);

  useEffect(() => {
    if (refusals > 0) root.current?.querySelector<HTMLElement>('[aria-invalid=true]')?.focus();
  }, [refusals]);

  const json = (
    <div className="field">
      <label className="label" htmlFor={id}>
        All fields, as JSON
      </label>
      <JsonInput id={id} value={draft.value} accepts={isObject} />
      <Problems problems={problems} />
    </div>
  );
  return (
    <FormContext value={{ draft, secrets, frozen }}>
      <div className="stack schema-form" ref={root}>
        {asJson ? (
          json
        ) : (
          <Boundary fallback={json}>
            <Form
              tagName="div"
              idPrefix={id}
              schema={draft.schema}
              formData={draft.value}
              validator={validator}
              fields={FIELDS}
              templates={TEMPLATES}
              widgets={WIDGETS}
              readonly={frozen}
              experimental_defaultFormStateBehavior={NO_DEFAULTS}
            />
            <Problems problems={problems.filter(({ path }) => !hasField(path))} />
          </Boundary>
        )}
        {secrets.length === 0 && (
          <button type="button" className="small quiet" onClick={() => setAsJson(!asJson)}>
            <Braces /> {asJson ? 'Edit as fields' : 'Edit as JSON'}
          </button>
        )}
      </div>
    </FormContext>
  );
}

/** For those that may have no field in sight to stand beside. */
function Problems({ problems }: { problems: Problem[] }): ReactNode {
  if (problems.length === 0) return null;
  const lines = problems.map(({ path, message }) => `${path.join('.') || 'The whole'}: ${message}`);
  return (
    <Notice tone="bad">
      <Text>{lines.join('\n')}</Text>
    </Notice>
  );
}
