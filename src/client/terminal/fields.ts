/** What a JSON Schema says about the fields of a form. */

import { isObject, type Json, type JsonObject } from '../../core/json.js';

export function labelOf({ title, description }: JsonObject): string | undefined {
  return [title, description].filter((text) => typeof text === 'string').join(': ') || undefined;
}

/** The values that a field may have, if it lists them. */
export function choicesOf(field: Json | undefined): { value: Json; label: string }[] | undefined {
  if (!isObject(field)) return undefined;
  const name = (value: Json): string => (typeof value === 'string' ? value : JSON.stringify(value));
  if (Array.isArray(field.enum)) {
    const names = Array.isArray(field.enumNames) ? field.enumNames : [];
    return field.enum.map((value, index) => ({ value, label: name(names[index] ?? value) }));
  }
  if (field.type === 'boolean') {
    return [
      { value: false, label: 'No' },
      { value: true, label: 'Yes' },
    ];
  }
  const variants = [field.oneOf ?? field.anyOf ?? []].flat().filter(isObject);
  if (variants.length === 0 || !variants.every((variant) => 'const' in variant)) return undefined;
  return variants.map(({ const: value = null, title }) => ({ value, label: name(title ?? value) }));
}
