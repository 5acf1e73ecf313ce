import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { scratchFolder, writeFiles } from '../support/agent.js';
import { cleanUpAfterFile } from '../support/cleanup.js';
import { CLI } from '../support/command.js';
import { NODE_FLAGS } from '../support/node-flags.js';
import { createService, type Name, tokenOf, unique } from './service.js';

const FILESYSTEM = createRequire(import.meta.url).resolve(
  '@modelcontextprotocol/server-filesystem/dist/index.js',
);

const TOOLS = `import { appendFileSync } from 'node:fs';
const parameters = { type: 'object', properties: { id: { type: 'string' }, euros: { type: 'number' } }, required: ['id'] };
const run = ({ id, euros = 0 }) => { appendFileSync('paid', id + ' ' + euros + '\\n'); return { paid: euros }; };
export default [
  { name: 'pay', description: 'Pays.', parameters, approval: { roles: ['finance'] }, run },
  { name: 'tip', description: 'Tips.', parameters, approval: { timeoutSecs: 1 }, run },
  { name: 'note', description: 'Notes.', parameters, run },
  { name: 'look', description: 'Looks.', parameters, idempotent: true, run },
  { name: 'send', description: 'Sends.', parameters, ask: { euros: { prompt: 'How much?' } }, approval: { roles: ['finance'] }, run },
  { name: 'unlock', description: 'Unlocks.', parameters, ask: { id: { prompt: 'PIN?', secret: true } }, run },
  { name: 'chart', description: 'Draws.', run: async (_, { attach }) => { await attach({ name: 'c.png', bytes: Uint8Array.of(1, 2) }); return 'Drawn.'; } },
];`;

const files = await scratchFolder();
const helper = unique('helper');
const service = await createService(
  {
    agents: ['./helper'],
    artifacts: [
      {
        name: 'files',
        mcp: { command: process.execPath, args: [...NODE_FLAGS, FILESYSTEM, files] },
        expose: true,
        approval: { only: ['write_file'], roles: ['finance'] },
      },
      { name: 'bank', source: './bank.mjs', expose: true },
      { name: 'acme/delegate', agent: helper, expose: true },
    ],
  },
  {
    env: {
      HOLDPOINT_DATABASE_URL: `file:${await scratchFolder()}/record.db`,
      HOLDPOINT_RUN_EVENTS: '30',
    },
    files: { 'bank.mjs': TOOLS },
  },
);
const driver = 'holdpoint/driver-scripted';
await writeFiles(service.dir, {
  'helper/script.yaml': stringify({
    turns: [
      { calls: [{ tool: 'tool-request-input', args: { prompt: 'Which order?' } }] },
      { calls: [{ tool: 'pay', args: { id: '{{result}}' } }] },
      { text: 'Paid.' },
    ],
  }),
  'helper/murmur.yaml': stringify({
    name: helper,
    expose: true,
    artifacts: [
      { name: driver },
      { name: 'murmur/tool-request-input' },
      { name: 'bank', source: '../bank.mjs' },
    ],
    inference: { driver: { artifact: driver, config: { script: './script.yaml' } } },
  }),
});
const second = await service.start('gateway', '--port', '0');
await service.start();

interface Way {
  protocol?: 'current' | '2025-06-18';
  stdio?: boolean;
  as?: Name;
  hold?: number;
  address?: string;
  /** Answers the client's elicitations. Without it, the client declares none. */
  answer?(params: { message: string }): object;
}

async function open({
  protocol = 'current',
  stdio,
  as = 'bot',
  hold = 50,
  address,
  answer,
}: Way = {}) {
  const client = new Client(
    { name: 'test', version: '1' },
    {
      capabilities: answer ? { elicitation: { form: {} } } : {},
      ...(protocol === 'current'
        ? { versionNegotiation: { mode: { pin: '2026-07-28' } } }
        : { supportedProtocolVersions: [protocol] }),
    },
  );
  if (answer) client.setRequestHandler('elicitation/create', ({ params }) => answer(params));
  const headers = { authorization: `Bearer ${tokenOf(as)}` };
  const flags = ['--manifest', join(service.dir, 'murmur.yaml'), '--as', as, '--hold', `${hold}`];
  await client.connect(
    stdio
      ? new StdioClientTransport({
          command: process.execPath,
          args: [...NODE_FLAGS, CLI, 'mcp', ...flags],
        })
      : new StreamableHTTPClientTransport(
          new URL(`${address ?? service.address}/mcp?hold=${hold}`),
          {
            requestInit: { headers },
          },
        ),
  );
  cleanUpAfterFile(() => client.close());
  expect(client.getNegotiatedProtocolVersion()).toBe(
    protocol === 'current' ? '2026-07-28' : protocol,
  );
  const call = (name: string, args: object = {}, options = {}) =>
    client.callTool({ name, arguments: args }, options);
  /** Waits again for as long as a result says so. */
  async function resultOf(taskId: string) {
    for (;;) {
      const result = await call('holdpoint_result', { taskId });
      if (!result.structuredContent?.waiting) return result;
    }
  }
  return { client, call, resultOf };
}

