/** What the record adds to a cycle, and how its reads grow with its size. */

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Location } from '../src/record/settings.js';
import { LOOPBACK, reservePorts } from '../src/temporal/embedded/ports.js';
import { type Postgres, startPostgres } from '../test/support/postgres.js';
import { Caller, CLI, type Setting, startCommand, writeAgent } from './holdpoint.js';
import { atMost, inParallel, inTurn, median, type Row, timed } from './measure.js';
import { stopAll } from './processes.js';
import { fill, idOf, LATEST, multiply, orderOf } from './record-fill.js';

const ENGINES = ['sqlite', 'postgres'] as const;
const SIZES = { small: 1000, medium: 40_000, large: 1_000_000 };
const WAITING = 200;
const SIGNING_KEY = 'a-made-up-key-for-the-benchmark';

/** The times include a list at the end, which waits for the copier, so no work is put off past them. */
export async function recordCycles(setting: Setting): Promise<Row[]> {
  const postgres = await startPostgres({ settings: [] });
  const away = `postgres://holdpoint@${LOOPBACK}:${(await reservePorts()).grpc}/away`;
  const start = async (url: string): Promise<Caller> => {
    const env = { HOLDPOINT_DATABASE_URL: url, HOLDPOINT_LOG_LEVEL: 'error' };
    return new Caller(
      await startCommand('run', { ...setting, dir: writeAgent(setting), env }),
      setting,
    );
  };
  const callers = {
    none: await start(away),
    sqlite: await start(''),
    postgres: await start(postgres.url),
  };
  const each = (count: number, width: number) => {
    const of = (caller: Caller) => async (): Promise<number> =>
      (await timed(async () => {
        await inParallel(count, width, () => caller.cycle());
        await (await fetch(`${caller.url}/api/tasks?pageSize=1`)).text();
      })) / count;
    return { none: of(callers.none), sqlite: of(callers.sqlite), postgres: of(callers.postgres) };
  };
  await inTurn(1, each(48, 8));
  const measured = {
    'One by one': await inTurn(9, each(20, 1)),
    '32 at once': await inTurn(5, each(96, 32)),
  };
  await stopAll();
  await postgres.remove();
  return Object.entries(measured).flatMap(([how, times]) => [
    ...Object.entries(times).map(([name, ms]) => ({
      what: `${how}: ${name}`,
      measured: `${median(ms).toFixed(1)} ms a cycle`,
    })),
    // Each round's times are close together, and the machine's speed drifts between rounds.
    ...ENGINES.map((engine) =>
      atMost(
        `${how}: ${engine} / none`,
        median(times[engine].map((ms, at) => ms / (times.none[at] as number))),
        1.1,
      ),
    ),
  ]);
}

const DAY_BEFORE = new Date(LATEST - 86_400_000).toISOString();

const READS: Record<string, [token: string, path: string]> = {
  'list, newest': ['operator', 'tasks?'],
  'list, mine to decide': ['operator', 'tasks?answerable=true&sort=deadline'],
  'list, completed, oldest': ['operator', 'tasks?state=completed&sort=oldest'],
  "list, an approver's": ['finance', 'tasks?'],
  'list, one caller': ['operator', 'tasks?caller=shop/customer-7'],
  'search, a rare word': ['operator', `tasks?q=${orderOf(777)}`],
  'search, a common word': ['finance', 'tasks?q=refund'],
  'search, part of an id': ['operator', `tasks?q=${idOf(777).slice(4, 14)}`],
  'search, no match': ['operator', 'tasks?q=zebra+crossing'],
  'audit, newest': ['operator', 'audit?sort=newest'],
  "audit, an approver's": ['finance', 'audit?sort=newest'],
  'audit, a person in a day': ['operator', `audit?actor=sre-1&from=${DAY_BEFORE}&pageSize=50`],
  'audit, a rare word': ['operator', `audit?q=${orderOf(777)}`],
};

/** The databases take long to fill. `BENCH_FOLDER` keeps them for the next run. */
export async function recordSize(setting: Setting): Promise<Row[]> {
  const folder = process.env.BENCH_FOLDER ?? mkdtempSync(join(tmpdir(), 'holdpoint-records-'));
  process.env.HOLDPOINT_SIGNING_KEY = SIGNING_KEY;
  const dir = join(folder, 'postgres');
  mkdirSync(dir, { recursive: true });
  chmodSync(folder, 0o755);
  const postgres = await startPostgres({
    dir,
    settings: ['shared_buffers=1GB', 'max_wal_size=4GB', 'synchronous_commit=off'],
  });
  try {
    const rows: Row[] = [];
    for (const engine of ENGINES) {
      const of = (size: keyof typeof SIZES): Promise<string> =>
        filled({ folder, postgres, engine, size });
      const [small, medium, large] = [await of('small'), await of('medium'), await of('large')];
      const found = [
        ...(await flatMemory(folder, small, medium)),
        ...(await reads(setting, small, large)),
      ];
      rows.push(...found.map((row) => ({ ...row, what: `${engine}: ${row.what}` })));
      await stopAll();
    }
    return rows;
  } finally {
    await postgres.kill();
    if (!process.env.BENCH_FOLDER) rmSync(folder, { recursive: true, force: true });
  }
}

