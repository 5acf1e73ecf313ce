import { expect } from 'vitest';
import { call, question, REJECT } from '../rounds/shop.js';
import { stateOf } from '../support/a2a.js';
import { gate } from '../support/gate.js';
import { startInboxAgent } from './agent.js';
import { browserTest, button, expectAccessible, sees, visit } from './browser.js';

const PHONE = { viewport: { width: 360, height: 740 } };

const shop = await startInboxAgent();

async function open(turns: object[][], options = {}) {
  const played = await shop.play(...turns);
  return { ...played, page: await visit(shop.linkTo(played.task), options) };
}

const cardOf = (page, prompt: string) => page.getByRole('article', { name: prompt });

browserTest(
  'each kind of request is answered on a phone, and each answer reaches its call',
  async () => {
    const url = 'https://bank.example.com@pay.example.net/1';
    const calls = [
      question('Which region?'),
      call('unlock'),
      call('visit', { url }),
      call('pay', { amount: 10 }),
    ];
    const { task, page, results } = await open([calls], PHONE);

    const approval = cardOf(page, 'Pay 10 EUR?');
    for (const text of [
      '+balance - 10',
      'The money leaves.',
      'The money stays.',
      'keeps waiting',
    ]) {
      await sees(approval, text);
    }
    await button(page, 'Submit').click();
    await sees(page, 'Required.');
    await expectAccessible(page);

    const code = page.getByLabel('One-time code?');
    expect(await code.getAttribute('type')).toBe('password');
    await code.fill('012345');
    await page.getByLabel('Your answer').fill('eu-west');
    await button(approval, 'Approve').click();
    await sees(page, 'operator approved pay.');
    await button(page, 'Submit').click();
    await sees(page, 'operator filled in');
    await button(page, 'Send answer').click();

    const link = cardOf(page, 'Confirm there.');
    expect(await link.locator('strong').innerText()).toBe('pay.example.net');
    await button(link, 'Confirm').click();
    await sees(page, 'Completed');
    expect(results().map(({ text }) => text)).toEqual([
      'eu-west',
      'unlock done',
      'accept',
      'pay done',
    ]);
    expect(await shop.effects(task)).toEqual([
      'unlock {"code":"012345","doors":2}',
      'pay {"amount":10,"currency":"EUR"}',
    ]);
    await page.reload();
    await sees(page, 'unlock done');
    expect(await page.content()).not.toContain('012345');
  },
);

browserTest('an edit is validated in place, and changes only what was touched', async () => {
  const args = {
    size: 3,
    label: '',
    code: '007',
    script: 'a\r\nb',
    owner: null,
    tags: ['a', 'b'],
    env: { A: '1' },
    anything: [1, { a: null }],
    undeclared: true,
  };
  const { task, page } = await open([[call('configure', args)]]);
  await button(page, 'Edit').click();
  const size = page.getByLabel('size', { exact: true });
  await size.fill('0');
  await sees(page, 'Must be at least 1.');
  await button(page, 'Approve with changes').click();
  await expectAccessible(page);

  await size.fill('');
  await size.pressSequentially('12\n');
  await button(page, 'Remove item 1').click();
  await page.getByLabel('Kind of owner').selectOption({ label: 'Text' });
  await page.getByRole('textbox', { name: 'owner' }).fill('sre');
  await page.getByRole('checkbox', { name: 'us' }).check();
  const changes = page.getByRole('region', { name: 'Your changes' });
  expect(await changes.locator('ins').allInnerTexts()).toEqual(['12', 'sre', '["b"]', '["us"]']);
  expect(stateOf(await shop.get(task.id))).toBe('INPUT_REQUIRED');

  await button(page, 'Approve with changes').click();
  await sees(page, 'Completed');
  const [effect] = await shop.effects(task);
  const edited = { ...args, size: 12, owner: 'sre', tags: ['b'], zones: ['us'] };
  expect(JSON.parse(effect.replace('configure ', ''))).toEqual(edited);
});

browserTest(
  'an edit leaves out fixed arguments, and one that the tool refuses can be mended',
  async () => {
    const turns = [
      [call('quote', { price: 5 })],
      [call('pay', { amount: 10 }), call('order', { item: 'pen' })],
    ];
    const { task, page } = await open(turns);
    const pay = cardOf(page, 'Pay 10 EUR?');
    await button(pay, 'Edit').click();
    await pay.getByLabel('amount').fill('13');
    await button(pay, 'Approve with changes').click();
    await sees(pay, 'Never 13');
    await pay.getByLabel('amount').fill('4.50');
    await button(pay, 'Approve with changes').click();
    await cardOf(page, 'Which city?').getByRole('textbox').fill('Pune');
    await button(page, 'Submit').click();

    const order = cardOf(page, 'Run order?');
    await button(order, 'Edit').click();
    await button(order, 'Edit as JSON').click();
    const json = order.getByLabel('All fields, as JSON');
    expect(JSON.parse(await json.inputValue())).toEqual({ item: 'pen' });
    await json.fill('{"item": "ink"}');
    await json.fill('{"item": "paper');
    await button(order, 'Approve with changes').click();
    await json.fill('{"item": "paper"}');
    await button(order, 'Approve with changes').click();
    await sees(page, 'Completed');
    expect(await shop.effects(task)).toEqual([
      'pay {"amount":4.5,"currency":"EUR"}',
      'order {"item":"paper","price":5,"city":"Pune"}',
    ]);
  },
);

