import { ariaDescribedByIds, type BaseInputTemplateProps, type WidgetProps } from '@rjsf/utils';
import { type ReactNode, useState } from 'react';
import { canonical } from '../../core/json.js';
import { hasInvisible, spellOutInvisible } from '../text/invisible.js';
import { Text } from '../text/text.js';
import { useField } from './context.js';

const LINE_LENGTH = 80;

/** A number is typed as text too, because a scroll wheel changes what a number input holds. */
export function TextInput(props: BaseInputTemplateProps): ReactNode {
  const { id, type = 'text', schema, required, onChange } = props;
  const { secret, frozen, problem } = useField();
  const value = String(props.value ?? '');
  // A one-line input would drop the line ends.
  const [isLong] = useState(value.length > LINE_LENGTH || /[\r\n]/.test(value));
  const Input = !secret && isLong ? 'textarea' : 'input';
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
export function YesOrNo(props: WidgetProps): ReactNode {
  const enumOptions = [
    { label: 'Yes', value: true },
    { label: 'No', value: false },
  ];
  return <Choice {...props} options={{ enumOptions }} />;
}

export function Choice(props: WidgetProps): ReactNode {
  const { id, value, options, multiple, onChange } = props;
  const { path, frozen, problem } = useField();
  const { enumOptions: choices = [] } = options;
  if (multiple) return <Choices {...props} />;
  const chosen = choices.findIndex((choice) => canonical(choice.value) === canonical(value));
  const picksBranch = /__(any|one)of_select$/.test(id);
  return (
    <select
      id={id}
      value={chosen}
      disabled={frozen}
      aria-label={picksBranch ? `Kind of ${path.at(-1) ?? 'answer'}` : undefined}
      aria-invalid={problem !== undefined}
      aria-describedby={ariaDescribedByIds(id)}
      onChange={({ target }) => onChange(choices[Number(target.value)]?.value)}
    >
      {(!picksBranch || chosen < 0) && <option value={-1} />}
      {choices.map(({ label }, index) => (
        <option key={index} value={index}>
          {spellOutInvisible(label)}
        </option>
      ))}
    </select>
  );
}

function Choices({ value, options, onChange }: WidgetProps): ReactNode {
  const { frozen } = useField();
  const chosen: unknown[] = Array.isArray(value) ? value : [];
  return (
    <div className="stack">
      {options.enumOptions?.map((choice, index) => {
        const others = chosen.filter((each) => canonical(each) !== canonical(choice.value));
        return (
          <label key={index}>
            <input
              type="checkbox"
              checked={others.length < chosen.length}
              disabled={frozen}
              onChange={({ target }) =>
                onChange(target.checked ? [...others, choice.value] : others)
              }
            />{' '}
            <Text>{choice.label}</Text>
          </label>
        );
      })}
    </div>
  );
}
