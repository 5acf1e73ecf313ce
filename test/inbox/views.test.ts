import { readFile } from 'node:fs/promises';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { APPROVE, call, question } from '../rounds/shop.js';
import { stateOf } from '../support/a2a.js';
import { gate } from '../support/gate.js';
import { passOn, serve } from '../support/http.js';
import { startInboxAgent } from './agent.js';
import { browserTest, button, expectAccessible, sees, visit } from './browser.js';

const shop = await startInboxAgent();

const rowsOf = (page) => page.getByRole('region', { name: 'Tasks' }).getByRole('link');

browserTest('the list updates by itself', async () => {
  const [, address] = /^session: \S+\ninbox: (\S+)$/m.exec(shop.output());
  expect(address).toBe(`${shop.url}/inbox`);
  const page = await visit(shop.url);
  expect(page.url()).toBe(address);
  await sees(page, 'Nothing is waiting');
  await expectAccessible(page);

  await shop.play([question('Which shelf?')]);
  await rowsOf(page).filter({ hasText: 'Which shelf?' }).press('Enter');
  await expect.poll(() => page.title()).toContain('(1)');
  await button(page, 'Mine').click();
  await sees(page, 'Nothing is assigned to you');
  await button(page, 'Assign').click();
  await expectAccessible(page);
  await button(page, 'Assign to me').click();
  await sees(rowsOf(page), 'operator');

  await button(page, 'Filters').click();
  await page.getByLabel('State').selectOption('Finished');
  await sees(page, 'No task matches');
  await button(page, 'Decline to answer').click();
  await sees(rowsOf(page), 'Completed');
});

browserTest('a task is started, followed live and canceled', async () => {
  const [rest, never] = [gate(), gate()];
  const { cue } = shop.provider.script([
    { chunks: ['Half', rest.opened, ' and half.'], calls: [call('note', { text: 'x' })] },
    { chunks: ['Next', never.opened] },
  ]);
  const page = await visit(`${shop.url}/inbox/new`);
  await page.getByLabel('What should').fill(cue);
  await button(page, 'Start task').click();
  const conversation = page.getByRole('region', { name: 'Conversation' });
  await sees(conversation, /^Half$/);
  rest.open();
  for (const text of ['note done', 'Next', /2 turns · [1-9][\d,]* tokens in/])
    await sees(conversation, text);
  expect(await conversation.getByText('Half and half.').count()).toBe(1);

  await page.route('**/cancel', (route) => route.abort(), { times: 1 });
  await button(page, 'Cancel task').click();
  await button(page, 'Cancel the task').press('Enter');
  await page.getByRole('dialog').getByRole('alert').waitFor();
  expect(await page.locator(':focus').innerText()).toBe('Cancel the task');
  await button(page, 'Keep it').click();
  await button(page, 'Cancel task').click();
  expect(await page.getByRole('dialog').getByRole('alert').count()).toBe(0);
  await button(page, 'Cancel the task').click();
  await sees(page, 'operator canceled the task');
  expect(stateOf(await shop.get(page.url().split('/').at(-1)))).toBe('CANCELED');

  const icon = await page.locator('link[rel=icon]').evaluate((link) => link.href);
  expect((await fetch(icon)).headers.get('content-type')).toBe('image/svg+xml');
  await page.getByRole('link', { name: 'New task' }).click();
  expect(await page.getByLabel('What should').inputValue()).toBe('');
});

browserTest('a call says whether it waits, runs, was cut off or never ran', async () => {
  const calls = [call('migrate'), call('pay', { amount: 10 })];
  const [{ task }, unanswered] = [await shop.play(calls), await shop.play(calls)];
  const page = await visit(shop.linkTo(task));
  const reads = (...states: string[]) =>
    expect.poll(() => page.locator('.call summary .muted').allInnerTexts()).toEqual(states);
  async function cancel() {
    await button(page, 'Cancel task').click();
    await button(page, 'Cancel the task').click();
  }
  await reads('Waiting', 'Waiting');
  await sees(page.getByRole('article'), '3 d left');
  for (const name of ['Run migrate?', 'Pay 10 EUR?']) {
    const card = page.getByRole('article', { name });
    await button(card, 'Approve').click();
    await card.waitFor({ state: 'detached' });
  }
  await reads('Running', 'Next in line');
  await expect.poll(() => shop.effects(task)).toEqual(['migrate {}']);
  await cancel();
  await reads('Cut off: it may have taken effect', 'Did not run');

  await page.goto(shop.linkTo(unanswered.task));
  await cancel();
  await reads('Did not run', 'Did not run');
});

browserTest("while the model's provider fails, the task says why", async () => {
  const error = { status: 529, message: 'Too busy', headers: { 'retry-after': '600' } };
  const { cue } = shop.provider.script([{ error }]);
  const page = await visit(`${shop.url}/inbox/new`);
  await page.getByLabel('What should').fill(cue);
  await button(page, 'Start task').click();
  await sees(page.getByRole('alert'), 'Too busy');
  await sees(page.getByRole('status'), 'Working');
});

browserTest('on a phone a wide table scrolls, and its numbers stay whole', async () => {
  const row = (cell: string) => `|${` ${cell} |`.repeat(7)}`;
  const text = [row('Quarter'), row('---'), row('1 234 567.89')].join('\n');
  const { task } = await shop.play([call('publish', { text })]);
  const page = await visit(shop.linkTo(task), { viewport: { width: 375, height: 740 } });
  const last = page.getByRole('cell').last();
  const heightOf = async (cell) => (await cell.boundingBox()).height;
  expect(await heightOf(last)).toBeLessThan(40);
  await expectAccessible(page);
  await last.scrollIntoViewIfNeeded();
  const { x, width } = await last.boundingBox();
  expect(x + width).toBeLessThan(375);
});

