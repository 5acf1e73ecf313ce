import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { browserTest, button, sees, visitAs } from '../inbox/browser.js';
import { gate } from '../support/gate.js';
import { bearer, startIdentityProvider } from '../support/identity-provider.js';
import {
  CREDENTIALS,
  call,
  createOffice,
  holderOf,
  mailServer,
  slackWorkspace,
  tokenOf,
  until,
} from './office.js';

const APPROVE = { action: 'approve' };

browserTest(
  'a quorum of three is met in Slack, by email and in the inbox, across a restart',
  async () => {
    const [slack, smtp] = await Promise.all([slackWorkspace(), mailServer()]);
    const office = await createOffice(
      {
        notifications: [
          { slack: { ...slack.overSocket, channel: slack.channel } },
          { email: smtp.receiver },
        ],
      },
      // The task also continues as new in between.
      { env: { HOLDPOINT_RUN_EVENTS: '30' } },
    );
    await office.start();
    const task = await office.play([call('pay_three', { amount: 900 })]);
    const [message, mail] = await Promise.all([slack.messageOf(task), smtp.mailTo('deputy', task)]);
    await until(slack.connections);
    await slack.click(message, 'Approve', 'U0LEAD');
    await slack.rewritten(message, '1 of 3, by lead');

    await office.restart();
    expect(await holderOf(mail, office.url).reply({ pay_three: APPROVE })).toMatchObject({
      status: 200,
    });
    await slack.rewritten(message, '2 of 3, by lead and deputy');
    expect(await office.effects(task)).toEqual([]);
    const page = await visitAs(tokenOf('controller'), `${office.url}/inbox/tasks/${task.id}`);
    await sees(page, '2 of 3 approvals');
    await button(page, 'Approve').click();
    await office.ends(task);
    await slack.rewritten(message, 'Approved by lead, deputy and controller.');
    expect(await office.effects(task)).toEqual(['pay_three {"amount":900}']);

    const remote = ['--url', office.url, '--token', tokenOf('operator')];
    const exported = await until(async () => {
      await office.command('export', '--out', 'trail.jsonl', ...remote);
      const text = await readFile(join(office.dir, 'trail.jsonl'), 'utf8');
      return text.includes('task.ended') && text;
    });
    const answers = exported.split('\n').filter((line) => line.includes('"input.answered"'));
    const who = (line: string) =>
      [/"actor":"(\w+)"/, /"channel":"(\w+)"/].map((field) => field.exec(line)[1]);
    expect(answers.map(who)).toEqual([
      ['lead', 'slack'],
      ['deputy', 'email'],
      ['controller', 'inbox'],
    ]);
    expect(await office.command('verify', 'trail.jsonl')).toMatchObject({ code: 0 });
  },
);

