/** What the inbox does with the record: finding, working together, the audit and the insights. */

import { readFile } from 'node:fs/promises';
import { expect } from 'vitest';
import { connect } from '../../src/client/index.js';
import { APPROVE, call, question, REJECT } from '../rounds/shop.js';
import { startInboxAgent } from './agent.js';
import { browserTest, button, expectAccessible, PHONE, press, sees, visitAs } from './browser.js';

const tokenOf = (name: string) => `${name}-token-0123456789`;
const roles = { operator: undefined, customer: [], 'on-call': ['sre'], compliance: ['audit'] };
const credentials = Object.fromEntries(
  Object.entries(roles).map(([name, roles]) => [name, { token: tokenOf(name), roles }]),
);
const authentication = { scheme: 'bearer', credentials, auditor_roles: ['audit'] };
const shop = await startInboxAgent({ manifest: { network: { authentication } } });

const DOWN = {
  status: 503,
  json: { error: { code: 'unavailable', message: 'The database is not answering.' } },
};

const as = (name: string) => connect({ url: shop.url, token: tokenOf(name) });
const operator = as('operator');
const pay = (amount: number) => call('pay', { amount });

/** A task of the customer's whose title starts so, once it waits. */
async function waiting(title: string, ...turns: object[][]) {
  const { cue } = shop.provider.script([...turns.map((calls) => ({ calls })), { text: 'Done.' }]);
  const task = await as('customer').submit(`${title} ${cue}`);
  await task.nextRound();
  return operator.task(task.id);
}

const open = (path: string, name = 'operator', options = {}) =>
  visitAs(tokenOf(name), `${shop.url}/inbox${path}`, options);

const listOf = (page) => page.getByRole('region', { name: 'Tasks' });
const promptsOf = (page) => page.locator('.row > strong').allInnerTexts();
const lists = (page, ...prompts: string[]) => expect.poll(() => promptsOf(page)).toEqual(prompts);
const filtersOf = (page) => Object.fromEntries(new URL(page.url()).searchParams);

browserTest('the first view is what I may decide, the most urgent first', async () => {
  await waiting('Café Zürich, 100%41', [pay(1)]);
  await waiting('Zurich release', [call('release', { build: 7 })]);
  await waiting('Zurich move', [call('migrate')]);
  const page = await open('');
  await lists(page, 'Run migrate?', 'Pay 1 EUR?');
  expect(await page.title()).toMatch(/^\(2\) /);
  await button(page, 'Waiting').click();
  await sees(page, '3 tasks');

  const search = page.getByRole('searchbox');
  await press(search, 'ZURICH cafe 0%41');
  await expect.poll(() => filtersOf(page)).toEqual({ show: 'waiting', q: 'ZURICH cafe 0%41' });
  await lists(page, 'Pay 1 EUR?');
  await listOf(page).getByRole('link').click();
  await page.reload();
  await button(page, 'Approve').waitFor();
  expect(await search.inputValue()).toBe('ZURICH cafe 0%41');
  await lists(page, 'Pay 1 EUR?');

  await search.clear();
  await button(page, 'Filters').click();
  await press(page.getByLabel('Tool'), 'release');
  await lists(page, 'Run release with {"build":7}?');
  await expectAccessible(page);
  await page.getByRole('button', { name: 'To decide' }).click();
  await button(page, 'Look in all tasks').click();
  await lists(page, 'Run release with {"build":7}?');
  await press(page.getByLabel('Started until'), '01022001');
  await sees(page, 'No task matches');
  expect(filtersOf(page)).toEqual({ show: 'all', tool: 'release', to: '2001-01-02' });

  await page.goto(`${shop.url}/inbox?kind=riddle`);
  await button(page, 'Clear the filters').click();
  await sees(page, '2 tasks');
});

