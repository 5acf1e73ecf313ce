import getDefaultRegistry from '@rjsf/core/lib/getDefaultRegistry.js';
import type { Field, FieldProps, RegistryFieldsType, RJSFSchema } from '@rjsf/utils';
import type { ReactNode } from 'react';
import { PathContext, useField } from './context.js';
import { JsonInput } from './json-input.js';
import { asJson } from './validator.js';

const StockField = getDefaultRegistry().fields.SchemaField as Field;

const BRANCHES: Record<string, string> = {
  string: 'Text',
  number: 'Number',
  integer: 'Whole number',
  boolean: 'Yes or no',
  array: 'List',
  null: 'None',
};

export const FIELDS: RegistryFieldsType = {
  SchemaField,
  FallbackField: ({ fieldPathId, formData }: FieldProps) => (
    <JsonInput id={fieldPathId.$id} value={formData} />
  ),
  // The stock one writes a null into the value merely by being shown.
  NullField: () => null,
};

/** Every field passes through this. The outermost hands each change to the draft. */
function SchemaField(props: FieldProps): ReactNode {
  const { draft } = useField();
  const { path } = props.fieldPathId;
  const toDraft: FieldProps['onChange'] = (value, at) => draft.change(at, asJson(value));
  return (
    <PathContext value={path}>
      <StockField
        {...props}
        schema={forDisplay(props.schema, props.name)}
        onChange={path.length === 0 ? toDraft : props.onChange}
      />
    </PathContext>
  );
}

/** A schema that takes anything would get no field, and a union's branches only numbers. */
function forDisplay(schema: RJSFSchema, name: string): RJSFSchema {
  if (Object.keys(schema).length === 0) return { title: name };
  const union = schema.anyOf ? 'anyOf' : 'oneOf';
  const branches = schema[union]?.map((branch) =>
    typeof branch === 'object' && !branch.title && branch.const === undefined
      ? { ...branch, title: BRANCHES[String(branch.type)] }
      : branch,
  );
  return branches ? { ...schema, [union]: branches } : schema;
}
