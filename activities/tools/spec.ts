import type { ToolSpec } from '../../src/core/call.js';
import { canonical, isObject, type Json, type JsonObject } from '../../src/core/json.js';
import { requiredOf } from '../../src/core/plain-text.js';
import { dereference } from '../../src/lib/json-schema.js';
import { mapValues, omit } from './json-value.js';
import { propertiesOf, withoutFields } from './schema.js';
import { fixedFields, type Tool } from './tool.js';

const COMBINATORS = ['allOf', 'anyOf', 'oneOf'];
const REFUSED_AT_TOP = [...COMBINATORS, 'not', 'enum', 'const', '$schema'];
const HOLD_SCHEMAS = [...COMBINATORS, 'items', 'prefixItems', 'additionalProperties', 'not'];
const HOLD_NAMED_SCHEMAS = ['properties', 'patternProperties', '$defs', 'definitions'];

/**
 * A tool as the model sees it. Its schema is reshaped into one that providers take, which may allow
 * more than the tool's own: calls are still validated against that.
 */
export function specOf(tool: Tool): ToolSpec {
  const visible = withoutFields(flatten(tool.parameters.schema), fixedFields(tool));
  const needs = [...new Set(Object.values(tool.needs ?? {}))];
  return {
    name: tool.name,
    description: tool.description,
    parameters: mendArrays(visible) as JsonObject,
    ...(needs.length > 0 && { needs }),
  };
}

/** Providers want a plain object at the top, so the fields of a union's branches are merged. */
function flatten(schema: JsonObject): JsonObject {
  const branches = (keyword: string): JsonObject[] =>
    [schema[keyword] ?? []].flat().map((branch) => dereference(branch, schema));
  const always = [schema, ...branches('allOf')];
  const choices = [...branches('anyOf'), ...branches('oneOf')];

  const variants = new Map<string, Map<string, Json>>();
  for (const branch of [...always, ...choices]) {
    for (const [field, each] of Object.entries(propertiesOf(branch))) {
      variants.set(field, (variants.get(field) ?? new Map()).set(canonical(each), each));
    }
  }
  const properties = mapValues(Object.fromEntries(variants), (distinct): Json => {
    const [first = {}, ...others] = distinct.values();
    return others.length > 0 ? { anyOf: [first, ...others] } : first;
  });
  const inEveryChoice = choices
    .flatMap(requiredOf)
    .filter((field) => choices.every((choice) => requiredOf(choice).includes(field)));
  const required = [...new Set([...always.flatMap(requiredOf), ...inEveryChoice])];
  return {
    ...omit(schema, REFUSED_AT_TOP),
    type: 'object',
    properties,
    ...(required.length > 0 && { required }),
  };
}

/** OpenAI refuses an array with no `items`, and Anthropic a tuple in draft-07's spelling. */
function mendArrays(schema: Json): Json {
  if (Array.isArray(schema)) return schema.map(mendArrays);
  if (!isObject(schema)) return schema;
  const mended = mapValues(schema, (value, keyword) => {
    if (HOLD_SCHEMAS.includes(keyword)) return mendArrays(value);
    const named = HOLD_NAMED_SCHEMAS.includes(keyword) && isObject(value);
    return named ? mapValues(value, mendArrays) : value;
  });
  if (Array.isArray(mended.items)) return { ...mended, prefixItems: mended.items, items: {} };
  const isArray = [mended.type].flat().includes('array');
  return isArray && !isObject(mended.items) ? { ...mended, items: {} } : mended;
}
