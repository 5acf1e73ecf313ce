import { setImmediate as yieldThread } from 'node:timers/promises';
import { sql } from 'kysely';
import type {
  AgentUsage,
  Durations,
  Insights,
  InsightsQuery,
  RequestFigures,
  RequestOutcome,
} from '../core/api.js';
import { displayActor } from '../core/caller.js';
import type { RoundRequest } from '../core/round.js';
import type { Viewer } from '../tasks/lists/task-index.js';
import type { Content } from './chain.js';
import type { Database } from './database.js';
import type { Db, EntryRow } from './schema.js';
import { column, during, isIn, type Scope, scopeOf } from './scope.js';

const DEFAULT_SPAN_MS = 30 * 86_400_000;
const PAGE = 5000;
/** A service that speaks for its customers may have any number of people. */
const MAX_PEOPLE = 100;

/** An answer, or whatever else closed a request. */
type Closing = { agent: string } & Pick<
  EntryRow,
  'seq' | 'at' | 'type' | 'actor' | 'tool' | 'kind' | 'roles' | 'outcome' | 'waited_ms'
>;

export function insightsOf(
  database: Database,
  query: Omit<InsightsQuery, 'agent'>,
  viewer: Viewer,
): Promise<Insights> {
  const to = new Date(query.to ?? Date.now()).toISOString();
  const from = new Date(query.from ?? Date.parse(to) - DEFAULT_SPAN_MS).toISOString();
  return database.read(async (db) => {
    const scope = await scopeOf(db, viewer);
    const requests = new Groups<Omit<RequestFigures, 'medianSecs'>>();
    const people = new Groups<{ person: string; seq: number }>();
    const roles = new Groups<{ role: string }>();

    for await (const closing of closingsIn(db, scope, from, to)) {
      const { agent, outcome, seq } = closing;
      const waited = closing.type === 'input.answered' ? closing.waited_ms : null;
      if (outcome) {
        const figures = requests.add({ agent, ...subjectOf(closing) }, NO_REQUESTS, waited);
        figures[outcome as RequestOutcome]++;
        figures.total++;
      }
      if (waited === null) continue;
      people.add({ person: decodeURIComponent(closing.actor ?? '') }, { seq }, waited).seq = seq;
      for (const role of namesIn(closing.roles)) roles.add({ role }, {}, waited);
    }

    const busiest = people.withDurations().slice(0, MAX_PEOPLE);
    const names = await namesAt(
      db,
      database,
      busiest.map(({ seq }) => seq),
    );
    return {
      from,
      to,
      requests: requests
        .all()
        .map(([figures, waits]) => ({
          ...figures,
          ...(waits.length > 0 && { medianSecs: durationsOf(waits).medianSecs }),
        }))
        .sort((a, b) => b.total - a.total),
      timeToAnswer: {
        byPerson: busiest.map(({ seq, ...rest }) => ({ ...rest, name: names.get(seq) })),
        byRole: roles.withDurations(),
      },
      waiting: await waitingIn(db, scope),
      usage: await usageIn(db, scope, from, to),
    };
  });
}

const NO_REQUESTS = {
  total: 0,
  approved: 0,
  edited: 0,
  rejected: 0,
  answered: 0,
  expired: 0,
  withdrawn: 0,
};

/** Medians need every value, and SQLite has none of its own. It also blocks the thread, hence the pages. */
async function* closingsIn(
  db: Db,
  scope: Scope,
  from: string,
  to: string,
): AsyncGenerator<Closing> {
  for (let [at, seq] = [Date.parse(from), 0]; ; await yieldThread()) {
    const { rows } = await sql<Closing>`
      select seq, at, type, actor, tool, kind, roles, outcome, waited_ms, agent
      from entries cross join tasks
      where task_no = tasks.no and ${scope.tasks} and ${scope.entries}
        and at between ${at} and ${Date.parse(to)} and (at > ${at} or seq > ${seq})
        and ${column('kind', false)} is not null and (outcome is not null or ${column('type', false)} = 'input.answered')
      order by at, seq limit ${PAGE}`.execute(db);
    yield* rows;
    if (rows.length < PAGE) return;
    ({ at, seq } = rows.at(-1) as Closing);
  }
}

