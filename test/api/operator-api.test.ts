import { expect, test } from 'vitest';
import { APPROVE, call, startShop } from '../rounds/shop.js';
import { gate } from '../support/gate.js';
import { ask } from '../support/provider/index.js';

const credentials = {
  operator: { token: 'operator-token-0123456789' },
  customer: { token: 'customer-token-0123456789' },
  sender: { token: 'sender-token-0123456789', scopes: ['SendMessage'] },
  portal: { token: 'portal-token-0123456789', delegate: true },
  approver: { token: 'approver-token-0123456789', roles: ['finance'] },
};
const shop = await startShop({
  manifest: {
    network: { authentication: { scheme: 'bearer', credentials } },
    artifacts: [
      { name: 'shop', source: './shop.mjs', approval: { only: ['tip'], roles: ['finance'] } },
    ],
    lifecycle: { conversation: 'threaded' },
  },
  env: { HOLDPOINT_TEMPORAL_UI: 'http://localhost:8233/' },
});

function as(name: string) {
  const headers = { authorization: `Bearer ${credentials[name]?.token}` };
  const request = (path: string, body?: object) =>
    fetch(`${shop.url}/api${path}`, {
      method: body ? 'POST' : 'GET',
      headers: { ...headers, ...(body && { 'content-type': 'application/json' }) },
      body: JSON.stringify(body),
    });
  const json = async (path: string, body?: object) => (await request(path, body)).json();
  return { request, json, a2a: shop.with(headers) };
}
const [operator, customer] = [as('operator'), as('customer')];

const paying = () =>
  shop.provider.script([{ calls: [call('pay', { amount: 10 })] }, { text: 'Paid.' }]).cue;

async function* eventsOf(response: Response) {
  let rest = '';
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    const frames = (rest + chunk).split('\n\n');
    rest = frames.pop();
    yield* frames
      .filter((frame) => frame.startsWith('data: '))
      .map((frame) => JSON.parse(frame.slice(6)));
  }
}

test("a task's trail says who was shown what, who decided, and that the call ran", async () => {
  const from = new Date().toISOString();
  const { id } = await customer.a2a.send(paying());
  const seen = await customer.json(`/tasks/${id}`);
  expect(seen).toMatchObject({
    oversees: false,
    forbidden: { pay: expect.stringContaining('operator') },
  });
  expect(seen.runUrl).toBeUndefined();
  expect((await operator.json(`/tasks/${id}`)).runUrl).toContain(
    `:8233/namespaces/default/workflows/${id}/`,
  );

  const reply = { roundId: 'rnd_1', responses: { pay: APPROVE }, idempotencyKey: 'k' };
  expect((await customer.request(`/tasks/${id}/replies`, reply)).status).toBe(403);
  await operator.json(`/tasks/${id}/replies`, reply);
  expect(await operator.json(`/tasks/${id}/replies`, reply)).toMatchObject({ repeat: true });
  await operator.a2a.reaches({ id }, 'COMPLETED');
  const late = await operator.request(`/tasks/${id}/replies`, {
    ...reply,
    idempotencyKey: 'other',
  });
  expect([late.status, (await late.json()).error.code]).toEqual([409, 'closed']);

  const request = { key: 'pay', prompt: 'Pay 10 EUR?', args: { amount: 10 } };
  const { trail } = await operator.json(`/tasks/${id}`);
  expect(trail).toMatchObject([
    { type: 'task.started', actor: 'customer' },
    { type: 'input.requested', actor: 'holdpoint', request },
    { type: 'input.answered', actor: 'operator', request, response: APPROVE },
    { type: 'call.finished', tool: 'pay', outcome: 'succeeded', approval: { by: ['operator'] } },
    { type: 'task.ended', state: 'completed' },
  ]);
  const audit = async (span: string) =>
    (await operator.json(`/audit?${span}`)).entries.filter(({ taskId }) => taskId === id);
  await expect
    .poll(() => audit(`from=${from}`))
    .toEqual(
      trail.map((entry) => ({ taskId: id, agent: shop.name, title: expect.any(String), ...entry })),
    );
  expect(await audit(`from=${trail[1].at}&to=${trail[1].at}`)).toMatchObject([
    { type: 'input.requested' },
  ]);
});

test('a cancel is recorded with who asked for it', async () => {
  const { id } = await customer.a2a.send(paying());
  await operator.json(`/tasks/${id}/cancel`, {});
  const last = async () => (await customer.json(`/tasks/${id}`)).trail.at(-1);
  await expect
    .poll(last)
    .toMatchObject({ type: 'task.ended', state: 'canceled', actor: 'operator' });
});

test("a cancel by a delegate's user is recorded with both", async () => {
  const user = as('portal').a2a.with({ 'holdpoint-user': 'a&via=b' });
  const { id } = await user.send(paying());
  await user.cancel(id);
  await expect
    .poll(async () => (await operator.json(`/tasks/${id}`)).trail.at(-1))
    .toMatchObject({ type: 'task.ended', actor: 'portal/a&via=b', via: 'portal' });
});

