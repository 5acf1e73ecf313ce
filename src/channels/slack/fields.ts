/** A schema's fields as the inputs of a Slack dialog, and what was entered there as JSON. */

import type { InputBlock, PlainTextOption } from '@slack/web-api';
import { spellInvisible, spellOut } from '../../core/invisible.js';
import { canonical, isObject, type Json, type JsonObject } from '../../core/json.js';
import { inexactNumberIn, whyInexact } from '../../core/numbers.js';
import { bareValue, fieldsOf, requiredOf } from '../../core/plain-text.js';
import type { ApprovalRequest, FormRequest } from '../../core/round.js';
import { fitsLabel, MAX, plain } from './blocks.js';

/** The rest of a dialog's blocks are for the request itself. */
const MAX_FIELDS = MAX.dialogBlocks - 20;

/** Every input has this `action_id`, so its block's id alone tells it from the others. */
const INPUT = 'value';

/** What Slack sends of a dialog's inputs, by block. */
export type Entered = Record<
  string,
  Record<
    string,
    {
      value?: string | null;
      selected_option?: { value: string } | null;
      selected_options?: { value: string }[];
    }
  >
>;

interface Choice {
  label: string;
  value: Json;
}

export type Field = {
  name: string;
  schema: JsonObject;
  required: boolean;
  /** The argument as it was proposed, or a form's default. */
  initial?: Json;
} & ({ as: 'text' | 'json' } | { as: 'one' | 'many'; choices: Choice[] });

/** The fields of a form or of an edit. `undefined` if a dialog cannot hold them whole. */
export function dialogFields(request: ApprovalRequest | FormRequest): Field[] | undefined {
  const schemas = new Map(fieldsOf(request.schema));
  const values = new Map(
    request.kind === 'approval'
      ? Object.entries(request.args).filter(([name]) => !request.fixed?.includes(name))
      : [...schemas].flatMap(([name, field]) =>
          field.default === undefined ? [] : [[name, field.default] as const],
        ),
  );
  const required = requiredOf(request.schema);
  const fields = [...new Set([...schemas.keys(), ...values.keys()])].map((name) =>
    fieldOf({
      name,
      schema: schemas.get(name) ?? {},
      required: required.includes(name),
      initial: values.get(name),
    }),
  );
  const fits = (field: Field): boolean =>
    textOf(field).length <= MAX.input && !hintOf(field).text.endsWith('…');
  return fields.length <= MAX_FIELDS && fields.every(fits) ? fields : undefined;
}

function fieldOf(field: Omit<Field, 'as'>): Field {
  const { schema, initial } = field;
  const one = choicesOf(schema);
  if (one && (initial === undefined || indexIn(one, initial) >= 0)) {
    return { ...field, as: 'one', choices: one };
  }
  const many = schema.type === 'array' && isObject(schema.items) && choicesOf(schema.items);
  const chosen = initial ?? [];
  if (many && Array.isArray(chosen) && initial !== null) {
    const places = chosen.map((value) => indexIn(many, value));
    if (!places.includes(-1) && new Set(places).size === places.length) {
      return { ...field, as: 'many', choices: many };
    }
  }
  const isText =
    initial === undefined
      ? ['string', 'number', 'integer'].includes(schema.type as string) ||
        bareValue(schema, '1') === '1'
      : isPlain(initial) && bareValue(schema, String(initial)) === initial;
  return { ...field, as: isText ? 'text' : 'json' };
}

/** Slack may trim what an input holds, and turn its emoji into names. As JSON, it comes back whole. */
const EMOJI =
  /\p{Extended_Pictographic}|\p{Regional_Indicator}|\p{Emoji_Modifier}|[\uFE0F\u200D]/gu;

function isPlain(value: Json): boolean {
  if (typeof value !== 'string') return typeof value === 'number';
  return value !== '' && value === spellInvisible(value).replace(EMOJI, '').trim();
}

function choicesOf(schema: JsonObject): Choice[] | undefined {
  const labelled = (value: Json, title?: Json): Choice => ({
    value,
    label: typeof (title ?? value) === 'string' ? String(title ?? value) : JSON.stringify(value),
  });
  const branches = [schema.oneOf ?? schema.anyOf ?? []].flat();
  const constants = branches.filter(isObject).filter((branch) => branch.const !== undefined);
  let choices: Choice[] = [];
  if (Array.isArray(schema.enum)) choices = schema.enum.map((value) => labelled(value));
  else if (schema.type === 'boolean') choices = [labelled(true, 'Yes'), labelled(false, 'No')];
  else if (constants.length === branches.length) {
    choices = constants.map((branch) => labelled(branch.const as Json, branch.title));
  }
  const fit = choices.length <= MAX.options && choices.every(({ label }) => fitsLabel(label));
  return choices.length > 0 && fit ? choices : undefined;
}