async function waitingIn(db: Db, scope: Scope): Promise<Insights['waiting']> {
  const open = await db
    .selectFrom('open_requests')
    .crossJoin('tasks')
    .select(['agent', 'kind', 'tool', 'roles', 'since'])
    .whereRef('task_no', '=', 'tasks.no')
    .where(scope.tasks)
    .execute();
  const groups = new Groups<Omit<Insights['waiting'][number], keyof Durations>>();
  for (const request of open) {
    const group = { agent: request.agent, ...subjectOf(request), roles: namesIn(request.roles) };
    groups.add(group, {}, Math.max(0, Date.now() - request.since));
  }
  return groups.withDurations();
}

async function usageIn(db: Db, scope: Scope, from: string, to: string): Promise<AgentUsage[]> {
  const { rows } = await sql<Omit<AgentUsage, 'costUsd'> & { cost: number | null }>`
    select agent, count(*) as tasks, sum(input_tokens) as "inputTokens",
      sum(output_tokens) as "outputTokens", sum(cached_tokens) as "cachedInputTokens",
      sum(cost_usd) as cost,
      count(case when cost_usd is null and input_tokens + output_tokens > 0 then 1 end) as unpriced
    from tasks where ${scope.tasks} and ${during(sql`created_at`, from, to)} and content is not null
    group by agent order by sum(input_tokens + output_tokens) desc, agent`.execute(db);
  return rows.map(({ cost, ...usage }) => ({ ...usage, ...(cost !== null && { costUsd: cost }) }));
}

/** By an entry's number: its actor as people read it, if that is more than an id. */
async function namesAt(db: Db, { sealing }: Database, numbers: number[]) {
  const rows = await db
    .selectFrom('entries')
    .select(['seq', 'content'])
    .where(isIn(sql`seq`, numbers))
    .execute();
  return new Map(
    rows.map(({ seq, content }) => {
      const entry = content ? sealing.open<Content>(content).entry : undefined;
      const name = entry && displayActor(entry);
      return [seq, name === entry?.actor ? undefined : name];
    }),
  );
}

function subjectOf({ kind, tool }: Pick<Closing, 'kind' | 'tool'>) {
  return { kind: kind as RoundRequest['kind'], ...(tool && { tool: decodeURIComponent(tool) }) };
}

function namesIn(roles: string | null): string[] {
  return roles ? roles.split(' ').map(decodeURIComponent) : [];
}

/** Rows that are told apart by some of their fields, each with its waits in milliseconds. */
class Groups<T extends object> {
  readonly #groups = new Map<string, [T, number[]]>();

  add<K extends keyof T>(key: Pick<T, K>, initial: Omit<T, K>, waitedMs: number | null): T {
    const name = JSON.stringify(key);
    const group = this.#groups.get(name) ?? [{ ...key, ...initial } as T, []];
    this.#groups.set(name, group);
    if (waitedMs !== null) group[1].push(waitedMs);
    return group[0];
  }

  all(): [T, number[]][] {
    return [...this.#groups.values()];
  }

  /** The largest first. */
  withDurations(): (T & Durations)[] {
    const rows = this.all().map(([row, waits]) => ({ ...row, ...durationsOf(waits) }));
    return rows.sort((a, b) => b.count - a.count);
  }
}

function durationsOf(waitsMs: number[]): Durations {
  const sorted = Float64Array.from(waitsMs).sort();
  const secsAt = (index: number): number => (sorted[index] as number) / 1000;
  const last = sorted.length - 1;
  return {
    count: sorted.length,
    medianSecs: (secsAt(Math.floor(last / 2)) + secsAt(Math.ceil(last / 2))) / 2,
    p90Secs: secsAt(Math.ceil(0.9 * sorted.length) - 1),
    longestSecs: secsAt(last),
  };
}
