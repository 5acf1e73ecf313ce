import { randomUUID } from 'node:crypto';
import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { inject } from 'vitest';
import { stringify } from 'yaml';
import { killGroup } from '../../src/temporal/embedded/child.js';
import { isAlive } from '../../src/temporal/embedded/owner.js';
import { a2a } from './a2a.js';
import { cleanUp } from './cleanup.js';
import { type Command, type CommandOptions, runCommand, startCommand } from './command.js';
import { type Provider, startProvider } from './provider/index.js';

export const REQUEST_INPUT = { name: 'murmur/tool-request-input', runtime: 'tool' };

export interface AgentOptions {
  /** By default a new one. */
  provider?: Provider;
  /** Laid over a manifest whose driver talks to the provider. `artifacts` and `inference` add to it. */
  manifest?: { artifacts?: object[]; inference?: object; [key: string]: unknown };
  /** By path. A `murmur.yaml` here replaces the generated one. */
  files?: Record<string, string>;
  env?: CommandOptions['env'];
  /** Runs a Temporal server of its own, in place of the one that tests share. */
  embedded?: boolean;
  cli?: string;
}

export type Agent = Awaited<ReturnType<typeof createAgent>>;

/** An agent under `holdpoint run`. It is cleaned up with the test, or the file, that started it. */
export async function startAgent(options: AgentOptions = {}) {
  const agent = await createAgent(options);
  await agent.start();
  return agent;
}

/** An agent's folder, with nothing running in it yet. */
export async function createAgent(options: AgentOptions = {}) {
  const provider = options.provider ?? (await startProvider());
  if (!options.provider) cleanUp(() => provider.close());
  const dir = await scratchFolder();
  const name = `agent-${randomUUID().slice(0, 8)}`;
  const env = {
    MODEL_KEY: provider.apiKey,
    ...(!options.embedded && { TEMPORAL_ADDRESS: inject('temporalAddress') }),
    ...options.env,
  };
  const place = { cwd: dir, env, cli: options.cli };
  const commands: Command[] = [];
  let url = '';

  /** Writes the manifest anew, as a deploy would. */
  function writeManifest({ artifacts = [], inference, ...rest }: AgentOptions['manifest'] = {}) {
    const driver = 'murmur/driver-anthropic';
    // biome-ignore lint/suspicious/noTemplateCurlyInString: the manifest's own syntax
    const gateway = { endpoint: provider.url, api_key: '${MODEL_KEY}' };
    const manifest = {
      name,
      version: '0.1.0',
      artifacts: [{ name: driver, runtime: 'driver', gateway }, REQUEST_INPUT, ...artifacts],
      inference: { model: 'claude-sonnet-5', driver: { artifact: driver }, ...inference },
      ...rest,
    };
    return writeFiles(dir, { 'murmur.yaml': stringify(manifest) });
  }

  /** Starts a command that serves, and waits until it is ready. The agent talks to the last gateway. */
  async function start(role: 'run' | 'worker' | 'gateway' = 'run', ...args: string[]) {
    const command = startCommand([role, ...args], place);
    commands.push(command);
    const [, address] = await command.prints(/holdpoint: (?:url (\S+)|worker ready)\n/);
    const own = address ? `http://${address}` : '';
    url = own || url;
    return { ...command, ...a2a(() => own), url: own };
  }

  /** By default `kill -9` of every process, the embedded Temporal server included. */
  async function kill(signal: NodeJS.Signals = 'SIGKILL') {
    const running = commands.map((command) => command.kill(signal));
    if (options.embedded && signal === 'SIGKILL') await killEmbedded(dir);
    await Promise.all(running);
  }

  await writeManifest(options.manifest);
  await writeFiles(dir, options.files ?? {});
  cleanUp(kill);
  return {
    ...a2a(() => url),
    name,
    dir,
    env,
    provider,
    get url() {
      return url;
    },
    start,
    kill,
    async restart() {
      await kill();
      return start();
    },
    writeManifest,
    /** Runs a command such as `install` in the agent's folder, to its end. */
    command: (...args: string[]) => runCommand(args, place),
    /** All that its processes have printed. */
    output: () => commands.map((command) => command.output()).join(''),
    /** The lines of a file that a tool appends to. */
    lines: (file: string) =>
      readFile(join(dir, file), 'utf8').then(
        (text) => text.split('\n').filter(Boolean),
        () => [],
      ),
  };
}

export async function scratchFolder() {
  const dir = await mkdtemp(join(tmpdir(), 'holdpoint-test-'));
  cleanUp(() => rm(dir, { recursive: true, force: true, maxRetries: 5 }));
  return dir;
}

export async function writeFiles(dir: string, files: Record<string, string>) {
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(dir, path)), { recursive: true });
    await writeFile(join(dir, path), text);
  }
}

/** The record of a folder's embedded Temporal server: `{ pid, address, uiUrl }`. */
export async function embeddedServer(dir: string) {
  return JSON.parse(await readFile(join(dir, '.holdpoint/temporal.json'), 'utf8'));
}

async function killEmbedded(dir: string) {
  const server = await embeddedServer(dir).catch(() => undefined);
  // The record outlives the server, whose pid another process may have by now.
  if (server && isAlive(server, join(dir, '.holdpoint'))) killGroup(server.pid);
}
