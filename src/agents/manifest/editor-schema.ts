import { z } from 'zod';
import { manifestSchema } from './schema.js';

const VARIABLE = { type: 'string', pattern: '\\$\\{' } as const;

/** The manifest as a JSON Schema, for editors. It knows keys and types, not the rules between them. */
export function editorSchema(): object {
  const anyOf = [{ required: ['inference'] }, { required: ['agents'] }];
  return z.toJSONSchema(manifestSchema.meta({ title: 'Holdpoint manifest', anyOf }), {
    io: 'input',
    target: 'draft-7',
    override({ jsonSchema: schema }) {
      const { description, default: preset, ...rules } = schema;
      if (schema.type === 'string' && !schema.enum && !schema.pattern) {
        // An unquoted version is a number to YAML.
        Object.assign(schema, { type: ['string', 'number'] });
      } else if (['string', 'integer', 'number', 'boolean'].includes(String(schema.type))) {
        for (const keyword of Object.keys(rules)) delete schema[keyword];
        schema.anyOf = [rules, VARIABLE];
      }
    },
  });
}