browserTest("another person's assignment reaches Mine by itself", async () => {
  const task = await waiting('Handover', [call('release', { build: 8 })]);
  const mine = await open('?show=mine', 'on-call');
  // With no intervals, the page cannot learn of it by asking again.
  await mine.addInitScript('window.setInterval = () => 0');
  await mine.reload();
  await sees(mine, 'Nothing is assigned to you');

  const page = await open(`/tasks/${task.id}`);
  await button(page, 'Assign').click();
  const people = page.getByRole('group', { name: 'People who can see' }).getByRole('button');
  await expect.poll(() => people.first().innerText()).toMatch(/^on-call\s+May answer$/);
  await expectAccessible(page);
  await press(page.getByLabel('Assignee'), 'ON-');
  await people.click();
  await lists(mine, 'Run release with {"build":8}?');
});

browserTest('a comment decides nothing, and a note goes with an approval', async () => {
  const task = await waiting('Discussed', [pay(2)]);
  const page = await open(`/tasks/${task.id}`, 'operator', PHONE);
  const box = page.getByLabel('Add a comment');
  await press(box, 'approve <b>this</b>{Enter}I think');
  await page.route('**/comments', (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await button(page, 'Comment').click();
  await sees(page, 'It is safe to send it again.');
  await box.press('Control+Enter');
  await expect.poll(() => box.inputValue()).toBe('');
  await sees(page.getByRole('region', { name: 'Comments' }), 'approve <b>this</b>');
  await expectAccessible(page);

  await button(page, 'Add a note').click();
  await page.keyboard.type('Matches the order.');
  await button(page, 'Approve').click();
  await sees(page, 'Completed');
  const { trail } = await task.get();
  expect(trail.filter(({ type }) => /comment|answered/.test(type))).toMatchObject([
    { text: 'approve <b>this</b>\nI think' },
    { response: { action: 'approve', text: 'Matches the order.' } },
  ]);
});

browserTest('an auditor reads all, and is offered nothing to change', async () => {
  const task = await waiting('Inspected', [pay(3), question('Which bank?')]);
  await task.comment('Checked by phone.');
  const page = await open(`/tasks/${task.id}`, 'compliance');
  for (const text of ['Checked by phone.', 'as an auditor', 'tokens in']) await sees(page, text);
  await sees(listOf(page), 'Pay 3 EUR?');
  expect(await page.locator('textarea, [type=checkbox]').count()).toBe(0);
  expect(await page.getByRole('link', { name: 'New task' }).count()).toBe(0);
  const offered = (await page.getByRole('button').allInnerTexts()).map((name) => name.trim());
  expect(offered.join()).toMatch(/^Sign out,Waiting\s\d+,All,Filters,JSON,CSV$/);
});

browserTest('several approvals are decided at once, each as it was shown', async () => {
  const tasks = [
    await waiting('Batch', [pay(101)]),
    await waiting('Batch', [pay(102)], [pay(9000)]),
    await waiting('Batch', [pay(103), pay(104), question('Why?')]),
    await waiting('Batch', [pay(105)]),
  ];
  const page = await open('?q=batch');
  await sees(page, '4 tasks');
  await page.getByLabel('Select: Pay 101').check();
  await button(page, 'Select page').click();
  await tasks[3].respond('rnd_1', { pay: REJECT });
  await button(page, 'Review 4 selected').click();
  const card = (amount: number) => page.getByRole('article', { name: `Pay ${amount} EUR?` });
  await sees(card(101), '+balance - 101');
  await sees(card(105), 'This is left out.');
  await card(104).getByRole('checkbox').uncheck();
  await expectAccessible(page);

  // Its task moves on to another payment under the same key, while the first is on the screen.
  await tasks[1].respond('rnd_1', { pay: APPROVE });
  await tasks[1].nextRound();
  const lost = (route) => route.fetch().then(() => route.abort());
  await page.route(`**/${tasks[0].id}/replies`, lost, { times: 1 });
  await press(page.getByLabel('Note or reason'), 'Weekly run');
  await button(page, 'Approve 3').click();
  await sees(page, '1 of 3 answers took effect.');
  await sees(card(102), 'Your answer was not applied.');
  await sees(card(103), 'You approved pay');
  await button(page, 'Send those again').click();
  await sees(page, '2 of 3 answers took effect.');

  await tasks[0].result();
  const paid = await Promise.all(tasks.map(shop.effects));
  expect(paid.map((lines) => lines.join().match(/\d+/g))).toEqual([['101'], ['102'], null, null]);
  await button(page, 'Close').click();
  await lists(page, 'Pay 9000 EUR?', 'Pay 104 EUR?');

  await page.getByLabel('Select: Pay 9000').check();
  await button(page, 'Review 1 selected').click();
  await press(page.getByLabel('Note or reason'), 'Too much');
  await button(page, 'Reject 1').click();
  await sees(card(9000), 'You rejected pay, saying “Too much”');
});

browserTest(
  'while lists are down a task can be decided, and each page comes back by itself',
  async () => {
    const task = await waiting('Outage', [pay(4)]);
    const page = await open('/new');
    const [audit, insights] = [await page.context().newPage(), await page.context().newPage()];
    await page
      .context()
      .route(/\/api\/(tasks|audit|insights)(\?|$)/, (route) => route.fulfill(DOWN));
    await page.goto(`${shop.url}/inbox/tasks/${task.id}?show=all&q=outage`);
    await audit.goto(`${shop.url}/inbox/audit?q=${task.id}`);
    await insights.goto(`${shop.url}/inbox/insights`);
    for (const each of [page, audit, insights]) await sees(each, 'The database is not answering.');
    await button(page, 'Approve').click();
    await sees(page, 'ran and succeeded');

    await page.context().unrouteAll();
    await sees(listOf(page), 'Outage');
    await sees(audit, 'operator approved pay.');
    await sees(insights, 'Where work waits');
  },
);

browserTest('a list says when its count is cut off, or the record is behind', async () => {
  const page = await open('/new');
  await page.route('**/api/tasks?*', async (route) => {
    const real = await (await route.fetch()).json();
    await route.fulfill({ json: { ...real, total: 1000, totalIsCapped: true, catchingUp: true } });
  });
  await page.reload();
  await sees(page, '1,000+ tasks');
  await sees(page, 'The record is catching up');
});

let crowd: Promise<Awaited<ReturnType<typeof waiting>>[]>;

/** Over a hundred tasks that wait. They are made once. */
function crowded() {
  crowd ??= Promise.all(Array.from({ length: 101 }, (_, n) => waiting('Crowd', [pay(1000 + n)])));
  return crowd;
}

browserTest('with over 100 tasks waiting, the audit opens on the latest decision', async () => {
  await crowded();
  const task = await waiting('Invoice A-17', [pay(5)]);
  await task.respond('rnd_1', { pay: REJECT });
  await task.result();
  await expect.poll(() => operator.audit({ q: task.id, type: 'task.ended' })).toHaveLength(1);
  const page = await open('/audit');
  await sees(page, 'The latest 100 entries');
  const row = page.locator('.trail > li').nth(1);
  expect(await row.innerText()).toMatch(/rejected pay.*Invoice A-17.*pay in rnd_1: “Pay 5 EUR\?”/s);
  await button(page, 'Show older').click();
  await sees(page, 'The latest 200 entries');

  await press(page.getByRole('searchbox'), 'PAY 5 eur');
  await page.getByLabel('Type').selectOption('input.answered');
  await press(page.getByLabel('Actor'), 'operator{Enter}');
  expect(filtersOf(page)).toEqual({ q: 'PAY 5 eur', type: 'input.answered', actor: 'operator' });
  await page.reload();
  await sees(page.locator('.trail > li').first(), 'Invoice A-17');
  await page.setViewportSize(PHONE.viewport);
  await expectAccessible(page);
});

browserTest('a download takes the dates as typed, and has each entry once', async () => {
  const task = await waiting('Downloaded', [pay(6)]);
  await expect.poll(() => operator.audit({ q: task.id })).toHaveLength(2);
  const page = await open(`/audit?q=${task.id}`);
  async function download() {
    const saved = page.waitForEvent('download');
    await button(page, 'Download JSON').click();
    return JSON.parse(await readFile(await (await saved).path(), 'utf8')).map(({ type }) => type);
  }
  const to = page.getByLabel('To', { exact: true });
  await press(to, '01022001');
  await button(page, 'Download JSON').click();
  await sees(page, 'Nothing was saved. Complete the dates');
  await to.fill('2001-01-02T00:00');
  expect(await download()).toEqual([]);
  await sees(page, 'No entry matches');

  // The pages are made short, and the task ends between the first and the second.
  await to.clear();
  await page.route('**/api/audit?*pageSize=1000*', async (route) => {
    const url = route.request().url().replace('pageSize=1000', 'pageSize=1');
    if (url.includes('pageToken') && (await task.get()).status.state === 'input-required') {
      await task.respond('rnd_1', { pay: APPROVE });
      await expect.poll(() => operator.audit({ q: task.id })).toHaveLength(5);
    }
    await route.continue({ url });
  });
  expect(await download()).toEqual((await task.get()).trail.map(({ type }) => type));
});

browserTest('paging neither skips nor repeats as tasks come and go', async () => {
  const tasks = await crowded();
  const taskOf = (prompt: string) => tasks[Number(/\d+/.exec(prompt)) - 1000];
  const page = await open('?q=crowd&sort=newest');
  await sees(page, '101 tasks');
  async function turn(way: string) {
    const before = await promptsOf(page);
    await button(page, way).click();
    await expect.poll(() => promptsOf(page)).not.toEqual(before);
    return promptsOf(page);
  }
  await waiting('Crowd', [pay(7)]);
  await sees(page, '102 tasks');
  const pages = [await promptsOf(page)];
  for (let n = 0; n < 4; n++) {
    pages.push(await turn('Next'));
    if (n === 0) await taskOf(pages[0][3]).cancel();
    await sees(page, '101 tasks');
  }
  expect(new Set(pages.flat()).size).toBe(102);
  expect(pages.flat()).toHaveLength(102);

  await waiting('Crowd', [pay(8)]);
  await page.reload();
  await lists(page, ...pages[4]);
  expect(await turn('Previous')).toEqual(pages[3]);
  expect(await turn('Previous')).toEqual(pages[2]);
  await page.goBack();
  await page.goBack();
  await lists(page, ...pages[4]);
  for (const prompt of pages[4]) await taskOf(prompt).cancel();
  await sees(page, 'Nothing is left on this page');
  await button(page, 'First page').click();
  await sees(listOf(page), 'Pay 8 EUR?');
});

browserTest('insights mark a rubber stamp, and the tables have the same figures', async () => {
  const tips = Array.from({ length: 10 }, (_, n) => call('tip', { amount: 10 + n }));
  const task = await waiting('Tips', tips);
  const { roundId, requests } = await task.nextRound();
  await task.respond(roundId, Object.fromEntries(requests.map(({ key }) => [key, APPROVE])));
  await waiting('Stuck', [call('rename', { user: { name: 'a' }, slug: 'a' })]);
  await expect
    .poll(async () => JSON.stringify((await operator.insights()).waiting))
    .toContain('rename');

  const page = await open('/insights');
  const outcomes = page.getByRole('region', { name: 'What becomes of requests', exact: true });
  const bar = outcomes.getByRole('listitem').filter({ hasText: 'Rubber stamp' });
  expect(await bar.innerText()).toMatch(/^tip.*10 approved/s);
  await expectAccessible(page);
  await button(page, 'Tables').click();
  await page.reload();
  const cells = outcomes.getByRole('row', { name: /^tip/ }).getByRole('cell');
  await expect
    .poll(async () => (await cells.allInnerTexts()).slice(0, 7).join())
    .toBe('10,10,0,0,0,0,0');
  await page.setViewportSize(PHONE.viewport);
  await expectAccessible(page);

  await page.route('**/api/insights*', async (route) => {
    const real = await (await route.fetch()).json();
    const usage = [{ ...real.usage[0], costUsd: undefined, unpriced: 3 }];
    await route.fulfill({ json: { ...real, usage } });
  });
  await page.reload();
  await sees(page, '3 tasks with no known price');
  expect(await page.locator('.page').innerText()).not.toContain('$');

  await page.getByRole('link', { name: 'rename' }).click();
  await expect.poll(() => promptsOf(page)).toEqual([expect.stringContaining('Run rename')]);
});