const textOf = ({ content }) => content.map(({ text }) => text).join('\n');
const runsOf = async (id: string) =>
  (await service.lines('paid')).filter((line) => line.startsWith(id));

async function decide(
  taskId: string,
  response: object = { action: 'approve' },
  name: Name = 'ana',
) {
  const { requests } = await service.roundOf(taskId);
  await service.answer(name, taskId, { [requests[0].key]: response });
}

/** The one task that waits with this word in it. */
async function waiting(q: string) {
  const find = () => service.as('operator').inbox({ q, kind: 'approval' });
  await expect.poll(find).toHaveLength(1);
  return (await find())[0].taskId;
}

const [hasty, patient] = [await open({ hold: 0 }), await open()];

describe('the MCP gate', () => {
  test('lists only what is exposed, and only to a caller with a token', async () => {
    const { tools } = await patient.client.listTools();
    expect(tools.map(({ name }) => name)).toEqual(
      expect.arrayContaining(['write_file', 'pay', 'holdpoint_result']),
    );
    expect(tools.find(({ name }) => name === 'read_text_file')?.annotations?.readOnlyHint).toBe(
      true,
    );
    const own = await open({ address: `${service.address}/agents/${helper}` });
    const listed = (await own.client.listTools()).tools.map(({ name }) => name);
    expect(listed).toEqual([helper, 'holdpoint_result']);
    await expect(own.call('note', { id: 'x' })).rejects.toThrow('no tool "note"');
    expect((await fetch(`${service.address}/mcp`, { method: 'POST' })).status).toBe(401);
    expect((await service.command('mcp')).stderr).toContain('a credential of its own');
  });

  test('holds a call with progress, runs what was approved, and audits it', async () => {
    const [id, progress] = [unique('pay'), [] as string[]];
    const onprogress = ({ message }) => progress.push(message);
    const result = patient.call('pay', { id, euros: 900 }, { onprogress });
    const taskId = await waiting(id);
    await expect.poll(() => progress.join()).toContain(`/inbox/tasks/${taskId}`);
    // Enough for the task to continue as new.
    for (let n = 0; n < 12; n++) await service.as('operator').task(taskId).assign(`person-${n}`);
    await decide(taskId, { action: 'edit', args: { id, euros: 90 } });
    expect((await result).structuredContent).toEqual({ paid: 90 });
    expect(textOf(await result)).toContain('An approver edited');
    expect(await runsOf(id)).toEqual([`${id} 90`]);
    expect((await service.as('ana').task(taskId).get()).trail).toContainEqual(
      expect.objectContaining({ type: 'call.finished', outcome: 'succeeded' }),
    );
  });

  test('a call that is rejected, canceled, unanswered or invalid is an error, and does not run', async () => {
    const id = unique('no');
    const begin = async (euros: number) =>
      (await hasty.call('pay', { id, euros })).structuredContent.taskId;
    const [rejected, canceled] = [await begin(1), await begin(2)];
    await decide(rejected, { action: 'reject', text: 'Not today.' });
    await service.as('operator').task(canceled).cancel();
    for (const [result, said] of [
      [await patient.resultOf(rejected), 'Not today.'],
      [await patient.resultOf(canceled), 'canceled'],
      [await patient.call('tip', { id }), 'No one answered in time'],
      [await patient.call('note', { id, euros: 'many' }), 'must be number'],
    ]) {
      expect([result.isError, textOf(result)]).toEqual([true, expect.stringContaining(said)]);
    }
    expect(await runsOf(id)).toEqual([]);
  });

  test.each(['current', '2025-06-18'] as const)(
    'on %s, a client that times out and calls again gets one approval and one run',
    async (protocol) => {
      const id = unique('again');
      const [here, there] = [
        await open({ protocol }),
        await open({ protocol, address: second.url }),
      ];
      for (const { call } of [here, there]) {
        await expect(call('pay', { id }, { timeout: 1500 })).rejects.toThrow(/timed out/i);
      }
      const taskId = await waiting(id);
      await decide(taskId);
      await service.as('bot').task(taskId).result();
      expect((await there.call('pay', { id })).structuredContent).toEqual({ paid: 0 });
      expect(await runsOf(id)).toHaveLength(1);

      // The result has now been delivered, so the same call is one that is meant.
      const { structuredContent: again } = await hasty.call('pay', { id });
      expect(again).toMatchObject({ waiting: true, link: expect.stringContaining(again.taskId) });
      expect(again.taskId).not.toBe(taskId);
      await patient.resultOf(taskId);
      expect((await hasty.call('pay', { id })).structuredContent.taskId).toBe(again.taskId);
      expect(await runsOf(id)).toHaveLength(1);
    },
  );

  test("joins no idempotent call, and no other caller's", async () => {
    const [id, other] = [unique('own'), await open({ as: 'ana', hold: 0 })];
    const taskOf = async ({ call }: typeof hasty, tool: string) =>
      (await call(tool, { id })).structuredContent.taskId;
    expect(await taskOf(hasty, 'look')).not.toBe(await taskOf(hasty, 'look'));
    const [mine, hers] = [await taskOf(hasty, 'pay'), await taskOf(other, 'pay')];
    expect(hers).not.toBe(mine);
    await service.roundOf(mine);
    expect(textOf(await other.call('holdpoint_result', { taskId: mine }))).toContain(
      'There is no task',
    );
    await expect(decide(hers)).rejects.toMatchObject({ status: 403 });
  });

  test('results keep their content types, at any size', async () => {
    const folder = join(files, unique('media'));
    mkdirSync(folder);
    for (const size of [10, 300_000]) {
      const [path, bytes] = [join(folder, `${size}.png`), Buffer.alloc(size, 7)];
      writeFileSync(path, bytes);
      expect((await patient.call('read_media_file', { path })).content).toEqual([
        { type: 'image', mimeType: 'image/png', data: bytes.toString('base64') },
      ]);
    }
    const listing = await patient.call('list_directory', { path: folder });
    expect(listing.structuredContent).toEqual({ content: textOf(listing) });
    expect((await patient.call('read_text_file', { path: join(folder, 'no') })).isError).toBe(true);
    expect((await patient.call('chart')).content).toEqual([
      { type: 'text', text: 'Drawn.' },
      { type: 'image', mimeType: 'image/png', data: 'AQI=' },
    ]);
  });

  test.each([{}, { stdio: true, protocol: '2025-06-18' as const }])(
    'elicitation fills in a form, and is never asked for an approval or a secret: %o',
    async (way) => {
      const [id, asked] = [unique('form'), [] as string[]];
      const answer = ({ message }) => {
        asked.push(message);
        return { action: 'accept', content: { euros: 7 } };
      };
      const { call, resultOf } = await open({ ...way, as: 'app', hold: 5, answer });
      const [sent, locked] = await Promise.all([
        call('send', { id }),
        call('unlock', { euros: Math.random() }),
      ]);
      const { taskId } = sent.structuredContent;
      expect((await service.roundOf(locked.structuredContent.taskId)).requests[0]?.kind).toBe(
        'form',
      );
      await decide(taskId);
      expect((await resultOf(taskId)).structuredContent).toEqual({ paid: 7 });
      expect(asked).toEqual([expect.stringContaining('How much?')]);
    },
  );

  test.each([
    ['itself', `/agents/${helper}`, helper],
    ['by delegation', '', 'delegate'],
  ])(
    'an agent that is exposed %s is a tool, whose approvals its caller does not decide',
    async (_, path, tool) => {
      const id = unique('order');
      const answer = () => ({ action: 'accept', content: { answer: id } });
      const { call } = await open({
        address: service.address + path,
        as: 'ben',
        answer,
      });
      const result = call(tool, { message: 'Pay it.' });
      const taskId = await waiting(id);
      await expect(decide(taskId, undefined, 'ben')).rejects.toMatchObject({ status: 403 });
      await decide(taskId);
      expect(textOf(await result)).toBe('Paid.');
    },
  );
});

