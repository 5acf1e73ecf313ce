import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { tmpdir } from 'node:os';
import { expect, onTestFinished, test } from 'vitest';
import { describeOwner, isAlive } from '../../src/temporal/embedded/owner.js';
import { closedPort, takePort } from '../support/ports.js';

/** Much memory makes a process slow to end. */
const SERVE = `
  globalThis.memory = Buffer.alloc(100e6, 1);
  require('net').createServer().listen(Number(process.argv[1]), '127.0.0.1', () => console.log('up'));
`;

test('a killed process counts as alive until it has let go of its ports', async () => {
  for (let round = 0; round < 5; round++) {
    const port = await closedPort();
    const child = spawn(process.execPath, ['-e', SERVE, String(port)]);
    onTestFinished(() => child.kill());
    await once(child.stdout, 'data');
    const owner = describeOwner(child.pid, tmpdir());
    expect(isAlive(owner, tmpdir())).toBe(true);

    child.kill('SIGKILL');
    // Without a pause, so that the child is not collected, and the port is tried at the first moment.
    while (isAlive(owner, tmpdir()));
    await expect(takePort(port)).resolves.toBe(port);
  }
});
