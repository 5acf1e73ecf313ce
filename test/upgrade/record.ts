// `npm run record-histories`: keeps a state folder that this build wrote, for the upgrade test.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { appendFile, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { createUpgradedAgent, RELEASES, startWebhook } from './support.js';

const folder = join(RELEASES, manifest.version);

test.skipIf(existsSync(folder))('a state folder with a task in each kind of wait', async () => {
  const webhook = await startWebhook();
  const agent = await createUpgradedAgent();
  await agent.start();
  const tokens = {};
  for (const name of ['operator', 'finance-a', 'finance-b']) {
    tokens[name] = (await agent.command('token', name)).stdout.trim();
  }
  const [operator, approver] = Object.values(tokens).map((token) =>
    agent.with({ authorization: `Bearer ${token}` }),
  );

  const quorum = await approver.reply(await operator.send('quorum'), 'yes');
  const secret = await operator.reply(await operator.send('secret'), '481516');
  await expect.poll(() => webhook.events).toHaveLength(7);
  webhook.down = true;
  const finished = await operator.send('finished');
  await expect.poll(() => webhook.refused).toBeGreaterThan(0);

  await agent.kill('SIGTERM');
  await appendFile(join(agent.dir, 'murmur.yaml'), 'lifecycle: { task_acceptance: queue }\n');
  await agent.start();
  const question = await operator.send('question');
  const queued = await operator.send('queued', { returnImmediately: true });
  const tasks = { finished, quorum, secret, question, queued };
  for (const [name, { id }] of Object.entries(tasks)) tasks[name] = await operator.get(id);
  await mkdir(folder, { recursive: true });
  const exported = await agent.command('export', '--out', join(folder, 'export.jsonl'));
  expect(exported.code, exported.stderr).toBe(0);
  await agent.kill('SIGTERM');

  await writeFile(join(folder, 'known.json'), `${JSON.stringify({ tokens, tasks })}\n`);
  // Logs, caches and the server's record tell of the machine, and hold no state.
  const left = ['*.log', 'cache', 'temporal.json'].map((name) => `--exclude=${name}`);
  execFileSync('tar', ['-czf', join(folder, 'state.tgz'), ...left, '.holdpoint'], {
    cwd: agent.dir,
  });
});
