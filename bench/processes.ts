import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

export interface Running {
  pid: number;
  /** The line that said it was ready. */
  ready: RegExpExecArray;
  stop(): Promise<void>;
}

const root = mkdtempSync(join(tmpdir(), 'holdpoint-bench-'));
const running = new Set<Running['stop']>();

// A terminal's Ctrl-C reaches the children too, but a plain kill would leave them behind.
process.once('SIGTERM', () => stopAll().finally(() => process.exit(1)));

export function scratchFolder(): string {
  return mkdtempSync(join(root, 'run-'));
}

/** Starts a program, and waits until it prints a line that matches `ready`. */
export async function launch(
  [program, ...args]: [string, ...string[]],
  { ready, cwd = root, env }: { ready: RegExp; cwd?: string; env?: NodeJS.ProcessEnv },
): Promise<Running> {
  const { PATH, HOME } = process.env;
  const child = spawn(program, args, {
    cwd,
    env: { PATH, HOME, TEMPORAL_VERSION_CHECK_DISABLED: '1', ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  async function stop(): Promise<void> {
    running.delete(stop);
    child.kill('SIGTERM');
    await exited;
  }
  running.add(stop);

  for await (const line of createInterface({ input: child.stdout })) {
    const match = ready.exec(line);
    if (!match) continue;
    child.stdout.resume();
    return { pid: child.pid as number, ready: match, stop };
  }
  throw new Error(`${program} ${args.join(' ')} ended before it was ready.`);
}

export function residentMegabytes(pid: number): number {
  return (Number(execFileSync('ps', ['-o', 'rss=', '-p', String(pid)])) * 1024) / 1e6;
}

/** The newest first, so that no process loses its server. */
export async function stopAll(): Promise<void> {
  for (const stop of [...running].reverse()) await stop();
}

export function removeScratch(): void {
  rmSync(root, { recursive: true, force: true });
}
