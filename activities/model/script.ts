import { isNode, LineCounter, parseDocument, visit } from 'yaml';
import { z } from 'zod';
import { FENCED, fenceIn, isRounded } from '../../src/agents/manifest/yaml.js';
import { messageOf, UserError } from '../../src/core/errors.js';
import { isObject, type JsonObject } from '../../src/core/json.js';
import { whyInexact } from '../../src/core/numbers.js';
import { readTextFile } from '../../src/lib/files.js';

const text = z.string('expected text. Put it in quotes.');
const call = z.strictObject({
  tool: z.string().min(1),
  // The value is checked and kept as it is: zod's copy would lack an argument named `__proto__`.
  args: z
    .custom<JsonObject>(
      (args) => isObject(args) && z.json().safeParse(args).success,
      'expected a map of arguments',
    )
    .default({}),
});
const reply = { text: text.optional(), calls: z.array(call).optional() };

function speaks(turn: { text?: string; calls?: unknown[] }): boolean {
  return Boolean(turn.text?.trim() || turn.calls?.length);
}

const branch = z
  .strictObject({ when: text.optional(), said: text.optional(), ...reply })
  .refine(speaks, 'a branch needs text or calls');

const count = z.int().min(0).default(0);
const tokens = z.strictObject({ input: count, output: count });

const turn = z
  .strictObject({
    ...reply,
    branches: z.array(branch).min(1).optional(),
    tokens: tokens.optional(),
  })
  .refine(
    (turn) => speaks(turn) !== Boolean(turn.branches),
    'a turn needs text or calls, or else branches',
  );

const turns = z.array(turn, 'expected a list of turns').min(1, 'expected at least one turn');

const script = z
  .strictObject({
    scenarios: z.array(z.strictObject({ when: text, turns })).default([]),
    turns: turns.optional(),
  })
  .refine((script) => script.turns || script.scenarios.length > 0, 'expected turns or scenarios');

/** YAML reads a bare `{{input}}` as a map whose key is a map. */
const QUOTE = 'Put a value that starts with {{ in quotes.';

export type Script = z.infer<typeof script>;

/** Reads a YAML or JSON script, and reports every mistake in it with its line. */
export async function readScript(file: string): Promise<Script> {
  const source = await readTextFile(file).catch((error: unknown) => {
    throw new UserError(`The driver's script ${file} cannot be read: ${messageOf(error)}`);
  });
  const lineCounter = new LineCounter();
  const options = { lineCounter, merge: true, prettyErrors: false, stringKeys: true };
  const document = parseDocument(source, options);
  const at = (offset: number) => `${file}:${lineCounter.linePos(offset).line}`;
  const refuse = (mistakes: string[]) => new UserError(mistakes.join('\n'));

  const fence = fenceIn(source, document);
  if (fence) throw refuse([`${file}:${fence}: ${FENCED}`]);
  if (document.errors.length > 0) {
    throw refuse(
      document.errors.map(
        ({ pos, code, message }) => `${at(pos[0])}: ${code === 'NON_STRING_KEY' ? QUOTE : message}`,
      ),
    );
  }
  const rounded: string[] = [];
  visit(document, {
    Scalar(_key, node) {
      if (isRounded(node))
        rounded.push(`${at(node.range?.[0] ?? 0)}: ${whyInexact(node.source ?? '')}`);
    },
  });
  if (rounded.length > 0) throw refuse(rounded);
  let value: unknown;
  try {
    value = document.toJS();
  } catch (error) {
    throw refuse([`${file}: ${messageOf(error)}`]);
  }
  const result = script.safeParse(value ?? {});
  if (result.success) return result.data;

  function offsetOf(path: PropertyKey[]): number {
    const node = document.getIn(path, true);
    if (isNode(node) && node.range) return node.range[0];
    return path.length > 0 ? offsetOf(path.slice(0, -1)) : 0;
  }
  throw refuse(
    result.error.issues.map(({ path, message }) =>
      [at(offsetOf(path)), z.core.toDotPath(path), message].filter(Boolean).join(': '),
    ),
  );
}
