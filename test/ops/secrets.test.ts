// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the manifest's own syntax
import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { saying } from '../a2a/clients.js';
import { startReceiver } from '../notifications/receiver.js';
import { call, question, startShop } from '../rounds/shop.js';
import { refusal, stateOf } from '../support/a2a.js';
import { rawHistory, temporalClient } from '../support/temporal.js';

const madeUp = () => randomBytes(18).toString('hex');

test('no token or key is in any history, or in the logs at their most talkative', async () => {
  const secrets = {
    CI_TOKEN: madeUp(),
    HOLDPOINT_KEY: madeUp(),
    TEMPORAL_API_KEY: madeUp(),
    WEBHOOK_SECRET: madeUp(),
    SLACK_PATH: madeUp(),
  };
  const brought = {
    wrongToken: madeUp(),
    pushToken: madeUp(),
    pushKey: madeUp(),
    pushPath: madeUp(),
  };
  const receiver = await startReceiver();
  const [webhook, slack, push] = ['hook', secrets.SLACK_PATH, brought.pushPath].map((path) =>
    receiver.at(`/${path}`),
  );
  // Failures are where secrets get quoted.
  for (const { answer, tried } of [webhook, slack, push]) {
    answer(() => (tried().length === 1 ? 500 : 200));
  }
  const shop = await startShop({
    env: { ...secrets, TEMPORAL_TLS: 'false', HOLDPOINT_LOG_LEVEL: 'debug' },
    manifest: {
      network: {
        push_allow: ['127.0.0.1'],
        authentication: {
          scheme: 'bearer',
          credentials: { ci: { token: '${CI_TOKEN}', roles: ['operator'] } },
        },
      },
      notifications: [
        { webhook: { url: webhook.url, secret: 'whsec_${WEBHOOK_SECRET}' } },
        { slack: { webhook_url: receiver.at('/${SLACK_PATH}').url } },
      ],
    },
  });
  const { apiKey } = shop.provider;
  const minted = (await shop.command('token', 'operator')).stdout.trim();
  const as = (token: string) => shop.with({ authorization: `Bearer ${token}` });
  const quoting = (status: number) => ({ error: { status, message: `Not with ${apiKey}.` } });

  const { cue } = shop.provider.script([
    ({ attempt }) =>
      attempt ? { calls: [question('Why?'), call('pay', { amount: 1 })] } : quoting(503),
    quoting(401),
  ]);
  const taskPushNotificationConfig = {
    url: push.url,
    token: brought.pushToken,
    authentication: { scheme: 'Bearer', credentials: brought.pushKey },
  };
  const first = saying(cue, {}, { taskPushNotificationConfig });
  const { task } = await as(secrets.CI_TOKEN).rpc('SendMessage', first);
  expect((await refusal(as(brought.wrongToken).get(task.id))).status).toBe(401);
  await as(secrets.CI_TOKEN).reply(task, 'Because.');
  expect(stateOf(await as(minted).reply(task, 'yes'))).toBe('FAILED');

  const temporal = temporalClient();
  const workflows = [task.id, `${task.id}/courier`];
  await temporal.workflow.getHandle(workflows[1]).result();
  const histories = (await Promise.all(workflows.map((id) => rawHistory(temporal, id)))).join();
  expect(histories).toContain('Because.');
  expect(shop.output()).toContain('"level":"debug"');
  const leaked = Object.entries({ ...secrets, ...brought, apiKey, minted }).filter(([, secret]) =>
    (histories + shop.output()).includes(secret),
  );
  expect(leaked).toEqual([]);
});
