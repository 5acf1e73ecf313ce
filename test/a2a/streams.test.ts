import { once } from 'node:events';
import { connect } from 'node:net';
import { describe, expect, inject, onTestFinished, test } from 'vitest';
import { stateOf, textOf } from '../support/a2a.js';
import { createAgent } from '../support/agent.js';
import { gate } from '../support/gate.js';
import { ask } from '../support/provider/index.js';
import { rawHistory, temporalClient } from '../support/temporal.js';
import { assembled, BINDINGS, collect, officialClient, outline, saying } from './clients.js';
import { startTemporalProxy } from './temporal-proxy.js';

// Streams are served by a gateway of their own, whose calls to Temporal are counted. All else goes
// to another process, which is also the worker.
const proxy = await startTemporalProxy();
const agent = await createAgent({ env: { TEMPORAL_ADDRESS: proxy.address } });
const gateway = await agent.start('gateway');
agent.env.TEMPORAL_ADDRESS = inject('temporalAddress');
await agent.start('run');
const a2a = await officialClient(gateway.url, 'JSONRPC');

const echo = ({ results }) => ({ text: results.map(({ text }) => text).join('|') });
const asking = agent.provider.script([ask('Which?'), echo]).cue;

/** Reads a stream in the background. `text` is the response as assembled so far. */
function follow(stream) {
  const events = [];
  const done = (async () => {
    for await (const event of stream) events.push(event);
    return events;
  })();
  return { done, text: () => assembled(events) };
}

test('a subscriber on one gateway misses nothing of a reply on another', async () => {
  const { cue } = agent.provider.script([ask('First?'), ask('Second?'), echo]);
  const task = await agent.send(cue);
  const subscription = a2a.SubscribeToTask({ id: task.id });
  expect((await subscription.next()).value).toEqual({ task });

  // The task runs on to its end before the subscriber reads another event.
  const second = await agent.reply(task, 'a');
  await agent.reply(task, 'b');
  const events = await collect(subscription);
  expect(outline(events)).toEqual(['WORKING', 'prompt', 'INPUT_REQUIRED']);
  expect(events.at(-1).statusUpdate.status).toEqual(second.status);
});

test("the model's text arrives as it is written, and stays out of history", async () => {
  const [first, second] = [gate(), gate()];
  const chunks = ['Alpha ', first.opened, 'beta ', second.opened, 'gamma.'];
  const stream = follow(a2a.SendStreamingMessage(saying(agent.provider.script([{ chunks }]).cue)));
  await expect.poll(stream.text).toBe('Alpha ');
  first.open();
  await expect.poll(stream.text).toBe('Alpha beta ');
  second.open();

  const events = await stream.done;
  const pieces = events.flatMap(({ artifactUpdate }) => artifactUpdate?.artifact.parts ?? []);
  expect(pieces.map(({ text }) => text).join('')).toBe('Alpha beta gamma.');
  const history = await rawHistory(temporalClient(), events[0].task.id);
  expect(history).toContain('Alpha beta gamma.');
  expect(history).not.toMatch(/Alpha (?!beta gamma)/);
});

test('after four chunks, a failure and a retry, the assembled stream is the artifact', async () => {
  const seen = gate();
  const { cue } = agent.provider.script(({ attempt }) =>
    attempt === 0
      ? { chunks: ['One ', 'two ', 'three ', 'four ', seen.opened], then: 'drop' }
      : { chunks: ['One ', 'more ', 'time.'] },
  );
  const stream = follow(a2a.SendStreamingMessage(saying(cue)));
  await expect.poll(stream.text).toBe('One two three four ');
  seen.open();
  const [{ task }] = await stream.done;
  expect(stream.text()).toBe('One more time.');
  expect(textOf(await agent.get(task.id))).toBe('One more time.');
});

test('a reply that leaves its round open, or a repeat, gives the task and closes', async () => {
  const calls = [...ask('One?').calls, ...ask('Two?').calls];
  const task = await agent.send(agent.provider.script([{ calls }, echo]).cue);
  const reply = saying('1', { taskId: task.id });
  for (const metadata of [undefined, { repeat: true }]) {
    const events = await collect(a2a.SendStreamingMessage(reply));
    expect(outline(events)).toEqual(['task INPUT_REQUIRED']);
    expect([textOf(events[0].task), events[0].task.metadata]).toEqual(['Two?', metadata]);
  }
});

