import type { FormProps } from '@rjsf/core';
import {
  ADDITIONAL_PROPERTY_FLAG,
  type ArrayFieldItemTemplateProps,
  type ArrayFieldTemplateProps,
  canExpand,
  type FieldTemplateProps,
  getSchemaType,
  type ObjectFieldTemplateProps,
} from '@rjsf/utils';
import { Plus, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { Text } from '../text/text.js';
import { useField } from './context.js';
import { Choice, TextInput, YesOrNo } from './inputs.js';

export const WIDGETS: FormProps['widgets'] = {
  CheckboxWidget: YesOrNo,
  SelectWidget: Choice,
  FileWidget: TextInput,
};

export const TEMPLATES: FormProps['templates'] = {
  FieldTemplate,
  ObjectFieldTemplate,
  ArrayFieldTemplate,
  ArrayFieldItemTemplate,
  BaseInputTemplate: TextInput,
  ButtonTemplates: { SubmitButton: () => null },
};

function FieldTemplate(props: FieldTemplateProps): ReactNode {
  const { id, label, required, rawDescription, schema, children } = props;
  const { path, problem, secret, frozen } = useField();
  if (path.length === 0) return children;

  const step = path.at(-1);
  const type = getSchemaType(schema);
  const isGroup = type === 'object' || type === 'array';
  const [Box, Label] = isGroup ? (['fieldset', 'legend'] as const) : (['div', 'label'] as const);
  if (type === 'null') return null;
  return (
    <Box className="field">
      <Label className="label" htmlFor={isGroup ? undefined : id}>
        <Text>{typeof step === 'number' ? `Item ${step + 1}` : label}</Text>
        {secret && <span className="hint"> · secret</span>}
        {!required && <span className="hint"> · optional</span>}
      </Label>
      {ADDITIONAL_PROPERTY_FLAG in schema && (
        <div className="item">
          <input
            aria-label={`Name of ${label}`}
            defaultValue={label}
            readOnly={frozen}
            onBlur={props.onKeyRenameBlur}
          />
          <Remove what={label} onClick={props.onRemoveProperty} />
        </div>
      )}
      {rawDescription && (
        <p className="hint" id={`${id}__description`}>
          <Text>{rawDescription}</Text>
        </p>
      )}
      {children}
      {problem && (
        <p className="problem" id={`${id}__error`}>
          {problem}
        </p>
      )}
    </Box>
  );
}

function ObjectFieldTemplate(props: ObjectFieldTemplateProps): ReactNode {
  const { properties, schema, uiSchema, formData, onAddProperty } = props;
  return (
    <div className="stack">
      {properties.map(({ content }) => content)}
      {canExpand(schema, uiSchema, formData) && <Add what="a field" onClick={onAddProperty} />}
    </div>
  );
}

function ArrayFieldTemplate({ items, canAdd, onAddClick }: ArrayFieldTemplateProps): ReactNode {
  return (
    <div className="stack">
      {items}
      {canAdd && <Add what="an item" onClick={onAddClick} />}
    </div>
  );
}

function ArrayFieldItemTemplate(props: ArrayFieldItemTemplateProps): ReactNode {
  const { hasRemove, index, onRemoveItem } = props.buttonsProps;
  return (
    <div className="item">
      {props.children}
      {hasRemove && <Remove what={`item ${index + 1}`} onClick={onRemoveItem} />}
    </div>
  );
}

interface ButtonProps {
  what: string;
  onClick(): void;
}

function Add({ what, onClick }: ButtonProps): ReactNode {
  return (
    <button type="button" className="small" disabled={useField().frozen} onClick={() => onClick()}>
      <Plus /> Add {what}
    </button>
  );
}

function Remove({ what, onClick }: ButtonProps): ReactNode {
  const { frozen } = useField();
  return (
    <button
      type="button"
      className="quiet"
      aria-label={`Remove ${what}`}
      disabled={frozen}
      onClick={() => onClick()}
    >
      <Trash2 />
    </button>
  );
}
