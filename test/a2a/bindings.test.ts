import { randomUUID } from 'node:crypto';
import { SendMessageRequest, TaskState } from '@a2a-js/sdk';
import { describe, expect, test } from 'vitest';
import { startReceiver } from '../notifications/receiver.js';
import { roundOf, stateOf, textOf } from '../support/a2a.js';
import { startAgent } from '../support/agent.js';
import { ask } from '../support/provider/index.js';
import { assembled, BINDINGS, collect, officialClient, outline, saying } from './clients.js';

const receiver = await startReceiver();
const agent = await startAgent({
  env: { HOLDPOINT_DATABASE_URL: 'file:record.db' },
  manifest: {
    network: { push_allow: [`127.0.0.1:${receiver.port}`] },
    artifacts: [{ name: 'report', source: './report.mjs' }],
  },
  files: {
    'report.mjs': `export default {
      name: 'report', description: 'Writes the report.', final: true,
      parameters: { type: 'object', properties: { say: { type: 'string' } } },
      async run({ say }, { attach }) {
        await attach({ name: 'report.txt', bytes: 'All is well.' });
        return say;
      },
    };`,
  },
});

const echo = ({ results }) => ({ text: results.map(({ text }) => text).join('|') });
const asking = agent.provider.script([ask('Which region?'), echo]).cue;
const PNG = Buffer.from('\x89PNG\r\n\x1a\n made up', 'latin1').toString('base64');
const PDF = Buffer.from('%PDF-1.7 made up').toString('base64');