test('500 subscribers to one paused task all see it finish, on one follower', async () => {
  const task = await agent.send(asking);
  await expect.poll(() => proxy.reads.open).toBe(0);
  const before = proxy.reads.total;
  const subscriptions = [];
  while (subscriptions.length < 500) {
    const batch = Array.from({ length: 50 }, () => a2a.SubscribeToTask({ id: task.id }));
    await Promise.all(batch.map((subscription) => subscription.next()));
    subscriptions.push(...batch);
  }
  await expect.poll(() => proxy.reads.open).toBe(1);

  await agent.reply(task, 'that');
  for (const events of await Promise.all(subscriptions.map(collect))) {
    expect([assembled(events), outline(events).at(-1)]).toEqual(['that', 'COMPLETED']);
  }
  expect(proxy.reads.total - before).toBeLessThan(50);
});

describe.each(BINDINGS)('over %s', async (binding) => {
  const a2a = await officialClient(gateway.url, binding);

  test('a task goes on when its stream loses the client, and the gateway lets go of it', async () => {
    const model = gate();
    const chat = agent.provider.script([{ chunks: ['Still ', model.opened, 'here.'] }]);
    const leave = new AbortController();
    const stream = a2a.SendStreamingMessage(saying(chat.cue), { signal: leave.signal });
    const { task } = (await stream.next()).value;
    const rest = follow(stream);
    await expect.poll(rest.text).toBe('Still ');
    await expect.poll(() => proxy.reads.open).toBe(1);

    leave.abort();
    await rest.done.catch(() => {});
    await expect.poll(() => proxy.reads.open).toBe(0);
    model.open();
    expect(textOf(await agent.reaches(task, 'COMPLETED'))).toBe('Still here.');
    expect(gateway.output()).not.toMatch(/"level"|Warning/);
  });
});

describe.each(BINDINGS)('an unknown error over %s', async (binding) => {
  const a2a = await officialClient(gateway.url, binding);

  test('is logged, and masked before a stream begins and after', async () => {
    const { id } = await agent.send(asking);
    const subscription = a2a.SubscribeToTask({ id });
    await subscription.next();
    await expect.poll(() => proxy.reads.open).toBe(1);
    const secret = `secret-of-${id}`;
    Object.assign(proxy.fault, { status: 7, message: secret });
    try {
      const early = await a2a.GetTask({ id }).catch((error) => error);
      await agent.reply({ id }, 'that');
      const late = await collect(subscription).catch((error) => error);
      for (const { message } of [early, late]) {
        expect(message).toContain('Internal error.');
        expect(message).not.toContain(secret);
      }
    } finally {
      proxy.fault.status = undefined;
    }
    await expect.poll(gateway.output).toContain(secret);
  });
});

test('with Temporal away, every binding says that the service is unavailable', async () => {
  const clients = await Promise.all(BINDINGS.map((each) => officialClient(gateway.url, each)));
  Object.assign(proxy.fault, { status: 14, message: 'away' });
  onTestFinished(() => void Object.assign(proxy.fault, { status: undefined }));
  const calls = clients.map((client) => collect(client.SendStreamingMessage(saying(asking))));
  const errors = await Promise.all(
    [gateway.get('tsk_none'), ...calls].map((call) => call.catch((error) => error)),
  );
  expect(errors).toMatchObject([
    { status: 503 },
    { envelopeCode: -32603 },
    { statusCode: 503 },
    { status: 14 },
  ]);
  for (const { message } of errors) expect(message).toContain('Temporal is not answering');
});

test('a closing gateway ends its streams, answers held calls, and waits for no idle client', async () => {
  const task = await agent.send(asking);
  const model = gate();
  const chat = agent.provider.script([{ chunks: [model.opened, 'Late.'] }]);
  const clients = await Promise.all(BINDINGS.map((each) => officialClient(gateway.url, each)));
  const held = clients.map((client) => client.SendMessage(saying(`${chat.cue} ${Math.random()}`)));
  const subscriptions = clients.map((client) => client.SubscribeToTask({ id: task.id }));
  await Promise.all(subscriptions.map((subscription) => subscription.next()));
  const silent = connect(Number(new URL(gateway.url).port), '127.0.0.1').on('error', () => {});
  await once(silent, 'connect');
  await expect.poll(() => chat.requests.length).toBe(3);

  process.kill(gateway.pid, 'SIGTERM');
  expect(await Promise.all(subscriptions.map(collect))).toEqual([[], [], []]);
  for (const each of await Promise.all(held)) expect(stateOf(each)).toMatch(/SUBMITTED|WORKING/);
  // Sooner than an idle connection would time out by itself.
  let code: number | null;
  gateway.exited.then((exit) => ({ code } = exit));
  await expect.poll(() => code, { timeout: 30_000 }).toBe(0);
  model.open();
});
