import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { ask, type Provider } from '../test/support/provider/index.js';
import { launch, type Running, scratchFolder } from './processes.js';
import { METRICS_LINE, type Server } from './server.js';

export const CLI = fileURLToPath(new URL('../dist/src/cli/main.js', import.meta.url));

export interface Setting {
  /** The Temporal CLI. */
  program: string;
  provider: Provider;
}

/** An agent with default settings, and a deadline so that it sets a timer as the baselines do. */
export function writeAgent(
  { provider }: Setting,
  {
    tools = [],
    inference,
    ...more
  }: { tools?: object[]; inference?: object; [key: string]: unknown } = {},
): string {
  const dir = scratchFolder();
  const driver = 'murmur/driver-anthropic';
  const manifest = {
    name: 'bench',
    version: '1',
    artifacts: [
      {
        name: driver,
        runtime: 'driver',
        gateway: { endpoint: provider.url, api_key: provider.apiKey },
      },
      { name: 'murmur/tool-request-input', runtime: 'tool' },
      ...tools,
    ],
    inference: {
      model: 'claude-sonnet-5',
      driver: { artifact: driver },
      system_prompt: 'Ask before you deploy.',
      ...inference,
    },
    lifecycle: { input_timeout_secs: 86_400 },
    ...more,
  };
  writeFileSync(join(dir, 'murmur.yaml'), JSON.stringify(manifest));
  return dir;
}

/** `address` absent: with its embedded server. */
export function startCommand(
  command: 'run' | 'worker' | 'gateway',
  {
    program,
    dir,
    address = '',
    env,
  }: { program: string; dir: string; address?: string; env?: NodeJS.ProcessEnv },
): Promise<Running> {
  return launch([process.execPath, CLI, command], {
    ready: /^holdpoint: (?:url (\S+)|worker ready)/,
    cwd: dir,
    env: { TEMPORAL_CLI: program, TEMPORAL_ADDRESS: address, ...env },
  });
}

export function embeddedServer(dir: string): Server {
  const read = (file: string): string => readFileSync(join(dir, '.holdpoint', file), 'utf8');
  const { address } = JSON.parse(read('temporal.json'));
  return {
    client: new Client({ connection: Connection.lazy({ address }) }),
    // The server takes calls before it has logged this line.
    metricsUrl: () => METRICS_LINE.exec(read('temporal.log'))?.[1] as string,
  };
}

export function urlOf({ ready }: Running): string {
  return `http://${ready[1]?.replace('localhost', '127.0.0.1')}`;
}

export async function call<T>(url: string, method: string, params: object): Promise<T> {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'a2a-version': '1.0' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
  });
  const { result, error } = (await response.json()) as { result: T; error?: { message: string } };
  if (error) throw new Error(`${method}: ${error.message}`);
  return result;
}

/** Talks to a gateway over HTTP, and throws unless each call leaves its task as it should. */
export class Caller {
  readonly url: string;
  readonly #provider: Provider;

  constructor(gateway: Running, { provider }: Setting) {
    this.url = urlOf(gateway);
    this.#provider = provider;
    provider.script([ask('Which environment?'), { text: 'Deployed.' }], { cue: '' });
  }

  pause(text = 'Deploy the latest build.'): Promise<string> {
    return this.#send({ text }, 'INPUT_REQUIRED');
  }

  finish(taskId: string): Promise<string> {
    return this.#send({ text: 'staging', taskId }, 'COMPLETED');
  }

  async cycle(): Promise<string> {
    return this.finish(await this.pause());
  }

  /** A task of so many model turns, each but the last a question. */
  async converse(turns: number): Promise<string> {
    const { cue } = this.#provider.script(({ turn }) =>
      turn < turns - 1 ? ask('And now?') : { text: 'Done.' },
    );
    const taskId = await this.pause(cue);
    for (let turn = 2; turn < turns; turn++)
      await this.#send({ text: 'Go on.', taskId }, 'INPUT_REQUIRED');
    return this.finish(taskId);
  }

  call<T>(method: string, params: object): Promise<T> {
    return call(this.url, method, params);
  }

  async #send({ text, taskId }: { text: string; taskId?: string }, state: string): Promise<string> {
    const message = { messageId: randomUUID(), role: 'ROLE_USER', taskId, parts: [{ text }] };
    const { task } = await this.call<{ task: { id: string; status: { state: string } } }>(
      'SendMessage',
      { message },
    );
    if (task.status.state === `TASK_STATE_${state}`) return task.id;
    throw new Error(`Expected ${state}, and got ${JSON.stringify(task.status)}.`);
  }
}
