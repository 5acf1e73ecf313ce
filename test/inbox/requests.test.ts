import { expect } from 'vitest';
import { APPROVE, call, question, REJECT } from '../rounds/shop.js';
import { stateOf } from '../support/a2a.js';
import { gate } from '../support/gate.js';
import { startInboxAgent } from './agent.js';
import {
  browserTest,
  button,
  composeKanji,
  expectAccessible,
  press,
  sees,
  visit,
} from './browser.js';

const PHONE = { viewport: { width: 360, height: 740 } };

const shop = await startInboxAgent();

async function open(turns: object[][], options = {}) {
  const played = await shop.play(...turns);
  return { ...played, page: await visit(shop.linkTo(played.task), options) };
}

const fieldOf = (within, name: string) => within.getByLabel(new RegExp(`^${name}( ·.*)?$`)).last();
const problemsOn = (page) => page.locator('.problem').allInnerTexts();
const hasFocus = (element) => element.evaluate((each) => each === document.activeElement);
const survey = (properties: object, required: string[] = []) =>
  call('survey', { schema: { type: 'object', properties, required } });

/** Presses a button by keyboard, and gives the arguments that the task's one tool then ran with. */
async function ranAfter(name: string, { page, task }) {
  await button(page, name).press('Enter');
  await sees(page, 'Completed');
  const [effect] = await shop.effects(task);
  return JSON.parse(effect.replace(/^\w+ /, ''));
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
    await sees(page.getByRole('status'), 'operator approved pay.');
    await button(page, 'Submit').click();
    await sees(page.getByRole('status'), 'operator filled in');
    await button(page, 'Send answer').click();

    await sees(page.getByRole('status'), 'operator answered');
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
    await pay.waitFor({ state: 'detached' });
    await cardOf(page, 'Which city?').getByRole('textbox').fill('Pune');
    await button(page, 'Submit').click();

    await cardOf(page, 'Which city?').waitFor({ state: 'detached' });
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
  expect(await card.locator('footer button').allInnerTexts()).toEqual([
    'Approve',
    'Reject',
    'Add a note',
    'Ask the agent',
  ]);
});

browserTest('keys pressed in the middle of every kind of field are what runs', async () => {
  const args = {
    city: 'Bonn',
    price: 120.5,
    rooms: 1050,
    currency: 'USD',
    letter: 'Dear\r\nguest\nbye\r\n',
    email: 'desk@example.com',
    day: '2030-04-30',
    opens: '09:30:00+05:30',
    arrives: '2030-01-02T03:04:05.678-08:00',
    floor: 7,
    deposit: 50,
    board: 'ro',
    pets: false,
    guests: [{ name: 'guest-a' }, { name: 'guest-c' }],
    spot: [50.7, 7.1],
    labels: { tier: 'gold' },
    payment: { kind: 'card', holder: 'finance' },
    extra: [1, 3],
  };
  const played = await open([[call('book', args)]], { timezoneId: 'Asia/Tokyo' });
  const { page } = played;
  await button(page, 'Edit').press('Enter');
  const keys = {
    city: '{Home}Alt',
    price: '{End}{ArrowLeft}{ArrowLeft}{Backspace}5',
    rooms: '{Home}{Delete}2',
    currency: '{Control+a}{Delete}',
    letter: '{Control+Home}{End},{Enter}dear{ArrowDown}{Home}my ',
    email: '{Home}front-',
    day: '{Tab}15',
    opens: '{Tab}45',
    arrives: '{Tab}09',
    floor: '{End}{Backspace}8',
    'Kind of deposit': 'No',
    board: '{ArrowDown}',
    pets: 'Y',
    name: '{End}{ArrowLeft}b-',
    'Item 1': '{Home}-',
    tier: '{Home}rose ',
    'Name of tier': '{Home}my_',
    'Kind of payment': '{ArrowDown}',
    iban: 'DE2{ArrowLeft}0',
    extra: '{Control+Home}{ArrowDown}{End}2,',
  };
  for (const [name, pressed] of Object.entries(keys)) await press(fieldOf(page, name), pressed);
  await sees(page, 'In the time zone UTC-08:00.');
  await sees(page, 'Left empty, it is EUR');
  await expectAccessible(page);

  const edited = {
    city: 'AltBonn',
    price: 125.5,
    rooms: 2050,
    currency: 'EUR',
    letter: 'Dear,\r\ndear\r\nmy guest\nbye\r\n',
    email: 'front-desk@example.com',
    day: '2030-04-15',
    opens: '09:45:00+05:30',
    arrives: '2030-01-09T03:04:05.678-08:00',
    floor: 8,
    deposit: null,
    board: 'bb',
    pets: true,
    guests: [{ name: 'guest-a' }, { name: 'guest-b-c' }],
    spot: [-50.7, 7.1],
    labels: { my_tier: 'rose gold' },
    payment: { kind: 'bank', holder: 'finance', iban: 'DE02' },
    extra: [1, 2, 3],
  };
  const listed = await page.locator('.changes ins').allTextContents();
  expect(listed).toEqual([
    ...Object.values({ ...edited, letter: `"${edited.letter}"` })
      .slice(0, 13)
      .map(String),
    ...['guest-b-c', '-50.7', 'not set', 'rose gold', 'bank', 'DE02', '[1,2,3]'],
  ]);
  expect(await ranAfter('Approve with changes', played)).toEqual(edited);
});

