/** The two examples that are more than one agent's manifest, and the inbox and commands on them. */

import { cp, readFile, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { parse as parseCsv } from 'csv-parse/sync';
import { connect } from 'holdpoint/client';
import { describe, expect, inject, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { browserTest, button, expectAccessible, sees, visit } from '../inbox/browser.js';
import { scratchFolder, writeFiles } from '../support/agent.js';
import { runCommand, startCommand } from '../support/command.js';

const ROOT = join(import.meta.dirname, '../..');
const PHONE = { viewport: { width: 375, height: 700 } };
const env = { TEMPORAL_ADDRESS: inject('temporalAddress') };

async function copyOf(example: string) {
  const cwd = await scratchFolder();
  const filter = (path: string) => !path.endsWith('.holdpoint');
  await cp(join(ROOT, 'examples', example), cwd, { recursive: true, filter });
  await symlink(join(ROOT, 'node_modules'), join(cwd, 'node_modules'));
  // As in the checkout, the name `holdpoint` resolves to this package.
  await symlink(join(ROOT, 'dist'), join(cwd, 'dist'));
  await cp(join(ROOT, 'package.json'), join(cwd, 'package.json'));
  const read = (file: string) => readFile(join(cwd, file), 'utf8');
  return { cwd, read, readme: await read('README.md') };
}

/** On any free port, and with a fourth agent, which accepts no tasks. */
async function startDesk() {
  const { cwd, read, readme } = await copyOf('front-desk');
  // The desk is listed with the rest, so that no agent is the default one.
  const { agents: listed, network: _, ...desk } = parse(await read('murmur.yaml'));
  const agents = [...listed, './releases/retired.yaml', './desk.yaml'];
  await writeFiles(cwd, {
    'murmur.yaml': stringify({ name: 'office', agents }),
    'desk.yaml': stringify(desk),
    'releases/retired.yaml': stringify({
      ...parse(await read('releases/murmur.yaml')),
      name: 'retired',
      lifecycle: { task_acceptance: 'none' },
    }),
  });
  const [, address] = await startCommand(['run'], { cwd, env }).prints(/holdpoint: url (\S+)\n/);
  const holdpoint = (...args: string[]) => runCommand(args, { cwd });
  return { url: `http://${address}`, readme, holdpoint };
}

async function startApp() {
  const { cwd, readme } = await copyOf('fastify-app');
  const [, cli] = /^node (\S+)/m.exec(readme);
  const server = startCommand([], { cwd, cli, env: { ...env, PORT: '0' } });
  const [, url] = await server.prints(/Open (\S+)\n/);
  return { url, readme, server };
}

const [desk, app] = await Promise.all([startDesk(), startApp()]);
const rowsOf = (page) => page.getByRole('region', { name: 'Tasks' }).getByRole('link');

describe('front-desk', () => {
  const { url, holdpoint } = desk;
  const service = connect({ url });

  async function waiting(agent: string, text: string) {
    const task = await service.submit(text, { agent });
    await task.nextRound();
    await expect
      .poll(async () => (await service.inbox({ agent })).map(({ taskId }) => taskId))
      .toContain(task.id);
    return task;
  }

  test("the README's commands have the desk delegate, and one inbox lists what each agent asks", async () => {
    const [list, send, inbox] = [...desk.readme.matchAll(/^npx holdpoint (.*)$/gm)].map(
      ([, line]) => line.match(/"[^"]*"|\S+/g).map((word) => word.replaceAll('"', '')),
    );
    expect((await holdpoint(...list)).stdout).toMatch(
      /^invoices +0\.1\.0 +yes +Pays invoices.*\nreleases .*\nrefunds .*\nretired +0\.1\.0 +no /m,
    );
    const task = service.task((await holdpoint(...send)).stdout.trim());
    await expect.poll(() => service.inbox()).toHaveLength(3);
    const { stdout } = await holdpoint(...inbox);
    expect(stdout).toMatch(/^TASK +AGENT +STATE/);
    expect(stdout).toMatch(/front-desk → invoices +approval .* Pay invoice A-17\?/);
    expect(stdout).toMatch(/releases +question .* Which day/);
    expect(stdout).toMatch(/refunds +approval .* Refund order B-4\?/);

    const { response } = await task.result({
      onInput: ({ kind }) => (kind === 'question' ? 'Tuesday' : 'yes'),
    });
    expect(response.text).toBe(
      'Invoice A-17 is paid. The release goes out on Tuesday. Order B-4 is refunded.',
    );
    const [, card] = /`(\/agents\/\S+)`/.exec(desk.readme);
    expect(await (await fetch(url + card)).json()).toMatchObject({ name: 'refunds' });
  });

  test('the commands pick an agent, name it, and say when one is needed', async () => {
    const [task] = await Promise.all([waiting('invoices', 'Pay.'), waiting('releases', 'Plan.')]);
    const [inbox, show, audit, csv, other, unnamed, unknown] = await Promise.all(
      [
        ['inbox', '--agent', 'invoices'],
        ['show', task.id],
        ['audit', task.id],
        ['audit', '--agent', 'invoices', '--csv'],
        ['audit', task.id, '--agent', 'releases'],
        ['send', 'Pay.'],
        ['inbox', '--agent', 'invoice'],
      ].map((args) => holdpoint(...args)),
    );
    expect(inbox.stdout).toContain(task.id.slice(0, 12));
    expect(inbox.stdout).not.toContain('releases');
    expect(show.stdout).toMatch(/Agent +invoices\n/);
    expect(audit.stdout).toMatch(/invoices +operator started the task/);
    const [heading, ...rows] = parseCsv(csv.stdout);
    expect(heading.slice(12)).toEqual(['actor_name', 'actor_email', 'agent']);
    expect(new Set(rows.map((row) => row.at(-1)))).toEqual(new Set(['invoices']));
    expect(other).toMatchObject({ code: 1, stderr: expect.stringContaining('task of invoices') });
    expect(unnamed).toMatchObject({ code: 1, stderr: expect.stringMatching(/invoices.*--agent/) });
    expect(unknown).toMatchObject({ code: 1, stderr: expect.stringContaining('invoices') });
  });

  test('a client for one agent reaches no other', async () => {
    const [theirs] = await Promise.all([waiting('invoices', 'Pay.'), waiting('releases', 'Plan.')]);
    const releases = connect({ url, agent: 'releases' });
    const task = await releases.submit('Plan.');
    expect(await service.task(task.id).get()).toMatchObject({ agent: 'releases' });
    expect(await releases.agents()).toMatchObject([{ name: 'releases', acceptsTasks: true }]);
    for (const found of [await releases.inbox(), await releases.audit()])
      expect(new Set(found.map(({ agent }) => agent))).toEqual(new Set(['releases']));
    await expect(releases.task(theirs.id).get()).rejects.toMatchObject({ code: 'not-found' });
    await expect(connect({ url, agent: 'nobody' }).inbox()).rejects.toMatchObject({
      code: 'not-found',
      message: expect.stringContaining('No agent is served'),
    });
  });

  browserTest('the filter by agent is kept in the address, from view to view', async () => {
    await Promise.all([waiting('invoices', 'Pay it.'), waiting('refunds', 'Refund it.')]);
    const page = await visit(`${url}/inbox`);
    const filter = page.getByRole('combobox', { name: 'Agent' });
    const named = async (within) => new Set(await within.locator('.agent-name').allTextContents());
    await sees(rowsOf(page).filter({ hasText: 'Pay it.' }), 'invoices');
    await filter.selectOption('refunds');
    await expect.poll(() => named(rowsOf(page))).toEqual(new Set([' refunds']));

    await rowsOf(page).filter({ hasText: 'Refund it.' }).press('Enter');
    await page.reload();
    expect(page.url()).toMatch(/\/inbox\/tasks\/\w+\?agent=refunds$/);
    await sees(page.locator('.task-head'), 'refunds');
    await expect.poll(() => named(rowsOf(page))).toEqual(new Set([' refunds']));
    await expectAccessible(page);

    await page.getByRole('link', { name: 'Audit' }).click();
    await sees(page, /\d+ entries/);
    expect(await named(page.locator('.trail'))).toEqual(new Set([' refunds']));
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      button(page, 'Download CSV').click(),
    ]);
    const rows = parseCsv(await readFile(await download.path()), { bom: true, columns: true });
    expect(new Set(rows.map(({ agent }) => agent))).toEqual(new Set(['refunds']));

    await page.goto(`${url}/inbox?agent=gone`);
    await sees(page, 'Cannot list tasks');
    await filter.selectOption('All agents');
    await sees(rowsOf(page), 'Pay it.');
    expect(new URL(page.url()).search).toBe('');
  });

  browserTest('a new task goes to the chosen agent, of those that accept tasks', async () => {
    const page = await visit(`${url}/inbox/new?agent=invoices`, PHONE);
    const choice = page.getByLabel('For which agent?');
    expect(await choice.inputValue()).toBe('invoices');

    await page.goto(`${url}/inbox/new`);
    await page.getByLabel('What should the agent do?').fill('Ship it.');
    expect(await choice.locator('option').allTextContents()).toEqual([
      'Choose an agent',
      'invoices',
      'releases',
      'refunds',
      'front-desk',
    ]);
    await button(page, 'Start task').click();
    expect(await page.locator(':focus').getAttribute('id')).toBe('agent');
    await page.keyboard.type('rel');
    await page.reload();
    await sees(page, 'Asks which day suits a release.');
    await expectAccessible(page);
    await page.getByLabel('What should releases do?').press('Control+Enter');
    await sees(page, 'Which day should the release go out?');
    await sees(page.locator('.task-head'), 'releases');
    await expectAccessible(page);
  });
});

