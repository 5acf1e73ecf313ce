import { describe, expect, test } from 'vitest';
import { createHoldpoint } from '../../dist/src/runtime/index.js';
import { connect } from '../../src/client/index.js';
import { startReceiver } from '../notifications/receiver.js';
import { a2a } from '../support/a2a.js';
import { createAgent, scratchFolder, writeFiles } from '../support/agent.js';
import { createService, tokenOf, unique } from './service.js';

const receiver = await startReceiver();
const secret = `whsec_${btoa('a made-up secret for tests')}`;
const service = await createService(
  {
    lifecycle: { escalate: { after_secs: 3, roles: ['legal'] }, task_acceptance: 'single' },
    notifications: [{ webhook: { url: receiver.at('/team').url, secret } }],
  },
  {
    env: {
      HOLDPOINT_DATABASE_URL: `file:${await scratchFolder()}/record.db`,
      HOLDPOINT_RUN_EVENTS: '30',
    },
  },
);
await service.start();
const { as, http } = service;
const bot = as('bot');

const refund = { key: 'refund', kind: 'approval', tool: 'refund', args: { euros: 40 } } as const;
const approve = { refund: { action: 'approve' } };

async function submit(requests, more = {}, client = bot) {
  return (await client.submitRequests({ requests, ...more })).id;
}

async function responsesOf(taskId: string, client = bot) {
  return Object(await client.task(taskId).result()).response.data.responses;
}

