import { parse as parseCsv } from 'csv-parse/sync';
import { describe, expect, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { call, question, startShop } from '../rounds/shop.js';
import { scratchFolder, writeFiles } from '../support/agent.js';
import { runCommand, startCommand } from '../support/command.js';
import { gate } from '../support/gate.js';
import { serve } from '../support/http.js';
import { CTRL_C, CTRL_D, CTRL_U, DOWN, ENTER, onTerminal } from '../support/terminal.js';

const TOKEN = 'operator-token-0123456789';
const CUSTOMER = 'customer-token-0123456789';
const credentials = { operator: { token: TOKEN }, customer: { token: CUSTOMER } };
const VAULT = `import { z } from 'zod';
export default {
  name: 'unlock', description: 'unlock',
  parameters: z.object({ floor: z.number().int().min(1), side: z.enum(['north', 'south']), code: z.string() }),
  ask: { floor: { prompt: 'Floor?' }, side: { prompt: 'Side?' }, code: { prompt: 'Code?', secret: true } },
  run: ({ floor, side, code }) => [floor + 1, side, code === '0451-open'].join(),
};`;
const shop = await startShop({
  manifest: {
    network: { authentication: { scheme: 'bearer', credentials } },
    artifacts: ['shop', 'vault'].map((name) => ({
      name,
      runtime: 'tool',
      source: `./${name}.mjs`,
    })),
  },
  files: { 'vault.mjs': VAULT },
});
const agent = connect({ url: shop.url, token: TOKEN });

// As in a second terminal: the model's key is not set.
const holdpoint = (...args: string[]) => runCommand(args, { cwd: shop.dir });
const terminal = (...args: string[]) => onTerminal(args, shop.dir);
const script = (...turns: object[][]) =>
  shop.provider.script([...turns.map((calls) => ({ calls })), { text: 'Done.' }]);
const pay = (amount: number) => call('pay', { amount });

async function waiting(...turns: object[][]) {
  const task = await agent.submit(script(...turns).cue);
  await task.nextRound();
  return task;
}
const stateOf = async (id: string) => (await agent.task(id).get()).status.state;

describe('off a terminal', () => {
  test('send says what waits, and the command that it prints answers it', async () => {
    const chat = script([question('Which?')]);
    const sent = await holdpoint('send', chat.cue, '--metadata', '{"order":7}');
    expect(sent).toMatchObject({ code: 3, stdout: expect.stringContaining('Which?') });
    const [, line, id] = /holdpoint (answer (\S+) TEXT --round rnd_1 --key question)/.exec(
      sent.stdout,
    );
    expect((await holdpoint(...line.split(' '))).code).toBe(0);

    expect(await holdpoint('watch', id.slice(4, 14))).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Done\.\n$/),
    });
    expect(chat.requests.at(-1).results[0].text).toBe('TEXT');
    expect(await holdpoint(...line.split(' '))).toMatchObject({
      code: 4,
      stderr: expect.stringContaining('operator answered'),
    });
    expect(JSON.parse((await holdpoint('show', id, '--json')).stdout)).toMatchObject({
      metadata: { order: 7 },
      status: { state: 'completed' },
      transcript: expect.arrayContaining([{ role: 'user', text: chat.cue }]),
    });
  });

  test('show and the client library keep what the transcript says of usage', async () => {
    const task = await waiting([pay(1)]);
    const headers = { authorization: `Bearer ${TOKEN}` };
    const { usage } = await (
      await fetch(`${shop.url}/api/tasks/${task.id}/transcript`, { headers })
    ).json();
    expect(usage.inputTokens).toBeGreaterThan(0);
    expect(await task.transcript()).toMatchObject({ turns: 1, usage });
    expect(JSON.parse((await holdpoint('show', task.id, '--json')).stdout)).toMatchObject({
      turns: 1,
      usage,
    });
    expect((await holdpoint('show', task.id)).stdout).toMatch(
      new RegExp(`Tokens +${usage.inputTokens} in`),
    );
  });

  test('show gives the cause while the provider fails', async () => {
    const { cue } = shop.provider.script([{ error: { status: 503, message: 'Down for repairs' } }]);
    const task = await agent.submit(cue);
    await expect
      .poll(async () => (await holdpoint('show', task.id)).stdout)
      .toMatch(/Now +.*Down for repairs/);
    await task.cancel();
  });

  test('stdout holds the response alone, and a task that fails is not 0', async () => {
    const done = await holdpoint('send', script([call('note', { text: 'x' })]).cue);
    expect(done).toMatchObject({ code: 0, stdout: 'Done.\n' });
    const failed = await holdpoint('send', shop.provider.script([{ status: 400 }]).cue, '--json');
    expect([failed.code, JSON.parse(failed.stdout).status.state]).toEqual([2, 'failed']);
  });

  test('approve never guesses which request was meant', async () => {
    const task = await waiting([pay(10), pay(900)]);
    const refused = async (...args: string[]) => {
      const { code, stderr } = await holdpoint(...args);
      expect(code).toBe(1);
      return stderr;
    };
    expect(await refused('approve', task.id, '--key', 'pay')).toContain('needs --round');
    expect(await refused('approve', task.id, '--round', 'rnd_1')).toMatch(/--key:\n.*10.*\n.*900/);
    expect(await refused('answer', task.id, 'yes')).toContain('other kinds of request');
    const pinned = ['approve', task.id, '--round', 'rnd_1', '--key', 'pay'];
    expect(await refused(...pinned, '--edit', '{"amuont":4}')).toContain('cannot change amuont');
    expect((await holdpoint(...pinned, '--edit', '{"amount":4}')).code).toBe(0);

    // One is left, and it may not be the one that was seen.
    expect(await refused('approve', task.id, '--round', 'rnd_1')).toContain('--key');
    expect((await holdpoint('reject', task.id, 'Too', 'much')).stdout).toContain('“Too much”');
    await task.result();
    expect(await shop.effects(task)).toEqual(['pay {"amount":4,"currency":"EUR"}']);
  });

  test("a model's escapes and controls reach no output, and JSON keeps them", async () => {
    const text = '=1+1\x1b[2J\r\x9b\u202e\u200b\u{e0041}\x07';
    const task = await waiting([question(text), question('And?')]);
    await expect.poll(() => agent.inbox({ idPrefix: task.id })).toHaveLength(1);
    const commands = [['inbox'], ['show', task.id], ['audit', task.id], ['answer', task.id, 'x']];
    const json = await holdpoint('inbox', '--json');
    const csv = await holdpoint('audit', '--csv', '--from', '1h');
    for (const { stdout, stderr } of [
      json,
      csv,
      ...(await Promise.all(commands.map((args) => holdpoint(...args)))),
    ]) {
      expect(stdout + stderr).toContain('\\u001b[2J');
      expect(stdout + stderr).not.toMatch(/(?!\r?\n)[\p{Cc}\p{Cf}]/u);
    }
    expect(JSON.parse(json.stdout)[0].status.round.requests[0].prompt).toBe(text);
    const row = parseCsv(csv.stdout, { columns: true }).find(
      (row) => row.task === task.id && row.key,
    );
    expect(JSON.parse(row.request).prompt).toBe(text);
  });

  test('assign, inbox --mine, cancel and a range of the audit', async () => {
    const task = await waiting([pay(1)]);
    await holdpoint('assign', task.id);
    await expect.poll(() => agent.inbox({ assignee: 'operator' })).toHaveLength(1);
    expect((await holdpoint('inbox', '--mine')).stdout).toMatch(
      /^TASK.*\n\S+ +approval +\S+ +operator +Pay 1 EUR\?\n$/,
    );
    const from = new Date().toISOString();
    const watching = startCommand(['watch', task.id, '--json'], { cwd: shop.dir });
    await watching.prints(/input-required/);
    expect((await holdpoint('cancel', task.id)).code).toBe(0);
    const { code, stdout } = await watching.exited;
    expect([code, JSON.parse(stdout.trim().split('\n').at(-1)).status.state]).toEqual([
      2,
      'canceled',
    ]);
    const audit = async () =>
      JSON.parse((await holdpoint('audit', task.id, '--from', from, '--json')).stdout);
    await expect
      .poll(audit)
      .toMatchObject([{ taskId: task.id, type: 'task.ended', actor: 'operator' }]);
  });

  test("the folder's token never goes to a --url, nor the shell's to a folder's address", async () => {
    const seen = [];
    const stranger = await serve((request, response) => {
      seen.push(request.headers.authorization);
      response.end('<html>');
    });
    const url = `localhost:${new URL(stranger).port}`;
    expect((await holdpoint('inbox', '--url', url)).stderr).toContain('not as a Holdpoint agent');
    const cwd = await scratchFolder();
    await writeFiles(cwd, { '.env': `HOLDPOINT_URL=${url}\r\n` });
    await runCommand(['inbox'], { cwd, env: { HOLDPOINT_TOKEN: TOKEN } });
    expect(seen).toEqual([undefined, undefined]);

    expect((await holdpoint('inbox', '--url', shop.url)).stderr).toContain('--token');
    const theirs = await holdpoint(
      'send',
      script([pay(1)]).cue,
      '--url',
      shop.url,
      '--token',
      CUSTOMER,
    );
    expect(theirs.stdout).toMatch(/needs the role operator.*\n.*approve .* --url http/);
    expect(theirs.stdout).not.toContain(CUSTOMER);
  });

  test('a command that finds no agent, or a mistake, says so', async () => {
    expect(await runCommand(['inbox'], { cwd: await scratchFolder() })).toMatchObject({
      code: 5,
      stderr: expect.stringMatching(/^holdpoint: No agent runs in .*--url\.\n$/),
    });
    expect((await holdpoint('show', 'zz')).stderr).toContain('No task');
  });

  test('a client command loads no server, and no prompt until it asks', async () => {
    const hook = `import { writeSync } from 'node:fs';
export function resolve(name, context, next) {
  writeSync(2, 'loads ' + name + '\\n');
  return next(name, context);
}`;
    const cwd = await scratchFolder();
    await writeFiles(cwd, {
      'hook.mjs': hook,
      'register.mjs': `(await import('node:module')).register('./hook.mjs', import.meta.url);`,
    });
    const env = {
      NODE_OPTIONS: '--import ./register.mjs',
      HOLDPOINT_URL: shop.url,
      HOLDPOINT_TOKEN: TOKEN,
    };
    const { stderr } = await runCommand(['send', script().cue], { cwd, env });
    const packages = new Set(stderr.match(/(?<=^loads )[@\w][^:\n]*$/gm));
    expect([...packages].sort()).toEqual([
      'commander',
      'eventsource-parser/stream',
      'fast-string-truncated-width',
      'fast-string-width',
      'fastest-levenshtein',
    ]);
  });
});

