/** What a viewer may find, and how words are looked for. Every query of the record starts from here. */

import { type Expression, type RawBuilder, type SqlBool, sql } from 'kysely';
import { encodeName, tagsOf, userTag } from '../core/access.js';
import type { TaskState } from '../core/task.js';
import type { Viewer } from '../tasks/lists/task-index.js';
import { fold } from './entry-index.js';
import type { Db, Engine } from './schema.js';

export type Condition = Expression<SqlBool>;

/** Up to this many tasks are fetched by their numbers and then sorted. More are met by walking an index. */
export const FEW = 500;

export interface Scope {
  /** On `tasks`. */
  tasks: Condition;
  /** The viewer sees so small a part of the record that `tasks` has an index find it. */
  isNarrow: boolean;
  /** On `entries`, joined to their task. */
  entries: Condition;
  /** The caller's own tag, and those of their roles that any task names. */
  tags: string[];
  /** How many tasks the viewer sees in those states. */
  count(states: readonly TaskState[]): number;
}

export async function scopeOf(db: Db, { caller, agents }: Viewer): Promise<Scope> {
  const own = userTag(caller.id);
  const held = tagsOf(caller);
  const all = await db
    .selectFrom('tallies')
    .selectAll()
    .where('caller', 'in', held ? ['', own] : [''])
    .execute();
  const tallies = all.filter(({ agent }) => agents.includes(agent));
  const isFor = (audience: string): boolean =>
    !held || audience.split(' ').some((tag) => held.includes(tag));
  const audiences = [...new Set(tallies.map(({ audience }) => audience))].filter(isFor);
  // Each task that the viewer sees counts once: with its audience, or else as their own.
  const seen = tallies.filter((each) => isFor(each.audience) === (each.caller === ''));
  const sum = (rows: typeof all): number => rows.reduce((total, { count }) => total + count, 0);
  // Sorting all that they see is then less work than passing over the rest to fill a page.
  const isNarrow = sum(seen) ** 2 <= 100 * sum(all.filter(({ caller }) => caller === ''));
  return {
    tasks: allOf([
      isIn(column('tasks.agent', isNarrow && !held), agents),
      held &&
        anyOf([
          sql`${column('tasks.caller', isNarrow)} = ${own}`,
          audiences.length > 0 && isIn(column('tasks.audience', isNarrow), audiences),
        ]),
    ]),
    isNarrow,
    entries: allOf([held && sql`(entries.restricted = 0 or tasks.caller <> ${own})`]),
    tags: [...new Set([own, ...audiences.flatMap((each) => each.split(' '))])].filter(
      (tag) => held?.includes(tag) ?? true,
    ),
    count: (states) => sum(seen.filter(({ state }) => states.includes(state))),
  };
}

/**
 * A text column, and whether its index may be used. SQLite knows nothing of how rows are spread, and
 * would take any index over a better one. It takes none for a cast, while PostgreSQL sees through that.
 */
export function column(name: string, byIndex: boolean): Expression<unknown> {
  return byIndex ? sql.ref(name) : sql`cast(${sql.ref(name)} as text)`;
}

/** What the entries of a task are searched for. */
export interface Search {
  words: string[];
  tool?: string;
  kind?: string;
}

export function searchOf({ q = '', tool }: { q?: string; tool?: string }): Search {
  const words = [...new Set(fold(q).split(/\s+/))].filter(Boolean);
  return { words, tool: tool === undefined ? undefined : encodeName(tool) };
}

/**
 * A condition on `tasks` that few pass, and all that the search can find among them. Absent if
 * everything that is searched for is common. It makes a query faster, and never changes its result.
 */
