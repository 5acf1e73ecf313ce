import { z } from 'zod';
import { manifestSchema } from './schema.js';

const VARIABLE = { type: 'string', pattern: '\\$\\{' } as const;

const TOP_LEVEL = {
  title: 'Holdpoint manifest',
  // An agent, a list of agents, or an inbox or MCP gate. The last two always have authentication.
  anyOf: [
    { required: ['inference'] },
    { required: ['agents'] },
    { required: ['network'], properties: { network: { required: ['authentication'] } } },
  ],
  patternProperties: { '^x-': { description: 'Ignored, and so free to hold YAML anchors.' } },
};

/** The manifest as a JSON Schema, for editors. It knows keys and types, not the rules between them. */
export function editorSchema(): object {
  return z.toJSONSchema(manifestSchema.meta(TOP_LEVEL), {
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
