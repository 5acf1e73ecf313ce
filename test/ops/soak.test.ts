import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { cleanUp } from '../support/cleanup.js';

test('a short soak, in which each process is killed once, finds nothing', async () => {
  const options = '--tasks 15 --kills 5 --concurrency 8 --mid-call --minutes 4'.split(' ');
  const running = promisify(execFile)('node_modules/.bin/jiti', ['soak/main.ts', ...options]);
  cleanUp(() => running.child.kill());
  const { stdout, stderr, code = 0 } = await running.catch((failure) => failure);

  expect(code, stdout + stderr).toBe(0);
  expect(stdout).toMatch(/Tasks acknowledged +15\n/);
  expect(stdout).toMatch(/gateway +2\n.*worker +2\n.*Temporal +1\n/);
}, 300_000);
