import { defaultPayloadConverter } from '@temporalio/common';
import { afterEach, expect, test } from 'vitest';
import { stateOf, statusText, textOf } from '../support/a2a.js';
import { startAgent } from '../support/agent.js';
import { gate } from '../support/gate.js';
import { ask, startProvider } from '../support/provider/index.js';
import { rawHistory, temporalClient } from '../support/temporal.js';

const client = temporalClient();
const agent = await startAgent({
  manifest: {
    artifacts: [{ name: 'acme/read', runtime: 'tool', source: './read.mjs' }],
    inference: { system_prompt: 'Be brief.' },
  },
  files: {
    'read.mjs': `export default {
      name: 'read',
      description: 'Reads a page.',
      parameters: { type: 'object', properties: { page: { type: 'number' } } },
      run: ({ page }) => \`<page \${page}>\`.padEnd(40_000, '.'),
    };`,
  },
});
const { provider } = agent;
afterEach(() => expect(provider.violations.map(({ reason }) => reason)).toEqual([]));

async function pendingCall(task) {
  const { raw } = await client.workflow.getHandle(task.id).describe();
  return raw.pendingActivities[0];
}

test("the model's text so far rides in the heartbeat, and starts afresh on a retry", async () => {
  const [first, second, third] = [gate(), gate(), gate()];
  const chat = provider.script(({ attempt }) =>
    attempt === 0
      ? {
          reasoning: 'Private.',
          chunks: ['One, ', first.opened, 'two', second.opened],
          then: 'drop',
        }
      : { chunks: ['Again', third.opened, '.'] },
  );
  const task = await agent.send(chat.cue, { returnImmediately: true });
  const progress = async () => {
    const payload = (await pendingCall(task))?.heartbeatDetails?.payloads?.[0];
    return payload && defaultPayloadConverter.fromPayload(payload);
  };

  await expect.poll(progress).toMatchObject({ attempt: 1, text: 'One, ' });
  first.open();
  await expect.poll(progress).toMatchObject({ attempt: 1, text: 'One, two' });
  second.open();
  await expect.poll(progress).toMatchObject({ attempt: 2, text: 'Again' });
  third.open();
  expect(textOf(await agent.reaches(task, 'COMPLETED'))).toBe('Again.');
});

test.each([
  ['in seconds', () => '600', 600],
  ['as a date', () => new Date(Date.now() + 600_000).toUTCString(), 600],
  ['of a day, up to the limit', () => '86400', 900],
])('retry-after %s sets the time of the next attempt', async (_form, value, seconds) => {
  const chat = provider.script(() => ({
    error: { status: 429, headers: { 'retry-after': value() } },
  }));
  const task = await agent.send(chat.cue, { returnImmediately: true });
  await expect.poll(async () => (await pendingCall(task))?.attempt).toBe(2);

  const { nextAttemptScheduleTime: next, lastAttemptCompleteTime: last } = await pendingCall(task);
  expect(Number(next.seconds) - Number(last.seconds)).toBeCloseTo(seconds, -2);
  await agent.cancel(task.id);
});

test('a model that stays silent is given up on', async () => {
  const chat = provider.script(() => ({ reasoning: 'Nothing to say.' }));
  expect(statusText(await agent.send(chat.cue))).toMatch(/^The model gave an empty reply/);
  expect(chat.requests).toHaveLength(2);
});

async function usageOf(task) {
  return (await (await fetch(`${agent.url}/api/tasks/${task.id}/transcript`)).json()).usage;
}

test('with no max_tokens, a reply that is cut off is asked for again, and each is counted', async () => {
  const chat = provider.script([{ reasoning: 'Hard.', text: 'Solved.', tokens: 40_000 }]);
  const task = await agent.send(chat.cue);
  expect(textOf(task)).toBe('Solved.');
  expect(chat.requests.map(({ maxTokens }) => maxTokens)).toEqual([8192, 32_000, 64_000]);
  expect((await usageOf(task)).outputTokens).toBe(8192 + 32_000 + 40_000);
});

test('a reply that was set aside is counted even if the next request is retried', async () => {
  const chat = provider.script(({ attempt }) =>
    attempt === 1 ? { error: { status: 529 } } : { text: 'Solved.', tokens: 9000 },
  );
  const task = await agent.send(chat.cue);
  expect(chat.requests.map(({ maxTokens }) => maxTokens)).toEqual([8192, 32_000, 8192, 32_000]);
  expect((await usageOf(task)).outputTokens).toBe(8192 + 8192 + 9000);
});

