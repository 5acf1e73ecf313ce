/** Follows the tutorial: writes its files, types its commands, and expects the output that it shows. */

import { execFile } from 'node:child_process';
import { chmod, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder, writeFiles } from '../support/agent.js';
import { cleanUp } from '../support/cleanup.js';
import { CLI, type Command, runCommand, startCommand } from '../support/command.js';
import { NODE_FLAGS } from '../support/node-flags.js';
import { shellWords } from '../support/processes.js';
import { blocksOf, ROOT } from './pages.js';

/** A shell that keeps its variables from one block to the next. Its `npx holdpoint` is this checkout's. */
async function terminalIn(cwd: string) {
  const bin = await scratchFolder();
  const npx = `#!/bin/sh\nshift\nexec ${shellWords(process.execPath, ...NODE_FLAGS, CLI)} "$@"\n`;
  await writeFiles(bin, { npx, variables: '' });
  await chmod(join(bin, 'npx'), 0o755);
  const { PATH, HOME, TEMPORAL_CLI, XDG_CACHE_HOME } = process.env;
  const env = { PATH: `${bin}:${PATH}`, HOME, TEMPORAL_CLI, XDG_CACHE_HOME, TEMPORAL_ADDRESS: '' };
  return (commands: string) =>
    new Promise<string>((resolve) => {
      const script = `exec 2>&1; set -a; . "$0"\n${commands}export -p > "$0"`;
      execFile('sh', ['-c', script, join(bin, 'variables')], { cwd, env }, (_, out) =>
        resolve(out),
      );
    });
}

/** Ids, times and ages differ from run to run. */
const steady = (output: string) =>
  output
    .replace(/tsk_\w+/g, 'ID')
    .replace(/\d{4}-\d\d-\d\d[ T][\d:]+(\.\d+Z)?/g, 'TIME')
    .replace(/\b\d+[sm]\b/g, 'AGE')
    .replace(/ +/g, ' ');

test('the tutorial leads from an empty folder to an approved refund and a verified export', async () => {
  // Installing needs a registry. test/runtime/program.test.ts runs the tarball.
  const [install, ...blocks] = blocksOf('docs/tutorial.md');
  const { version } = JSON.parse(await readFile(join(ROOT, 'package.json'), 'utf8'));
  expect(install.text).toContain(`holdpoint-${version}.tgz`);

  const cwd = await scratchFolder();
  const type = await terminalIn(cwd);
  const waiting = async () => JSON.parse((await runCommand(['inbox', '--json'], { cwd })).stdout);
  let service: Command | undefined;
  let printed = '';
  // Killed outright, `run` would leave its Temporal server behind.
  const stop = () => service?.kill('SIGINT');

  for (const { language, file, text } of blocks) {
    if (file) await writeFiles(cwd, { [file]: text });
    else if (language === 'text') expect(steady(printed)).toContain(steady(text));
    else if (text === 'npx holdpoint run\n') {
      await stop();
      service = startCommand(['run'], { cwd });
      cleanUp(stop);
      await service.prints(/^inbox: /m);
    } else {
      printed = await type(text);
      // A reader is slower than the agent.
      if (text.includes('--detach')) await expect.poll(waiting).toHaveLength(1);
    }
  }
  expect(printed).toContain('does not verify');
  expect(await stop()).toMatchObject({ code: 0 });
});
