import { chmod, cp, mkdir, readdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../support/agent.js';
import { component, pack } from './pack.js';
import { createProject } from './project.js';

const ROOT = join(import.meta.dirname, '../..');
const PACKAGES = join(ROOT, 'node_modules');

/** Holdpoint as users have it: with none of the Bytecode Alliance's packages. */
async function bareHoldpoint() {
  const dir = await scratchFolder();
  for (const each of ['dist', 'package.json']) {
    await cp(join(ROOT, each), join(dir, each), { recursive: true });
  }
  await mkdir(join(dir, 'node_modules'));
  for (const name of (await readdir(PACKAGES)).filter((name) => name !== '@bytecodealliance')) {
    await symlink(join(PACKAGES, name), join(dir, 'node_modules', name));
  }
  return join(dir, 'dist/src/cli/main.js');
}

test('the transpiler is fetched for the first WASM tool, and not before or again', async () => {
  const bin = await scratchFolder();
  const npm = async (script: string) => {
    await writeFile(join(bin, 'npm'), `#!/bin/sh\n${script}\n`);
    await chmod(join(bin, 'npm'), 0o755);
  };
  const project = await createProject({
    cli: await bareHoldpoint(),
    env: { PATH: `${bin}${delimiter}${process.env.PATH}` },
  });
  await npm('echo "npm error code ENOTFOUND" >&2; exit 1');
  expect((await project.install()).code).toBe(0);
  await (await project.start()).kill();

  await writeFile(join(project.dir, 'a.mur.zip'), pack(await component('echo'), { name: 'echo' }));
  expect(await project.install('a.mur.zip')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/ENOTFOUND\nMend that, or add @bytecodealliance\/jco-transpile@/),
  });

  await npm(`cp package.json "${bin}/asked.json"; ln -s "${PACKAGES}" node_modules`);
  expect((await project.install('a.mur.zip')).code).toBe(0);
  const { dependencies } = JSON.parse(await readFile(join(bin, 'asked.json'), 'utf8'));
  expect(Object.values(dependencies)).toEqual(Array(2).fill(expect.stringMatching(/^[\d.]+$/)));

  await npm('exit 1');
  expect((await project.install('a.mur.zip')).code).toBe(0);
});
