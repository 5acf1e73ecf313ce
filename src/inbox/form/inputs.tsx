import { ariaDescribedByIds, type BaseInputTemplateProps, type WidgetProps } from '@rjsf/utils';
import { type ReactNode, useState } from 'react';
import { hasInvisible } from '../text/invisible.js';
import { Text } from '../text/text.js';
import { useField } from './context.js';

const LINE_LENGTH = 80;

/** A number is typed as text too, because a scroll wheel changes what a number input holds. */
export function TextInput(props: BaseInputTemplateProps): ReactNode {
  const { id, type = 'text', schema, required, onChange } = props;
  const { secret, frozen, problem } = useField();
  const value = String(props.value ?? '');
  // A one-line input would drop the line ends.
  const [isLong] = useState(value.length > LINE_LENGTH);
  const Input = !secret && (isLong || /[\r\n]/.test(value)) ? 'textarea' : 'input';
  const isNumber = schema.type === 'number' || schema.type === 'integer';
  return (
    <>
      <Input
        id={id}
        type={Input === 'input' ? (secret ? 'password' : type) : undefined}
        inputMode={
          isNumber && Number(schema.minimum ?? schema.exclusiveMinimum) >= 0 ? 'decimal' : undefined
        }
        autoComplete={secret ? 'one-time-code' : 'off'}
        value={value}
        readOnly={frozen || schema.readOnly}
        aria-required={required}
        aria-invalid={problem !== undefined}
        aria-describedby={ariaDescribedByIds(id)}
        onChange={({ target }) => onChange(target.value || undefined)}
      />
      {!secret && hasInvisible(value) && (
        <p className="hint">
          It holds invisible characters: <Text>{value}</Text>
        </p>
      )}
    </>
  );
}

/** A checkbox could not tell "no" from "not set". */
export function YesOrNo({ id, value, onChange }: WidgetProps): ReactNode {
  const { frozen, problem } = useField();
  return (
    <select
      id={id}
      value={String(value ?? '')}
      disabled={frozen}
      aria-invalid={problem !== undefined}
      aria-describedby={ariaDescribedByIds(id)}
      onChange={({ target }) => onChange(target.value ? target.value === 'true' : undefined)}
    >
      <option value="" />
      <option value="true">Yes</option>
      <option value="false">No</option>
    </select>
  );
}