describe('an outside request', () => {
  test('has all four kinds, and completes with what each person said', async () => {
    const asking = {
      title: 'Refund A-17',
      idempotencyKey: unique('key'),
      contextId: 'run-9',
      conversation: [{ role: 'user', text: 'It arrived broken.' }],
      requests: [
        { ...refund, roles: ['finance'], preview: { mediaType: 'text/markdown', text: '**40**' } },
        { key: 'why', kind: 'question', prompt: 'Which reason shall I give?' },
        { key: 'count', kind: 'form', prompt: 'How many?', schema: { required: ['n'] } },
        { key: 'sign', kind: 'url', prompt: 'Sign here.', url: 'https://example.com/sign' },
      ],
    };
    const answers = bot.ask(asking);
    const { id } = await bot.submitRequests(asking);
    expect((await service.roundOf(id)).requests[0]).toMatchObject({
      prompt: 'Run refund with {"euros":40}?',
      decisions: ['approve', 'edit', 'reject'],
      preview: { text: '**40**' },
    });
    await service.answer('lea', id, { why: { action: 'respond', text: 'Damage' } });
    await service.answer('ana', id, {
      ...approve,
      count: { action: 'accept', content: { n: 2 } },
      sign: { action: 'decline' },
    });
    expect(await answers).toEqual({
      taskId: id,
      responses: {
        refund: { action: 'approve', by: ['ana'] },
        why: { action: 'respond', text: 'Damage', by: ['lea'] },
        count: { action: 'accept', content: { n: 2 }, by: ['ana'] },
        sign: { action: 'decline', by: ['ana'] },
      },
    });
    expect(await as('ana').task(id).get()).toMatchObject({
      title: 'Refund A-17',
      outside: 'request',
      caller: { id: 'bot' },
    });
    await receiver.at('/team', id).until('input.requested');
    await expect
      .poll(async () => (await http('ana', '/tasks?q=arrived+broken')).body.tasks)
      .toMatchObject([{ taskId: id }]);
  });

  test('is found again by its key, and other content under that key is a conflict', async () => {
    const body = { idempotencyKey: unique('key'), requests: [refund] };
    const [first, second] = await Promise.all([1, 2].map(() => http('bot', '/requests', body)));
    const { taskId } = first.body.task;
    expect(second.body.task.taskId).toBe(taskId);
    const other = { ...body, requests: [{ ...refund, args: { euros: 900 } }] };
    expect((await http('bot', '/requests', other)).status).toBe(409);
    expect((await http('other-bot', '/requests', body)).body.task.taskId).not.toBe(taskId);
    expect((await http('other-bot', `/tasks/${taskId}`)).status).toBe(404);

    const early = await http('bot', '/requests', { ...body, waitSecs: 0.1 });
    expect(early.body).not.toHaveProperty('responses');
    const held = http('bot', '/requests', { ...body, waitSecs: 120 });
    await service.answer('ana', taskId, approve);
    expect((await held).body.responses).toEqual({ refund: { action: 'approve', by: ['ana'] } });
    expect((await http('bot', '/requests', body)).body).toMatchObject({
      repeat: true,
      responses: approve,
    });
    const { trail } = await bot.task(taskId).get();
    expect(trail.filter(({ type }) => type === 'input.requested')).toHaveLength(1);
  });

  test('needs may_ask, and goes only to those roles', async () => {
    const ask = (name, request: object) =>
      http(name, '/requests', { idempotencyKey: unique('key'), requests: [request] });
    for (const [name, request, said] of [
      ['operator', refund, 'may_ask'],
      ['ana', refund, 'may_ask'],
      ['other-bot', { ...refund, roles: ['legal'] }, 'may ask only finance'],
      ['bot', { ...refund, roles: ['requester'] }, 'may ask only'],
    ] as const) {
      expect(await ask(name, request)).toMatchObject({
        status: 403,
        body: { error: { message: expect.stringContaining(said) } },
      });
    }
  });

  test('is decided by neither its credential nor any user of that, even after an edit', async () => {
    const app = as('app');
    const [alice, bob] = ['alice', 'bob'].map((user) => app.as(user, { roles: ['finance'] }));
    for (const asker of [app, alice]) {
      const tool = unique('pay');
      const id = await submit([{ ...refund, tool, quorum: 2 }], {}, asker);
      await service.answer('ana', id, { refund: { action: 'edit', args: { euros: 30 } } });
      const { roundId, requests } = await service.roundOf(id);
      const yes = { [requests[0].key]: { action: 'approve' as const } };
      await expect.poll(() => as('ben').inbox({ tool, answerable: true })).toHaveLength(1);
      for (const insider of [app, alice, bob]) {
        await expect(insider.task(id).respond(roundId, yes)).rejects.toMatchObject({ status: 403 });
        expect(await insider.inbox({ tool, answerable: true })).toEqual([]);
      }
      await service.answer('ben', id, yes);
      expect(await responsesOf(id, asker)).toEqual({
        refund: { action: 'edit', args: { euros: 30 }, by: ['ana', 'ben'] },
      });
    }
  });

  test('keeps an edit and its key across runs of its task', async () => {
    const asking = { idempotencyKey: unique('key'), requests: [{ ...refund, quorum: 2 }] };
    const task = as('operator').task((await bot.submitRequests(asking)).id);
    await service.answer('ana', task.id, { refund: { action: 'edit', args: { euros: 30 } } });
    for (let n = 0; n < 12; n++) await task.assign(`person-${n}`);
    await service.answer('ben', task.id, { refund_2: { action: 'approve' } });
    expect((await bot.ask(asking)).responses).toEqual({
      refund: { action: 'edit', args: { euros: 30 }, by: ['ana', 'ben'] },
    });
  });

  test('checks an edit against its schema', async () => {
    const schema = { type: 'object', properties: { euros: { type: 'number', maximum: 50 } } };
    const id = await submit([{ ...refund, schema }]);
    const edit = (euros: number) =>
      service.answer('ana', id, { refund: { action: 'edit', args: { euros } } });
    await expect(edit(900)).rejects.toThrow('must be <= 50');
    await edit(10);
    expect((await responsesOf(id)).refund).toEqual({
      action: 'edit',
      args: { euros: 10 },
      by: ['ana'],
    });
  });

  test('expires one by one, is escalated, and is no answer once canceled', async () => {
    const id = await submit(
      [{ ...refund, key: 'soon', timeoutSecs: 1 }, refund],
      {},
      as('other-bot'),
    );
    await expect
      .poll(async () => (await http('lea', `/tasks/${id}`)).body.status?.round?.requests)
      .toHaveLength(1);
    await service.answer('lea', id, approve);
    expect(await responsesOf(id, as('other-bot'))).toEqual({
      soon: { action: 'expired', by: [] },
      refund: { action: 'approve', by: ['lea'] },
    });

    const asking = { idempotencyKey: unique('key'), requests: [refund] };
    await (await bot.submitRequests(asking)).cancel();
    await expect(bot.ask(asking)).rejects.toThrow('ended (canceled)');
  });

  test('gives a secret to its caller alone', async () => {
    const schema = {
      properties: { user: { type: 'string' }, pin: { type: 'string', writeOnly: true } },
    };
    const webhook = { url: receiver.at('/own').url };
    const asking = {
      idempotencyKey: unique('key'),
      requests: [{ key: 'login', kind: 'form' as const, prompt: 'Sign in', schema }],
      webhook,
    };
    const answers = bot.ask(asking);
    const { id } = await bot.submitRequests(asking);
    const content = { user: 'ana', pin: 'hunter2-pin' };
    await service.answer('ana', id, { login: { action: 'accept', content } });
    const responses = { login: { action: 'accept', content, by: ['ana'] } };
    expect((await answers).responses).toEqual(responses);
    expect((await bot.ask(asking)).responses).toEqual(responses);
    expect((await http('bot', `/tasks/${id}`)).body.status.response.data).toEqual({ responses });
    const overA2a = (name) =>
      a2a(() => service.address, { authorization: `Bearer ${tokenOf(name)}` }).get(id);
    expect(JSON.stringify(await overA2a('bot'))).toContain('hunter2-pin');

    const others = [
      await receiver.at('/own', id).until('TASK_STATE_COMPLETED'),
      await receiver.at('/team', id).until('task.ended'),
      await overA2a('operator'),
      await as('operator').task(id).result(),
      await http('ana', `/tasks/${id}`),
      await http('operator', '/tasks'),
      await as('operator').audit(),
    ];
    expect(JSON.stringify(others)).not.toContain('hunter2-pin');
  });

  test('shows an uploaded file as a preview', async () => {
    const upload = await fetch(`${service.address}/api/files?name=invoice.txt`, {
      method: 'POST',
      headers: { authorization: `Bearer ${tokenOf('bot')}` },
      body: 'Forty euros',
    });
    const file = await upload.json();
    const id = await submit([{ ...refund, preview: { file: 'invoice.txt' } }], { files: [file] });
    expect((await service.roundOf(id)).requests[0]).toMatchObject({ preview: { file } });
    const download = await fetch(`${service.address}/api/tasks/${id}/files/${file.id}`, {
      headers: { authorization: `Bearer ${tokenOf('ana')}` },
    });
    expect(await download.text()).toBe('Forty euros');
  });

  test("takes its caller's outcomes, once each, and no one else's", async () => {
    const id = await submit([refund]);
    await service.answer('ana', id, approve);
    await responsesOf(id);
    await bot.task(id).report('refund', 'succeeded');
    expect(await bot.task(id).report('refund', 'succeeded')).toMatchObject({ repeat: true });
    await expect(as('operator').task(id).report('refund', 'failed')).rejects.toThrow(
      'Only whoever',
    );
    await expect(bot.task(id).report('refnud', 'failed')).rejects.toThrow('Name "refund"');
    await expect
      .poll(() => as('ana').audit({ type: 'outcome.reported' }))
      .toMatchObject([{ taskId: id, actor: 'bot', tool: 'refund', outcome: 'succeeded' }]);
    const shown = await service.command('show', id, '--token', tokenOf('ana'));
    expect(shown.stdout + shown.stderr).toContain(
      'bot reported, on its own word, that refund ran and succeeded',
    );
  });

  test('has no model to steer, to ask why or to send a message to', async () => {
    const task = as('operator').task(await submit([refund]));
    await task.nextRound();
    await expect(task.steer('Stop')).rejects.toThrow('no model');
    await expect(task.askWhy()).rejects.toThrow('no model');
    await expect(bot.submit('Hello')).rejects.toThrow('has no model');
    expect(await bot.agents()).toMatchObject([{ acceptsTasks: false }]);
  });

  test.each([
    [{ requests: [] }, 'body.requests'],
    [{ requests: [refund, refund] }, 'Each key must differ'],
    [{ requests: [{ ...refund, quorom: 2 }] }, 'quorom'],
    [{ requests: Array.from({ length: 129 }, (_, n) => ({ ...refund, key: `k${n}` })) }, '128'],
    [{ requests: [{ ...refund, args: { text: 'x'.repeat(300_000) } }] }, '256 KiB'],
    [{ conversation: [{ role: 'user', text: 'x'.repeat(300_000) }] }, '256 KiB'],
    [{ requests: [{ key: 'k', kind: 'url', prompt: 'Go', url: 'javascript:1' }] }, 'http or https'],
    [{ requests: [{ ...refund, schema: { type: 'thing' } }] }, 'schema of "refund" is broken'],
    [{ requests: [{ ...refund, preview: { file: 'other.pdf' } }] }, 'not among'],
  ])('names what is wrong with a body, %#', async (fault, said) => {
    const body = { idempotencyKey: unique('key'), requests: [refund], ...fault };
    expect(await http('bot', '/requests', body)).toMatchObject({
      status: 400,
      body: { error: { message: expect.stringContaining(said) } },
    });
  });
});

