import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { cleanUp } from './cleanup.js';
import { NODE_FLAGS } from './node-flags.js';

export const CLI = fileURLToPath(new URL('../../dist/src/cli/main.js', import.meta.url));

export interface CommandOptions {
  cwd: string;
  /** `undefined` unsets a variable. */
  env?: Record<string, string | undefined>;
  /** Another `holdpoint` than this checkout's. */
  cli?: string;
}

export type Command = ReturnType<typeof startCommand>;

/** Starts `holdpoint` as a user would. It inherits no key, and no Temporal setting but the program. */
export function startCommand(args: string[], { cwd, env, cli = CLI }: CommandOptions) {
  const { PATH, HOME, TMPDIR, TEMPORAL_CLI, XDG_CACHE_HOME } = process.env;
  const child = spawn(process.execPath, [...NODE_FLAGS, cli, ...args], {
    cwd,
    env: { PATH, HOME, TMPDIR, TEMPORAL_CLI, XDG_CACHE_HOME, TEMPORAL_ADDRESS: '', ...env },
  });
  const printed = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      printed[stream] += text;
      child.emit('printed');
    });
  }
  const exited = once(child, 'close').then(([code]) => ({
    code: code as number | null,
    ...printed,
  }));

  async function kill(signal: NodeJS.Signals = 'SIGKILL') {
    child.kill(signal);
    return exited;
  }
  cleanUp(kill);

  return {
    pid: child.pid as number,
    stdin: child.stdin,
    exited,
    kill,
    /** All that it has printed so far, on both streams. */
    output: () => printed.stdout + printed.stderr,
    /** Waits until it has printed a match. Throws, with its output, if it ends first. */
    async prints(pattern: RegExp) {
      for (let ended = false; ; ) {
        const match = pattern.exec(printed.stdout + printed.stderr);
        if (match) return match;
        if (ended)
          throw new Error(`holdpoint ${args[0]} ended:\n${printed.stdout}${printed.stderr}`);
        ended = await Promise.race([
          once(child, 'printed').then(() => false),
          exited.then(() => true),
        ]);
      }
    },
  };
}

/** Runs a command to its end. */
export function runCommand(args: string[], options: CommandOptions) {
  const command = startCommand(args, options);
  command.stdin.end();
  return command.exited;
}