browserTest('a hidden tab closes its streams, and catches up when it is shown', async () => {
  const { task } = await shop.play([question('Which?')]);
  const page = await visit('about:blank');
  const streams = new Set();
  page.on('request', (request) => /changes|events/.test(request.url()) && streams.add(request));
  page.on('requestfailed', (request) => streams.delete(request));
  await page.goto(shop.linkTo(task));
  await expect.poll(() => streams.size).toBe(2);

  const become = (value: string) =>
    page.evaluate((value) => {
      Object.defineProperty(document, 'visibilityState', { value, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'));
    }, value);
  await become('hidden');
  await expect.poll(() => streams.size).toBe(0);
  await shop.reply(task, 'That one.');
  await become('visible');
  await sees(page, 'This was answered elsewhere.');
});

browserTest("a task's trail and a span's are shown and downloaded", async () => {
  const { task } = await shop.play([call('pay', { amount: 10 })]);
  await shop.respond(task, { pay: APPROVE });
  const page = await visit(shop.linkTo(task));
  async function download(format: string) {
    const saved = page.waitForEvent('download');
    await button(page, `Download ${format}`).click();
    return readFile(await (await saved).path(), 'utf8');
  }
  await sees(page, 'pay, approved by operator, ran and succeeded.');
  const types = [
    'task.started',
    'input.requested',
    'input.answered',
    'call.finished',
    'task.ended',
  ];
  expect(JSON.parse(await download('JSON'))).toMatchObject(types.map((type) => ({ type })));

  const recorded = async () => (await fetch(`${shop.url}/api/audit?q=${task.id}`)).json();
  await expect.poll(async () => (await recorded()).entries).toHaveLength(types.length);
  await page.getByRole('link', { name: 'Audit' }).click();
  await sees(page, /^\d+ entries$/);
  const rows = parse(await download('CSV'), { columns: true, bom: true });
  expect(rows.filter((row) => row.task === task.id).map(({ type }) => type)).toEqual(types);
  await sees(page, `${rows.length} entries`);
  await page.getByLabel('From').fill('2001-01-01T00:00');
  await page.getByLabel('To', { exact: true }).fill('2001-01-02T00:00');
  await button(page, 'Show').click();
  await sees(page, 'No entry matches');
  await expectAccessible(page);

  await page.goto(shop.linkTo({ id: 'tsk_0' }));
  await sees(page, 'Task not found');
});

browserTest(
  'the policy stops inline script, and the page loads from its own host alone',
  async () => {
    const page = await visit(`${shop.url}/inbox`);
    await sees(page, 'Choose a task');
    const origins = await page.evaluate(() => {
      document.body.append(
        Object.assign(document.createElement('script'), { text: 'window.ran=1' }),
      );
      return performance.getEntriesByType('resource').map(({ name }) => new URL(name).origin);
    });
    expect(new Set(origins)).toEqual(new Set([shop.url]));
    expect(await page.evaluate(() => window.ran)).toBeUndefined();
    await expect.poll(() => page.faults.splice(0)).toHaveLength(1);
  },
);

browserTest('the inbox works under the path of a proxy', async () => {
  const proxy = await serve((request, response) => {
    if (!request.url.startsWith('/shop/')) return response.writeHead(404).end();
    return passOn(request, response, request.url.replace('/shop', shop.url));
  });

  await shop.play([question('Which door?')]);
  const page = await visit(`${proxy}/shop/`);
  await rowsOf(page).filter({ hasText: 'Which door?' }).click();
  await page.reload();
  await button(page, 'Decline to answer').click();
  await sees(page, 'operator declined “Which door?”');
});

test("whatever fetches a notification's link learns and decides nothing", async () => {
  const { task } = await shop.play([call('pay', { amount: 10 })]);
  for (const method of ['HEAD', 'GET']) {
    const response = await fetch(`${shop.linkTo(task)}?action=approve`, { method });
    expect(response.status).toBe(200);
    expect(await response.text()).not.toMatch(/Pay 10|tsk_/);
    const policy = response.headers.get('content-security-policy');
    expect(policy).toMatch(/^default-src 'none';.*frame-ancestors 'none'/);
    expect(policy).not.toContain('unsafe');
  }
  for (const route of ['replies', 'cancel']) {
    expect((await fetch(`${shop.url}/api/tasks/${task.id}/${route}`)).status).toBe(404);
  }
  expect((await fetch(`${shop.url}/inbox/assets/..%2Findex.html`)).status).toBe(404);
  expect(stateOf(await shop.get(task.id))).toBe('INPUT_REQUIRED');
});

browserTest('a scanner that runs the page, and presses Enter, decides nothing either', async () => {
  const { task } = await shop.play([call('pay', { amount: 10 })]);
  const page = await visit('about:blank');
  const methods = new Set();
  page.on('request', (request) => methods.add(request.method()));
  await page.goto(`${shop.linkTo(task)}?action=approve#approve`);
  await button(page, 'Approve').waitFor();
  await page.keyboard.press('Enter');
  await sees(page, 'tokens in');
  expect([...methods]).toEqual(['GET']);
  expect(stateOf(await shop.get(task.id))).toBe('INPUT_REQUIRED');
});
