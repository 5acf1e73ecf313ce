import { isObject, type JsonObject } from '../../src/core/json.js';
import { requiredOf } from '../../src/core/plain-text.js';
import { omit, pick } from './json-value.js';

export function propertiesOf(schema: JsonObject): JsonObject {
  return isObject(schema.properties) ? schema.properties : {};
}

/** An object's schema, less some of its fields. */
export function withoutFields(schema: JsonObject, fields: string[]): JsonObject {
  if (fields.length === 0) return schema;
  return withoutUnusedDefinitions({
    ...schema,
    properties: omit(propertiesOf(schema), fields),
    required: requiredOf(schema).filter((field) => !fields.includes(field)),
  });
}

/** A schema for an object that has some of the fields of another, and nothing else. */
export function onlyFields(schema: JsonObject, fields: string[]): JsonObject {
  const properties = propertiesOf(schema);
  return withoutUnusedDefinitions({
    ...pick(schema, ['$schema', ...DEFINITIONS]),
    type: 'object',
    properties: Object.fromEntries(fields.map((field) => [field, properties[field] ?? {}])),
    required: fields.filter((field) => requiredOf(schema).includes(field)),
    additionalProperties: false,
  });
}

const DEFINITIONS = ['$defs', 'definitions'];

function withoutUnusedDefinitions(schema: JsonObject): JsonObject {
  const rest = omit(schema, DEFINITIONS);
  return JSON.stringify(rest).includes('"$ref"') ? schema : rest;
}