test('a file is written only after an approval that comes later than the hold, and across a kill -9', async () => {
  const ways = (['current', '2025-06-18'] as const).flatMap((protocol) =>
    [false, true].map((stdio) => ({ protocol, stdio, hold: 1 })),
  );
  const calls = await Promise.all(
    ways.map(async (way) => {
      const [client, path] = [await open(way), join(files, unique('file'))];
      const write = () => client.call('write_file', { path, content: 'Approved.' });
      const held = await write();
      expect(textOf(held)).toContain(
        `holdpoint_result with {"taskId":"${held.structuredContent.taskId}"}`,
      );
      return { ...client, write, path, taskId: held.structuredContent.taskId };
    }),
  );
  for (const { taskId } of calls) await service.roundOf(taskId);
  await service.kill();
  expect(textOf(await calls[1].write())).toContain('The call may have run.');
  await service.start();
  for (const { write, resultOf, path, taskId } of calls) {
    expect((await write()).structuredContent.taskId).toBe(taskId);
    expect(existsSync(path)).toBe(false);
    await decide(taskId);
    expect(textOf(await resultOf(taskId))).toContain('Successfully wrote');
    expect(readFileSync(path, 'utf8')).toBe('Approved.');
    rmSync(path);
    await resultOf(taskId);
    expect(existsSync(path)).toBe(false);
  }
});
