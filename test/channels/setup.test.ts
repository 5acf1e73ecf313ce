import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { loadService } from '../../src/agents/service.js';
import { dialogFields, inputOf, readFields } from '../../src/channels/slack/fields.js';
import {
  closedMessage,
  dialogOf,
  openMessage,
  whyOnlyLinked,
} from '../../src/channels/slack/message.js';
import { spellInvisible } from '../../src/core/invisible.js';
import { messageBlocks, modal, readBlocks } from '../support/slack/block-kit.js';
import { CREDENTIALS, createOffice, mailServer, slackWorkspace } from './office.js';

const [slack, smtp] = await Promise.all([slackWorkspace(), mailServer()]);
const inChannel = { ...slack.overHttp, channel: slack.channel };
const office = await createOffice({});

describe('a manifest', () => {
  const people = (credentials: object, more = {}) => ({
    network: { authentication: { credentials, ...more } },
  });
  const receiver = (notification: object) => ({ notifications: [notification] });
  const oidc = { issuer: 'https://id.example.com', audience: 'holdpoint' };

  test.each([
    [
      receiver({ slack: { ...inChannel, channel: '#approvals' } }),
      "a channel's ID, such as C0123ABCD, and not its name",
    ],
    [receiver({ slack: slack.overHttp }), 'slack.channel is missing'],
    [receiver({ slack: { ...inChannel, direct: true } }), 'slack.channel cannot go with'],
    [receiver({ slack: { ...inChannel, signing_secret: undefined } }), 'no click could be heard'],
    [receiver({ slack: { ...inChannel, app_token: 'xapp-1' } }), 'slack.app_token cannot go with'],
    [
      receiver({ slack: { ...inChannel, webhook_url: slack.apiUrl } }),
      'slack.bot_token cannot go with',
    ],
    [receiver({ slack: { ...inChannel, api_url: 'http://proxy.example.com' } }), 'an https:// URL'],
    [receiver({ slack: inChannel, email: smtp.receiver }), 'email cannot go with'],
    [
      receiver({ email: { ...smtp.receiver, smtp_url: 'smtp://a:b/c@mail.example.com' } }),
      'percent-encoded',
    ],
    [receiver({ email: { ...smtp.receiver, from: 'Holdpoint' } }), 'from must be an address'],
    [receiver({ email: smtp.receiver, events: ['task.ended'] }), 'is about no request'],
    [people({ a: { slack: '@a' } }), 'a Slack member ID'],
    [people({ a: { email: 'a@example.com, b@example.com' } }), 'one email address'],
    [people({ a: { email: 'a@example.com' }, b: { email: 'A@example.com' } }), 'Each must differ'],
    [people({ a: { slack: 'U0A' } }, { oidc }), 'one person could count twice'],
    [people({ a: { oidc: 'x' }, b: { oidc: 'x' } }, { oidc }), 'Each must differ'],
    [people({ a: { oidc: 'x', delegate: true } }, { oidc }), 'oidc cannot go with'],
    [people({ a: { oidc: 'x' } }), 'authentication has no oidc'],
  ])('with mistake %# is refused', async (manifest, why) => {
    await office.redeploy(manifest);
    await expect(
      loadService(`${office.dir}/murmur.yaml`, 'all', { environment: { ...office.env } }),
    ).rejects.toThrow(why);
  });
});

test('doctor checks the tokens, the channel and the mail server, and sends nothing', async () => {
  await office.redeploy({
    notifications: [
      { slack: { ...slack.overSocket, channel: slack.channel } },
      { slack: { ...inChannel, bot_token: 'xoxb-revoked' } },
      { slack: { ...inChannel, channel: 'C0ELSEWHERE' } },
      { slack: { ...inChannel, channel: 'C0TYPO' } },
      { slack: { ...slack.overSocket, app_token: slack.botToken, direct: true } },
      { email: smtp.receiver },
      { email: { ...smtp.receiver, smtp_url: smtp.url.replace('made', 'wrong') } },
      { email: { ...smtp.receiver, smtp_url: `${smtp.url}?requireTLS=true` } },
    ],
  });
  const { code, stdout } = await office.command('doctor', '--json');
  const said = JSON.parse(stdout)
    .findings.filter(
      ({ subject, level }) => ['slack', 'email'].includes(subject) && level !== 'warning',
    )
    .map(({ level, message }) => `${level}: ${message}`);
  expect(said).toEqual(
    [
      'ok: holdpoint of Loopback posts in #approvals, and hears clerk, lead',
      'error: notifications[1].slack.bot_token: Slack answered invalid_auth.',
      'error: notifications[2].slack.channel: the app is not a member of #elsewhere.',
      'error: notifications[3].slack.channel: Slack answered channel_not_found.',
      'error: notifications[4].slack.app_token: Slack answered not_allowed_token_type.',
      'takes the connection, for mail to clerk, lead',
      'error: notifications[6].email.smtp_url: the mail server answered 535 to AUTH.',
      'error: notifications[7].email.smtp_url: the mail server answered 500 to STARTTLS.',
    ].map((text) => expect.stringContaining(text)),
  );
  expect([code, slack.messages, smtp.mails]).toEqual([1, [], []]);
});

