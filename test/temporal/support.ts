import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';

export const quiet = { log: pino({ level: 'silent' }), progress() {} };

export function scratchFolder() {
  const dir = mkdtempSync(join(tmpdir(), 'holdpoint-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

export function serverRecord(stateDir) {
  const file = join(stateDir, 'temporal.json');
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined;
}
