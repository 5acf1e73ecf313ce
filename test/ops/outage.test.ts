import { expect, test } from 'vitest';
import { refusal, stateOf, textOf } from '../support/a2a.js';
import { createAgent, scratchFolder } from '../support/agent.js';
import { cleanUp } from '../support/cleanup.js';
import { gate } from '../support/gate.js';
import { ask } from '../support/provider/index.js';
import { createTemporalServer } from '../support/temporal-server.js';

test('both halves ride out kill -9 of Temporal, and stop cleanly while it is away', async () => {
  const temporal = await createTemporalServer(await scratchFolder());
  cleanUp(temporal.kill);
  await temporal.start();
  const agent = await createAgent({
    env: { TEMPORAL_ADDRESS: temporal.address, HOLDPOINT_DRAIN_SECS: '1' },
  });
  const halves = await Promise.all([agent.start('worker'), agent.start('gateway')]);
  const asking = agent.provider.script([
    ask('Which?'),
    ({ results }) => ({ text: results[0].text }),
  ]);
  const waiting = await agent.send(asking.cue);
  const model = gate();
  const thinking = agent.provider.script([{ chunks: [model.opened, 'Thought.'] }]);
  const held = agent.send(thinking.cue);
  await expect.poll(() => thinking.requests).toHaveLength(1);

  await temporal.kill();
  model.open();
  const reply = () => agent.reply(waiting, 'that', { messageId: 'r' });
  expect((await refusal(reply())).status).toBe(503);

  await temporal.start();
  expect(textOf(await held)).toBe('Thought.');
  expect(textOf(await reply())).toBe('that');
  expect(stateOf(await agent.send(asking.cue))).toBe('INPUT_REQUIRED');

  const endless = agent.provider.script([() => new Promise(() => {})]);
  await agent.send(endless.cue, { returnImmediately: true });
  await expect.poll(() => endless.requests).toHaveLength(1);
  await temporal.kill();
  const exits = await Promise.all(halves.map((half) => half.kill('SIGTERM')));
  expect(exits, agent.output()).toMatchObject([{ code: 0 }, { code: 0 }]);
});
