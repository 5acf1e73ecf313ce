import { isDeepStrictEqual } from 'node:util';
import type { z } from 'zod';
import type { Schema, StandardIssue, StandardSchema } from '../../src/agents/authoring/schema.js';
import { isObject, type JsonObject } from '../../src/core/json.js';
import { checkSchema, dereference } from '../../src/lib/json-schema.js';
import { toJson } from './json-value.js';
import { withoutFields } from './schema.js';
import type { Parameters } from './tool.js';

const MAX_PROBLEMS = 10;
const NOT_JSON = ['date', 'bigint', 'map', 'set', 'symbol', 'function', 'nan'];

/** Throws, saying why, if the schema does not describe a JSON object. */
export function parametersOf(given: Schema): Parameters {
  const schema = jsonSchemaOf(given);
  return isStandard(given) ? standardParameters(given, schema) : jsonParameters(schema);
}

/** The JSON Schema of an object, from either kind of schema. Throws if there is none. */
export function jsonSchemaOf(given: Schema): JsonObject {
  if (!isStandard(given) && Object.values(given).some(isStandard)) {
    throw new Error('this is an object of schemas; wrap it in z.object()');
  }
  const root = toJson(isStandard(given) ? convert(given) : given) as JsonObject;
  const schema = dereference(root, root);
  if ((schema.type ?? 'object') !== 'object') {
    throw new Error(`the schema must describe an object, not ${JSON.stringify(schema.type)}`);
  }
  return schema;
}

/** Throws if the validator cannot use the schema. */
export function assertUsable(schema: JsonObject): void {
  checkSchema(schema, {});
}

function isStandard(schema: unknown): schema is StandardSchema {
  return '~standard' in Object(schema);
}

function convert({ '~standard': { vendor, jsonSchema } }: StandardSchema): unknown {
  if (!jsonSchema) {
    throw new Error(
      `this ${vendor} schema cannot be turned into JSON Schema; use "zod" 4.2 or later, or write JSON Schema`,
    );
  }
  const libraryOptions = vendor === 'zod' ? { unrepresentable: 'any', override } : {};
  return jsonSchema.input({ target: 'draft-2020-12', libraryOptions });
}

/**
 * zod refuses to describe a date even where it would coerce one from a string. It also writes down
 * one value of a computed default, which a model or a form would then use for every call.
 */
function override(node: {
  zodSchema: z.core.$ZodTypes;
  jsonSchema: z.core.JSONSchema.BaseSchema;
}): void {
  const { def } = node.zodSchema._zod;
  if (def.type === 'date' && def.coerce) {
    Object.assign(node.jsonSchema, { type: 'string', format: 'date-time' });
  } else if (def.type === 'bigint' && def.coerce) {
    Object.assign(node.jsonSchema, { type: 'string', pattern: '^-?\\d+$' });
  } else if (def.type === 'default' || def.type === 'prefault') {
    const [one, another] = [def.defaultValue, def.defaultValue];
    if (one instanceof Date || !isDeepStrictEqual(one, another)) delete node.jsonSchema.default;
  } else if (NOT_JSON.includes(def.type)) {
    throw new Error(
      `JSON cannot carry z.${def.type}(); coerce or transform it from a JSON value, as z.coerce.date() does`,
    );
  }
}

function jsonParameters(schema: JsonObject): Parameters {
  return {
    schema,
    async parse(input) {
      const checked = checkSchema(schema, input);
      return checked.valid ? { valid: true, value: checked.value as JsonObject } : checked;
    },
    async precheck(input, pending) {
      const checked = checkSchema(withoutFields(schema, pending), input);
      return checked.valid ? undefined : checked.problem;
    },
  };
}

function standardParameters(standard: StandardSchema, schema: JsonObject): Parameters {
  const validate = async (input: JsonObject) =>
    standard['~standard'].validate(structuredClone(input));
  return {
    schema,
    async parse(input) {
      const result = await validate(input);
      if (result.issues) return { valid: false, problem: describeIssues(result.issues) };
      if (!isObject(result.value)) throw new Error('The schema did not give an object.');
      return { valid: true, value: result.value };
    },
    async precheck(input, pending) {
      const { issues = [] } = await validate(input);
      const certain = issues.filter((issue) => {
        const [field] = pathOf(issue);
        // A refinement of the whole object may be about an argument that is yet to come.
        if (field === undefined) return !('code' in issue && issue.code === 'custom');
        return !pending.includes(field);
      });
      return certain.length > 0 ? describeIssues(certain) : undefined;
    },
  };
}

export function describeIssues(issues: readonly StandardIssue[]): string {
  return issues
    .slice(0, MAX_PROBLEMS)
    .map((issue) => `${pathOf(issue).join('.') || 'the arguments'}: ${issue.message}`)
    .join('; ');
}

function pathOf({ path = [] }: StandardIssue): string[] {
  return path.map((step) => String(typeof step === 'object' ? step.key : step));
}
