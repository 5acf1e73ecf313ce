import { describe, expect, test } from 'vitest';
import { refusal, roundOf, stateOf, statusText, textOf } from '../support/a2a.js';
import { temporalClient } from '../support/temporal.js';
import { APPROVE, call, question, REJECT, startShop } from './shop.js';

const shop = await startShop();
const pay = (amount: unknown) => call('pay', { amount });
const paid = (amount: number) => `pay {"amount":${amount},"currency":"EUR"}`;
const keysOf = (task) => roundOf(task).requests.map(({ key }) => key);

describe('an approval', () => {
  test('shows the arguments that will run, and all that a reader of text needs', async () => {
    const { task } = await shop.play([pay(10)]);
    expect(roundOf(task).requests).toMatchObject([
      { key: 'pay', kind: 'approval', tool: 'pay', args: { amount: 10, currency: 'EUR' } },
    ]);
    expect(textOf(task)).toBe(
      [
        'Pay 10 EUR?',
        'Tool: pay\nArguments: {\n  "amount": 10,\n  "currency": "EUR"\n}',
        'Preview:\n-balance\n+balance - 10',
        'On yes: The money leaves.\nOn no: The money stays.',
        'If no one answers, the task keeps waiting.',
        'Answer yes or no.',
      ].join('\n\n'),
    );
    expect(await shop.effects(task)).toEqual([]);
    expect(stateOf(await shop.reply(task, ' Yes. '))).toBe('COMPLETED');
    expect(await shop.effects(task)).toEqual([paid(10)]);
  });

  test('takes no other text for a yes, and no bare signal', async () => {
    const { task } = await shop.play([pay(10)]);
    for (const text of ['do not approve yet', 'yes, but 5', 'ok', '']) {
      expect(await refusal(shop.reply(task, text))).toMatchObject({ code: -32602 });
    }
    const withArgs = { pay: { action: 'approve', args: { amount: 5 } } };
    expect(await refusal(shop.respond(task, withArgs))).toMatchObject({ code: -32602 });
    await temporalClient().workflow.getHandle(task.id).signal('reply', 'yes');

    // Replies are judged in order, so this one would be refused had the signal decided anything.
    expect(stateOf(await shop.reply(task, 'no'))).toBe('COMPLETED');
    expect(await shop.effects(task)).toEqual([]);
  });

  test("tells the model a rejection's reason, or the text that stands in for the result", async () => {
    const { task, results } = await shop.play([pay(1), pay(2)]);
    await shop.respond(task, {
      pay: { action: 'reject', text: 'Wrong month.' },
      pay_2: { action: 'respond', text: 'Paid by hand.' },
    });
    expect(results()).toMatchObject([
      { isError: true, text: expect.stringMatching(/rejected.*Reason: Wrong month\./) },
      { isError: false, text: 'Paid by hand.' },
    ]);
    expect(await shop.effects(task)).toEqual([]);
  });

  test('is skipped for the small cases that `when` lets through', async () => {
    const { task } = await shop.play([call('tip', { amount: 5 })], [call('tip', { amount: 6 })]);
    expect(roundOf(task).requests).toMatchObject([{ args: { amount: 6 } }]);
    expect(await shop.effects(task)).toEqual(['tip {"amount":5}']);
  });

  test.each([
    ['another', APPROVE],
    ['a reject', REJECT],
  ])('gets one decision when an approve races with %s', async (_, other) => {
    for (let round = 0; round < 5; round++) {
      const { task } = await shop.play([pay(10)]);
      const responses = round % 2 ? [APPROVE, other] : [other, APPROVE];
      const outcomes = await Promise.allSettled(
        responses.map((each) => shop.respond(task, { pay: each })),
      );
      const [winner] = responses.filter((_, at) => outcomes[at].status === 'fulfilled');
      expect(outcomes.flatMap(({ reason }) => reason ?? [])).toMatchObject([
        {
          code: -32004,
          message: expect.stringContaining(`answered by operator (${winner.action})`),
        },
      ]);
      expect(await shop.effects(task)).toEqual(winner === APPROVE ? [paid(10)] : []);
    }
  });

  test('of an old round does not land on the next', async () => {
    const { task } = await shop.play([pay(10)], [pay(900)]);
    const next = await shop.respond(task, { pay: REJECT });
    const { code, message } = await refusal(shop.respond(task, { pay: APPROVE }));
    expect([code, message]).toEqual([
      -32004,
      'Round rnd_1 is not open; rnd_2 is. "pay" was already answered by operator (reject).',
    ]);
    expect(await shop.get(task.id)).toEqual(next);
    expect(await shop.effects(task)).toEqual([]);
  });

  test('is not asked again for a call that was just rejected, until a person has spoken', async () => {
    const same = call('pay', { currency: 'EUR', amount: 10 });
    const { task, results } = await shop.play(
      [pay(10)],
      [same],
      [question('Try again?')],
      [pay(10)],
    );
    const asked = await shop.reply(task, 'no');
    expect(textOf(asked)).toBe('Try again?');
    expect(results()[1]).toMatchObject({
      isError: true,
      text: expect.stringContaining('just rejected'),
    });
    expect(keysOf(await shop.reply(asked, 'Please do.'))).toEqual(['pay']);
  });
});

