/** The commands, and through them the client library, on the record. */

import { expect, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { APPROVE, call, question, startShop } from '../rounds/shop.js';
import { runCommand } from '../support/command.js';
import { ENTER, onTerminal } from '../support/terminal.js';

const tokenOf = (name: string) => `${name}-token-0123456789`;
const credentials = Object.fromEntries(
  ['operator', 'customer', 'leaver'].map((name) => [name, { token: tokenOf(name) }]),
);
// Erasing needs a record that every gateway shares, as that of an embedded server is.
const shop = await startShop({
  embedded: true,
  manifest: { network: { authentication: { scheme: 'bearer', credentials } } },
});

const as = (name: string) => connect({ url: shop.url, token: tokenOf(name) });
const operator = as('operator');
const holdpoint = (...args: string[]) => runCommand(args, { cwd: shop.dir });
const json = async (...args: string[]) => JSON.parse((await holdpoint(...args, '--json')).stdout);
const idsOf = async (...args: string[]) => (await json(...args)).map(({ taskId }) => taskId);
const pay = (amount: number) => call('pay', { amount });

/** A task whose title starts so, once it waits or has ended, and is listed as that. */
async function started(name: string, title: string, ...turns: object[][]) {
  const { cue } = shop.provider.script([...turns.map((calls) => ({ calls })), { text: 'Done.' }]);
  const task = await as(name).submit(`${title} ${cue}`);
  const state = (await task.nextRound()) ? 'input-required' : 'completed';
  const listed = () => operator.tasks({ idPrefix: task.id, state }).next();
  await expect.poll(listed).toMatchObject({ done: false });
  return operator.task(task.id);
}

test('inbox and tasks take the filters as flags', async () => {
  const paying = await started('customer', 'Café Zürich', [pay(1)]);
  const asking = await started('customer', 'Zurich desk', [question('Which?')]);
  const done = await started('operator', 'Zurich note', [call('note', { text: 'x' })]);
  expect(
    await Promise.all([
      idsOf('tasks', '-q', 'ZURICH', '--sort', 'oldest'),
      idsOf('inbox', '--q', 'cafe zurich', '--from', '1h'),
      idsOf('inbox', '--answerable', '--token', tokenOf('customer')),
      idsOf('inbox', '--kind', 'approval', '--caller', 'customer'),
      idsOf('tasks', '--state', 'ended', '--tool', 'note'),
    ]),
  ).toEqual([[paying.id, asking.id, done.id], [paying.id], [asking.id], [paying.id], [done.id]]);
  const [none, unset] = await Promise.all([
    holdpoint('tasks', '--to', '2001-01-01'),
    holdpoint('tasks', '--caller', ''),
  ]);
  expect(none).toMatchObject({ code: 0, stdout: 'No task matches.\n' });
  expect(unset).toMatchObject({ code: 1, stderr: expect.stringContaining('It is empty.') });
});

test('a comment and a note go into the trail, where audit finds them', async () => {
  const task = await started('customer', 'Discussed', [pay(2)]);
  expect((await holdpoint('comment', task.id, 'approve,', 'I', 'think')).code).toBe(0);
  expect((await task.get()).status.state).toBe('input-required');
  await holdpoint('approve', task.id, '--round', 'rnd_1', '--note', 'Matches the order');
  await expect.poll(() => operator.audit({ q: task.id, type: 'task.ended' })).toHaveLength(1);
  const [decisions, comments] = await Promise.all([
    json('audit', '--actor', 'operator', '--tool', 'pay', '--type', 'input.answered'),
    holdpoint('audit', task.id, '-q', 'THINK'),
  ]);
  expect(decisions).toMatchObject([{ response: { ...APPROVE, text: 'Matches the order' } }]);
  expect(comments.stdout.trim().split('\n').slice(1)).toEqual([
    expect.stringContaining('approve, I think'),
  ]);
});

test('erase names the tasks and asks, and leaves those that have not ended', async () => {
  const [ended, live] = [
    await started('leaver', 'Forget me'),
    await started('leaver', 'Still here', [pay(3)]),
  ];
  const found = async () => (await operator.tasks({ q: 'forget' }).next()).value?.taskId;
  const [unasked, twoWays] = await Promise.all([
    holdpoint('erase', '--caller', 'leaver'),
    holdpoint('erase', ended.id, '--caller', 'leaver', '--yes'),
  ]);
  expect(unasked).toMatchObject({ code: 1, stderr: expect.stringMatching(/Forget me.*--yes/s) });
  expect(twoWays).toMatchObject({ code: 1, stderr: expect.stringContaining('in one way') });
  await expect(operator.erase({ caller: 'leaver', dryrun: true })).rejects.toThrow('"dryrun"');
  const stray = onTerminal(['erase', ended.id.slice(4, 14)], shop.dir);
  await stray.at('This cannot be undone.', ENTER);
  expect(await stray.code).toBe(3);
  expect(await found()).toBe(ended.id);

  const meant = onTerminal(['erase', '--caller', 'leaver'], shop.dir);
  await meant.at('Erase 1 task?', 'y');
  await meant.shows('Erased 1 task.');
  await meant.shows(live.id);
  expect(await meant.code).toBe(0);
  expect(await found()).toBeUndefined();
});