browserTest('the loser of a race is told who won, and keeps what was typed', async () => {
  const { task, page: winner } = await open([[call('pay', { amount: 10 })]]);
  const loser = await visit(shop.linkTo(task));
  const sent = gate();
  const beaten = gate();
  await loser.route('**/replies', async (route) => {
    sent.open();
    await beaten.opened;
    await route.continue();
  });
  await button(loser, 'Reject').click();
  await loser.keyboard.type('Too much.');
  await loser.keyboard.press('Control+Enter');
  await sent.opened;

  await button(winner, 'Approve').click();
  await sees(winner, 'Completed');
  beaten.open();
  const notice = loser.getByRole('alert');
  await sees(notice, 'operator approved pay.');
  await sees(notice, 'Your answer was not applied.');
  expect(await loser.getByLabel('Reason').inputValue()).toBe('Too much.');
  expect(await shop.effects(task)).toHaveLength(1);
  await expectAccessible(loser);
});

browserTest(
  'a request that replaces another gets no click that was meant for the old one',
  async () => {
    const { task, page } = await open([
      [call('pay', { amount: 10 })],
      [call('pay', { amount: 900 })],
    ]);
    await sees(page, 'tokens in');
    await page.evaluate(() => document.fonts.ready);
    const target = await button(page, 'Approve').boundingBox();
    await page.evaluate(() => {
      new MutationObserver(() => {
        const fresh = document.querySelectorAll('article')[1]?.querySelector('button');
        if (fresh) window.bornDisabled ??= fresh.matches(':disabled');
      }).observe(document.body, { childList: true, subtree: true });
    });
    await shop.respond(task, { pay: REJECT });
    await sees(page, 'Another request is waiting');
    const approveNew = button(cardOf(page, 'Pay 900 EUR?'), 'Approve');
    await expect.poll(() => approveNew.isEnabled()).toBe(true);
    expect(await page.evaluate(() => window.bornDisabled)).toBe(true);
    expect(await button(cardOf(page, 'Pay 10 EUR?'), 'Approve').boundingBox()).toEqual(target);

    const replies = [];
    page.on(
      'request',
      (request) => request.method() === 'POST' && replies.push(request.postDataJSON()),
    );
    await page.mouse.click(target.x + 5, target.y + 5);
    await button(cardOf(page, 'Pay 900 EUR?'), 'Reject').click();
    await button(page, 'Reject the call').click();
    await sees(page, 'Completed');
    expect(replies).toEqual([
      { roundId: 'rnd_2', responses: { pay: REJECT }, idempotencyKey: expect.any(String) },
    ]);
    expect(await shop.effects(task)).toEqual([]);
  },
);

browserTest('an answer whose fate is unknown is sent again under the same key', async () => {
  const { task, page } = await open([[call('pay', { amount: 10 })]]);
  const keys = [];
  await page.route('**/replies', (route) => {
    keys.push(route.request().postDataJSON().idempotencyKey);
    return keys.length === 1 ? route.abort() : route.continue();
  });
  await button(page, 'Approve').click();
  await sees(page, 'may not have arrived');
  await button(page, 'Approve').click();
  await sees(page, 'Completed');
  expect(keys).toEqual([keys[0], keys[0]]);
  expect(await shop.effects(task)).toHaveLength(1);
});

browserTest('a request that expires says so, and can no longer be approved', async () => {
  const { page } = await open([[question('Ready?')], [call('soon')]]);
  await page.getByLabel('Your answer').fill('Yes');
  await button(page, 'Send answer').click();
  await sees(page, 'This request has expired.');
  await sees(page, 'It counts as rejected');
  expect(await button(page, 'Approve').isDisabled()).toBe(true);
});

browserTest('markup stays text, and invisible characters are shown', async () => {
  const text = [
    '<img src=x onerror="document.title=1"><script>document.title=1</script>',
    '![pixel](/pixel.png) [run](javascript:alert(1)) [docs](https://other.example.com/)',
    '**pay** \u202egnp.exe &#x200b; \u001b[31m',
  ].join('\n\n');
  const calls = [call('publish', { text }), question(text)];
  const { page } = await open([calls]);
  const card = cardOf(page, 'Publish');
  await sees(card, '[Image: pixel, /pixel.png]');
  await sees(page, 'tokens in');
  await sees(card.locator('.markdown'), '<script>document.title=1</script>');
  expect(await page.locator('#root img, #root script').count()).toBe(0);
  expect(await card.locator('a').evaluateAll((links) => links.map((a) => a.href))).toEqual([
    'https://other.example.com/',
  ]);
  await sees(card, '(other.example.com)');
  expect(await card.locator('.values mark').allInnerTexts()).toEqual(['U+202E', 'U+001B']);
  expect(await card.locator('.markdown mark').allInnerTexts()).toContain('U+200B');
  expect(await page.locator('body').textContent()).not.toMatch(/[\u202e\u200b]/);
  expect(await card.locator('footer button').allInnerTexts()).toEqual(['Approve', 'Reject']);
});
