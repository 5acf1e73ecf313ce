import { describe, expect, test } from 'vitest';
import { folder, withModule, workbench } from './workbench.js';

const tool = (fields: string) =>
  `export default { name: 'pay', description: 'Pay.', parameters: z.object({ amount: z.number() }), run() {}, ${fields} };`;

const userError = (message: RegExp) => ({
  name: 'UserError',
  message: expect.stringMatching(message),
});

describe('a module that cannot be loaded is named with its line', () => {
  test.each([
    [
      'bad syntax in TypeScript',
      'a.ts',
      'type A = { a: 1 };\n\nconst = 1;',
      /a\.ts:3: .*Unexpected token/,
    ],
    ['bad syntax in JavaScript', 'a.mjs', '\n\nconst = 1;', /a\.mjs:3: .*Unexpected token/],
    ['bad syntax in CommonJS', 'a.js', '\n\nconst = 1;', /a\.js:3: .*Unexpected token/],
    [
      'a throw',
      'a.ts',
      "import { z } from 'zod';\ninterface A {\n a: 1 }\nz.nothing();",
      /a\.ts:4: .*not a function/,
    ],
    ['a throw in JavaScript', 'a.mjs', "\nthrow new Error('no key');", /a\.mjs:2: no key$/],
    [
      'a missing import',
      'a.ts',
      "\nimport x from 'absent';\nx();",
      /a\.ts:2: Cannot find module 'absent'$/,
    ],
    ['a throw in a file that it imports', 'a.ts', "import './lib/b.js';", /lib\/b\.ts:2: from b$/],
  ])('%s', async (_what, file, text, message) => {
    const dir = folder({ [file]: text, 'lib/b.ts': "\nthrow new Error('from b');" });
    await expect(workbench(dir, { source: `./${file}` })).rejects.toMatchObject(userError(message));
  });
});

test.each([
  ['no default export', 'export const pay = 1;', /default export must be a tool/],
  ['a typo for approval', tool('aproval: true'), /tool "pay".*unknown key "aproval".*approval/],
  ['a typo in approval', tool('approval: { role: ["a"] }'), /approval: unknown key "role"/],
  ['a typo in ask', tool('ask: { amount: { prompt: "?", secrte: true } }'), /unknown key "secrte"/],
  [
    'a secret that ask does not call one',
    tool(
      'ask: { pin: { prompt: "?" } }, parameters: { properties: { pin: { format: "password" } } }',
    ),
    /marks "pin" as a secret, so "ask" must say secret: true/,
  ],
  ['a description past the limit', tool('description: "x".repeat(2 ** 20)'), /limit of 1 MiB/],
  ['a quorum of none', tool('approval: { quorum: 0 }'), /approval\.quorum/],
  ['a name that providers refuse', tool('name: "pay now"'), /name: providers take/],
  [
    'ask for no parameter',
    tool('ask: { amont: { prompt: "?" } }'),
    /"amont".*parameters are: amount/,
  ],
  ['needs of no tool', tool('needs: { amount: "quote" }'), /needs "quote".*tools are: pay/],
  ['needs of itself', tool('needs: { amount: "pay" }'), /needs its own result/],
  [
    'a quorum on a question',
    tool('approval: { decisions: ["respond"], quorum: 2 }'),
    /takes no quorum/,
  ],
  ['no run', tool('run: undefined'), /has no "run"/],
  ['a date', tool('parameters: z.object({ at: z.date() })'), /z\.coerce\.date\(\)/],
  ['a bare shape', tool('parameters: { amount: z.number() }'), /wrap it in z\.object/],
  ['a schema of a string', tool('parameters: z.string()'), /must describe an object/],
  [
    'a schema with no JSON Schema',
    tool('parameters: { "~standard": { vendor: "other" } }'),
    /other schema cannot/,
  ],
  [
    'a broken JSON Schema',
    tool('parameters: { properties: { a: { type: "text" } } }'),
    /broken schema/,
  ],
  [
    'an argument that Anthropic refuses',
    tool('parameters: { properties: { "a b": {} } }'),
    /refuses: "a b"/,
  ],
  [
    'a transform that could copy a secret',
    tool(
      'parameters: z.object({ pin: z.string() }).transform((a) => a), ask: { pin: { prompt: "?", secret: true } }',
    ),
    /could copy a secret/,
  ],
  [
    'two tools of one name',
    'const a = { name: "a", description: "", run() {} }; export default [a, a];',
    /same name/,
  ],
])('%s stops start-up', async (_what, body, message) => {
  await expect(withModule(body)).rejects.toMatchObject(userError(message));
});

test.each([
  [{ tools: ['pya'] }, /tools lists "pya".*Its tools are: pay/],
  [{ idempotent: ['pya'] }, /idempotent lists "pya"/],
  [{ approval: { only: ['pya'] } }, /approval\.only lists "pya"/],
  [{ approval: { except: ['pya'] } }, /approval\.except lists "pya"/],
  [{ source: 'not-installed' }, /neither a file nor a package/],
])('%j in the manifest stops start-up', async (settings, message) => {
  await expect(withModule(tool(''), settings)).rejects.toMatchObject(userError(message));
});

test('a module with a BOM and CRLF loads', async () => {
  const text = `\uFEFFimport { z } from 'zod';\r\n${tool('')}\r\n`;
  const { specs } = await workbench(folder({ 'tool.ts': text }), { source: 'tool.ts' });
  expect(specs).toMatchObject([{ name: 'pay' }]);
});

test('a schema that providers refuse is reshaped for the model, and still enforced', async () => {
  const bench = await withModule(`export default [
    { name: 'move', description: '', run() {}, parameters: z.discriminatedUnion('by', [
      z.object({ by: z.literal('air'), airport: z.string() }),
      z.object({ by: z.literal('sea'), port: z.string() }) ]) },
    { name: 'plot', description: '', run() {}, parameters: {
      $schema: 'http://json-schema.org/draft-07/schema#',
      properties: { tags: { type: 'array' }, at: { type: 'array', items: [{ type: 'number' }] } } } },
  ];`);
  const [move, plot] = bench.specs.map(({ parameters }) => parameters);
  expect(Object.keys(move).sort()).toEqual(['properties', 'required', 'type']);
  expect(Object.keys(move.properties)).toEqual(['by', 'airport', 'port']);
  expect(move.required).toEqual(['by']);
  expect(plot).toEqual({
    type: 'object',
    properties: {
      tags: { type: 'array', items: {} },
      at: { type: 'array', prefixItems: [{ type: 'number' }], items: {} },
    },
  });
  expect(await bench.prepare('move', { by: 'air', port: 'Kochi' })).toMatchObject({
    type: 'invalid',
  });
});

test('each tool is listed with its artifact and its gate', async () => {
  const { summaries } = await withModule(
    `const base = { description: '', run() {} };
    export default [
      { ...base, name: 'note' },
      { ...base, name: 'pay', approval: { when: () => false, timeout_secs: 5 } },
      { ...base, name: 'wire', approval: { when: () => false, roles: ['finance'], timeoutSecs: 5 } },
    ];`,
    { approval: { except: ['note', 'pay'], timeout_secs: 60 }, idempotent: ['note'] },
  );
  expect(summaries).toMatchObject([
    { name: 'note', artifact: 'acme/tools', idempotent: true },
    { name: 'pay', gate: { conditional: true, roles: ['operator'], timeoutSecs: 5 } },
    { name: 'wire', gate: { conditional: false, roles: ['finance'], timeoutSecs: 60 } },
  ]);
  expect(summaries[0]).not.toHaveProperty('gate');
});
