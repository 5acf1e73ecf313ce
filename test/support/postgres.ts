import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import which from 'which';
import { LOOPBACK, reservePorts } from '../../src/temporal/embedded/ports.js';

const DEBIAN = '/usr/lib/postgresql';

/** PostgreSQL refuses to run as root, which CI is. */
const USER = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;

/** The folder of PostgreSQL's programs. If there is none, they are installed from conda-forge. */
export function findPostgres() {
  // Not in a home folder, which the server's user may be unable to enter.
  const prefix = join(tmpdir(), `holdpoint-postgresql-${process.getuid?.()}`);
  const debian = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((v) => join(DEBIAN, v, 'bin')) : [];
  const onPath = which.sync('initdb', { nothrow: true });
  const folders = [...debian, ...(onPath ? [dirname(onPath)] : []), join(prefix, 'bin')];
  const found = folders.find((folder) => existsSync(join(folder, 'postgres')));
  if (found) return found;

  const conda = ['micromamba', 'mamba', 'conda'].find((name) =>
    which.sync(name, { nothrow: true }),
  );
  if (!conda) {
    throw new Error(
      'The tests need PostgreSQL. Install it, or micromamba, with which they fetch it.',
    );
  }
  console.error('Installing PostgreSQL from conda-forge');
  execFileSync(conda, [
    'create',
    '--yes',
    '--prefix',
    prefix,
    '--channel',
    'conda-forge',
    'postgresql',
  ]);
  return join(prefix, 'bin');
}

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;

/** A real server on loopback. Once killed, it stays down until it is started. */
export async function startPostgres({
  settings = ['fsync=off'],
  dir = mkdtempSync(join(tmpdir(), 'holdpoint-postgres-')),
} = {}) {
  const bin = findPostgres();
  if (USER) chownSync(dir, USER.uid, USER.gid);
  const options = { ...USER, cwd: dir, env: {} };
  const setUp = [
    '--no-sync',
    '--auth=trust',
    '--username=holdpoint',
    '--encoding=UTF8',
    '--no-locale',
  ];
  if (!existsSync(join(dir, 'PG_VERSION')))
    await once(
      spawn(join(bin, 'initdb'), [...setUp, dir], { ...options, stdio: 'ignore' }),
      'exit',
    );
  const { grpc: port } = await reservePorts();
  const url = `postgres://holdpoint@${LOOPBACK}:${port}/postgres`;
  const all = [
    `port=${port}`,
    `listen_addresses=${LOOPBACK}`,
    'unix_socket_directories=',
    ...settings,
  ];
  let server: ReturnType<typeof spawn> | undefined;

  async function query(text: string, values?: unknown[], database = 'postgres') {
    const client = new pg.Client(url.replace(/postgres$/, database)).on('error', () => {});
    await client.connect();
    return (await client.query(text, values).finally(() => client.end())).rows;
  }

  async function start() {
    const args = ['-D', dir, ...all.flatMap((setting) => ['-c', setting])];
    let printed = '';
    const started = spawn(join(bin, 'postgres'), args, options);
    started.stderr.on('data', (text) => {
      printed = (printed + text).slice(-2000);
    });
    server = started;
    while (!(await query('select 1').catch(() => false))) {
      if (started.exitCode !== null) throw new Error(`PostgreSQL ended:\n${printed}`);
      await sleep(50);
    }
  }

  /** As in a crash: its processes end at once, and the next start recovers from the log. */
  async function kill() {
    if (server?.exitCode === null && server.kill('SIGQUIT')) await once(server, 'exit');
  }

  await start();
  return {
    url,
    query,
    start,
    kill,
    /** For a process that is exiting, and cannot wait. */
    removeAtOnce() {
      server?.kill('SIGQUIT');
      rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
    },
    async remove() {
      await kill();
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