describe('an edit', () => {
  const edit = (args: object) => ({ action: 'edit', args });

  test('runs in place of the call, and the model is told', async () => {
    const { task, results } = await shop.play([pay(100)]);
    await shop.respond(task, { pay: edit({ amount: 40 }) });
    expect(await shop.effects(task)).toEqual([paid(40)]);
    expect(results()[0].text).toBe(
      'An approver edited the arguments of this call to {"amount":40}.\n\npay done',
    );
  });

  test("is validated like the model's own call, and takes the rest of its reply down with it", async () => {
    const { task } = await shop.play([pay(1), pay(100)]);
    for (const [args, problem] of [
      [{ amount: -1 }, 'amount'],
      [{}, 'amount'],
      [{ amount: 13 }, 'Never 13'],
    ]) {
      const refused = await refusal(shop.respond(task, { pay: APPROVE, pay_2: edit(args) }));
      expect(refused).toMatchObject({ code: -32602, message: expect.stringContaining(problem) });
    }
    expect(await shop.get(task.id)).toEqual(task);
  });

  test('that validation changes is shown again, under a new key, before it runs', async () => {
    const { task } = await shop.play([call('pay_whole', { amount: 1 })]);
    const again = await shop.respond(task, { pay_whole: edit({ amount: 39.6 }) });
    expect(roundOf(again)).toMatchObject({
      roundId: 'rnd_1',
      requests: [{ key: 'pay_whole_2', args: { amount: 40 } }],
    });
    expect(await refusal(shop.respond(task, { pay_whole: APPROVE }))).toMatchObject({
      code: -32004,
    });
    await shop.reply(task, 'yes');
    expect(await shop.effects(task)).toEqual(['pay_whole {"amount":40}']);
  });
});

describe('a round of several requests', () => {
  test('is answered in any order, and nothing runs until all of it is', async () => {
    const note = call('note', { text: 'first' });
    const { task, results } = await shop.play([note, pay(1), pay(2), question('Why?')]);
    expect(keysOf(task)).toEqual(['pay', 'pay_2', 'question']);

    const one = await shop.respond(task, { question: { action: 'respond', text: 'Because.' } });
    const two = await shop.respond(task, { pay_2: APPROVE });
    expect([keysOf(one), keysOf(two), roundOf(two).roundId]).toEqual([
      ['pay', 'pay_2'],
      ['pay'],
      'rnd_1',
    ]);
    expect(await shop.effects(task)).toEqual([]);

    await shop.respond(task, { pay: REJECT });
    expect(await shop.effects(task)).toEqual(['note {"text":"first"}', paid(2)]);
    expect(results().map(({ text }) => text)).toEqual([
      'note done',
      expect.stringContaining('rejected'),
      'pay done',
      'Because.',
    ]);
  });

  test('can be finished with plain text alone', async () => {
    let { task } = await shop.play([question('Why?'), call('ship'), pay(1), call('checkout')]);
    for (const [shown, answer] of [
      ['Why?', 'Because.'],
      ['Which city?', 'Pune'],
      ['Pay 1 EUR?', 'y'],
      ['https://pay.example.com/1', 'APPROVE'],
    ]) {
      expect(textOf(task)).toContain(shown);
      task = await shop.reply(task, answer);
    }
    expect(await shop.effects(task)).toEqual([
      'ship {"city":"Pune"}',
      paid(1),
      'checkout {"action":"accept","state":7}',
    ]);
  });
});