export async function narrowing(
  db: Db,
  engine: Engine,
  { words, tool, kind }: Search,
): Promise<Condition | undefined> {
  const longestFirst = words.filter(hasTrigram).sort((a, b) => b.length - a.length);
  const ofWords = longestFirst
    .slice(0, 4)
    .map(async (word) => entriesWith(word, await rarePartsOf(db, word), engine));
  const probes = [
    ...(await Promise.all(ofWords)),
    ...(tool === undefined ? [] : [sql`entries where tool = ${tool}`]),
    ...(kind === undefined ? [] : [sql`entries where kind = ${kind}`]),
  ];
  for (const probe of probes) {
    const query = sql<{ task_no: number }>`select task_no from ${probe} limit ${sql.lit(2 * FEW)}`;
    const { rows } = await query.execute(db);
    const numbers = rows.map(({ task_no }) => task_no);
    if (numbers.length < 2 * FEW) return isIn(sql`tasks.no`, [...new Set(numbers)]);
  }
  return undefined;
}

/**
 * An index is slow for trigrams that most entries have, such as the prefix in `order-4471`. So it is asked
 * only for the parts of such a word that a sample of the record shows to be rare.
 */
async function rarePartsOf(db: Db, word: string): Promise<string[]> {
  const parts = word.match(/[\p{L}\p{N}]{3,}/gu) ?? [];
  if (parts.length < 2) return [word];
  const { length } = await db.selectFrom('head').select('length').executeTakeFirstOrThrow();
  // Multiples of an irrational number fall in with no pattern of the entries.
  const places = Array.from({ length: 60 }, (_, n) => Math.ceil(((n * Math.SQRT2) % 1) * length));
  const sample = await db
    .selectFrom('entries')
    .select(sql<string | null>`substr(words, 1, 1000)`.as('text'))
    .where('seq', 'in', places)
    .execute();
  const rare = parts.filter(
    (part) => sample.filter(({ text }) => text?.includes(part)).length <= sample.length / 10,
  );
  return rare.length > 0 ? rare : [word];
}

/** The one place where the two databases need different queries. Each has an index of trigrams. */
function entriesWith(word: string, parts: string[], engine: Engine): RawBuilder<unknown> {
  // As an expression, the whole word is no matter for PostgreSQL's index.
  const holds = contains(sql`(entries.words || '')`, word);
  if (engine === 'postgres') {
    return sql`entries where ${allOf([...parts.map((part) => contains(sql`words`, part)), !parts.includes(word) && holds])}`;
  }
  const trigrams = parts.flatMap((part) => {
    const letters = [...part];
    return letters.slice(2).map((_, at) => letters.slice(at, at + 3).join(''));
  });
  const query = trigrams.slice(0, 40).map((each) => `"${each.replaceAll('"', '""')}"`);
  return sql`entry_words cross join entries on seq = entry_words.rowid
    where entry_words match ${query.join(' ')} and ${holds}`;
}

function hasTrigram(word: string): boolean {
  return [...word].length >= 3;
}

export function contains(value: Expression<unknown>, text: string): Condition {
  return sql`${value} like ${`%${text.replace(/[\\%_]/g, '\\$&')}%`} escape '\\'`;
}

export function isIn(value: Expression<unknown>, values: readonly unknown[]): Condition {
  return values.length > 0 ? sql`${value} in (${sql.join(values)})` : sql`false`;
}

type Optional = Condition | false | '' | undefined;

export function allOf(conditions: Optional[]): Condition {
  const given = conditions.filter(Boolean);
  return given.length > 0 ? sql`(${sql.join(given, sql` and `)})` : sql`true`;
}

export function anyOf(conditions: Optional[]): Condition {
  const given = conditions.filter(Boolean);
  return given.length > 0 ? sql`(${sql.join(given, sql` or `)})` : sql`false`;
}

/** Between two ISO times, both included and either optional. */
export function during(value: Expression<unknown>, from?: string, to?: string): Condition {
  return allOf([
    from && sql`${value} >= ${Date.parse(from)}`,
    to && sql`${value} <= ${Date.parse(to)}`,
  ]);
}
