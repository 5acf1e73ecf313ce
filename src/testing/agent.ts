import { fork } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type AgentClient, connect } from '../client/agent.js';
import { listed } from '../core/text.js';
import { CALLS_VARIABLE, type Ready, type Setup } from './protocol.js';
import { type RunOptions, runPlan, type TestRun, type ToolCall } from './run.js';

export interface TestAgentOptions {
  /** By default `murmur.yaml` in the current folder. */
  manifest?: string | URL;
  /** A script that plays the model, in place of the manifest's driver. No model key is needed. */
  script?: string | URL;
  /** Further credentials, by name, with their roles. Any turns authentication on. */
  credentials?: Record<string, string[]>;
  /** Sends the manifest's notifications. By default a test pages no one. */
  notifications?: boolean;
  /** Laid over this process's environment. */
  env?: Record<string, string | undefined>;
}

export interface TestAgent extends AsyncDisposable {
  url: string;
  /** Runs a task to its end, answering from the plan. Rejects with a `PlanError` if they differ. */
  run(text: string, options?: RunOptions): Promise<TestRun>;
  /** A client with that credential; by default the operator's. */
  client(credential?: string): AgentClient;
  /** `undefined` if the agent has no authentication. */
  token(credential?: string): string | undefined;
  /** A task's tool calls that have their result, in order. */
  calls(taskId: string): Promise<ToolCall[]>;
  /** All that the agent has printed and logged. */
  output(): string;
  /** Ends the agent and removes its state. */
  stop(): Promise<void>;
}

/** Starts the agent in a process of its own, with a new state folder and a free port. */
export async function startAgent(options: TestAgentOptions = {}): Promise<TestAgent> {
  const { manifest = 'murmur.yaml', script, credentials, notifications, env } = options;
  const stateDir = await mkdtemp(join(tmpdir(), 'holdpoint-testing-'));
  const callsDir = join(stateDir, 'calls');
  await mkdir(callsDir);
  const setup: Setup = {
    manifest: pathOf(manifest),
    script: script && pathOf(script),
    stateDir,
    credentials,
    notifications,
  };
  const { ready, gone, output, stop } = await launch(setup, { ...env, [CALLS_VARIABLE]: callsDir });
  const { url, tokens } = ready;

  function token(name = 'operator'): string | undefined {
    const names = Object.keys(tokens);
    if (names.includes(name) || name === 'operator') return tokens[name];
    throw new Error(
      `The agent has no credential "${name}"${names.length > 0 ? `, only ${listed(names, 'and')}` : ''}. Add it to startAgent's credentials.`,
    );
  }
  const client = (name?: string): AgentClient => connect({ url, token: token(name) });

  async function calls(taskId: string): Promise<ToolCall[]> {
    const lines = await readFile(join(callsDir, taskId), { encoding: 'utf8', flag: 'a+' });
    return lines
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  }

  const run: TestAgent['run'] = (text, options = {}) =>
    runPlan({ client, calls, gone }, text, options);
  return { url, run, client, token, calls, output, stop, [Symbol.asyncDispose]: stop };
}

interface Launched extends Pick<TestAgent, 'output' | 'stop'> {
  ready: Ready;
  /** Aborts, with what the process printed, when it has ended. */
  gone: AbortSignal;
}

async function launch(setup: Setup, env: NodeJS.ProcessEnv): Promise<Launched> {
  const folder = dirname(setup.manifest);
  const child = fork(new URL('process.js', import.meta.url), [JSON.stringify(setup)], {
    // If the folder is missing, the agent's own message says so best.
    cwd: existsSync(folder) ? folder : undefined,
    env: { HOLDPOINT_DRAIN_SECS: '0', ...process.env, ...env },
    // A test runner's loaders and flags are not the agent's.
    execArgv: [],
    silent: true,
  });
  let printed = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream?.setEncoding('utf8').on('data', (text) => {
      printed += text;
    });
  }
  const gone = new AbortController();
  const ended = once(child, 'close').finally(async () => {
    await rm(setup.stateDir, { recursive: true, force: true, maxRetries: 5 });
    gone.abort(new Error(`The agent under test has stopped.\n${printed}`.trim()));
  });
  const [ready] = await Promise.race([once(child, 'message'), ended]);
  gone.signal.throwIfAborted();
  return {
    ready,
    gone: gone.signal,
    output: () => printed,
    async stop() {
      child.kill();
      await ended;
    },
  };
}

function pathOf(file: string | URL): string {
  return file instanceof URL ? fileURLToPath(file) : resolve(file);
}
