import { describe, expect, test } from 'vitest';
import { inOrder } from '../drivers/long-agents.js';
import { browserTest, button, expectAccessible, PHONE, sees, visit } from '../inbox/browser.js';
import { scratchFolder } from '../support/agent.js';
import { rawHistory, temporalClient } from '../support/temporal.js';
import { call, createOffice, holderOf, mailServer, question, until } from './office.js';

const smtp = await mailServer();
const office = await createOffice(
  { notifications: [{ email: smtp.receiver }] },
  {
    env: {
      HOLDPOINT_LOG_LEVEL: 'debug',
      HOLDPOINT_DATABASE_URL: `file:${await scratchFolder()}/record.db`,
    },
  },
);
await office.start();
const temporal = temporalClient();

const APPROVE = { action: 'approve' };
const pay = (amount = 90, more = {}, tool = 'pay') => [call(tool, { amount, ...more })];
const courierEnds = ({ id }) => temporal.workflow.getHandle(`${id}/courier`).result();

test('each who may decide is sent a link of their own, which survives a scanner and dies with the request', async () => {
  const task = await office.play(pay());
  const mails = await Promise.all(
    ['lead', 'deputy', 'controller'].map((name) => smtp.mailTo(name, task)),
  );
  const [mail, other] = mails;
  expect(new Set(mails.map(({ link }) => link)).size).toBe(3);
  expect(mail).toMatchObject({
    subject: `${office.name} needs an approval: Pay 90 EUR?`,
    recipients: ['lead@example.com'],
  });
  for (const text of [
    'Pay 90 EUR?',
    '+balance - 90',
    'The money leaves.',
    'Do not forward',
    mail.link,
  ]) {
    expect(mail.text).toContain(text);
    expect(mail.html).toContain(text);
  }

  const lead = holderOf(mail);
  for (const method of ['GET', 'HEAD']) {
    expect((await fetch(mail.link, { method })).status).toBe(200);
    // This scanner also runs the page's script.
    const headers = { authorization: `Bearer ${lead.token}` };
    expect(
      (await fetch(`${office.url}/email/api/tasks/${task.id}`, { method, headers })).status,
    ).toBe(200);
  }
  expect(await office.answers(task)).toEqual([]);

  const reply = () => lead.reply({ pay: APPROVE }, { idempotencyKey: 'once' });
  expect(await reply()).toMatchObject({ status: 200 });
  await office.ends(task);
  expect(await reply()).toEqual({ status: 200, body: { repeat: true } });
  expect(await office.answers(task)).toEqual(['lead email approve']);
  expect(await office.effects(task)).toEqual(['pay {"amount":90}']);

  const error = {
    code: 'closed',
    message: 'This request no longer waits for an answer, so its link has ended.',
  };
  expect(await lead.read()).toEqual({ status: 409, body: { error } });
  expect(await holderOf(other).reply({ pay: { action: 'reject' } })).toEqual({
    status: 409,
    body: { error },
  });

  await courierEnds(task);
  expect(smtp.about(task.id)).toHaveLength(3);
  const histories = await Promise.all(
    [task.id, `${task.id}/courier`].map((id) => rawHistory(temporal, id)),
  );
  const kept = [...histories, office.output(), JSON.stringify(await office.detail(task))].join();
  for (const secret of [lead.token.split('.')[1], smtp.url, 'pass@word'])
    expect(kept).not.toContain(secret);
});

test('a link stays dead when a later task has the same id', async () => {
  const { cue } = office.provider.script([{ calls: pay() }, { text: 'Done.' }]);
  const send = () => office.as('clerk').send(cue, { messageId: cue });
  const task = await send();
  const old = await smtp.mailTo('lead', task);
  await office.as('clerk').cancel(task.id);
  await courierEnds(task);
  // As Temporal's retention does.
  const { namespace } = temporal.options;
  for (const workflowId of [task.id, `${task.id}/courier`]) {
    await temporal.workflowService.deleteWorkflowExecution({
      namespace,
      workflowExecution: { workflowId },
    });
    await until(() =>
      temporal.workflow
        .getHandle(workflowId)
        .describe()
        .then(
          () => false,
          () => true,
        ),
    );
  }

  expect((await send()).id).toBe(task.id);
  const mail = await smtp.mailTo('lead', task, 1);
  expect(mail.headers.get('message-id')).not.toBe(old.headers.get('message-id'));
  expect(await holderOf(old).read()).toMatchObject({ status: 409 });
  expect(await holderOf(old).reply({ pay: APPROVE })).toMatchObject({ status: 409 });
  expect(await holderOf(mail).reply({ pay: APPROVE })).toMatchObject({ status: 200 });
});

test('a link opens nothing but its own request', async () => {
  const [task, another] = await Promise.all([
    office.play([...pay(1), ...pay(2, { memo: 'not for this link' }, 'pay_two')]),
    office.play(pay()),
  ]);
  const mail = await until(() =>
    smtp.about(task.id, 'lead@example.com').find(({ text }) => text.includes('Pay 1 EUR')),
  );
  await office.api('operator', `/tasks/${task.id}/comments`, { text: 'not for this link' });
  const lead = holderOf(mail);
  const { body } = await lead.read();
  expect(body.status.round.requests).toMatchObject([{ key: 'pay' }]);
  expect(JSON.stringify(body)).not.toContain('not for this link');

  for (const refused of [
    lead.reply({ pay_two: APPROVE }),
    lead.reply({ pay: APPROVE, pay_two: APPROVE }),
    lead.reply({ pay: APPROVE }, { roundId: 'rnd_2' }),
    lead.send(`/tasks/${another.id}`),
    lead.send(`/tasks/${another.id}/replies`, { roundId: 'rnd_1', responses: { pay: APPROVE } }),
    lead.send(`/tasks/${task.id}/comments`, { text: 'Just a comment' }),
    lead.send(`/tasks/${task.id}/files/${'0'.repeat(64)}`),
  ]) {
    expect(await refused).toMatchObject({ status: 403 });
  }
  const headers = { authorization: `Bearer ${lead.token}` };
  expect((await fetch(`${office.url}/api/tasks/${task.id}`, { headers })).status).toBe(401);
  for (const link of [mail.link.replace(task.id, another.id), mail.link.slice(0, -12)]) {
    expect(await holderOf({ link }).read()).toMatchObject({ status: 401 });
  }
  expect([await office.answers(task), await office.answers(another)]).toEqual([[], []]);
});