function indexIn(choices: Choice[], value: Json): number {
  return choices.findIndex((choice) => canonical(choice.value) === canonical(value));
}

function textOf({ as, initial }: Field): string {
  if (initial === undefined || as === 'one' || as === 'many') return '';
  if (as === 'text') return String(initial);
  return spellInvisible(JSON.stringify(initial, null, 2)).replace(EMOJI, spellOut);
}

function hintOf({ as, schema }: Field): ReturnType<typeof plain> {
  const { description, format, enum: allowed } = schema;
  const hints = [
    typeof description === 'string' && description.replace(/…$/, '...'),
    typeof format === 'string' && `Format: ${format}.`,
    as !== 'one' && allowed && `One of ${JSON.stringify(allowed)}.`,
    as === 'json' && 'Written as JSON.',
  ].filter(Boolean);
  return hints.length > 0
    ? plain(hints.join(' '), MAX.inputLabel)
    : { type: 'plain_text', text: '' };
}

export function blockIdOf(index: number): string {
  return `field_${index}`;
}

export function inputOf(field: Field, index: number): InputBlock {
  const { name, schema, required } = field;
  const hint = hintOf(field);
  return {
    type: 'input',
    block_id: blockIdOf(index),
    label: plain(typeof schema.title === 'string' ? schema.title : name, MAX.inputLabel),
    ...(hint.text && { hint }),
    // No choice at all is an empty list, which is a value.
    optional: !required || field.as === 'many',
    element: elementOf(field),
  };
}

function elementOf(field: Field): InputBlock['element'] {
  if (!('choices' in field)) {
    const text = textOf(field);
    return {
      type: 'plain_text_input',
      action_id: INPUT,
      multiline: field.as === 'json' || text.length > 60 || text.includes('\n'),
      ...(text && { initial_value: text }),
    };
  }
  const { choices, initial } = field;
  const options = choices.map(
    ({ label }, place): PlainTextOption => ({ text: plain(label), value: String(place) }),
  );
  const optionFor = (value: Json): PlainTextOption =>
    options[indexIn(choices, value)] as PlainTextOption;
  if (field.as === 'one') {
    const chosen = initial !== undefined && { initial_option: optionFor(initial) };
    return { type: 'static_select', action_id: INPUT, options, ...chosen };
  }
  const chosen = ((initial ?? []) as Json[]).map(optionFor);
  return {
    type: 'multi_static_select',
    action_id: INPUT,
    options,
    ...(chosen.length > 0 && { initial_options: chosen }),
  };
}

/** An input of free text, for a dialog that has no schema. */
export function textInput(label: string, { optional = false } = {}): InputBlock {
  const element = { type: 'plain_text_input', action_id: INPUT, multiline: true } as const;
  return { type: 'input', block_id: blockIdOf(0), label: plain(label), optional, element };
}

export function textIn(entered: Entered): string {
  return entered[blockIdOf(0)]?.[INPUT]?.value ?? '';
}

/** A field that was left empty is left out. `problems` are by block. */
export function readFields(
  fields: Field[],
  entered: Entered,
): { values: JsonObject } | { problems: Record<string, string> } {
  const values: [string, Json][] = [];
  const problems: Record<string, string> = {};
  for (const [index, field] of fields.entries()) {
    const read = readField(field, entered[blockIdOf(index)]?.[INPUT] ?? {});
    if ('problem' in read) problems[blockIdOf(index)] = read.problem;
    else if (read.value !== undefined) values.push([field.name, read.value]);
  }
  return Object.keys(problems).length > 0 ? { problems } : { values: Object.fromEntries(values) };
}

function readField(
  field: Field,
  { value: text, selected_option: one, selected_options: many = [] }: Entered[string][string],
): { value?: Json } | { problem: string } {
  if ('choices' in field) {
    const chosen = (option: { value: string }): Json =>
      field.choices[Number(option.value)]?.value ?? null;
    if (field.as === 'one') return one ? { value: chosen(one) } : {};
    const isGiven = many.length > 0 || field.required || field.initial !== undefined;
    return isGiven ? { value: many.map(chosen) } : {};
  }
  if (!text) return {};
  let value = bareValue(field.schema, text);
  if (field.as === 'json') {
    try {
      value = JSON.parse(text);
    } catch {
      return { problem: 'This is not valid JSON. Text goes between straight double quotes.' };
    }
  }
  const inexact = value === text ? undefined : inexactNumberIn(text);
  return inexact ? { problem: whyInexact(inexact) } : { value };
}
