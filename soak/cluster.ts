/** Gateways, workers and a Temporal server, each of which can be killed and started again. */

import { closeSync, copyFileSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { type Child, minimalEnvironment, startChild } from '../src/temporal/embedded/child.js';
import { reservePorts } from '../src/temporal/embedded/ports.js';
import { createTemporalServer } from '../test/support/temporal-server.js';

const CLI = fileURLToPath(new URL('../dist/src/cli/main.js', import.meta.url));

export interface Member {
  role: 'gateway' | 'worker' | 'temporal';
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
  /** How many runs a task has had. */
  countRuns(taskId: string): Promise<number>;
}

interface Place {
  dir: string;
  env: NodeJS.ProcessEnv;
  deaths: string[];
}

/** `agent` is the folder with the manifest and the tools. Its processes end when this one exits. */
export async function startCluster(
  dir: string,
  variables: NodeJS.ProcessEnv,
  { agent = new URL('.', import.meta.url), replicas = 2 } = {},
): Promise<Cluster> {
  for (const file of ['murmur.yaml', 'tools.mjs']) {
    copyFileSync(new URL(file, agent), join(dir, file));
  }
  const temporal = await createTemporalServer(dir);
  await temporal.start();
  const env = { ...minimalEnvironment(), ...variables, TEMPORAL_ADDRESS: temporal.address };
  const place: Place = { dir, env, deaths: [] };
  const halves = (role: 'gateway' | 'worker') =>
    Promise.all(Array.from({ length: replicas }, (_, n) => half(role, n + 1, place)));
  const [gateways, workers] = [await halves('gateway'), await halves('worker')];
  await Promise.all([...gateways, ...workers].map((member) => member.start()));
  return {
    members: [...gateways, ...workers, { role: 'temporal', ...temporal }],
    gatewayUrls: gateways.map(({ url }) => url),
    deaths: place.deaths,
    async countRuns(taskId) {
      const client = new Client({ connection: Connection.lazy({ address: temporal.address }) });
      return (await client.workflow.count(`WorkflowId = '${taskId}'`)).count;
    },
  };
}

async function half(
  role: 'gateway' | 'worker',
  number: number,
  { dir, env, deaths }: Place,
): Promise<Member & { url: string }> {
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
    const args = [CLI, role, '--port', String(port)];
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
