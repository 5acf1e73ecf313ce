/** Gateways, workers, a Temporal server and a database, each of which can be killed and started again. */

import { closeSync, copyFileSync, openSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { type Child, minimalEnvironment, startChild } from '../src/temporal/embedded/child.js';
import { reservePorts } from '../src/temporal/embedded/ports.js';
import { startPostgres } from '../test/support/postgres.js';
import { createTemporalServer } from '../test/support/temporal-server.js';

const COMMAND = 'dist/src/cli/main.js';
export const CLI = fileURLToPath(new URL(`../${COMMAND}`, import.meta.url));

export interface Member {
  role: 'gateway' | 'worker' | 'temporal' | 'database';
  pid?(): number | undefined;
  /** Resolves when it serves. */
  start(): Promise<void>;
  /** `kill -9`. */
  kill(): Promise<void>;
}

export interface Cluster {
  members: Member[];
  gatewayUrls: string[];
  /** The processes that ended by themselves after they had begun to serve. */
  deaths: string[];
  /** How many workflow runs match a query. */
  countRuns(query: string): Promise<number>;
  /** Replaces the release's processes with this checkout's, one by one and the workers first. */
  upgrade(): Promise<void>;
}

interface Place {
  dir: string;
  env: NodeJS.ProcessEnv;
  deaths: string[];
  /** The program and the manifest that a half is started with. */
  version: { cli: string; manifest: string };
}

interface Options {
  /** The folder with the manifests and the tools. */
  agent?: URL;
  replicas?: number;
  /** A built checkout of the release, to begin on. */
  release?: string;
}

const CURRENT = { cli: CLI, manifest: 'murmur.yaml' };

/** Unless `variables` name a database, it starts PostgreSQL. Its processes end when this one exits. */
export async function startCluster(
  dir: string,
  variables: NodeJS.ProcessEnv,
  { agent = new URL('.', import.meta.url), replicas = 2, release }: Options = {},
): Promise<Cluster> {
  for (const file of readdirSync(agent).filter((name) => /\.(yaml|mjs)$/.test(name))) {
    copyFileSync(new URL(file, agent), join(dir, file));
  }
  const temporal = await createTemporalServer(dir);
  await temporal.start();
  const database = variables.HOLDPOINT_DATABASE_URL ? undefined : await startPostgres();
  if (database) process.on('exit', database.removeAtOnce);
  const env: NodeJS.ProcessEnv = {
    ...minimalEnvironment(),
    HOLDPOINT_DATABASE_URL: database?.url,
    ...variables,
    TEMPORAL_ADDRESS: temporal.address,
  };
  const version = release ? { cli: join(release, COMMAND), manifest: 'release.yaml' } : CURRENT;
  const place: Place = { dir, env, deaths: [], version };
  const halves = (role: 'gateway' | 'worker') =>
    Promise.all(Array.from({ length: replicas }, (_, n) => half(role, n + 1, place)));
  const [gateways, workers] = [await halves('gateway'), await halves('worker')];
  env.PUBLIC_URL = gateways[0]?.url;
  await Promise.all([...gateways, ...workers].map((member) => member.start()));
  return {
    members: [
      ...gateways,
      ...workers,
      { role: 'temporal', ...temporal },
      ...(database ? [{ role: 'database' as const, ...database }] : []),
    ],
    gatewayUrls: gateways.map(({ url }) => url),
    deaths: place.deaths,
    async countRuns(query) {
      const client = new Client({ connection: Connection.lazy({ address: temporal.address }) });
      return (await client.workflow.count(query)).count;
    },
    async upgrade() {
      place.version = CURRENT;
      for (const member of [...workers, ...gateways]) {
        await member.kill();
        await member.start();
      }
    },
  };
}

async function half(
  role: 'gateway' | 'worker',
  number: number,
  place: Place,
): Promise<Member & { url: string }> {
  const { dir, env, deaths } = place;
  const name = `${role}-${number}`;
  const { grpc: port } = await reservePorts();
  const url = `http://127.0.0.1:${port}`;
  const log = join(dir, `${name}.log`);
  let current: Child | undefined;
  let hasServed = false;

  /** False if it ends first, as it does while Temporal is down. */
  async function serves(child: Child): Promise<boolean> {
    const ended = child.ended.then(() => true);
    while (!(await Promise.race([ended, sleep(200)]))) {
      if (await fetch(`${url}/healthz`).then(Boolean, () => false)) return true;
    }
    return false;
  }

  async function start(): Promise<void> {
    const output = openSync(log, 'a');
    const { cli, manifest } = place.version;
    const args = [cli, role, '--manifest', manifest, '--port', String(port)];
    const child = startChild(process.execPath, args, { cwd: dir, env, output });
    closeSync(output);
    current = child;
    if (!(await serves(child))) {
      if (hasServed) return start();
      throw new Error(`${name} did not start:\n${readFileSync(log, 'utf8')}`);
    }
    hasServed = true;
    void child.ended.then(({ how }) => {
      if (current !== child) return;
      deaths.push(`${name} ended by itself (${how})`);
      void start();
    });
  }

  async function kill(): Promise<void> {
    const child = current;
    current = undefined;
    await child?.kill();
  }

  return { role, url, start, kill, pid: () => current?.pid };
}
