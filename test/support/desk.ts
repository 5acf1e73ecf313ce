import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { NODE_FLAGS } from './node-flags.js';

const SERVER = join(import.meta.dirname, '../fixtures/mcp/server.mjs');

export type Protocol = 'current' | 'older';

/** The manifest's `mcp` for the test server over stdio. */
export function stdioDesk(protocol: Protocol, env = {}) {
  return { command: process.execPath, args: [...NODE_FLAGS, SERVER, protocol], env };
}

/** The test server over HTTP, working in `dir`. */
export async function httpDesk(protocol: Protocol, dir: string) {
  async function start(port: string) {
    const child = spawn(process.execPath, [...NODE_FLAGS, SERVER, protocol, port], { cwd: dir });
    const exited = once(child, 'exit');
    const [line] = await once(child.stdout, 'data');
    return { port: String(line).trim(), kill: () => child.kill('SIGKILL') && exited };
  }
  let running = await start('0');
  return {
    mcp: { url: `http://127.0.0.1:${running.port}/mcp`, headers: { 'x-desk-key': 'made-up' } },
    stop: () => running.kill(),
    async restart() {
      await running.kill();
      running = await start(running.port);
    },
  };
}

/** What was recorded in `dir` for the call with this id. */
export function ledger(dir: string, id: string) {
  const file = join(dir, 'ledger.jsonl');
  const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : [];
  return lines.map((line) => JSON.parse(line)).filter((entry) => entry.id === id);
}

export function eventsOf(dir: string, id: string): string[] {
  return ledger(dir, id).map(({ event }) => event);
}

/** A zombie, which nothing reaps in a container with no init, has ended too. */
export function isRunning(pid: number) {
  try {
    process.kill(pid, 0);
    return !(existsSync('/proc/self') && / Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8')));
  } catch {
    return false;
  }
}