test("an approver is not shown the caller's other tasks in a thread", async () => {
  const [contextId, user] = ['private', as('portal').a2a];
  await user.send(shop.provider.script([{ text: 'A confidence.' }]).cue, { contextId });
  await expect.poll(async () => (await user.rpc('ListTasks', { contextId })).totalSize).toBe(1);
  const { cue } = shop.provider.script([{ calls: [call('tip', { amount: 1 })] }]);
  const { id } = await user.send(cue, { contextId });
  const opening = async (reader) => (await reader.json(`/tasks/${id}/transcript`)).entries[0].text;
  expect(await opening(operator)).toContain('A confidence.');
  expect(await opening(as('approver'))).toBe(cue);
});

test('a body past the limit is told the limit', async () => {
  const response = await operator.request('/tasks', { text: 'x'.repeat(1 << 20) });
  expect([response.status, (await response.json()).error]).toEqual([
    413,
    { code: 'too-large', message: 'A request is limited to 1 MiB.' },
  ]);
});

test('the transcript and assignment are for those who oversee a task', async () => {
  const cue = paying();
  const { id } = await customer.a2a.send(cue);
  expect((await customer.request(`/tasks/${id}/transcript`)).status).toBe(403);
  expect((await customer.request(`/tasks/${id}/assignee`, { assignee: 'x' })).status).toBe(403);
  expect(await operator.json(`/tasks/${id}/transcript`)).toMatchObject({
    entries: [
      { role: 'user', text: cue },
      { role: 'assistant', content: [{ toolName: 'pay' }] },
    ],
    next: 3,
    length: 3,
  });

  const assignee = "night shift's lead";
  await operator.json(`/tasks/${id}/assignee`, { assignee });
  const assigned = async () =>
    (await operator.json(`/tasks?${new URLSearchParams({ assignee })}`)).tasks;
  await expect.poll(assigned).toMatchObject([{ taskId: id, assignee }]);
  await operator.json(`/tasks/${id}/assignee`, { assignee: null });
  await expect.poll(assigned).toEqual([]);
  expect((await operator.json(`/tasks/${id}`)).trail.slice(-2)).toMatchObject([
    { type: 'task.assigned', actor: 'operator', assignee },
    { type: 'task.assigned', actor: 'operator' },
  ]);
});

test('a list shows a caller their own tasks, newest status first, page by page', async () => {
  const mine = [];
  for (let n = 0; n < 7; n++) mine.push((await customer.a2a.send(paying())).id);
  const theirs = await operator.a2a.send(paying());
  await customer.a2a.cancel(mine[0]);

  async function everyPage() {
    const ids = [];
    for (let token = ''; token !== undefined; ) {
      const page = await customer.json(`/tasks?pageSize=2&pageToken=${token}`);
      ids.push(...page.tasks.map(({ taskId }) => taskId));
      token = page.nextPageToken;
    }
    return ids;
  }
  await expect
    .poll(async () => (await everyPage()).slice(0, 7))
    .toEqual([mine[0], ...mine.slice(1).reverse()]);
  expect(await everyPage()).not.toContain(theirs.id);
  expect(await operator.json(`/tasks?idPrefix=${theirs.id.slice(0, 12)}`)).toMatchObject({
    total: 1,
  });
  expect(
    await operator.json(`/tasks?idPrefix=${encodeURIComponent("' OR 1=1 OR '")}`),
  ).toMatchObject({ total: 0 });
});

test("a task's events follow it through a pause, with the model's text as it is written", async () => {
  const rest = gate();
  const { cue } = shop.provider.script([
    ask('Which?'),
    { chunks: ['Half', rest.opened, ' and half.'] },
  ]);
  const { task } = await operator.json('/tasks', { text: cue, idempotencyKey: 'k' });
  let text = '';
  let state = '';
  for await (const event of eventsOf(await operator.request(`/tasks/${task.taskId}/events`))) {
    state = (event.status ?? event.task?.status)?.state ?? '';
    if (state === 'input-required')
      await operator.a2a.reply({ id: task.taskId }, 'x', { returnImmediately: true });
    if ('append' in event) text = (event.append ? text : '') + (event.text ?? event.response.text);
    if (text === 'Half') rest.open();
  }
  expect([text, state]).toEqual(['Half and half.', 'completed']);
});

test('every route needs a token and a scope, and refuses what it does not know', async () => {
  const id = 'tsk_0';
  const reads = [
    '/tasks',
    `/tasks/${id}`,
    `/tasks/${id}/transcript`,
    `/tasks/${id}/events`,
    '/audit',
    '/changes',
  ];
  for (const path of reads) {
    expect([
      (await as('no one').request(path)).status,
      (await as('sender').request(path)).status,
    ]).toEqual([401, 403]);
  }
  expect((await as('sender').request(`/tasks/${id}/cancel`, {})).status).toBe(403);
  expect((await operator.request(`/tasks/${id}/events`)).status).toBe(404);
  for (const path of [
    '/tasks?status=working',
    '/tasks?pageToken=x',
    '/audit?from=today',
    '/audit?pageToken=AAAA',
  ]) {
    expect((await operator.request(path)).status, path).toBe(400);
  }
});
