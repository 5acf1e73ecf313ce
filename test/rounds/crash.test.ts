import { expect, test } from 'vitest';
import { roundOf, stateOf } from '../support/a2a.js';
import { call, question, startShop } from './shop.js';

test('each kind of request outlives kill -9 of every process, and its tool takes effect once', async () => {
  const shop = await startShop({ embedded: true });
  const note = call('note', { text: 'before' });
  const cases = [
    { kind: 'question', call: question('Why?'), answer: 'Because.', effects: [] },
    {
      kind: 'approval',
      call: call('tip', { amount: 9 }),
      answer: 'yes',
      effects: ['tip {"amount":9}'],
    },
    { kind: 'form', call: call('ship'), answer: 'Pune', effects: ['ship {"city":"Pune"}'] },
    {
      kind: 'url',
      call: call('checkout'),
      answer: 'yes',
      effects: ['checkout {"action":"accept","state":7}'],
    },
  ];
  const paused = await Promise.all(cases.map((each) => shop.play([note], [each.call])));

  await shop.restart();

  for (const [index, { kind, answer, effects }] of cases.entries()) {
    const { task, chat } = paused[index];
    expect(roundOf(await shop.get(task.id)).requests).toMatchObject([{ kind }]);
    expect(stateOf(await shop.reply(task, answer))).toBe('COMPLETED');
    expect(await shop.effects(task)).toEqual(['note {"text":"before"}', ...effects]);
    expect(chat.requests).toHaveLength(3);
  }
});