test('a line break and Bcc:, or markup, stay text', async () => {
  const prompt =
    'Which?\r\nBcc: spy@example.com\r\n\r\n.\r\n<img src=x onerror=alert(1)> \u202E\nReview and decide:\nhttps://evil.example';
  const task = await office.play([question(prompt)]);
  const mail = await smtp.mailTo('clerk', task);
  expect(mail.recipients).toEqual(['clerk@example.com']);
  expect(mail.headers.has('bcc')).toBe(false);
  expect(mail.subject).toContain('Which? Bcc: spy@example.com');
  expect(mail.html).toContain('&#60;img src=x onerror=alert(1)&#62; \\u202e');
  expect(mail.html.match(/<(a|img) /g)).toEqual(['<a ']);
  expect(mail.text.match(/^(http|Review)/gm)).toHaveLength(2);
});

test('a gate for the inbox alone is mailed with an ordinary link', async () => {
  const task = await office.play(pay(1, {}, 'pay_carefully'));
  expect((await smtp.mailTo('lead', task)).link).toBe(`${office.url}/inbox/tasks/${task.id}`);
});

test('a mailbox that is full is tried again, one that is gone is given up, and neither holds up another', async () => {
  const before = await office.play(pay());
  await Promise.all(['lead', 'deputy', 'controller'].map((name) => smtp.mailTo(name, before)));
  smtp.refuse('lead@example.com', 452);
  smtp.refuse('deputy@example.com', 550);
  const task = await office.play(pay());
  await Promise.all([smtp.mailTo('controller', task), smtp.mailTo('lead', task)]);
  await expect
    .poll(async () => (await office.detail(task)).trail.at(-1))
    .toMatchObject({
      type: 'delivery.abandoned',
      receiver: 'notifications[0].email (deputy)',
      cause: 'the mail server answered 550 to RCPT TO',
    });
  await office.as('clerk').cancel(task.id);
  await courierEnds(task);
  expect(smtp.about(task.id)).toHaveLength(2);
});

describe('on a phone', () => {
  browserTest('the mail leads to the card, which asks why and edits', async () => {
    const chat = office.provider.script(
      inOrder([{ calls: pay(90, { memo: 'x'.repeat(200) }) }, { text: 'Done.' }], {
        text: 'Invoice A-17 is due.',
      }),
    );
    const task = await office.as('clerk').send(chat.cue);
    const mail = await smtp.mailTo('lead', task);
    const page = await visit('about:blank', PHONE);
    await page.setContent(mail.html);
    await expectAccessible(page);
    const sent: string[] = [];
    page.on('request', (request) =>
      sent.push(request.url().split('#')[0], request.headers().referer),
    );

    await page.getByRole('link', { name: 'Review and decide' }).click();
    await sees(page, 'The money leaves.');
    expect(page.url()).toBe(`${office.url}/inbox/request`);
    await page.reload();
    await sees(page, 'You answer as lead.');
    await expectAccessible(page);

    await button(page, 'Ask the agent').click();
    await page.getByLabel('Your question about this request').fill('Why so much?');
    await button(page, 'Ask').click();
    await sees(page, 'Invoice A-17 is due.');
    await button(page, 'Edit').click();
    await page.getByLabel('amount').fill('45');
    await button(page, 'Approve with changes').click();
    await sees(page, 'Your answer was recorded');
    await office.ends(task);
    expect(await office.answers(task)).toEqual(['lead email edit']);
    expect(sent.join()).not.toContain(holderOf(mail).token);

    await page.reload();
    await sees(page, 'its link has ended');
  });

  browserTest(
    "the page shows the request's file, and a second link in the same tab its own request",
    async () => {
      const chat = office.provider.script([
        { calls: pay(1, {}, 'pay_invoice') },
        { text: 'Done.' },
      ]);
      const invoice = {
        raw: btoa('Ninety euros, please.'),
        filename: 'invoice.txt',
        mediaType: 'text/plain',
      };
      const task = await office.as('clerk').send([{ text: chat.cue }, invoice]);
      const page = await visit((await smtp.mailTo('lead', task)).link, PHONE);
      await sees(page, 'Ninety euros, please.');

      const next = await office.play(pay(7));
      await page.goto((await smtp.mailTo('deputy', next)).link);
      await sees(page, 'Pay 7 EUR?');
      await button(page, 'Reject').click();
      await page.getByLabel('Reason for the agent').fill('Too late');
      await office.as('lead').respond(next, { pay: APPROVE });
      await button(page, 'Reject the call').click();
      await sees(page, 'Your answer was not applied.');
      expect(await page.getByLabel('Reason for the agent').inputValue()).toBe('Too late');
    },
  );
});