test('a service in code is an inbox with no agent, and refuses outside requests with no authentication', async () => {
  const temporal = { address: service.env.TEMPORAL_ADDRESS };
  const credentials = { bot: { mayAsk: ['operator'] } };
  const options = { name: unique('inbox'), temporal, stateDir: await scratchFolder() };
  const holdpoint = await createHoldpoint({ ...options, authentication: { credentials } });
  try {
    const { url } = await holdpoint.listen();
    const client = connect({ url, token: await holdpoint.token('bot') });
    const task = await client.submitRequests({ requests: [refund] });
    await holdpoint
      .agent(options.name)
      .task(task.id)
      .result({ onInput: () => 'yes' });
    expect(await responsesOf(task.id, client)).toMatchObject(approve);
  } finally {
    await holdpoint.close();
  }

  const model = { doStream() {} };
  const open = await createHoldpoint({ ...options, agents: [{ name: 'a', model }], worker: false });
  try {
    await expect(open.agent('a').ask({ requests: [refund] })).rejects.toThrow('authentication');
  } finally {
    await open.close();
  }
});

test.each([
  ['artifacts: [{ name: t, source: ./t.mjs, expose: true }]', 'needs network.authentication'],
  ['expose: true', 'expose needs inference'],
  [
    'network: { authentication: { credentials: { bot: { may_ask: [requester] } } } }',
    'no one can hold',
  ],
  [
    'network: { authentication: { credentials: { bot: { may_ask: [a] } } } }\nartifacts: [{ name: t, source: ./t.mjs }]',
    'is of no use with no inference',
  ],
])('a manifest with %s is refused', async (lines, said) => {
  const agent = await createAgent({ provider: service.provider });
  await writeFiles(agent.dir, { 'murmur.yaml': `name: desk\n${lines}\n` });
  expect((await agent.command('run')).stderr).toContain(said);
});
