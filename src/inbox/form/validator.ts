/** Validation that interprets a schema. Ajv compiles one, which the page's policy forbids. */

import { type OutputUnit, type Schema, Validator } from '@cfworker/json-schema';
import type { ValidatorType } from '@rjsf/utils';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import { memberOf } from './changes.js';

export interface Problem {
  path: string[];
  message: string;
}

/** These only say that something below them failed, which is reported too. */
const SUMMARIES =
  /^(\$ref|allOf|if|(prefixI|additionalI|i)tems|(patternP|additionalP|p)roperties)$/;

const TYPES: Record<string, string> = { number: 'a number', integer: 'a whole number' };

/** No message repeats a value, which may be a secret. */
const MESSAGES: Record<string, (rule: Json | undefined) => string> = {
  type: (type) => `Must be ${TYPES[String(type)] ?? `of type ${type}`}.`,
  minimum: (limit) => `Must be at least ${limit}.`,
  maximum: (limit) => `Must be at most ${limit}.`,
  exclusiveMinimum: (limit) => `Must be more than ${limit}.`,
  exclusiveMaximum: (limit) => `Must be less than ${limit}.`,
  multipleOf: (step) => `Must be a multiple of ${step}.`,
  minLength: (limit) => (limit === 1 ? 'Required.' : `Must have at least ${limit} characters.`),
  maxLength: (limit) => `Must have at most ${limit} characters.`,
  minItems: (limit) => `Needs at least ${limit}.`,
  maxItems: (limit) => `Takes at most ${limit}.`,
  uniqueItems: () => 'Must not repeat an item.',
  pattern: (pattern) => `Must match ${pattern}`,
  format: (format) => `Must be a valid ${format}.`,
  enum: () => 'Must be one of the choices.',
  false: () => 'Not allowed.',
};

/** A schema that cannot be read here finds no problem. The gateway checks every answer anyway. */
export function problemsOf(schema: JsonObject, value: Json): Problem[] {
  const errors = validate(schema, value) ?? [];
  const causes = errors.filter(
    ({ keyword, keywordLocation }) =>
      !SUMMARIES.test(keyword) && !/\/(any|one)Of\/\d/.test(keywordLocation),
  );
  // With every error asked for, a declared field that fails is also held to be an extra one.
  const isEcho = ({ keyword, instanceLocation }: OutputUnit): boolean =>
    keyword === 'false' &&
    causes.some(
      (other) =>
        other.keyword !== 'false' &&
        `${other.instanceLocation}/`.startsWith(`${instanceLocation}/`),
    );
  const problems = causes.filter((unit) => !isEcho(unit)).map((unit) => describe(unit, schema));
  const isFirst = ({ path }: Problem, index: number): boolean =>
    problems.findIndex((other) => other.path.join('/') === path.join('/')) === index;
  return problems.filter(isFirst);
}

/** The form library asks it only which branch of a schema a value is in. */
export const validator: ValidatorType = {
  isValid: (schema, value, { $defs, definitions }) =>
    validate({ $defs, definitions, ...schema }, value)?.length === 0,
  validateFormData: () => ({ errors: [], errorSchema: {} }),
  rawValidation: () => ({}),
};

/** Without the `undefined` members and the marks that the form library leaves in values. */
export function asJson(value: unknown): Json | undefined {
  const text = JSON.stringify(value);
  return text === undefined ? undefined : JSON.parse(text);
}

function validate(schema: object, value: unknown): OutputUnit[] | undefined {
  try {
    // A copy, because the validator writes to the schema.
    const copy = asJson(schema) as Schema;
    const draft = /draft-0\d/.test(String(copy.$schema)) ? '7' : '2020-12';
    return new Validator(copy, draft, false).validate(asJson(value)).errors;
  } catch {
    return undefined;
  }
}

function describe(unit: OutputUnit, schema: JsonObject): Problem {
  const { keyword, keywordLocation, instanceLocation, error } = unit;
  const path = stepsOf(instanceLocation);
  const [, missing] = (keyword === 'required' && /"(.*)"/s.exec(error)) || [];
  if (missing !== undefined) return { path: [...path, missing], message: 'Required.' };

  const follow = (at: Json | undefined, step: string): Json | undefined =>
    step === '$ref' && isObject(at) && typeof at.$ref === 'string'
      ? stepsOf(at.$ref).reduce<Json | undefined>(memberOf, schema)
      : memberOf(at, step);
  const rule = stepsOf(keywordLocation).reduce(follow, schema);
  return { path, message: MESSAGES[keyword]?.(rule) ?? 'Not one of the values that are allowed.' };
}

function stepsOf(pointer: string): string[] {
  const steps = pointer.split('/').slice(1);
  return steps.map((step) => decodeURI(step).replaceAll('~1', '/').replaceAll('~0', '~'));
}