describe.each(BINDINGS)('the official client over %s', async (binding) => {
  const a2a = await officialClient(agent.url, binding);

  test('sends, meets a pause, replies, and reads the history', async () => {
    const metadata = { ticket: { id: 7, tags: ['a', null] } };
    const paused = await a2a.SendMessage(saying(asking, { metadata }));
    expect(paused).toEqual(await agent.get(paused.id));
    expect(paused.metadata).toEqual({ request: metadata });

    const responses = { question: { action: 'respond', text: 'Ünïcode 🌍' } };
    const data = { roundId: roundOf(paused).roundId, responses };
    const done = await a2a.SendMessage(saying([{ data }], { taskId: paused.id }));
    expect(textOf(done)).toBe('Ünïcode 🌍');
    const { history } = await a2a.GetTask({ id: paused.id, historyLength: 3 });
    expect(history.map(({ role, parts }) => [role, parts[0].text])).toEqual([
      ['ROLE_AGENT', 'Which region?'],
      ['ROLE_USER', 'Ünïcode 🌍'],
      ['ROLE_AGENT', 'Ünïcode 🌍'],
    ]);
  });

  test('chooses streaming from the card', async () => {
    const request = SendMessageRequest.fromJSON(saying(asking));
    const events = await collect(a2a.client.sendMessageStream(request));
    expect(events.at(-1).payload).toMatchObject({
      $case: 'statusUpdate',
      value: { status: { state: TaskState.TASK_STATE_INPUT_REQUIRED } },
    });
  });

  test('streams up to a pause, subscribes there, and streams the reply', async () => {
    const first = await collect(a2a.SendStreamingMessage(saying(asking)));
    expect(outline(first)).toEqual(['task SUBMITTED', 'WORKING', 'prompt', 'INPUT_REQUIRED']);
    const { id } = first[0].task;
    const subscription = a2a.SubscribeToTask({ id });
    expect((await subscription.next()).value).toEqual({ task: await agent.get(id) });

    const second = await collect(a2a.SendStreamingMessage(saying('west', { taskId: id })));
    expect(outline(second)).toEqual(['task WORKING', 'response', 'COMPLETED']);
    expect(assembled(second)).toBe('west');
    expect(second.at(-2).artifactUpdate.lastChunk).toBe(true);
    expect(outline(await collect(subscription))).toEqual(['WORKING', 'response', 'COMPLETED']);
  });

  test('lists and cancels', async () => {
    const contextId = randomUUID();
    const { id } = await a2a.SendMessage(saying(asking, { contextId }));
    const waiting = { contextId, status: 'TASK_STATE_INPUT_REQUIRED', pageSize: 5 };
    await expect
      .poll(() => a2a.ListTasks({ ...waiting, includeArtifacts: true, historyLength: 1 }))
      .toEqual({ tasks: [await agent.get(id, 1)], pageSize: 5, totalSize: 1 });
    expect(stateOf(await a2a.CancelTask({ id }))).toBe('CANCELED');
    await expect.poll(async () => (await a2a.ListTasks(waiting)).tasks).toBeUndefined();
  });

  test('has updates pushed, and creates, reads, lists and deletes configs', async () => {
    const [inline, added, deleted] = [1, 2, 3].map(() => receiver.at(`/${randomUUID()}`));
    const taskPushNotificationConfig = { id: 'inline', url: inline.url };
    const { id: taskId } = await a2a.SendMessage(
      saying(asking, {}, { taskPushNotificationConfig }),
    );
    const authentication = { scheme: 'Bearer', credentials: 'made-up' };
    const config = {
      taskId,
      id: `a/b:${'é'.repeat(200)}`,
      url: added.url,
      token: 'mark',
      authentication,
    };
    expect(await a2a.CreateTaskPushNotificationConfig(config)).toEqual(config);
    expect(await a2a.GetTaskPushNotificationConfig({ taskId, id: config.id })).toEqual(config);
    const { id } = await a2a.CreateTaskPushNotificationConfig({ taskId, url: deleted.url });
    await a2a.DeleteTaskPushNotificationConfig({ taskId, id });
    const { configs } = await a2a.ListTaskPushNotificationConfigs({ taskId });
    expect(configs).toEqual([config, { taskId, ...taskPushNotificationConfig }]);

    await a2a.SendMessage(saying('west', { taskId }));
    await inline.until('TASK_STATE_COMPLETED');
    const pushes = await added.until('TASK_STATE_COMPLETED');
    expect(outline(pushes.map(({ body }) => body))).toEqual(['WORKING', 'response', 'COMPLETED']);
    expect(pushes[0].headers.authorization).toBe('Bearer made-up');
    expect(deleted.tried()).toEqual([]);
  });

  test('gets data, images and PDFs to the model', async () => {
    const chat = agent.provider.script([{ text: 'Seen.' }]);
    const parts = [
      { text: chat.cue },
      { data: { build: 41 } },
      { raw: PNG, mediaType: 'image/png' },
      { raw: PDF, mediaType: 'Application/PDF', filename: 'plan.pdf' },
    ];
    expect(textOf(await a2a.SendMessage(saying(parts)))).toBe('Seen.');
    const [{ messages, userTexts }] = chat.requests;
    expect(userTexts.join()).toContain('{"build":41}');
    expect(messages.flatMap(({ files }) => files)).toEqual([
      { mediaType: 'image/png', data: PNG },
      { mediaType: 'application/pdf', data: PDF },
    ]);
  });

  test.each([
    ['after the response', 'Here it is.', ['response', 'report.txt']],
    ['first, if the response is empty', '', ['report.txt', 'response']],
  ])("is given a tool's file %s", async (_where, say, order) => {
    const { cue } = agent.provider.script([{ calls: [{ tool: 'report', args: { say } }] }]);
    const { id, artifacts } = await a2a.SendMessage(saying(cue));
    expect(artifacts.map(({ name }) => name)).toEqual(order);
    expect((await a2a.GetTask({ id })).artifacts).toEqual(artifacts);
    const [response, file] = ['response', 'report.txt'].map(
      (name) => artifacts[order.indexOf(name)].parts[0],
    );
    expect(response.text).toBe(say);
    expect(file).toMatchObject({ filename: 'report.txt', mediaType: 'text/plain' });
    expect(await (await fetch(file.url)).text()).toBe('All is well.');
  });

  test("is given the specification's errors", async () => {
    const { id } = await agent.reply(await agent.send(asking), 'done');
    const nameOf = (call) =>
      call.then(
        () => 'no error',
        ({ name }) => name,
      );
    const calls = [
      ['TaskNotFoundError', a2a.GetTask({ id: 'tsk_none' })],
      ['TaskNotFoundError', a2a.CancelTask({ id: 'no such/task:cancel' })],
      ['TaskNotFoundError', collect(a2a.SubscribeToTask({ id: 'tsk_none' }))],
      ['TaskNotCancelableError', a2a.CancelTask({ id })],
      ['UnsupportedOperationError', a2a.SendMessage(saying('late', { taskId: id }))],
      ['UnsupportedOperationError', collect(a2a.SubscribeToTask({ id }))],
      ['UnsupportedOperationError', a2a.GetExtendedAgentCard({})],
      [
        'ContentTypeNotSupportedError',
        a2a.SendMessage(saying([{ raw: PNG, mediaType: 'audio/wav' }])),
      ],
      [
        'ContentTypeNotSupportedError',
        a2a.SendMessage(saying([{ url: `${agent.url}/a.png`, mediaType: 'image/png' }])),
      ],
      ['RequestMalformedError', a2a.SendMessage(saying([]))],
      ['RequestMalformedError', collect(a2a.SendStreamingMessage(saying(' ')))],
      ['RequestMalformedError', a2a.GetTask({ id, historyLength: -1 })],
      ['VersionNotSupportedError', a2a.GetTask({ id }, { headers: { 'A2A-Version': '2.0' } })],
    ];
    const names = await Promise.all(calls.map(([, call]) => nameOf(call)));
    expect(names).toEqual(calls.map(([name]) => name));
  });
});
