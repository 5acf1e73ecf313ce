import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { call, createOffice, holderOf, mailServer, slackWorkspace, until } from './office.js';

test("a sub-agent's request is sent once, by the task that asks it", async () => {
  const [slack, smtp] = await Promise.all([slackWorkspace(), mailServer()]);
  const name = `billing-${Date.now()}`;
  const driver = 'holdpoint/driver-scripted';
  const billing = {
    name,
    artifacts: [
      { name: driver, runtime: 'driver' },
      { name: 'shop', runtime: 'tool', source: '../shop.mjs' },
    ],
    inference: { driver: { artifact: driver, config: { script: './script.yaml' } } },
  };
  const office = await createOffice(
    {
      agents: ['./billing'],
      artifacts: [{ name: 'billing', runtime: 'tool', agent: name }],
      notifications: [
        { slack: { ...slack.overSocket, channel: slack.channel } },
        { email: smtp.receiver },
      ],
    },
    {
      files: {
        'billing/murmur.yaml': stringify(billing),
        'billing/script.yaml': stringify({
          turns: [{ calls: [call('pay_two', { amount: 9 })] }, { text: 'Paid.' }],
        }),
      },
    },
  );
  await office.start();
  const task = await office.play([call('billing', { message: 'Pay it.' })]);
  const [{ from }] = (await office.detail(task)).status.round.requests;
  const child = { id: from.taskId };
  const message = await slack.messageOf(child);
  expect(message.reads).toContain(`${office.name} → ${name} needs an approval`);

  await until(slack.connections);
  await slack.click(message, 'Approve', 'U0LEAD');
  await holderOf(await smtp.mailTo('deputy', child)).reply({ pay_two: { action: 'approve' } });
  await office.ends(task);
  await slack.rewritten(message, 'Approved by lead and deputy.');
  expect(await office.answers(child)).toEqual(['lead slack approve', 'deputy email approve']);
  expect([slack.requestsOf(task.id), smtp.about(task.id)]).toEqual([[], []]);
});
