import { Ajv, type ErrorObject, type Options, type ValidateFunction } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import { LRUCache } from 'lru-cache';
import type { Json, JsonObject } from '../core/json.js';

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
  useDefaults: true,
  validateSchema: false,
  ownProperties: true,
  logger: false,
  code: { regExp: Object.assign(regExp, { code: 'regExp' }) },
};
const MAX_PROBLEMS = 10;

/** Each schema gets an Ajv of its own, so ids cannot clash and eviction frees everything. */
const validators = new LRUCache<string, ValidateFunction>({
  max: 500,
  memoMethod: (text) => {
    const schema: JsonObject = JSON.parse(text);
    const ajv = /draft-0\d/.test(String(schema.$schema)) ? new Ajv(OPTIONS) : new Ajv2020(OPTIONS);
    return formats.default(ajv).compile(schema);
  },
});

/**
 * Validates a copy of `value` and fills in its defaults. A problem names fields and never repeats
 * their values, which may be secret. Throws if the schema itself is broken.
 */
export function checkSchema(schema: JsonObject, value: Json): Checked {
  const validate = validators.memo(JSON.stringify(schema));
  const copy = structuredClone(value);
  if (validate(copy)) return { valid: true, value: copy };
  const problems = (validate.errors ?? []).slice(0, MAX_PROBLEMS).map(describe);
  return { valid: false, problem: problems.join('; ') };
}

function describe({ instancePath, message, params }: ErrorObject): string {
  const field = instancePath.slice(1).replaceAll('/', '.') || 'the value';
  const detail = params.allowedValues ?? params.additionalProperty;
  return `${field} ${message}${detail === undefined ? '' : `: ${JSON.stringify(detail)}`}`;
}
