import { expect, test } from 'vitest';
import { call, startShop } from '../rounds/shop.js';
import { textOf } from '../support/a2a.js';
import { ask } from '../support/provider/index.js';
import { temporalClient } from '../support/temporal.js';

test('an 800 KB conversation runs 100 more tool turns and asks, and its history grows linearly', async () => {
  const shop = await startShop({ manifest: { inference: { max_turns: 102 } } });
  const opening = 'All work and no pause. '.repeat(800_000 / 23);
  const notes = Array.from({ length: 100 }, (_, n) => ({
    calls: [call('note', { text: `${n}` })],
  }));
  const chat = shop.provider.script([...notes, ask('Enough?'), { text: 'Done.' }]);

  const task = await shop.send(opening + chat.cue);
  expect(textOf(await shop.reply(task, 'Enough.'))).toBe('Done.');
  expect(await shop.effects(task)).toHaveLength(100);
  expect(chat.requests.at(-1).userTexts).toEqual([opening + chat.cue]);

  // The opening is stored once, and a turn adds the same few kilobytes however long the conversation.
  const { historySize } = await temporalClient().workflow.getHandle(task.id).describe();
  expect(historySize).toBeLessThan(opening.length + 102 * 5000);
});
