import {
  Ajv,
  type ErrorObject,
  type KeywordDefinition,
  type Options,
  type ValidateFunction,
} from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import { LRUCache } from 'lru-cache';
import { canonical, isObject, type Json, type JsonObject } from '../core/json.js';

export type Checked = { valid: true; value: Json } | { valid: false; problem: string };

/** Schemas from other languages have escapes, such as `\_`, that Unicode mode forbids. */
function regExp(pattern: string, flags: string): RegExp {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return new RegExp(pattern);
  }
}

/** Not strict: real schemas carry keywords of their own, such as `enumNames`. */
const OPTIONS: Options = {
  strict: false,
  allErrors: true,
  validateSchema: false,
  ownProperties: true,
  logger: false,
  code: { regExp: Object.assign(regExp, { code: 'regExp' }) },
};
const MAX_PROBLEMS = 10;

/** Ajv's own compares every pair, and takes a field such as `valueOf` for the method of that name. */
const UNIQUE_ITEMS: KeywordDefinition = {
  keyword: 'uniqueItems',
  type: 'array',
  error: { message: 'must NOT have duplicate items' },
  errors: false,
  validate: (unique: boolean, items: Json[]) =>
    !unique || new Set(items.map(canonical)).size === items.length,
};

/** Each schema gets an Ajv of its own, so ids cannot clash and eviction frees everything. */
function validatorsWith(options: Options): LRUCache<string, ValidateFunction> {
  return new LRUCache({
    max: 500,
    memoMethod: (text) => {
      const schema: JsonObject = JSON.parse(text);
      const Dialect = /draft-0\d/.test(String(schema.$schema)) ? Ajv : Ajv2020;
      const ajv = formats.default(new Dialect({ ...OPTIONS, ...options }));
      return ajv.removeKeyword('uniqueItems').addKeyword(UNIQUE_ITEMS).compile(schema);
    },
  });
}
const fillers = validatorsWith({ useDefaults: true });
const checkers = validatorsWith({});

/**
 * Validates a copy of `value` and fills in its defaults, but for any that the schema itself refuses,
 * such as a string's `null`. A problem names fields and never repeats their values, which may be
 * secret. Throws if the schema itself is broken.
 */
export function checkSchema(schema: JsonObject, value: Json): Checked {
  const text = JSON.stringify(schema);
  const copy = structuredClone(value);
  fillInheritedNames(schema, copy);
  let validate = fillers.memo(text);
  if (validate(copy)) return { valid: true, value: copy };

  const undone = (validate.errors ?? []).filter(({ instancePath }) =>
    undoDefault(instancePath, value, copy),
  );
  if (undone.length > 0) {
    validate = checkers.memo(text);
    if (validate(copy)) return { valid: true, value: copy };
  }
  const problems = (validate.errors ?? []).slice(0, MAX_PROBLEMS).map(describe);
  return { valid: false, problem: problems.join('; ') };
}

/** Ajv takes a field such as `constructor` for given, since every object inherits one. */
function fillInheritedNames({ properties }: JsonObject, value: Json): void {
  if (!isObject(properties) || !isObject(value)) return;
  for (const [name, field] of Object.entries(properties)) {
    if (typeof value[name] !== 'function' || !isObject(field) || field.default === undefined)
      continue;
    value[name] = structuredClone(field.default);
  }
}

/** Takes from `filled` the default that a JSON pointer leads to or through, if there is one. */
function undoDefault(pointer: string, given: Json, filled: Json): boolean {
  let [before, after] = [Object(given), Object(filled)];
  for (const step of pointer.split('/').slice(1)) {
    const key = step.replaceAll('~1', '/').replaceAll('~0', '~');
    if (!Object.hasOwn(before, key)) {
      if (Array.isArray(after)) after.splice(Number(key));
      else delete after[key];
      return true;
    }
    [before, after] = [Object(before[key]), Object(after[key])];
  }
  return false;
}

function describe({ instancePath, message, params }: ErrorObject): string {
  const field = instancePath.slice(1).replaceAll('/', '.') || 'the value';
  const detail = params.allowedValues ?? params.additionalProperty;
  return `${field} ${message}${detail === undefined ? '' : `: ${JSON.stringify(detail)}`}`;
}

/** `schema` with what its `$ref` points to among the definitions of `root` written in place. */
export function dereference(schema: Json, root: JsonObject): JsonObject {
  if (!isObject(schema)) return {};
  const { $ref, ...rest } = schema;
  const [, group = '', name = ''] = /^#\/([^/]+)\/([^/]+)$/.exec(String($ref)) ?? [];
  const definitions = root[group];
  const target = isObject(definitions) ? definitions[name] : undefined;
  return isObject(target) ? { ...target, ...rest } : schema;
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

/** The fields of a form whose answers are sealed. */
export function secretFieldsOf(schema: JsonObject): string[] {
  const fields = Object.entries(isObject(schema.properties) ? schema.properties : {});
  return fields.filter(([, field]) => looksSecret(field, schema)).map(([name]) => name);
}

/**
 * Someone else's schema, with no number that reading has rounded. `quoted` is the same schema, read
 * with such numbers as strings. A bound or a default, such as the maximum of a 64-bit integer, is
 * left for its author to apply. Any other becomes a string, which no rounded value can match.
 */
export function exactSchema(schema: Json, quoted: Json | undefined): Json {
  if (typeof schema !== 'object' || schema === null) return quoted ?? null;
  const twin = Object(quoted);
  if (Array.isArray(schema)) return schema.map((item, index) => exactSchema(item, twin[index]));
  return Object.fromEntries(
    Object.entries(schema)
      .filter(([key, value]) => typeof value !== 'number' || key === 'const' || value === twin[key])
      .map(([key, value]) => [key, exactSchema(value, twin[key])]),
  );
}
