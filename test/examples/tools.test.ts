import { cp, readFile, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { refusal, roundOf, textOf } from '../support/a2a.js';
import { createAgent, writeFiles } from '../support/agent.js';
import { runCommand } from '../support/command.js';

const ROOT = join(import.meta.dirname, '../..');

/** A copy of the example on any free port, and what its README tells the reader to send. */
async function startExample(name: string) {
  const source = join(ROOT, 'examples', name);
  const agent = await createAgent({ env: { HOLDPOINT_DATABASE_URL: 'file:record.db' } });
  await cp(source, agent.dir, {
    recursive: true,
    filter: (path) => !/\.holdpoint$|published$/.test(path),
  });
  await symlink(join(ROOT, 'node_modules'), join(agent.dir, 'node_modules'));
  const manifest = parse(await readFile(join(source, 'murmur.yaml'), 'utf8'));
  await writeFiles(agent.dir, {
    'murmur.yaml': stringify({ ...manifest, name: agent.name, network: {} }),
  });
  await agent.start();

  const readme = await readFile(join(source, 'README.md'), 'utf8');
  const [, opening] = /holdpoint send "(.*)"/.exec(readme);
  async function play(...replies: string[]) {
    let task = await agent.send(opening);
    for (const reply of replies) task = await agent.reply(task, reply);
    return task;
  }
  return { agent, opening, play };
}

test('team-lunch asks three questions in one round', async () => {
  const { agent, opening, play } = await startExample('team-lunch');
  expect(roundOf(await agent.send(opening)).requests).toMatchObject([
    { key: 'question' },
    { key: 'question_2', options: ['Tuesday', 'Thursday'] },
    { key: 'ask_finance', kind: 'question', prompt: 'What is the budget for each person?' },
  ]);
  expect(textOf(await play('Two vegetarians', 'Thursday', '25 EUR'))).toBe(
    'Lunch is on Thursday, at 25 EUR a head.',
  );
});

test('publisher shows the draft, and publishes it only on a yes', async () => {
  const { agent, opening, play } = await startExample('publisher');
  const paused = await agent.send(opening);
  const [{ preview }] = roundOf(paused).requests;
  expect(preview.text).toContain('Search finds words with accents.');
  expect(textOf(await agent.reply(paused, 'no'))).toBe('The post stays a draft.');
  expect(await agent.lines('published/whats-new.md')).toEqual([]);
  await expect.poll(agent.output).toContain(`${paused.id}: publish did not run`);

  expect(textOf(await play('yes'))).toBe('Published as whats-new.md.');
  expect(await readFile(join(agent.dir, 'published/whats-new.md'), 'utf8')).toBe(preview.text);
});

test('parcel-desk gates the pickup, and its server asks for a form', async () => {
  const { agent, play } = await startExample('parcel-desk');
  expect(agent.output()).not.toContain('"warn"');
  expect(textOf(await play('yes', '{"street": "4 Mill Lane", "slot": "morning"}'))).toBe(
    'We collect 3 kg from 4 Mill Lane tomorrow morning. That costs 10 EUR.',
  );
});

test('new-account chains three forms into a final tool', async () => {
  const { agent, opening, play } = await startExample('new-account');
  expect((await play('northwind', '246810', 'never')).artifacts[0].parts[0].data).toEqual({
    plan: 'team',
    handle: '@northwind',
    phone: { verified: true },
    newsletter: 'never',
  });

  const task = await agent.send(opening);
  expect((await refusal(agent.reply(task, 'Not A Handle'))).code).toBe(-32602);
  await agent.reply(task, 'southwind');
  expect(textOf(await agent.reply(task, '000000'))).toContain('no account was opened');
});

test('nightly reads an invoice, waits, is steered, reaches its budget and hands back a CSV', async () => {
  const { agent, opening } = await startExample('nightly');
  const holdpoint = async (...args: string[]) => {
    const { code, stdout, stderr } = await runCommand(args, { cwd: agent.dir });
    expect({ code, stderr }).toMatchObject({ code: 0 });
    return stdout.trim();
  };
  const taskOf = async (id: string) => (await fetch(`${agent.url}/api/tasks/${id}`)).json();
  const callbacks = () => [...agent.output().matchAll(/curl (\S+)/g)].map(([, url]) => url);
  const answerAsBank = (url: string) =>
    fetch(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: '{"paid":true}',
    });

  const id = await holdpoint('send', opening, '--file', 'invoice.csv', '--detach');
  await expect
    .poll(() => taskOf(id))
    .toMatchObject({ status: { message: 'The bank is checking the payment' } });
  await holdpoint('steer', id, 'Leave out the taxi.');
  await expect.poll(callbacks).toHaveLength(1);
  await answerAsBank(callbacks()[0]);
  await expect
    .poll(() => taskOf(id))
    .toMatchObject({ status: { round: { requests: [{ reason: 'budget' }] } } });
  await holdpoint('approve', id, '--round', 'rnd_1');
  expect(await holdpoint('watch', id)).toContain('Booked 2 of 3 lines.');
  await holdpoint('download', id, 'report.csv');
  expect(await agent.lines('report.csv')).toEqual(['item,euros', 'Hotel,240', 'Train,86']);

  const scheduled = await holdpoint('schedules', 'run', 'nightly', '--detach');
  await expect.poll(callbacks).toHaveLength(2);
  await answerAsBank(callbacks()[1]);
  await expect.poll(async () => (await taskOf(scheduled)).status.state).toBe('input-required');
  await holdpoint('download', scheduled, 'report.csv');
  expect(await agent.lines('report-2.csv')).toContain('Taxi,31');
});
