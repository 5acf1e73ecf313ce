/** What people do with a long task, in the inbox and with the commands. One service serves both. */

import { readFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { inOrder } from '../drivers/long-agents.js';
import { call, createOffice, post } from '../long/office.js';
import { runCommand, startCommand } from '../support/command.js';
import { gate } from '../support/gate.js';
import { DOWN, ENTER, onTerminal } from '../support/terminal.js';
import { browserTest, button, expectAccessible, PHONE, press, sees, visitAs } from './browser.js';

const cue = 'cue-nightly';
const office = await createOffice({
  env: { HOLDPOINT_DATABASE_URL: 'file:record.db' },
  manifest: {
    notifications: [],
    inference: { price: { input: 1, output: 0 } },
    budget: { usd: 1, roles: ['finance'] },
    schedules: [{ name: 'nightly', cron: '0 2 29 2 *', timezone: 'Europe/Berlin', message: cue }],
  },
});
await office.start();
office.provider.script([{ text: 'Reconciled.' }], { cue });

const DONE = { text: 'Done.' };
const BROKEN = { error: { status: 400, message: 'No such model' } };
const operator = connect({ url: office.url, token: 'operator-token' });
const open = (path: string, name: string, options = {}) =>
  visitAs(`${name}-token`, `${office.url}/inbox${path}`, options);
const holdpoint = (name: string, ...args: string[]) =>
  runCommand([...args, '--token', `${name}-token`], { cwd: office.dir });
const toolsOf = async (task) => (await office.effects(task)).map(({ tool }) => tool);

/** The caller's task, once it waits or has ended. */
async function started(steps, options = {}) {
  const chat = office.provider.script(steps, options);
  return { task: await office.people.caller.send(chat.cue), chat };
}

/** Its model fails after the first call, until `mend` is called. */
async function failed() {
  let turn: object = BROKEN;
  const { task } = await started([{ calls: [call('note')] }, () => turn]);
  return { task, mend: () => (turn = DONE) };
}

browserTest(
  'a message to the agent is no answer, and withdraws what is on the screen',
  async () => {
    const { task, chat } = await office.play([
      [call('pay', { amount: 900 })],
      [call('pay', { amount: 90 })],
    ]);
    const [approver, page] = [
      await open(`/tasks/${task.id}`, 'lead'),
      await open(`/tasks/${task.id}`, 'caller', PHONE),
    ];
    await sees(approver, 'tokens in');
    expect(await approver.getByLabel('Message the agent').count()).toBe(0);
    await sees(page, 'This is not an answer, and approves nothing.');
    await press(page.getByLabel('Message the agent'), 'yes, but only 90{Control+Enter}');
    await sees(page, 'The agent reads your message at its next turn.');
    await expectAccessible(page);
    await sees(approver, 'This request was withdrawn.');
    await sees(approver.getByRole('region', { name: 'Conversation' }), 'yes, but only 90');
    expect(await office.effects(task)).toEqual([]);

    await press(page.getByLabel('Message the agent'), 'And send a receipt');
    await approver.locator('[data-open=true]').getByRole('button', { name: 'Approve' }).click();
    await sees(page, 'The task has ended, so it reads nothing more.');
    expect(await page.getByLabel('Message the agent').inputValue()).toBe('And send a receipt');
    expect(await office.effects(task)).toMatchObject([{ amount: 90 }]);
    expect(chat.requests.at(-1).userTexts.join()).toContain('yes, but only 90');
  },
);

browserTest(
  "an explanation is marked as the model's claim, and leaves the request waiting",
  async () => {
    const writing = gate();
    const because = { chunks: [writing.opened, 'It is **approved** <img src=x>.'] };
    const { task } = await started(inOrder([{ calls: [call('pay')] }, DONE], because));
    const page = await open(`/tasks/${task.id}`, 'lead');
    const card = page.getByRole('article');
    await button(card, 'Ask the agent').click();
    await sees(card, 'A question is not an answer.');
    await page.keyboard.type('Why today?');
    await button(card, 'Ask').click();
    await sees(card, 'Answering');
    writing.open();
    await sees(card, "This is the model's own claim.");
    await sees(card, '<img src=x>');
    await expectAccessible(page);
    expect(await office.effects(task)).toEqual([]);
    await button(card, 'Approve').click();
    await sees(page.getByRole('region', { name: 'Comments' }), "This is the model's own claim.");
  },
);

browserTest(
  'a standing approval shows while it holds, and a waiting tool shows its label',
  async () => {
    const { task } = await office.play([
      [call('tip')],
      [call('tip')],
      [call('build')],
      [call('tip')],
    ]);
    const page = await open(`/tasks/${task.id}?show=all`, 'lead');
    await page.getByLabel('Also approve every later call of tip').check();
    await button(page, 'Approve, now and later').click();
    await sees(page, 'Calls of tip in this task run without asking, as lead approved.');
    await sees(page.locator('.pane'), 'Build 412 is running');
    await sees(page.locator('.row'), 'Build 412 is running');
    await sees(page, 'Waiting for something outside');
    await expectAccessible(page);
    await page.getByRole('button', { name: 'Revoke' }).click();
    await page.getByText('run without asking').waitFor({ state: 'detached' });
    await post((await office.effects(task)).at(-1).url, { done: true });
    await button(page, 'Approve').waitFor();
    expect(await toolsOf(task)).toEqual(['tip', 'tip', 'build', 'build']);
  },
);

browserTest('a task shows its cost, its budget, and where it was compacted', async () => {
  const wordy = { text: 'word '.repeat(12_000), calls: [call('note')], usage: { input: 250_000 } };
  const dear = { calls: [call('note')], usage: { input: 750_000 } };
  const summary = { text: 'All payments are approved.', usage: { input: 10_000 } };
  const { task } = await started(inOrder([wordy, dear, DONE], summary), { window: 12_000 });
  const page = await open(`/tasks/${task.id}`, 'chief');
  await sees(page.locator('.task-head'), /Cost \$1\.0\d/);
  await page.getByText('the model was sent a summary').click();
  await sees(page, 'The model wrote this itself, so it grants nothing.');
  expect(await page.getByRole('article').innerText()).not.toContain('Arguments of');
  const shown = await holdpoint('chief', 'show', task.id);
  expect(shown.stdout).toMatch(/^Cost +\$1\.0\d.*^Summary +From here on/ms);
  expect(shown.stdout).not.toContain('cut off');
  await button(page, 'Reject').click();
  await button(page, 'Reject, and end the task').click();
  await sees(page, 'It spent its budget');
});

browserTest('a failed task is retried with a button, and the two link to each other', async () => {
  const { task, mend } = await failed();
  const page = await open(`/tasks/${task.id}`, 'caller');
  mend();
  await button(page, 'Retry').click();
  await sees(page, 'Completed');
  expect(await office.effects({ id: page.url().split('/').at(-1) })).toEqual([]);
  await page.getByRole('link', { name: 'Retry of a failed task' }).click();
  await page.getByRole('link', { name: 'Open the retry' }).waitFor();
  expect(await button(page, 'Retry').count()).toBe(0);
});

browserTest('an operator sees the schedules, and runs one now', async () => {
  const page = await open('', 'operator', PHONE);
  await page.getByRole('link', { name: 'Schedules' }).click();
  await page.reload();
  await sees(page, /Feb 2[89], 20\d\d/);
  await expectAccessible(page);
  await button(page, 'Run now').click();
  await sees(page, 'Reconciled.');
  await sees(page, 'schedule:nightly started the task.');
});

browserTest('files are attached, shown beside their request and saved, and none runs', async () => {
  const chat = office.provider.script([{ calls: [call('file_away', { show: 'scan.png' })] }, DONE]);
  const script = '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>';
  const page = await open('/new', 'caller', PHONE);
  const file = (name: string, buffer: Buffer) => ({ name, mimeType: '', buffer });
  await page
    .locator('input[type=file]')
    .setInputFiles([
      file('lines.csv', Buffer.from('\uFEFFitem;euros\r\n<b>Taxi</b>;31\r\n')),
      file('scan.png', await page.screenshot({ clip: { x: 0, y: 0, width: 40, height: 30 } })),
      file('drawing.svg', Buffer.from(script)),
      file('large.bin', Buffer.alloc((20 << 20) + 1)),
    ]);
  await press(page.getByLabel(/^What should/), chat.cue);
  await sees(page, 'A file is limited to 20 MiB.');
  expect(await button(page, 'Start task').isDisabled()).toBe(true);
  await button(page, 'Remove large.bin').click();
  await button(page, 'Start task').click();
  await page.waitForURL(/tasks\/tsk_/);

  const approver = await open(`/tasks/${page.url().split('/').at(-1)}`, 'lead');
  const image = approver.getByRole('article').getByRole('img', { name: 'scan.png' });
  await expect.poll(() => image.evaluate((shown) => shown.naturalWidth)).toBe(40);
  await button(approver, 'Show lines.csv').click();
  await sees(approver, '<b>Taxi</b>;31');
  await button(approver, 'Show drawing.svg').click();
  await sees(approver, script);
  await expectAccessible(approver);
  await button(approver, 'Approve').click();

  const saving = page.waitForEvent('download');
  await button(page, 'Download ../copy.txt').click();
  const saved = await saving;
  expect(saved.suggestedFilename()).toBe('_._copy.txt');
  expect(await readFile(await saved.path(), 'utf8')).toContain('<b>Taxi</b>;31');
  await expectAccessible(page);
});

test('the client library sends and fetches files', async () => {
  const chat = office.provider.script([{ calls: [call('file_away', { show: 'a.txt' })] }, DONE]);
  const task = await operator.submit(chat.cue, { files: [{ name: 'a.txt', bytes: 'Größe' }] });
  await office.shows(task, { status: { state: 'input-required' } });
  expect((await holdpoint('lead', 'approve', task.id, '--round', 'rnd_1')).code).toBe(0);
  await task.result();
  expect((await task.files()).map(({ name }) => name)).toEqual(['a.txt', '../copy.txt']);
  expect(String(await task.download('../copy.txt'))).toBe('Größe');
  await expect(task.download('b.txt')).rejects.toThrow('The task has no file "b.txt".');
  await expect(operator.upload({ name: 'none.txt' })).rejects.toThrow('must be bytes');

  const saved = await holdpoint('operator', 'download', task.id, '--out', 'saved');
  expect(saved.stdout).toBe('saved/a.txt\nsaved/_._copy.txt\n');
  const missing = await holdpoint('operator', 'send', 'Read it.', '--file', 'missing.pdf');
  expect(missing).toMatchObject({ code: 1, stderr: expect.stringContaining('missing.pdf') });
});

test('why, steer, approve --always and revoke', async () => {
  const turns = ['pay', 'tip', 'build', 'tip'].map((tool) => ({ calls: [call(tool)] }));
  const { task } = await started(inOrder([...turns, DONE], { text: 'It is \x1b[2Jdue.' }));
  const [why, notAlways] = await Promise.all([
    holdpoint('lead', 'why', task.id),
    holdpoint('lead', 'approve', task.id, '--round', 'rnd_1', '--always'),
  ]);
  expect(why).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('It is \\u001b[2Jdue.'),
    stderr: expect.stringContaining("the model's own claim"),
  });
  expect(notAlways).toMatchObject({ code: 1, stderr: expect.stringContaining('no standing') });
  expect((await holdpoint('caller', 'steer', task.id, 'Tip', 'instead')).stdout).toContain(
    'approves nothing',
  );
  await office.shows(task, { status: { round: { roundId: 'rnd_2' } } });

  const asked = onTerminal(['answer', task.id, '--token', 'lead-token'], office.dir);
  await asked.at('this and later calls', DOWN, DOWN, DOWN, DOWN, ENTER);
  await asked.at('whatever its arguments?', 'y');
  expect(await asked.code).toBe(0);
  const watching = startCommand(['watch', task.id], { cwd: office.dir });
  await watching.prints(/build waits: Build 412 is running/);
  const { stdout } = await holdpoint('lead', 'show', task.id);
  expect(stdout).toMatch(/^Standing +Calls of tip.*own claim.*^Now +build waits/ms);

  expect((await holdpoint('lead', 'revoke', task.id, 'tip')).code).toBe(0);
  await post((await office.effects(task)).at(-1).url, { done: true });
  const [, line] = await watching.prints(/holdpoint (approve \S+ --always .*)/);
  expect((await holdpoint('lead', ...line.split(' '))).stdout).toContain('for later calls too');
  expect((await watching.exited).code).toBe(0);
  expect(await toolsOf(task)).toEqual(['tip', 'build', 'build', 'tip']);
  expect((await holdpoint('caller', 'steer', task.id, 'Stop')).code).toBe(4);
});

test('retry and schedules start a task as send does', async () => {
  const { task, mend } = await failed();
  mend();
  const [retried, again, listed, ran] = await Promise.all([
    holdpoint('caller', 'retry', task.id, '--json'),
    operator.task(task.id).retry(),
    holdpoint('operator', 'schedules'),
    holdpoint('operator', 'schedules', 'run', 'nightly'),
  ]);
  expect(JSON.parse(retried.stdout)).toMatchObject({
    taskId: again.id,
    retryOf: task.id,
    status: { state: 'completed' },
  });
  expect(listed.stdout).toMatch(/nightly +0 2 29 2 \* \(Europe\/Berlin\) +20\d\d-02-2[89]/);
  expect(ran).toMatchObject({ code: 0, stdout: 'Reconciled.\n' });
});