describe('on a terminal', () => {
  test('send asks a question, a form, an approval and a link, and streams the response', async () => {
    const rest = gate();
    const chat = shop.provider.script([
      ...[question('Which?'), call('unlock'), pay(100), call('checkout')].map((each) => ({
        calls: [each],
      })),
      { chunks: ['Half\x1b]0;title\x07', rest.opened, ' and half.'] },
    ]);
    const send = terminal('send', chat.cue);
    await send.at('Leave empty', 'eu-west', ENTER);
    await send.at('Fill it in', ENTER);
    await send.at('Floor?', '0', ENTER);
    await send.at('must be >= 1', CTRL_U, '2', ENTER);
    await send.at('south', DOWN, ENTER);
    await send.at('Code?', '0451-open', ENTER);
    await send.shows('+balance - 100');
    await send.at('Edit the arguments', DOWN, DOWN, ENTER);
    await send.at('Change which?', ' ', ENTER);
    await send.at('100', CTRL_U, '13', ENTER);
    await send.at('with these arguments?', 'y');
    await send.shows('Never 13');
    await send.at('Edit the arguments', DOWN, DOWN, ENTER);
    await send.at('Change which?', ' ', ENTER);
    await send.at('13', CTRL_U, '40', ENTER);
    await send.at('with these arguments?', 'y');
    await send.shows('Host       pay.example.com');
    await send.at('I agree', DOWN, ENTER);
    await send.shows('Half\\u001b]0;title');
    rest.open();

    expect(await send.code).toBe(0);
    expect(send.screen().match(/Half.*and half\./g)).toHaveLength(1);
    expect(send.raw()).not.toContain('0451');
    const results = chat.requests.slice(1).map(({ results }) => results.at(-1).text);
    expect(results.slice(0, 2)).toEqual(['eu-west', '3,south,true']);
    const [id] = /tsk_\w+/.exec(send.screen());
    expect(await shop.effects({ id })).toEqual([
      'pay {"amount":40,"currency":"EUR"}',
      'checkout {"action":"accept","state":7}',
    ]);
  });

  test('a prompt gives way to whoever answers first, and Enter alone approves nothing', async () => {
    const task = await waiting([question('Which?')], [pay(10)]);
    const watch = terminal('watch', task.id, '--ask');
    await watch.at('Leave empty', 'half typed');
    await task.respond('rnd_1', { question: { action: 'respond', text: 'theirs' } });
    await watch.shows('answered elsewhere');
    await watch.at('Your decision', ENTER);
    await watch.at('Waiting for a reply', CTRL_C);
    expect([await watch.code, await stateOf(task.id)]).toEqual([130, 'input-required']);
  });

  test.each([
    ['Ctrl-C', CTRL_C],
    ['Ctrl-D', CTRL_D],
  ])('%s at a prompt leaves the task waiting', async (_, key) => {
    const send = terminal('send', script([question('Which?')]).cue);
    await send.at('Leave empty', key);
    expect(await send.code).toBe(130);
    const [, id] = /holdpoint watch (\w+) --ask/.exec(send.screen());
    expect(await stateOf(id)).toBe('input-required');
  });

  test('approve shows the request and asks, and its yes is for that request alone', async () => {
    const task = await waiting([pay(10)], [pay(900)]);
    const late = terminal('approve', task.id);
    await late.shows('Pay 10 EUR?');
    await late.shows('Approve it?');
    await task.respond('rnd_1', { pay: { action: 'reject' } });
    expect(await late.code).toBe(4);

    await task.nextRound();
    const unsure = terminal('approve', task.id);
    await unsure.at('Approve it?', ENTER);
    expect([await unsure.code, await stateOf(task.id)]).toEqual([3, 'input-required']);
    const sure = terminal('approve', task.id);
    await sure.at('Approve it?', 'y');
    expect(await sure.code).toBe(0);
    await task.result();
    expect(await shop.effects(task)).toEqual(['pay {"amount":900,"currency":"EUR"}']);
  });

  test('an open prompt outlasts a restart of the agent on another port', async () => {
    const task = await waiting([question('Which?')]);
    const watch = terminal('watch', task.id, '--ask');
    await watch.shows('Leave empty');
    await shop.kill();
    await watch.at('', 'eu-west', ENTER);
    await shop.start();
    await watch.shows('Done.');
    expect(await watch.code).toBe(0);
  });
});