describe('silence', () => {
  test('under continue closes one request, as a rejection', async () => {
    const { task, results } = await shop.play([call('hurry', { amount: 1 }), pay(2)]);
    await expect.poll(async () => keysOf(await shop.get(task.id))).toEqual(['pay']);
    expect((await refusal(shop.respond(task, { hurry: APPROVE }))).message).toContain('expired');
    await shop.respond(task, { pay: APPROVE });
    expect(await shop.effects(task)).toEqual([paid(2)]);
    expect(results()[0]).toMatchObject({
      isError: true,
      text: expect.stringContaining('No one answered'),
    });
  });

  test('under fail ends the task, and approvals already given do not run', async () => {
    const { task } = await shop.play([pay(2), call('hurry_or_fail', { amount: 1 })]);
    await shop.respond(task, { pay: APPROVE });
    expect(statusText(await shop.reaches(task, 'FAILED'))).toBe('input-timeout');
    expect(await shop.effects(task)).toEqual([]);
  });

  test('on a question is no consent to what the model does next', async () => {
    const lifecycle = { input_timeout_secs: 1, on_input_timeout: 'continue' };
    const impatient = await startShop({ manifest: { lifecycle } });
    const { task, results } = await impatient.play([question('May I pay?')], [pay(10)]);
    await impatient.reaches(task, 'COMPLETED');
    expect(results().map(({ text }) => text)).toEqual([
      'No one answered in time.',
      'No one answered in time, so this call was rejected and did not run.',
    ]);
    expect(await impatient.effects(task)).toEqual([]);
  });
});

describe('arguments from other tools and from people', () => {
  const quote = (price: number) => call('quote', { price });
  const order = call('order', { item: 'lamp', price: 0, city: 'Nowhere' });

  test('come before the approval that shows them, and a final tool gives the response', async () => {
    const { task, chat } = await shop.play([quote(10)], [quote(20)], [order]);
    expect(roundOf(task).requests).toMatchObject([
      { kind: 'form', key: 'order', prompt: 'Which city?' },
    ]);
    expect(await refusal(shop.reply(task, 'P'))).toMatchObject({ code: -32602 });

    const gate = await shop.reply(task, 'Pune');
    const args = { item: 'lamp', price: 20, city: 'Pune' };
    expect(roundOf(gate)).toMatchObject({
      roundId: 'rnd_2',
      requests: [{ kind: 'approval', args }],
    });
    const repriced = { order: { action: 'edit', args: { item: 'lamp', price: 1 } } };
    expect((await refusal(shop.respond(gate, repriced))).message).toContain('must leave out price');

    const done = await shop.respond(gate, { order: { action: 'edit', args: { item: 'desk' } } });
    expect(done.artifacts[0].parts).toEqual([
      { data: { ordered: { ...args, item: 'desk' } }, mediaType: 'application/json' },
    ]);
    expect(chat.requests).toHaveLength(3);
  });

  test('are never missing or stale', async () => {
    const { task, results } = await shop.play([order], [quote(10)], [quote(20), order]);
    expect(stateOf(task)).toBe('COMPLETED');
    const waitForIt = { isError: true, text: expect.stringContaining('needs the result of quote') };
    expect(results()).toMatchObject([waitForIt, { text: '10' }, { text: '20' }, waitForIt]);
  });
});

describe('a final tool', () => {
  const sumUp = (text: string) => call('sum_up', { text });

  test.each([
    ['a rejection', [pay(10), sumUp('Paid.')], 'no'],
    ['an answer', [sumUp('Guessed.'), question('Which?')], 'That one.'],
  ])('does not end the task over %s that the model has not read', async (_what, calls, answer) => {
    const { task, results } = await shop.play(calls);
    expect(textOf(await shop.reply(task, answer))).toBe('Done.');
    expect(results()).toContainEqual({
      tool: 'sum_up',
      isError: true,
      text: expect.stringContaining('first read the results of the other calls'),
    });
  });

  test('ends it beside a call that succeeds', async () => {
    const { task } = await shop.play([pay(10), sumUp('Paid.')]);
    expect((await shop.reply(task, 'yes')).artifacts[0].parts[0].data).toEqual({ text: 'Paid.' });
  });

  test('never gives a response that was cut', async () => {
    const { task, results } = await shop.play([sumUp('x'.repeat(100_000))]);
    expect(textOf(task)).toBe('Done.');
    expect(results()[0].text).toContain('was cut');
  });
});