browserTest('undo and an input method work in every box that takes text', async () => {
  const args = { city: 'Bonn', price: 10, letter: 'a\r\nb', extra: 'x' };
  const { task, page, results } = await open([[call('book', args), question('Which?')]]);
  await button(page, 'Edit').click();
  await press(fieldOf(page, 'price'), '{Home}9{Control+z}');
  for (const name of ['city', 'letter', 'extra', 'Your answer']) {
    await press(fieldOf(page, name), '{Control+Home}{ArrowRight}!{Control+z}');
    await composeKanji(page);
  }
  await button(page, 'Approve with changes').click();
  await cardOf(page, 'Run book').waitFor({ state: 'detached' });
  await button(page, 'Send answer').click();
  await sees(page, 'Completed');
  const edited = { city: 'B漢onn', price: 10, letter: 'a漢\r\nb', extra: '漢x', currency: 'EUR' };
  expect(await shop.effects(task)).toEqual([`book ${JSON.stringify(edited)}`]);
  expect(results()[1].text).toBe('漢');
});

browserTest(
  'a form takes dates, times and secrets as typed, and drops nothing in silence',
  async () => {
    const text = { type: 'string' };
    const group = (properties) => ({
      type: 'object',
      properties,
      required: Object.keys(properties),
    });
    const form = survey(
      {
        born: { ...text, format: 'date' },
        leaves: { ...text, format: 'date' },
        wakes: { ...text, format: 'time' },
        lands: { ...text, format: 'date-time' },
        order: { type: 'number' },
        login: group({ user: text, pin: { ...text, writeOnly: true } }),
        address: group({ street: text, zip: text }),
        limit: { type: ['number', 'null'] },
        tags: { type: 'array', items: text },
      },
      ['born', 'limit', 'tags'],
    );
    const played = await open([[form]], { ...PHONE, timezoneId: 'Asia/Kolkata' });
    const { page } = played;
    const field = (name: string) => fieldOf(page, name);
    await press(field('born'), '04311985');
    await press(field('leaves'), '04312030');
    await press(field('wakes'), '0730A');
    await press(field('lands'), '010220300304P');
    await press(field('order'), '12345678901234567890');
    await press(field('user'), 'on-call');
    await press(field('pin'), '3456{Home}12');
    await press(field('street'), 'x{Backspace}');
    await press(field('Kind of limit'), 'No');
    await button(page, 'Submit').press('Enter');
    expect(await problemsOn(page)).toEqual([
      'Enter a complete date that exists.',
      'Enter a complete date that exists.',
      'Has too many digits to be kept exactly.',
    ]);
    expect(await hasFocus(field('born'))).toBe(true);
    expect(await field('user').getAttribute('type')).toBe('text');
    expect(await field('pin').getAttribute('type')).toBe('password');
    await expectAccessible(page);

    await page.keyboard.type('12151985');
    await press(field('leaves'), '{Backspace}{Tab}{Backspace}{Tab}{Backspace}');
    await press(field('order'), '{Control+a} ');
    expect(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage]))).toBe(
      '[{},{}]',
    );
    expect(await ranAfter('Submit', played)).toEqual({
      born: '1985-12-15',
      wakes: '07:30:00+05:30',
      lands: '2030-01-02T15:04:00+05:30',
      login: { user: 'on-call', pin: '123456' },
      limit: null,
      tags: [],
    });
  },
);

