import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { loadKeyring } from '../../src/lib/keyring.js';
import { claimFolder, findRunning } from '../../src/temporal/embedded/lock.js';
import { scratchFolder } from './support.js';

const LOCK_MODULE = fileURLToPath(new URL('../../src/temporal/embedded/lock.ts', import.meta.url));
const HOLD = `
  const [, lockModule, stateDir] = process.argv;
  require('jiti').createJiti(lockModule).import(lockModule).then(async ({ claimFolder }) => {
    await claimFolder(stateDir);
    console.log('held');
    process.stdin.resume();
  });
`;

const newStateDir = () => join(scratchFolder(), '.holdpoint');
const holderFile = (stateDir) => join(stateDir, 'lock', readdirSync(join(stateDir, 'lock'))[0]);

function alterHolder(stateDir, changes) {
  const file = holderFile(stateDir);
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), ...changes }));
}

test('a second claim is refused and names the first, until that is released', async () => {
  const stateDir = newStateDir();
  expect(await findRunning(stateDir)).toBeUndefined();
  const claim = await claimFolder(stateDir);
  await expect(claimFolder(stateDir)).rejects.toThrow(`pid ${process.pid}, still starting`);

  const info = { url: 'http://localhost:4100' };
  await claim.announce(info);
  expect(await findRunning(stateDir)).toEqual({ pid: process.pid, ...info });
  await expect(claimFolder(stateDir)).rejects.toThrow(`pid ${process.pid}, ${info.url}`);

  await claim.release();
  expect(await findRunning(stateDir)).toBeUndefined();
  expect(readdirSync(stateDir)).toEqual(['.gitignore', 'format']);
});

test.each([claimFolder, loadKeyring])(
  'the folder is kept from other users and from git: %o',
  async (use) => {
    const stateDir = newStateDir();
    mkdirSync(stateDir, { mode: 0o755 });
    await use(stateDir);
    expect(statSync(stateDir).mode & 0o777).toBe(0o700);
    expect(readFileSync(join(stateDir, '.gitignore'), 'utf8')).toBe('*\n');
  },
);

test('a folder of a later release is left alone', async () => {
  const stateDir = newStateDir();
  await (await claimFolder(stateDir)).release();
  writeFileSync(join(stateDir, 'format'), '2\n');
  await expect(claimFolder(stateDir)).rejects.toThrow(
    'is in format 2, and this Holdpoint reads up to 1',
  );
});

test('a file in the place of the folder gets a clear error', async () => {
  const stateDir = newStateDir();
  writeFileSync(stateDir, '');
  await expect(claimFolder(stateDir)).rejects.toThrow(`Cannot write to ${stateDir}`);
});

test('a holder that was killed holds nothing', async () => {
  const stateDir = newStateDir();
  const holder = spawn(process.execPath, ['-e', HOLD, LOCK_MODULE, stateDir]);
  onTestFinished(() => holder.kill());
  await once(holder.stdout, 'data');
  await expect(claimFolder(stateDir)).rejects.toThrow(`pid ${holder.pid}`);

  holder.kill('SIGKILL');
  await once(holder, 'exit');
  expect(await findRunning(stateDir)).toBeUndefined();
  await claimFolder(stateDir);
  expect((await findRunning(stateDir)).pid).toBe(process.pid);
});

test.each([
  ['whose pid another process now has', (stateDir) => alterHolder(stateDir, { pid: process.ppid })],
  ['whose record was cut short', (stateDir) => writeFileSync(holderFile(stateDir), '{"pi')],
])('a holder %s holds nothing', async (_name, spoil) => {
  const stateDir = newStateDir();
  await claimFolder(stateDir);
  spoil(stateDir);
  expect(await findRunning(stateDir)).toBeUndefined();
  await expect(claimFolder(stateDir)).resolves.toBeDefined();
});

test('a copy of a held folder is free', async () => {
  const [original, copy] = [newStateDir(), newStateDir()];
  await claimFolder(original);
  cpSync(original, copy, { recursive: true });
  await expect(claimFolder(copy)).resolves.toBeDefined();
});

test('of many that claim at once, one wins, also over a dead holder', async () => {
  const stateDir = newStateDir();
  for (let round = 0; round < 30; round++) {
    const outcomes = await Promise.allSettled(
      Array.from({ length: 6 }, () => claimFolder(stateDir)),
    );
    const names = outcomes.map(({ reason }) => reason?.name ?? 'won').sort();
    expect(names).toEqual([...Array(5).fill('UserError'), 'won']);
    alterHolder(stateDir, { birth: 'earlier' });
  }
});