test('a limit is raised only so far, and no further than the provider allows', async () => {
  const endless = provider.script([{ text: 'And', tokens: 1e6 }]);
  expect(statusText(await agent.send(endless.cue))).toMatch(/cut off at max_tokens \(64000\)/);

  const error = { status: 400, message: 'This model supports at most 16384 tokens.' };
  const capped = provider.script(({ maxTokens }) =>
    maxTokens > 16_384 ? { error } : { tokens: 9000 },
  );
  expect(statusText(await agent.send(capped.cue))).toMatch(/\(8192\).*max_tokens.*at most 16384/);
  expect(capped.requests).toHaveLength(2);
});

test("a refusal's category and explanation are in the task's status", async () => {
  const refusal = { category: 'cyber', explanation: 'It could enable harm.' };
  const task = await agent.send(provider.script([{ chunks: [], stop: 'refusal', refusal }]).cue);
  expect(statusText(task)).toMatch(/refused.* \(cyber\): It could enable harm\.$/);
});

test.each([
  [{ text: 'x'.repeat(1024 * 1024) }, /over the limit of 1 MiB/],
  [{ error: { status: 400, message: '\u001b[2J\r\n'.repeat(9999) } }, /^[ -~]{599}…$/],
  [{ error: { status: 200, headers: { 'content-type': 'text/html' }, body: '<p>' } }, /web page/],
  [{ error: { status: 429, message: 'Request too large for this model' } }, /Request too large/],
  [{ error: { status: 413, message: 'Request exceeds the maximum size' } }, /^context-limit$/],
  [{ text: 'Half', stop: 'model_context_window_exceeded' }, /^context-limit$/],
])('an unusable reply fails the task with a short cause (%#)', async (turn, cause) => {
  const chat = provider.script([turn]);
  const task = await agent.send(chat.cue);
  expect([stateOf(task), statusText(task)]).toEqual(['FAILED', expect.stringMatching(cause)]);
  expect(chat.requests).toHaveLength(1);
});

test('a redirect is not followed, so the key goes nowhere else', async () => {
  const other = await startProvider({ keyless: true });
  const elsewhere = other.script([{ text: 'Followed.' }], { cue: '' });
  const headers = { location: `${other.url}/v1/messages` };
  const task = await agent.send(provider.script([{ error: { status: 307, headers } }]).cue);
  await other.close();
  expect(statusText(task)).toMatch(/answered 307/);
  expect(elsewhere.requests).toEqual([]);
});

test("Anthropic's cache breakpoints move with the conversation, and are not stored", async () => {
  const chat = provider.script([ask('One?'), ask('Two?'), { text: 'Done.' }]);
  const task = await agent.send(chat.cue);
  await agent.reply(task, 'yes');
  await agent.reply(task, 'no');

  const marked = ({ body }) =>
    body.messages.flatMap(({ content }, index) => (content.at(-1).cache_control ? index : []));
  expect(chat.requests.map(marked)).toEqual([[0], [0, 2], [2, 4]]);
  expect(chat.requests[2].body.system[0].cache_control).toEqual({ type: 'ephemeral' });
  expect(await rawHistory(client, task.id)).not.toContain('ephemeral');
});

test('a retried turn is sent the same conversation', async () => {
  const chat = provider.script([
    ask('Which?'),
    ({ attempt }) => (attempt === 0 ? { ...ask('Lost?'), then: 'drop' } : { text: 'Done.' }),
  ]);
  expect(textOf(await agent.reply(await agent.send(chat.cue), 'This.'))).toBe('Done.');
  expect(chat.requests[2].body).toEqual(chat.requests[1].body);
});

// Last, since the process that it starts ends with it.
test('a large transcript is paged to a new worker, and history grows in step with it', async () => {
  async function read(pages: number) {
    const turns = Array.from({ length: pages }, (_, page) => ({
      calls: [{ tool: 'read', args: { page } }],
    }));
    const chat = provider.script([...turns, ask('Enough?'), { text: 'Done.' }]);
    const task = await agent.send(chat.cue);
    const { historySize } = await client.workflow.getHandle(task.id).describe();
    return { task, chat, historySize };
  }
  const short = await read(3);
  const long = await read(30);
  expect(long.historySize).toBeLessThan(11 * short.historySize);
  expect(long.historySize).toBeLessThan(2 * 30 * 40_000);

  await agent.restart();
  expect(textOf(await agent.reply(long.task, 'yes'))).toBe('Done.');
  const pages = Array.from({ length: 30 }, (_, page) => `<page ${page}>`.padEnd(40_000, '.'));
  expect(long.chat.requests.at(-1).results.map(({ text }) => text)).toEqual([...pages, 'yes']);
});
