import { randomUUID } from 'node:crypto';
import { ClientFactory } from 'a2a-sdk-0.3/client';
import { expect, test } from 'vitest';
import { startReceiver } from '../notifications/receiver.js';
import { refusal, stateOf } from '../support/a2a.js';
import { startAgent } from '../support/agent.js';
import { bearer } from '../support/identity-provider.js';
import { ask } from '../support/provider/index.js';
import { collect } from './clients.js';

const credentials = { old: { token: 'old-token' } };
const receiver = await startReceiver();
const network = { authentication: { credentials }, push_allow: [`127.0.0.1:${receiver.port}`] };
const agent = await startAgent({ manifest: { network } });
const client = await new ClientFactory().createFromUrl(agent.url);
const options = { serviceParameters: bearer('old-token') };

const echo = ({ results }) => ({ text: results.map(({ text }) => text).join('|') });
const asking = agent.provider.script([ask('Which region?'), echo]).cue;
const saying = (content, fields = {}, configuration?) => ({
  message: {
    kind: 'message',
    messageId: randomUUID(),
    role: 'user',
    parts: typeof content === 'string' ? [{ kind: 'text', text: content }] : content,
    ...fields,
  },
  configuration,
});
const outline = (events) =>
  events
    .filter(({ kind }) => kind !== 'artifact-update')
    .map(({ kind, status, final }) => [kind, status.state, final]);

test('a 0.3 client reads the card, and the extended one', async () => {
  expect(await client.getAgentCard(options)).toMatchObject({
    protocolVersion: '0.3.0',
    url: agent.url,
    preferredTransport: 'JSONRPC',
    supportsAuthenticatedExtendedCard: true,
    securitySchemes: { bearer: { type: 'http', scheme: 'Bearer' } },
    security: [{ bearer: [] }],
    skills: [{ id: agent.name }, { name: 'murmur/tool-request-input' }],
  });
});

test('a 0.3 client finishes a paused task', async () => {
  const paused = await client.sendMessage(saying(asking), options);
  const prompt = { kind: 'text', text: 'Which region?' };
  expect(paused).toMatchObject({
    kind: 'task',
    status: {
      state: 'input-required',
      message: { kind: 'message', role: 'agent', parts: [prompt, { kind: 'data' }] },
    },
    artifacts: [{ name: 'prompt', parts: [prompt] }],
  });

  const { roundId } = paused.status.message.parts[1].data;
  const data = { roundId, responses: { question: { action: 'respond', text: 'west' } } };
  const reply = saying([{ kind: 'data', data }], { taskId: paused.id });
  expect(await client.sendMessage(reply, options)).toMatchObject({
    status: { state: 'completed' },
    artifacts: [{ name: 'response', parts: [{ kind: 'text', text: 'west' }] }],
  });
});

test('a 0.3 stream marks as final the event that closes it, and no other', async () => {
  const calls = [...ask('One?').calls, ...ask('Two?').calls];
  const { cue } = agent.provider.script([{ calls }, echo]);
  const first = await collect(client.sendMessageStream(saying(cue), options));
  expect(outline(first)).toEqual([
    ['task', 'submitted', undefined],
    ['status-update', 'working', false],
    ['status-update', 'input-required', true],
  ]);

  const { id } = first[0];
  const subscription = client.resubscribeTask({ id }, options);
  await subscription.next();
  for (const text of ['1', '2']) await client.sendMessage(saying(text, { taskId: id }), options);
  const rest = await collect(subscription);
  expect(outline(rest)).toEqual([
    ['status-update', 'input-required', false],
    ['status-update', 'working', false],
    ['status-update', 'completed', true],
  ]);
  expect(rest.at(-2)).toMatchObject({ kind: 'artifact-update', taskId: id, lastChunk: true });
});

test('a 0.3 client sends files and wrapped data without blocking, reads them back, and cancels', async () => {
  const parts = [
    { kind: 'text', text: asking },
    { kind: 'file', file: { bytes: 'JVBERi0=', mimeType: 'application/pdf', name: 'a.pdf' } },
    { kind: 'data', data: { value: [1, 2] }, metadata: { data_part_compat: true } },
  ];
  const { id, status } = await client.sendMessage(saying(parts, {}, { blocking: false }), options);
  expect(status.state).toBe('submitted');
  const { history } = await client.getTask({ id, historyLength: 9 }, options);
  expect(history[0]).toMatchObject({ role: 'user', parts });
  expect((await client.cancelTask({ id }, options)).status.state).toBe('canceled');
});

test('a 0.3 client sets, reads, lists and deletes a push config that has no id', async () => {
  const { id } = await client.sendMessage(saying(asking), options);
  const authentication = { schemes: ['Bearer'], credentials: 'made-up' };
  const given = { url: receiver.at('/old').url, authentication };
  const config = { taskId: id, pushNotificationConfig: { ...given, id: 'default' } };
  const set = { taskId: id, pushNotificationConfig: given };
  expect(await client.setTaskPushNotificationConfig(set, options)).toEqual(config);
  expect(await client.getTaskPushNotificationConfig({ id }, options)).toEqual(config);
  expect(await client.listTaskPushNotificationConfig({ id }, options)).toEqual([config]);
  await client.deleteTaskPushNotificationConfig(
    { id, pushNotificationConfigId: 'default' },
    options,
  );
  expect(await client.listTaskPushNotificationConfig({ id }, options)).toEqual([]);
});

test("with no A2A-Version the method's name tells the version, and with one it must fit", async () => {
  const speaking = (version) => agent.with({ ...bearer('old-token'), 'a2a-version': version });
  const task = await speaking('').send(asking);
  expect(stateOf(task)).toBe('INPUT_REQUIRED');
  for (const version of ['', '0.3', '0.3.0']) {
    expect(await speaking(version).rpc('tasks/get', { id: task.id })).toMatchObject({
      kind: 'task',
    });
  }
  expect(await refusal(speaking('1.0').rpc('tasks/get', {}))).toMatchObject({ code: -32601 });
  expect(await refusal(speaking('0.3').get(task.id))).toMatchObject({ code: -32601 });
  expect(await refusal(speaking('0.2').get(task.id))).toMatchObject({ code: -32009 });
});

test('a bad 0.3 request is refused by the name of its field', async () => {
  const { rpc } = agent.with({ ...bearer('old-token'), 'a2a-version': '' });
  for (const [params, field] of [
    [saying([{ text: 'no kind' }]), 'params.message.parts.0.kind'],
    [saying('hello', { role: 'agent' }), 'params.message.role'],
    [saying('hello', {}, { blocking: 'false' }), 'params.configuration.blocking'],
    [saying('hello', { messageId: undefined }), 'params.message.messageId'],
  ]) {
    const { code, message } = await refusal(rpc('message/send', params));
    expect([code, message.split(':')[0]]).toEqual([-32602, field]);
  }
});