test("slack manifest prints the app's manifest before its tokens exist", async () => {
  // biome-ignore lint/suspicious/noTemplateCurlyInString: the manifest's own syntax
  const unset = '${NOT_YET}';
  async function manifestFor(key: string, public_url?: string) {
    await office.redeploy({
      network: { public_url, authentication: { credentials: CREDENTIALS } },
      notifications: [
        {
          slack: { api_url: slack.apiUrl, bot_token: unset, [key]: unset, channel: slack.channel },
        },
      ],
    });
    return office.command('slack', 'manifest');
  }
  const settingsOf = ({ stdout }) => JSON.parse(stdout).settings;
  expect(settingsOf(await manifestFor('app_token'))).toMatchObject({
    socket_mode_enabled: true,
    interactivity: { is_enabled: true },
  });
  expect(
    settingsOf(await manifestFor('signing_secret', 'https://agents.example.com/ops/')),
  ).toMatchObject({
    socket_mode_enabled: false,
    interactivity: { request_url: 'https://agents.example.com/ops/slack/events' },
  });
  expect(await manifestFor('signing_secret')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('network.public_url'),
  });
});

describe('for any call', () => {
  const text = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.string({
      unit: fc.constantFrom('<', '&', '😀', '\n', ' ', 'a', '1'),
      maxLength: 2500,
      size: 'max',
    }),
    fc.constantFrom('', '007', 'true', ' x', 'a\r\nb'),
  );
  const value = fc.oneof(
    text,
    fc.integer(),
    fc.boolean(),
    fc.jsonValue({ maxDepth: 2 }),
    fc.subarray(['a', 'b']),
  );
  const field = fc.constantFrom(
    ...['string', 'number', 'boolean', 'object'].map((type) => ({ type })),
    {},
    { type: ['string', 'null'] },
    { enum: ['007', 7, 'true'] },
    { type: 'array', items: { enum: ['a', 'b'] } },
  );
  const calls = fc
    .tuple(fc.dictionary(text, fc.tuple(value, field), { maxKeys: 3 }), text)
    .map(([fields, prompt]) => {
      const part = (index: number) =>
        Object.fromEntries(Object.entries(fields).map(([name, both]) => [name, both[index]]));
      const terms = {
        decisions: ['approve', 'edit', 'reject'],
        roles: ['finance'],
        quorum: 2,
        standing: true,
      };
      const request = {
        kind: 'approval',
        key: 'pay',
        tool: 'pay',
        prompt,
        args: part(0),
        schema: { properties: part(1) },
        ...terms,
      };
      const task = {
        taskId: 'tsk_1',
        agent: 'payer',
        title: prompt,
        caller: { id: 'clerk' },
        status: { state: 'working' },
      };
      return JSON.parse(JSON.stringify({ task, roundId: 'rnd_1', request, trail: [] }));
    });
  const settings = { seed: 19, numRuns: 300 };

  test('Slack takes the message, and it has buttons only if it shows the whole call', () => {
    fc.assert(
      fc.property(calls, (asked) => {
        const { blocks } = openMessage(asked, 'https://agents.example.com/inbox/tasks/tsk_1');
        for (const each of [blocks, closedMessage(asked).blocks]) {
          messageBlocks.parse(each);
          expect(Buffer.byteLength(JSON.stringify(each))).toBeLessThan(12_500);
        }
        const reads = readBlocks(blocks);
        if (whyOnlyLinked(asked)) return void expect(reads).not.toContain('[Approve]');
        expect(reads).toContain(spellInvisible(JSON.stringify(asked.request.args, null, 2)));
        expect(reads).toContain(spellInvisible(asked.request.prompt));
        modal.parse(dialogOf(asked, 'edit', 'C0'));
      }),
      settings,
    );
  });

  test('an edit that touches nothing changes nothing, even if Slack trims it', () => {
    fc.assert(
      fc.property(calls, ({ request }) => {
        const fields = dialogFields(request);
        fc.pre(fields !== undefined);
        const entered = fields.map(inputOf).map(({ block_id, element }) => {
          const { action_id, initial_value, initial_option, initial_options } = Object(element);
          const state = {
            value: initial_value?.trim(),
            selected_option: initial_option,
            selected_options: initial_options,
          };
          return [block_id, { [action_id]: state }];
        });
        expect(readFields(fields, Object.fromEntries(entered))).toEqual({ values: request.args });
      }),
      settings,
    );
  });
});