browserTest('a refusal stands by its field, and a failed send keeps the focus', async () => {
  const played = await open([[call('rename', { user: { name: 'ro' }, slug: 'a' })]]);
  const { page } = played;
  const approve = button(page, 'Approve with changes');
  await button(page, 'Edit').press('Enter');
  await press(fieldOf(page, 'name'), '{End}ot');
  await page.route('**/replies', (route) => route.abort(), { times: 1 });
  await approve.press('Enter');
  await sees(page, 'may not have arrived');
  expect(await hasFocus(approve)).toBe(true);

  await page.keyboard.press('Enter');
  await sees(page.getByRole('article'), 'That name is reserved.');
  expect(await page.getByRole('article').getByText('reserved').count()).toBe(1);
  await expect.poll(() => hasFocus(fieldOf(page, 'name'))).toBe(true);
  await page.keyboard.type('s');
  expect(await problemsOn(page)).toEqual([]);
  expect(await ranAfter('Approve with changes', played)).toEqual({
    user: { name: 'roots' },
    slug: 'a',
  });
});

browserTest('typed text outlasts a suggestion, Back, another view and a lost race', async () => {
  const calls = [call('pay', { amount: 10 }), call('choose', { options: ['Red', 'Blue'] })];
  const { task, page } = await open([calls]);
  const drafts = [
    ['Reject', page.getByLabel('Reason'), 'Too much.'],
    ['Answer instead', page.getByLabel('in place of the result'), 'Paid by hand.'],
    ['Edit', page.getByLabel('amount'), '7'],
  ];
  for (const [name, field, text] of drafts) {
    await button(page, name).click();
    await press(field, name === 'Edit' ? `{Control+a}${text}` : text);
    await button(page, 'Back').click();
  }

  await page.getByRole('link', { name: 'New task' }).click();
  await press(page.getByLabel('What should'), 'A long brief');
  await page.goBack();
  await sees(page, 'Your edit is kept');
  await shop.respond(task, { pay: REJECT });
  await sees(page, 'This was answered elsewhere.');
  for (const [, field, text] of drafts) {
    expect([await field.isVisible(), await field.inputValue()]).toEqual([true, text]);
  }

  await press(page.getByLabel('Your answer'), 'If in stock:');
  await button(page, 'Red').click();
  await button(page, 'Blue').click();
  await page.reload();
  expect(await page.getByLabel('Your answer').inputValue()).toBe('If in stock: Blue');
  await page.getByRole('link', { name: 'New task' }).click();
  expect(await page.getByLabel('What should').inputValue()).toBe('A long brief');
});

browserTest('a quorum card that has closed no longer counts or waits', async () => {
  const { task, page } = await open([[call('countersign')]]);
  await button(page, 'Approve').waitFor();
  await shop.respond(task, { countersign: APPROVE });
  await sees(page, '1 of 2 approvals');
  await sees(page, 'It waits for the others.');
  await shop.respond(task, { countersign: REJECT });
  await sees(page, 'Approved by operator. It closed without the 2 approvals that it needed.');
  expect(await page.getByRole('article').innerText()).not.toMatch(/1 of 2|waits for the others/);
});

browserTest('a secret of several lines is pasted whole, and stays masked', async () => {
  const form = survey({ key: { type: 'string', writeOnly: true } });
  const played = await open([[form]], { permissions: ['clipboard-write'] });
  const key = fieldOf(played.page, 'key');
  await key.focus();
  await played.page.evaluate(() => navigator.clipboard.writeText('made\nup'));
  await press(key, '<>{ArrowLeft}{Control+v}!');
  expect(await key.evaluate((each) => getComputedStyle(each).webkitTextSecurity)).toBe('disc');
  expect(await ranAfter('Submit', played)).toEqual({ key: '<made\nup>!' });
});

browserTest('an edit that leads to a new approval says why', async () => {
  const played = await open([[call('rename', { user: { name: 'a' }, slug: 'a' })]]);
  const { task, page } = played;
  await button(page, 'Edit').click();
  await press(fieldOf(page, 'slug'), '{Home}B');
  await button(page, 'Approve with changes').click();
  await sees(page.getByRole('status'), 'operator edited rename');
  await sees(page.getByRole('alert'), 'This needs a new approval.');
  const { status } = await (await fetch(`${shop.url}/api/tasks/${task.id}`)).json();
  await sees(page.getByRole('alert'), status.round.requests[0].askedAgain);
  await button(page, 'Approve').click();
  await sees(page, 'Completed');
  expect(await shop.effects(task)).toEqual(['rename {"user":{"name":"a"},"slug":"ba"}']);
});
