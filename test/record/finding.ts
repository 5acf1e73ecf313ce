import { createParser } from 'eventsource-parser';
import { describe, expect, onTestFinished, test } from 'vitest';
import { APPROVE, call, question, REJECT } from '../rounds/shop.js';
import { roundOf } from '../support/a2a.js';
import { type createOffice, word } from './office.js';

const idsOf = (...tasks) => tasks.map(({ id }) => id);
const typesOf = (entries) => entries.map(({ type }) => type);

/** Lists, search, the audit and Insights, on a service that runs. */
export function testFinding(office: Awaited<ReturnType<typeof createOffice>>) {
  const [operator, customer, stranger, financeA, financeB, sre, auditor] = (
    ['operator', 'customer', 'other-customer', 'finance-a', 'finance-b', 'sre', 'auditor'] as const
  ).map((name) => office.as(name));

  describe('search', async () => {
    const mark = word();
    const task = await customer.play(
      `${mark} Crème BRÛLÉE für die Straße, 100% "sure", it’s a_b\\c \0 東京都`,
      [[call('note', { text: 'ledger-4471' })], [call('refund', { to: 'Zoë Østergaard' })]],
      { metadata: { ticket: 'INC-20931' }, answer: 'Settled amicably.' },
    );
    const decoy = await customer.play(`${mark} 100 percent sure, axb`);
    await financeA.respond(task, { refund: APPROVE });

    test.each([
      'creme brulee',
      'BRÛLÉE crème',
      'Crème'.normalize('NFD'),
      'strasse',
      '100%',
      '"sure"',
      "it's",
      'a_b\\c',
      '東京',
      'inc-209',
      'ticket',
      '4471',
      'zoe ostergaard',
      'REFUND',
      'amicably',
      task.id.slice(14, 24).toUpperCase(),
    ])('finds a task by %s', async (typed) => {
      expect(await operator.list({ q: `${mark} ${typed}` })).toMatchObject({
        tasks: [{ taskId: task.id }],
        total: 1,
      });
    });

    test.each(['%%%', '"creme"', "' OR 1=1 --", 'creme NEAR', 'cr*me', 'brulee axb', 'approval'])(
      'takes %s as plain text, and finds nothing',
      async (typed) => {
        expect(await operator.list({ q: `${mark} ${typed}` })).toEqual({ tasks: [], total: 0 });
      },
    );

    test("finds nothing of another's task, or of a transcript that the caller may not read", async () => {
      await financeA.comment(task, 'Smells like fraudulence.');
      const nothing = { tasks: [], total: 0 };
      for (const outsider of [stranger, sre]) {
        expect(await outsider.list({ q: mark })).toEqual(nothing);
        expect(await outsider.audit({ q: mark })).toEqual([]);
      }
      expect(await customer.ids({ q: mark })).toEqual(idsOf(task, decoy));
      for (const query of [{ q: 'ledger-4471' }, { q: 'fraudulence' }, { tool: 'note' }]) {
        expect(await customer.list(query)).toEqual(nothing);
        expect(await customer.audit(query)).toEqual([]);
        for (const reader of [financeB, auditor])
          expect(await reader.ids(query)).toContain(task.id);
      }
    });

    test('never finds a secret', async () => {
      const asked = await customer.play('Unlock it.', [[call('unlock')]]);
      const [{ key }] = roundOf(asked).requests;
      await customer.respond(asked, {
        [key]: { action: 'accept', content: { pin: 'hunter-quokka' } },
      });
      expect(await operator.ids({ q: 'unlock' })).toEqual([asked.id]);
      expect(await operator.ids({ q: 'quokka' })).toEqual([]);
      expect(JSON.stringify(await operator.audit({ q: asked.id }))).not.toMatch(/quokka|sealed:/);
    });
  });

  describe('filters and order', async () => {
    const q = word();
    const start = (caller, tool: string) => caller.play(q, [[call(tool)]]);
    const [oldest, later, soon] = [
      await start(customer, 'refund'),
      await start(customer, 'refund_later'),
      await start(stranger, 'refund_soon'),
    ];
    const [own, halfApproved] = [await start(financeA, 'wire'), await start(customer, 'wire')];
    const asking = await customer.play(q, [[question('Which one?')]]);
    const done = await start(stranger, 'refund');
    await financeB.respond(halfApproved, { wire: APPROVE }, { returnImmediately: true });
    await financeA.respond(done, { refund: REJECT });

    test('what I may decide comes most urgent first, without what I started or have approved', async () => {
      const mine = { q, answerable: true, sort: 'deadline' };
      expect(await financeA.ids(mine)).toEqual(idsOf(soon, later, oldest, halfApproved));
      expect(await financeB.ids(mine)).toEqual(idsOf(soon, later, oldest, own));
      expect(await customer.ids(mine)).toEqual(idsOf(asking));
      expect(await operator.ids(mine)).toEqual(idsOf(asking));
      expect(await auditor.ids(mine)).toEqual([]);
    });

    test.each([
      [{ tool: 'refund' }, [done, oldest]],
      [{ tool: 'refund', sort: 'oldest' }, [oldest, done]],
      [{ caller: 'other-customer' }, [done, soon]],
      [{ kind: 'question' }, [asking]],
      [{ kind: 'approval', state: 'ended' }, [done]],
      [{ state: 'live', caller: 'other-customer' }, [soon]],
      [{ from: oldest.status.timestamp, to: later.status.timestamp }, [later]],
    ])('by %j', async (filter, tasks) => {
      const page = await operator.list({ q, ...filter });
      expect([page.tasks.map(({ taskId }) => taskId), page.total]).toEqual([
        idsOf(...tasks),
        tasks.length,
      ]);
    });

    test("a plain list's total is what its pages hold, for each caller", async () => {
      for (const caller of [operator, customer, stranger, financeA, sre]) {
        const { tasks, total } = await caller.list({ pageSize: 100 });
        expect(total).toBe(tasks.length);
      }
    });

    test.each([
      { sort: 'urgent' },
      { answerable: 'maybe' },
      { q: 'x'.repeat(501) },
      { pageToken: '!' },
    ])('refuses a mistake in the query: %#', async (query) =>
      expect((await operator.list(query)).http).toBe(400),
    );
  });

  test('paging back neither skips nor repeats while tasks come and go, and an emptied page leads back', async () => {
    const q = word();
    const start = () => customer.play(q, [[question('Well?')]]);
    const tasks = [];
    while (tasks.length < 5) tasks.unshift(await start());
    const page = (pageToken?: string) =>
      operator.list({ q, state: 'input-required', pageSize: 2, ...(pageToken && { pageToken }) });
    const shown = ({ tasks }) => tasks.map(({ taskId }) => taskId);
    const first = await page();
    const second = await page(first.nextPageToken);
    const third = await page(second.nextPageToken);
    expect([first, second, third].flatMap(shown)).toEqual(idsOf(...tasks));
    expect([first.previousPageToken, third.nextPageToken]).toEqual([undefined, undefined]);

    const arrived = await start();
    await customer.cancel(tasks[4].id);
    const emptied = await page(second.nextPageToken);
    expect(emptied.tasks).toEqual([]);
    const back = await page(emptied.previousPageToken);
    expect([shown(back), back.nextPageToken]).toEqual([idsOf(tasks[2], tasks[3]), undefined]);
    const further = await page(back.previousPageToken);
    expect(shown(further)).toEqual(idsOf(tasks[0], tasks[1]));
    expect(shown(await page(further.previousPageToken))[0]).toBe(arrived.id);
  });

  test('an assignment is a change for those who see the task, and for no one else', async () => {
    const task = await customer.play('Assign me.', [[call('refund')]]);
    await operator.list();
    const [toFinance, toSre] = await Promise.all(['finance-b', 'sre'].map(changesFor));
    const { people } = await financeA.api(`/tasks/${task.id}/people`);
    expect(people).toEqual([
      { id: 'finance-a', mayAnswer: true },
      { id: 'finance-b', mayAnswer: true },
      { id: 'customer', mayAnswer: false },
      { id: 'operator', mayAnswer: false },
    ]);
    expect((await customer.api(`/tasks/${task.id}/people`)).http).toBe(403);

    await financeA.api(`/tasks/${task.id}/assignee`, { assignee: 'finance-b' });
    await expect.poll(() => toFinance.length).toBe(2);
    expect(await financeB.ids({ assignee: 'finance-b' })).toEqual([task.id]);
    expect(toSre).toHaveLength(1);
  });

  async function changesFor(name: string) {
    const leave = new AbortController();
    onTestFinished(() => leave.abort());
    const headers = { authorization: `Bearer ${name}-token` };
    const { body } = await fetch(`${office.url}/api/changes`, { headers, signal: leave.signal });
    const events = [];
    const parser = createParser({ onEvent: (event) => events.push(event) });
    const sink = new WritableStream({ write: (text) => parser.feed(text) });
    body
      .pipeThrough(new TextDecoderStream())
      .pipeTo(sink)
      .catch(() => {});
    await expect.poll(() => events.length).toBe(1);
    return events;
  }

  test('the audit goes in time order, and has each entry once though a task ends while it is read', async () => {
    const from = new Date().toISOString();
    const waiting = await customer.play('Pay them.', [
      [call('note', { text: 'a' })],
      [call('refund')],
    ]);
    const other = await stranger.play('Nothing to do.');
    const start = await operator.api(`/audit?from=${from}&pageSize=2`);
    await financeA.respond(waiting, { refund: APPROVE });
    const rest = await operator.audit({ from, pageSize: 2, pageToken: start.nextPageToken });
    const entries = [...start.entries, ...rest];

    expect(entries.map(({ taskId, type }) => [taskId, type])).toEqual([
      [waiting.id, 'task.started'],
      [waiting.id, 'call.ran'],
      [waiting.id, 'input.requested'],
      [other.id, 'task.started'],
      [other.id, 'task.ended'],
      [waiting.id, 'input.answered'],
      [waiting.id, 'call.finished'],
      [waiting.id, 'task.ended'],
    ]);
    expect(entries[1]).toMatchObject({
      title: expect.stringContaining('Pay them.'),
      args: { text: 'a' },
    });
    expect(await operator.audit({ from, sort: 'newest', pageSize: 3 })).toEqual(
      entries.toReversed(),
    );
    expect(typesOf(await operator.audit({ from, actor: 'finance-a' }))).toEqual(['input.answered']);
    expect(await operator.audit({ from, tool: 'refund', type: 'call.finished' })).toEqual([
      entries[6],
    ]);
    expect(await operator.audit({ from, to: entries[0].at })).toEqual([entries[0]]);
    expect(await stranger.audit({ from })).toEqual(entries.slice(3, 5));
  });

  test('Insights counts outcomes, waits and tokens, of what the caller may see', async () => {
    const from = new Date().toISOString();
    const start = (tool: string) => customer.play('Count me.', [[call(tool)]]);
    for (const response of [APPROVE, APPROVE, REJECT, { action: 'edit', args: { euros: 1 } }]) {
      await financeA.respond(await start('refund'), { refund: response });
    }
    await customer.cancel((await start('refund')).id);
    const wired = await start('wire');
    await financeA.respond(wired, { wire: APPROVE }, { returnImmediately: true });
    await financeB.respond(wired, { wire: APPROVE });
    await customer.reaches(
      await customer.play('Hurry.', [[call('hurry', { amount: 1 })]]),
      'COMPLETED',
    );

    const { requests, timeToAnswer, waiting, usage } = await auditor.insights({ from });
    const [refund, ...others] = requests;
    expect(refund).toMatchObject({
      tool: 'refund',
      total: 5,
      approved: 2,
      rejected: 1,
      edited: 1,
      withdrawn: 1,
    });
    expect(others).toMatchObject([
      { tool: 'wire', total: 1, approved: 1 },
      { tool: 'hurry', total: 1, expired: 1 },
    ]);
    expect(timeToAnswer).toMatchObject({
      byPerson: [
        { person: 'finance-a', count: 5 },
        { person: 'finance-b', count: 1 },
      ],
      byRole: [{ role: 'finance', count: 6 }],
    });
    const [asked, , second] = (await operator.audit({ q: wired.id, tool: 'wire' })).map(({ at }) =>
      Date.parse(at),
    );
    expect(timeToAnswer.byPerson[1].medianSecs).toBe((second - asked) / 1000);
    expect(waiting).toContainEqual(
      expect.objectContaining({ tool: 'refund_soon', roles: ['finance'], count: 1 }),
    );

    const { tasks } = await operator.list({ from });
    const tokens = tasks.reduce((sum, task) => sum + task.usage.inputTokens, 0);
    expect(tokens).toBeGreaterThan(0);
    expect(usage).toMatchObject([{ agent: office.name, tasks: 7, inputTokens: tokens }]);
    expect(await sre.insights({ from })).toMatchObject({ requests: [], waiting: [], usage: [] });
  });
}
