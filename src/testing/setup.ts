/** Turns a real service into one that a test can run beside it. */

import { randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { mkdir, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { STORE_FOLDER } from '../agents/artifacts/store.js';
import { TOOLCHAIN_FOLDER } from '../agents/artifacts/toolchain.js';
import type { Authentication, Config, Inference, ServiceConfig } from '../agents/config.js';
import { credentialsOf } from '../agents/people.js';
import type { ToolCallEvent } from '../core/hooks.js';
import { readToken } from '../gateway/auth/credentials.js';

export interface Setup {
  stateDir: string;
  /** Each task's tool calls are kept there, as a file of JSON lines. */
  callsDir: string;
  script?: string;
  credentials?: Record<string, string[]>;
  notifications?: boolean;
}

export interface Ready {
  url: string;
  /** By credential. Empty if the service has no authentication. */
  tokens: Record<string, string>;
  /** Each agent's real name, and the one that it has in the test. */
  names: [real: string, inTest: string][];
}

export interface Launched {
  ready: Ready;
  /** Aborts, with what the service printed, when it has ended. */
  gone: AbortSignal;
  output(): string;
  stop(): Promise<void>;
}

/** Starts the test's copy of the service with `start`, which gives its address. */
export async function startCopy(
  real: ServiceConfig,
  setup: Setup,
  start: (copy: ServiceConfig) => Promise<{ url: string }>,
): Promise<Ready> {
  // On a shared Temporal, the name is what keeps this worker from a real agent's tasks.
  const names = new Map(
    real.agents.map(({ name }) => [name, `${name.slice(0, 80)}-test-${randomUUID().slice(0, 8)}`]),
  );
  const rename = (name: string): string => names.get(name) ?? name;
  const authentication = withTestCredentials(real.network.authentication, setup, rename);
  const network = { ...real.network, port: undefined, publicUrl: undefined, authentication };
  const agents = await Promise.all(
    real.agents.map(async (agent, index) => ({
      ...forTest(agent, setup),
      name: rename(agent.name),
      stateDir: await linkInstalled(agent, join(setup.stateDir, 'agents', String(index))),
      network,
    })),
  );
  const root = agents.find((_, index) => real.agents[index] === real.root);
  const { stateDir } = setup;
  const copy = { ...real, name: rename(real.name), stateDir, network, agents, root };

  const { url } = await start(copy);
  const tokens: Ready['tokens'] = {};
  for (const credential of authentication ? credentialsOf(authentication) : []) {
    tokens[credential.name] = await readToken(credential, copy);
  }
  return { url, tokens, names: [...names] };
}

function forTest(agent: Config, { script, notifications, callsDir }: Setup): Config {
  const { inference, lifecycle, hooks } = agent;
  // A hook sees the arguments that ran.
  function onToolCall({ taskId, tool, args, ran, result, isError }: ToolCallEvent): void {
    const call = { tool, args, ran, result, isError };
    appendFileSync(join(callsDir, taskId), `${JSON.stringify(call)}\n`);
  }
  return {
    ...agent,
    inference: script ? scripted(inference, script) : inference,
    schedules: [],
    hooks: [...hooks, { name: 'holdpoint/testing', hooks: { onToolCall }, location: 'the test' }],
    lifecycle: { ...lifecycle, afterTask: 'sleep' },
    notifications: notifications ? agent.notifications : [],
  };
}

/** No real model is called, for a summary either, and a budget in USD needs no price. */
function scripted(inference: Inference, script: string): Inference {
  const { compaction, price = { input: 0, output: 0 } } = inference;
  return {
    ...inference,
    driver: { artifact: 'holdpoint/driver-scripted', api: 'scripted', script },
    compaction: compaction && { ...compaction, driver: undefined },
    price,
  };
}

/** What `holdpoint install` fetched is only read, so it can be shared. Gives `stateDir`. */
async function linkInstalled(agent: Config, stateDir: string): Promise<string> {
  await mkdir(stateDir, { recursive: true });
  for (const folder of [STORE_FOLDER, TOOLCHAIN_FOLDER]) {
    await symlink(join(agent.stateDir, folder), join(stateDir, folder), 'junction');
  }
  return stateDir;
}

/** Every token is minted anew, so a test neither needs nor uses a real one. */
function withTestCredentials(
  declared: Authentication | undefined,
  { credentials = {} }: Setup,
  rename: (agent: string) => string,
): Authentication | undefined {
  const added = Object.entries(credentials);
  if (!declared && added.length === 0) return undefined;
  const kept = (declared?.credentials ?? [])
    .filter(({ name }) => !added.some(([other]) => other === name))
    .map(({ name, roles, scopes, delegate, agents }) => ({
      name,
      roles,
      scopes,
      delegate,
      agents: agents?.map(rename),
    }));
  return {
    auditorRoles: declared?.auditorRoles,
    credentials: [...kept, ...added.map(([name, roles]) => ({ name, roles, delegate: false }))],
  };
}