describe('fastify-app', () => {
  browserTest("the app's own users start and approve a task under its prefix", async () => {
    const page = await visit(app.url);
    const strays = [];
    page.on('response', (response) => response.status() === 404 && strays.push(response.url()));
    await sees(page, 'Sign in to expenses');
    expect(await page.getByLabel('Access token').count()).toBe(0);
    await expectAccessible(page);
    await page.getByRole('link', { name: "Go to the app's sign-in" }).click();
    await button(page, 'Employee').click();

    await page.getByRole('link', { name: 'New task' }).click();
    await page.getByLabel('What should expenses do?').fill(/task: `(.*)`/.exec(app.readme)[1]);
    await button(page, 'Start task').click();
    await sees(page.getByRole('article'), 'Reimburse 42 EUR?');
    expect(await page.locator('.agent-name, .agent-filter').count()).toBe(0);
    for (const name of ['Approve', 'Sign out']) expect(await button(page, name).count()).toBe(0);

    await page.goto(`${app.url}/sign-in`);
    await button(page, 'Finance lead').click();
    await rowsOf(page).click();
    await page.reload();
    expect(page.url()).toMatch(/\/hp\/inbox\/tasks\/\w+$/);
    await button(page, 'Approve').click();
    await sees(page, '42 EUR are on their way to Employee.');

    await page.getByRole('link', { name: 'Audit' }).click();
    await page.reload();
    await page.getByText('approved reimburse').click();
    await sees(page, '"actor": "host:finance-lead"');
    expect(strays.filter((url) => !url.endsWith('/favicon.ico'))).toEqual([]);
  });

  browserTest('with no address for its sign-in, the page waits until the app has one', async () => {
    const page = await visit('about:blank');
    await page.route('**/inbox/sign-in', async (route) => {
      const options = await (await route.fetch()).json();
      await route.fulfill({ json: { ...options, host: {} } });
    });
    await page.goto(`${app.url}/hp`);
    await sees(page, 'Sign in to the app that this inbox is part of');
    expect(await page.locator('a, input, button').count()).toBe(0);
    await page.request.post(`${app.url}/sign-in`, { form: { id: 'employee' } });
    await page.evaluate(() =>
      document.dispatchEvent(new Event('visibilitychange', { bubbles: true })),
    );
    await sees(page, 'host:employee');
  });

  test('it serves no one who is not signed in, and exits by itself when it is stopped', async () => {
    await expect(connect({ url: `${app.url}/hp` }).inbox()).rejects.toMatchObject({
      code: 'unauthenticated',
    });
    expect(await app.server.kill('SIGTERM')).toMatchObject({ code: 0, stderr: '' });
  });
});
