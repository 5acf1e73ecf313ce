import { expect, test } from 'vitest';
import { refusal, stateOf, textOf } from '../support/a2a.js';
import { embeddedServer, startAgent } from '../support/agent.js';
import { ask } from '../support/provider/index.js';

const echo = ({ results }) => ({ text: results.map(({ text }) => text).join('|') });

test('20 paused tasks outlive kill -9 of every process, and no model turn is asked for twice', async () => {
  const agent = await startAgent({ embedded: true });
  const chats = Array.from({ length: 20 }, (_, n) =>
    agent.provider.script([ask(`First of ${n}?`), ask(`Second of ${n}?`), echo]),
  );
  const start = (n: number) => agent.send(chats[n].cue, { messageId: 'm' });
  const answerFirst = (task) => agent.reply(task, 'a', { messageId: 'r' });
  const paused = await Promise.all(chats.map(async (_, n) => answerFirst(await start(n))));

  await agent.restart();

  await Promise.all(
    paused.map(async (task, n) => {
      expect(await agent.get(task.id)).toEqual(task);
      expect(textOf(task)).toBe(`Second of ${n}?`);
      expect(await start(n)).toEqual({ ...task, metadata: { repeat: true } });
      expect(await answerFirst(task)).toEqual({ ...task, metadata: { repeat: true } });
      expect(textOf(await agent.reply(task, `b${n}`))).toBe(`a|b${n}`);
      expect(chats[n].requests.map(({ turn }) => turn)).toEqual([0, 1, 2]);
    }),
  );
});

test('while Temporal does not answer, calls get 503, and afterwards the task goes on', async () => {
  const agent = await startAgent({ embedded: true });
  const { cue } = agent.provider.script([ask('Which?'), echo]);
  const task = await agent.send(cue);
  const { pid } = await embeddedServer(agent.dir);

  process.kill(pid, 'SIGSTOP');
  const reply = () => agent.reply(task, 'that', { messageId: 'r' });
  const refusals = await Promise.all([agent.get(task.id), reply(), agent.send(cue)].map(refusal));
  expect(refusals.map(({ status }) => status)).toEqual([503, 503, 503]);

  const probe = async (path: string) => (await fetch(agent.url + path)).status;
  expect([await probe('/healthz'), await probe('/readyz')]).toEqual([200, 503]);

  process.kill(pid, 'SIGCONT');
  expect(stateOf(await reply())).toBe('COMPLETED');
});