/** Gives the database's URL. */
async function filled(wanted: {
  folder: string;
  postgres: Postgres;
  engine: (typeof ENGINES)[number];
  size: keyof typeof SIZES;
}): Promise<string> {
  const { folder, postgres, engine, size } = wanted;
  const file = join(folder, `${size}.db`);
  const url = engine === 'sqlite' ? `file:${file}` : postgres.url.replace(/postgres$/, size);
  const done = join(folder, `${engine}-${size}.filled`);
  if (existsSync(done)) return url;

  console.error(`Filling ${engine} with ${SIZES[size]} tasks`);
  const location: Location = engine === 'sqlite' ? { engine, file } : { engine, url };
  // A run that was cut off may have left a part.
  if (engine === 'postgres') {
    await postgres.query(`drop database if exists ${size}`);
    await postgres.query(`create database ${size} ${size === 'large' ? 'template medium' : ''}`);
  } else {
    for (const ending of ['', '-wal', '-shm']) rmSync(file + ending, { force: true });
  }
  if (size !== 'large') await fill(location, folder, SIZES[size]);
  else {
    if (engine === 'sqlite') await fill(location, folder, SIZES.medium);
    const grow = (): Promise<void> => multiply(location, SIZES.large / SIZES.medium);
    await (engine === 'postgres' ? withoutIndexes(postgres, grow) : grow());
  }
  // A server that has been running would have done this by itself.
  if (engine === 'postgres') await postgres.query('vacuum analyze', [], size);
  writeFileSync(done, '');
  return url;
}

/** PostgreSQL builds an index many times faster than it keeps one up. */
async function withoutIndexes(postgres: Postgres, fill: () => Promise<void>): Promise<void> {
  const run = (text: string) => postgres.query(text, undefined, 'large');
  const indexes = await run(
    `select * from pg_indexes where indexname ~ '^(tasks|entries)_by_(?!task_no)'`,
  );
  for (const { indexname } of indexes) await run(`drop index ${indexname}`);
  await fill();
  for (const { indexdef } of indexes) await run(`set maintenance_work_mem = '1GB'; ${indexdef}`);
}

async function reads(setting: Setting, small: string, large: string): Promise<Row[]> {
  const open = writeAgent(setting);
  const caller = new Caller(await startCommand('run', { ...setting, dir: open }), setting);
  await inParallel(WAITING, 16, () => caller.pause());
  const { address } = JSON.parse(readFileSync(join(open, '.holdpoint/temporal.json'), 'utf8'));
  const credentials = {
    operator: { token: 'operator' },
    finance: { token: 'finance', roles: ['finance'] },
  };
  const dir = writeAgent(setting, {
    network: { authentication: { credentials }, limits: { requests_per_minute: 1e6 } },
  });

  async function gatewayOn(url: string): Promise<(read: [string, string]) => Promise<number>> {
    const env = { HOLDPOINT_DATABASE_URL: url, HOLDPOINT_SIGNING_KEY: SIGNING_KEY };
    const { url: base } = new Caller(
      await startCommand('gateway', { ...setting, dir, address, env }),
      setting,
    );
    const get = async ([token, path]: [string, string]): Promise<{ catchingUp?: boolean }> => {
      const response = await fetch(`${base}/api/${path}`, {
        headers: { authorization: `Bearer ${token}` },
      });
      if (response.ok) return (await response.json()) as object;
      throw new Error(`${path}: ${await response.text()}`);
    };
    while ((await get(['operator', 'tasks?'])).catchingUp);
    return (read) => timed(() => get(read));
  }

  const [onSmall, onLarge] = [await gatewayOn(small), await gatewayOn(large)];
  const rows: Row[] = [];
  for (const [what, read] of Object.entries(READS)) {
    const times = await inTurn(31, { small: () => onSmall(read), large: () => onLarge(read) });
    const [few, many] = [median(times.small), median(times.large)];
    const measured = `${few.toFixed(1)}, ${many.toFixed(1)} ms: ${(many / few).toFixed(2)}`;
    rows.push({ ...atMost(what, many / few, 3), measured });
  }
  const month = `insights?to=${new Date(LATEST).toISOString()}`;
  return [
    ...rows,
    {
      what: 'Insights of 30 days, 86,400 tasks',
      measured: `${(await onLarge(['operator', month])).toFixed(0)} ms`,
    },
  ];
}

async function flatMemory(folder: string, small: string, medium: string): Promise<Row[]> {
  const out = join(folder, 'export.jsonl');
  const commands = {
    export: ['export', '--out', out],
    'verify a file': ['verify', out],
    'verify the record': ['verify'],
  };
  const peaks = new Map<string, number[]>();
  for (const url of [small, medium]) {
    for (const [name, args] of Object.entries(commands)) {
      peaks.set(name, [...(peaks.get(name) ?? []), await peakMegabytes(args, url)]);
    }
  }
  return [...peaks].map(([what, both]) => ({
    what: `${what}, 1,000 and 40,000 tasks`,
    measured: `${both.join(' MB, ')} MB`,
  }));
}

/** With so small a heap, a command that kept its entries would fail. */
async function peakMegabytes(args: string[], url: string): Promise<number> {
  const report =
    'data:text/javascript,process.on("exit",()=>console.log(process.resourceUsage().maxRSS))';
  const env = { HOLDPOINT_DATABASE_URL: url, HOLDPOINT_SIGNING_KEY: SIGNING_KEY };
  const command = [process.execPath, '--max-old-space-size=64', '--import', report, CLI, ...args];
  // A process's peak begins at its parent's size, and this one is large once it has filled a record.
  const child = spawn('/bin/sh', ['-c', '"$@"; exit', 'sh', ...command], {
    cwd: tmpdir(),
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const [printed, [code]] = await Promise.all([child.stdout.toArray(), once(child, 'exit')]);
  if (code !== 0) throw new Error(`holdpoint ${args.join(' ')} failed: ${printed.join('')}`);
  return Math.round(Number(printed.join('').trim().split('\n').at(-1)) / 1000);
}
