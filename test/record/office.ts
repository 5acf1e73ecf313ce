import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'libsql';
import { createShop } from '../rounds/shop.js';
import { a2a } from '../support/a2a.js';
import { type AgentOptions, scratchFolder } from '../support/agent.js';
import { cleanUp } from '../support/cleanup.js';
import { startPostgres } from '../support/postgres.js';

export type Engine = 'SQLite' | 'PostgreSQL';

const ROLES = {
  operator: [],
  customer: [],
  'other-customer': [],
  'finance-a': ['finance'],
  'finance-b': ['finance'],
  sre: ['sre'],
  auditor: ['audit'],
};

const TOOLS = `
  const tool = (name, approval, more) => ({
    name, description: name, approval, run: () => name + ' done',
    parameters: { type: 'object', additionalProperties: true }, ...more,
  });
  export default [
    tool('refund', { roles: ['finance'], decisions: ['approve', 'edit', 'reject'] }),
    tool('refund_soon', { roles: ['finance'], timeoutSecs: 3600 }),
    tool('refund_later', { roles: ['finance'], timeoutSecs: 7200 }),
    tool('wire', { roles: ['finance'], quorum: 2, excludeRequester: true }),
    tool('book', { roles: ['finance'], describe: () => ({ preview: { file: 'invoice.pdf' } }) }, {
      async run(_, { files, attach }) {
        await attach({ name: 'booked.csv', bytes: 'BOOKED\\n' + (await files[0].text()) });
      },
    }),
    tool('hoard', undefined, {
      async run(_, { attach }) {
        const refusals = [await attach({ name: 'large', bytes: new Uint8Array(21 << 20) }).catch(String)];
        for (let n = 0; n <= 200; n++) await attach({ name: 'small', bytes: 'n' + n }).catch((e) => refusals.push(String(e)));
        return refusals;
      },
    }),
    tool('unlock', undefined, {
      parameters: { type: 'object', properties: { pin: { type: 'string' } }, required: ['pin'] },
      ask: { pin: { prompt: 'Your PIN?', secret: true } },
    }),
  ];`;

/** A database as its administrator has it. */
export async function createDatabase(engine: Engine) {
  if (engine === 'PostgreSQL') {
    const server = await startPostgres();
    cleanUp(server.remove);
    return {
      ...server,
      async everything() {
        const tables = await server.query(
          `select tablename from pg_tables where schemaname = 'public'`,
        );
        const names = [...tables.map(({ tablename }) => tablename), 'pg_stats'];
        const rows = await Promise.all(
          names.map((name) => server.query(`select t::text from ${name} t`)),
        );
        return JSON.stringify(rows);
      },
      lose: () => server.query('drop schema public cascade; create schema public'),
    };
  }
  const dir = await scratchFolder();
  const file = join(dir, 'record.db');
  return {
    url: `file:${file}`,
    async query(text: string) {
      const statement = new Sqlite(file, { timeout: 5000 }).prepare(text);
      return statement.reader ? statement.all() : void statement.run();
    },
    /** Read by another process: closing a file drops every lock that this one has on it. */
    everything: async () =>
      execFileSync('cat', readdirSync(dir), { cwd: dir, maxBuffer: 1 << 28 }).toString(),
    async lose() {
      for (const name of readdirSync(dir)) rmSync(join(dir, name));
    },
  };
}

/** The shop, with people of several roles and a record in that database. Nothing runs yet. */
export async function createOffice(
  databaseUrl: string | undefined,
  env: AgentOptions['env'] = {},
  more: object[] = [],
) {
  const credentials = Object.fromEntries(
    Object.entries(ROLES).map(([name, roles]) => [name, { token: `${name}-token`, roles }]),
  );
  const shop = await createShop({
    manifest: {
      network: { authentication: { credentials, auditor_roles: ['audit'] } },
      artifacts: [
        ...['shop', 'office'].map((name) => ({ name, source: `./${name}.mjs` })),
        ...more,
      ],
    },
    files: { 'office.mjs': TOOLS },
    env: { HOLDPOINT_DATABASE_URL: databaseUrl, HOLDPOINT_TOKEN: 'operator-token', ...env },
  });

  function as(name: keyof typeof ROLES, url = () => shop.url) {
    const headers = { authorization: `Bearer ${name}-token` };
    const client = a2a(url, headers);
    /** The body, with the HTTP status as `http`. */
    async function api(path: string, body?: object) {
      const response = await fetch(`${url()}/api${path}`, {
        headers: { ...headers, ...(body && { 'content-type': 'application/json' }) },
        ...(body && { method: 'POST', body: JSON.stringify(body) }),
      });
      return Object.defineProperty(await response.json(), 'http', { value: response.status });
    }
    const get = (path: string, query = {}) => api(`${path}?${new URLSearchParams(query)}`);
    return {
      ...client,
      api,
      list: (query = {}) => get('/tasks', query),
      insights: (query = {}) => get('/insights', query),
      ids: async (query = {}) => (await get('/tasks', query)).tasks.map(({ taskId }) => taskId),
      /** Every page. */
      async audit(query = {}) {
        const entries = [];
        for (let more = {}; more; ) {
          const page = await get('/audit', { ...query, ...more });
          if (page.error) throw new Error(page.error.message);
          entries.push(...page.entries);
          more = page.nextPageToken && { pageToken: page.nextPageToken };
        }
        return entries;
      },
      comment: ({ id }, text: string) =>
        api(`/tasks/${id}/comments`, { text, idempotencyKey: randomUUID() }),
      /** Starts a task whose model makes these turns of calls, and then answers. */
      play(message: string, turns: object[][] = [], { answer = 'Done.', ...options } = {}) {
        const { cue } = shop.provider.script([
          ...turns.map((calls) => ({ calls })),
          { text: answer },
        ]);
        return client.send(`${message} ${cue}`, options);
      },
    };
  }

  return Object.assign(shop, {
    as,
    read: (file: string) => readFileSync(join(shop.dir, file), 'utf8'),
  });
}

/** A word that no other task has. */
export const word = () => `w${randomUUID().slice(0, 8)}`;