test('with a worker and a gateway apart: reminders, escalation, direct messages, sign-in, and a lost role', async () => {
  const [slack, smtp, provider] = await Promise.all([
    slackWorkspace(),
    mailServer(),
    startIdentityProvider(),
  ]);
  const network = (changes = {}) => {
    const { clerk, lead, deputy, controller, sre } = CREDENTIALS;
    const people = Object.entries({ clerk, lead, deputy, controller, sre }).map(
      ([name, person]) => [
        name,
        { ...person, oidc: name === 'lead' && 'subject-of-lead', ...changes[name] },
      ],
    );
    const credentials = { operator: CREDENTIALS.operator, ...Object.fromEntries(people) };
    return {
      public_url: 'https://agents.example.com',
      authentication: { credentials, oidc: provider.oidc },
    };
  };
  // biome-ignore lint/suspicious/noTemplateCurlyInString: the manifest's own syntax
  const [signing_secret, smtp_url] = ['${SIGNING_SECRET}', '${SMTP_URL}'];
  const app = { ...slack.overHttp, signing_secret };
  const office = await createOffice({
    network: network(),
    lifecycle: { remind_every_secs: 2, escalate: { after_secs: 3, roles: ['sre'] } },
    notifications: [
      { slack: { ...app, direct: true } },
      { slack: { ...app, channel: slack.channel }, events: ['task.ended'] },
      { email: { ...smtp.receiver, smtp_url } },
      { email: { ...smtp.receiver, smtp_url, link: 'sign-in' }, roles: ['sre'] },
    ],
  });
  // Each has only the secrets that it needs.
  async function start(role: 'worker' | 'gateway') {
    const own =
      role === 'worker' ? { SMTP_URL: smtp.url } : { SIGNING_SECRET: slack.signingSecret };
    Object.assign(office.env, { SMTP_URL: '', SIGNING_SECRET: '' }, own);
    const started = await office.start(role);
    if (role === 'gateway') slack.requestUrl = `${office.url}/slack/events`;
    return started;
  }
  /** A gateway checks no one until Slack has named its workspace, so this makes it slow. */
  function slowGateway() {
    const held = gate();
    slack.fail('auth.test', '', { until: held.opened });
    return held;
  }
  const worker = await start('worker');
  const slow = slowGateway();
  const gateway = await start('gateway');
  const task = await office.play([call('pay_three', { amount: 900 })]);
  const directTo = (user: string) =>
    until(() => slack.requestsOf(task.id).find(({ to }) => to === user));
  const threadOf = ({ ts }) =>
    slack.messages.filter(({ threadTs }) => threadTs === ts).map(({ reads }) => reads);

  const [toLead, toDeputy] = await Promise.all([directTo('U0LEAD'), directTo('U0DEPUTY')]);
  const opening = slack.open(toDeputy, 'Reject', 'U0DEPUTY');
  await until(() => slack.dialogs[0]?.reads.includes('Loading the request'));
  slow.open();
  const dialog = await opening;

  await expect.poll(() => threadOf(toDeputy)).toContain(`${office.name} still needs an approval.`);
  await expect
    .poll(() => threadOf(toDeputy))
    .toContain('Escalated: the role finance or sre may now decide this.');
  const [first, reminder] = await Promise.all(
    [0, 1].map((index) => smtp.mailTo('deputy', task, index)),
  );
  expect(reminder).toMatchObject({
    subject: `Reminder: ${first.subject}`,
    inReplyTo: first.messageId,
  });
  expect((await directTo('U0SRE')).buttons).toContain('Approve');
  await expect
    .poll(() => smtp.about(task.id, 'sre@example.com').map(({ link }) => link))
    .toContain(`https://agents.example.com/inbox/tasks/${task.id}`);

  const narrowed = await office.play([call('pay', { amount: 1 })]);
  const toController = () =>
    slack.requestsOf(narrowed.id).filter(({ to }) => to === 'U0CONTROLLER');
  const older = await until(() => toController()[0]);

  // With no worker the click is kept, and its person is told so.
  await worker.kill('SIGTERM');
  await slack.click(toLead, 'Approve', 'U0LEAD');
  expect((await slack.toldTo('U0LEAD', task)).reads).toContain(
    'Your answer is saved, and not yet applied.',
  );

  await gateway.kill('SIGTERM');
  const approval = { only: ['pay'], channels: ['inbox'] };
  await office.redeploy({
    network: network({ deputy: { roles: [] } }),
    artifacts: [{ name: 'shop', runtime: 'tool', source: './shop.mjs', approval }],
  });
  await start('worker');
  const slowAgain = slowGateway();
  await start('gateway');
  expect(await slack.submit(dialog, { 'Reason for the agent': 'Too much' })).toEqual({});
  slowAgain.open();
  expect((await slack.toldTo('U0DEPUTY', task)).reads).toMatch(
    /not accepted.*no role that may decide this.*You wrote:\nToo much/s,
  );
  await slack.click(toDeputy, 'Approve', 'U0DEPUTY');
  const deputy = holderOf(first, office.url);
  expect([await deputy.read(), await deputy.reply({ pay_three: APPROVE })]).toMatchObject([
    { status: 403 },
    { status: 403 },
  ]);

  // The deploy has also narrowed a gate, which an older message does not get round.
  await slack.click(older, 'Approve', 'U0CONTROLLER');
  expect((await until(() => toController()[1])).reads).toContain('only in the inbox');
  expect(await office.effects(narrowed)).toEqual([]);

  // The one person, in Slack, signed in, by token and by email.
  await slack.rewritten(toLead, '1 of 3, by lead (lead@example.com)');
  const signedIn = office.with(
    bearer(await provider.sign({ sub: 'subject-of-lead', groups: ['finance'] })),
  );
  for (const lead of [signedIn, office.as('lead')]) {
    await expect(lead.respond(task, { pay_three: APPROVE })).rejects.toThrow(
      'has already approved',
    );
  }
  const byMail = await holderOf(await smtp.mailTo('lead', task), office.url).reply({
    pay_three: APPROVE,
  });
  expect(byMail.body.error.message).toContain('has already approved');
  expect(await office.answers(task)).toEqual(['oidc:subject-of-lead slack approve']);

  await slack.submit(await slack.open(await directTo('U0SRE'), 'Reject', 'U0SRE'));
  await office.ends(task);
  await Promise.all(
    [toLead, toDeputy].map((message) => slack.rewritten(message, 'Rejected by sre')),
  );
  const inChannel = () =>
    slack.messages.filter(({ channel }) => channel === slack.channel).map(({ text }) => text);
  await expect.poll(inChannel).toEqual([expect.stringContaining('ended: completed')]);
  expect(slack.messages.filter(({ to }) => to === 'U0CLERK')).toEqual([]);
});
