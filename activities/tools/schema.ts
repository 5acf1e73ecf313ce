import { isObject, type Json, type JsonObject } from '../../src/core/json.js';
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

/** `schema` with what its `$ref` points to among the definitions of `root` written in place. */
export function dereference(schema: Json, root: JsonObject): JsonObject {
  if (!isObject(schema)) return {};
  const [, group = '', name = ''] = /^#\/([^/]+)\/([^/]+)$/.exec(String(schema.$ref)) ?? [];
  const definitions = root[group];
  const target = isObject(definitions) ? definitions[name] : undefined;
  return isObject(target) ? { ...target, ...omit(schema, ['$ref']) } : schema;
}

/** Whether a field of `root`, or anything in it or that it refers to, is marked as a secret. */
export function looksSecret(field: Json, root: JsonObject, followed = new Set<string>()): boolean {
  if (typeof field !== 'object' || field === null) return false;
  const inner = Object.values(field);
  if (isObject(field)) {
    if (field.writeOnly === true || field.format === 'password') return true;
    const { $ref } = field;
    if (typeof $ref === 'string' && !followed.has($ref)) {
      followed.add($ref);
      inner.push(dereference({ $ref }, root));
    }
  }
  return inner.some((each) => looksSecret(each, root, followed));
}

const DEFINITIONS = ['$defs', 'definitions'];

function withoutUnusedDefinitions(schema: JsonObject): JsonObject {
  const rest = omit(schema, DEFINITIONS);
  return JSON.stringify(rest).includes('"$ref"') ? schema : rest;
}
