import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { cleanUp } from '../support/cleanup.js';

async function soak(script: string, options: string) {
  const running = promisify(execFile)('node_modules/.bin/jiti', [script, ...options.split(' ')]);
  cleanUp(() => running.child.kill());
  const { stdout, stderr, code = 0 } = await running.catch((failure) => failure);
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

test('a short soak, in which each process is killed once, finds nothing', async () => {
  const stdout = await soak(
    'soak/main.ts',
    '--tasks 15 --kills 6 --concurrency 8 --mid-call --minutes 4',
  );
  expect(stdout).toMatch(/Tasks acknowledged +15\n/);
  expect(stdout).toMatch(/gateway +2\n.*worker +2\n.*Temporal +1\n.*database +1\n/);
}, 300_000);

test('so does one task that is compacted and continues as new meanwhile', async () => {
  const stdout = await soak(
    'soak/long/main.ts',
    '--turns 16 --kills 3 --replicas 1 --run-events 80',
  );
  expect(stdout).toMatch(/Compactions +[1-9].*\nRuns +[2-9]/);
  expect(stdout).toMatch(/gateway +1\n.*worker +1\n.*Temporal +1\n/);
}, 300_000);
