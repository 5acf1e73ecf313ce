import { describe, expect, test } from 'vitest';
import { APPROVE, call, question, startShop } from '../rounds/shop.js';
import { refusal, roundOf, stateOf } from '../support/a2a.js';
import { ask } from '../support/provider/index.js';
import { temporalClient } from '../support/temporal.js';
import { startReceiver, trailOf } from './receiver.js';

const receiver = await startReceiver();
const webhook = (path: string) => ({
  webhook: { url: receiver.at(path).url, secret: 'bWFkZS11cA==' },
});
const credentials = {
  operator: { token: 'operator-token-0123456789' },
  customer: { token: 'customer-token-0123456789' },
  manager: { token: 'manager-token-0123456789', roles: ['manager'] },
};
const shop = await startShop({
  manifest: {
    network: { authentication: { scheme: 'bearer', credentials } },
    lifecycle: { remind_every_secs: 1, escalate: { after_secs: 3, roles: ['manager'] } },
    notifications: [webhook('/a'), webhook('/b'), { ...webhook('/managers'), roles: ['manager'] }],
  },
});
const headers = Object.values(credentials).map(({ token }) => ({
  authorization: `Bearer ${token}`,
}));
const [operator, customer, manager] = headers.map(shop.with);
const temporal = temporalClient();

const playing = (...calls: object[]) => shop.provider.script([{ calls }, { text: 'Done.' }]).cue;
const types = (attempts) => attempts.map(({ body }) => body.type);
const reminders = (attempts) => attempts.filter(({ body }) => body.type === 'input.reminded');
const lengthOf = async (id: string) =>
  (await temporal.workflow.getHandle(id).describe()).historyLength;

describe('reminders', () => {
  test("add nothing to the task's history, and do not pile up behind a dead receiver", async () => {
    const cue = playing(question('Which?'));
    const [alive, dead] = [receiver.at('/a', cue), receiver.at('/b', cue)];
    dead.answer(() => 503);
    const task = await customer.send(cue);
    await alive.until('input.escalated');
    const count = () => reminders(alive.taken()).length;
    const more = async (n: number) => {
      const wanted = count() + n;
      await expect.poll(count).toBeGreaterThanOrEqual(wanted);
    };
    // The escalation's own events may still be on their way.
    await expect
      .poll(async () => {
        const length = await lengthOf(task.id);
        await more(3);
        return (await lengthOf(task.id)) - length;
      })
      .toBe(0);
    const sent = reminders(alive.taken());
    expect(new Set(sent.map(({ headers }) => headers['webhook-id'])).size).toBe(sent.length);
    expect(sent.at(-1).body.data.round).toEqual(roundOf(await customer.get(task.id)));

    const revivedAt = Date.now();
    dead.answer(() => 200);
    const caughtUp = await dead.until('input.reminded');
    expect(types(caughtUp).slice(0, 3)).toEqual([
      'task.started',
      'input.requested',
      'input.escalated',
    ]);
    expect(Date.parse(caughtUp[3].body.timestamp)).toBeGreaterThanOrEqual(revivedAt - 1000);

    await customer.reply(task, 'that');
    expect(types(await alive.until('task.ended')).slice(-2)).toEqual([
      'input.answered',
      'task.ended',
    ]);
  });

  test('the courier starts its history afresh, and a backlog crosses over in order', async () => {
    const rounds = Array.from({ length: 12 }, (_, n) => `rnd_${n + 1}`);
    const { cue } = shop.provider.script([...rounds.map(ask), { text: 'Done.' }]);
    const [alive, dead] = [receiver.at('/a', cue), receiver.at('/b', cue)];
    dead.answer(() => 503);
    let task = await customer.send(cue);
    await alive.until('input.requested');
    const courier = temporal.workflow.getHandle(`${task.id}/courier`);
    const { runId } = await courier.describe();
    for (const round of rounds) {
      await alive.until(`"${round}"`);
      task = await customer.reply(task, 'that');
    }
    await expect
      .poll(async () => {
        await courier.signal('nudge');
        return (await courier.describe()).runId;
      })
      .not.toBe(runId);
    dead.answer(() => 200);
    await courier.result();

    // An attempt that the change of run cut off is made again.
    const story = (attempts) =>
      [
        ...new Set(
          attempts.map(({ body }) => `${body.type} ${body.data.round?.roundId ?? ''}`.trim()),
        ),
      ].filter((line) => !/reminded|escalated/.test(line));
    const middle = rounds.flatMap((id) => [`input.requested ${id}`, `input.answered ${id}`]);
    for (const { taken } of [alive, dead]) {
      expect(story(taken())).toEqual(['task.started', ...middle, 'task.ended']);
    }
  });
});

test('after an escalation further roles see and answer, and so do those who could before', async () => {
  const cue = playing(question('A?'), question('B?'), call('pay_whole', { amount: 1 }));
  const task = await customer.send(cue);
  const [first] = await receiver.at('/managers', cue).until('input.escalated');
  expect(first.body).toMatchObject({ type: 'input.escalated', data: { roles: ['manager'] } });
  expect(roundOf(await manager.get(task.id)).requests.map(({ roles }) => roles)).toEqual([
    ['requester', 'manager'],
    ['requester', 'manager'],
    ['operator', 'manager'],
  ]);
  await manager.respond(task, { question: { action: 'decline' } });
  await customer.respond(task, { question_2: { action: 'decline' } });
  expect((await refusal(customer.respond(task, { pay_whole: APPROVE }))).status).toBe(403);

  // The edit is rounded, so it is asked about again, of the same people.
  await operator.respond(task, { pay_whole: { action: 'edit', args: { amount: 1.6 } } });
  expect(stateOf(await manager.respond(task, { pay_whole_2: APPROVE }))).toBe('COMPLETED');
  expect(await shop.effects(task)).toEqual(['pay_whole {"amount":2}']);

  const trail = await trailOf(shop, task, headers[0]);
  expect(JSON.stringify(trail.slice(0, 4))).not.toContain('manager');
  expect(trail.filter(({ type }) => type === 'input.escalated')).toMatchObject(
    ['question', 'question_2', 'pay_whole'].map((key) => ({
      actor: 'holdpoint',
      roundId: 'rnd_1',
      request: { key },
      roles: ['manager'],
    })),
  );
});
