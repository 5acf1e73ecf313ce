import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

/** A process that has ended and waits to be collected does not count. */
export function isRunning(pid: number) {
  return /^[^Z]/.test(ps('state', pid));
}

/** A terminal sends Ctrl-C to a whole group. */
export function groupOf(pid: number) {
  return Number(ps('pgid', pid));
}

/** Writes a shell script that stands in for a program. */
export function writeProgram(path: string, script: string) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\nPATH=/usr/bin:/bin\n${script}\n`, { mode: 0o755 });
  return path;
}

/** These words as a shell command, each quoted so that it stays one word. */
export function shellWords(...words: string[]) {
  return words.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');
}

function ps(column: string, pid: number) {
  const args = ['-o', `${column}=`, '-p', String(pid)];
  return spawnSync('/bin/ps', args, { encoding: 'utf8' }).stdout.trim();
}
