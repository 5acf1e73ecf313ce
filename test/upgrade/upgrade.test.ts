import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { appendFile, mkdir, readFile, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { a2a, refusal, textOf } from '../support/a2a.js';
import { embeddedServer, writeFiles } from '../support/agent.js';
import { temporalClient } from '../support/temporal.js';
import { createUpgradedAgent, RELEASES, startWebhook } from './support.js';

/** Moves the agent into a folder of its own, and lists it in a service that has its address and keys. */
async function joinService(dir: string) {
  const { network, notifications, ...own } = parse(
    await readFile(join(dir, 'murmur.yaml'), 'utf8'),
  );
  await mkdir(join(dir, 'payer'));
  for (const file of ['script.yaml', 'bank.mjs'])
    await rename(join(dir, file), join(dir, 'payer', file));
  await writeFiles(dir, {
    'payer/murmur.yaml': stringify(own),
    'murmur.yaml': stringify({
      name: 'team',
      agents: ['./payer/murmur.yaml'],
      network,
      notifications,
    }),
  });
}

const cases = readdirSync(RELEASES).flatMap((version) => [
  [version, 'alone'],
  [version, 'in a service'],
]);

test.each(cases)(
  'every task of a state folder of %s finishes, with its agent %s',
  async (version, how) => {
    const { tokens, tasks } = JSON.parse(
      await readFile(join(RELEASES, version, 'known.json'), 'utf8'),
    );
    const webhook = await startWebhook();
    const agent = await createUpgradedAgent();
    await appendFile(join(agent.dir, 'murmur.yaml'), 'lifecycle: { task_acceptance: queue }\n');
    execFileSync('tar', ['-xzf', join(RELEASES, version, 'state.tgz')], { cwd: agent.dir });
    if (how !== 'alone') await joinService(agent.dir);
    await agent.start();
    const url = how === 'alone' ? agent.url : `${agent.url}/agents/upgraded`;
    const [operator, first, second] = Object.values(tokens).map((token) =>
      a2a(() => url, { authorization: `Bearer ${token}` }),
    );

    for (const task of Object.values(tasks))
      expect(await operator.get(task.id)).toMatchObject(task);

    if (how !== 'alone' && version === '0.1.0') {
      // So many signals make it continue as new, with one of its two approvals given.
      const workflow = temporalClient((await embeddedServer(agent.dir)).address).workflow.getHandle(
        tasks.quorum.id,
      );
      for (let sent = 0; sent <= 2000; sent += 50) {
        await Promise.all(Array.from({ length: 50 }, () => workflow.signal('note', {})));
      }
      await expect.poll(async () => (await workflow.describe()).memo.format).toBe(2);
      expect(await operator.get(tasks.quorum.id)).toMatchObject(tasks.quorum);
    }

    expect((await refusal(first.reply(tasks.quorum, 'yes'))).message).toContain('already approved');
    expect(textOf(await second.reply(tasks.quorum, 'yes'))).toBe('Paid 900.');
    expect(textOf(await operator.reply(tasks.secret, 'yes'))).toBe('Unlocked with [secret].');
    expect(await agent.lines('effects.log')).toEqual(['Paid 900.', 'Unlocked with 481516.']);

    expect(textOf(await operator.reply(tasks.question, 'savings'))).toBe('Chose savings.');
    const queued = await operator.reaches(tasks.queued, 'COMPLETED');
    expect(textOf(queued)).toBe('Done after a wait in line.');

    const told = ({ id }) =>
      webhook.events.filter(({ data }) => data.taskId === id).map(({ type }) => type);
    await expect
      .poll(() => [tasks.finished, tasks.question, tasks.quorum].map(told))
      .toEqual([
        ['task.started', 'task.ended'],
        ['task.started', 'input.requested', 'input.answered', 'task.ended'],
        ['input.answered', 'task.ended'],
      ]);

    // The record must go on from the chain that the release had signed, if it had one.
    const exported = join(RELEASES, version, 'export.jsonl');
    const since = existsSync(exported) ? ['--since', exported] : [];
    expect(await agent.command('verify', ...since)).toMatchObject({ code: 0 });
  },
);
