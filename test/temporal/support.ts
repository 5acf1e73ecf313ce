import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';

export const quiet = { log: pino({ level: 'silent' }), progress() {} };

export function scratchFolder() {
  const dir = mkdtempSync(join(tmpdir(), 'holdpoint-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** Writes a shell script that stands in for a program. */
export function writeProgram(path, script) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\nPATH=/usr/bin:/bin\n${script}\n`, { mode: 0o755 });
  return path;
}

export function serverRecord(stateDir) {
  const file = join(stateDir, 'temporal.json');
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined;
}

/** A process that has ended and waits to be collected does not count. */
export function isRunning(pid) {
  const { stdout } = spawnSync('/bin/ps', ['-o', 'state=', '-p', String(pid)], {
    encoding: 'utf8',
  });
  return /^[^Z]/.test(stdout.trim());
}
