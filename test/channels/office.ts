import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { expect, vi } from 'vitest';
import { INBOX_HEADER } from '../../src/core/sign-in.js';
import { createShop } from '../rounds/shop.js';
import type { AgentOptions } from '../support/agent.js';
import { cleanUp } from '../support/cleanup.js';
import { type Slack, type SlackMessage, startSlack } from '../support/slack/index.js';
import { startSmtp } from '../support/smtp.js';

export { call, question } from '../rounds/shop.js';

export const tokenOf = (name: string) => `made-up-token-of-${name}`;

const person = (name: string, roles: string[], more = {}) => ({
  token: tokenOf(name),
  roles,
  slack: `U0${name.toUpperCase()}`,
  email: `${name}@example.com`,
  ...more,
});

/** `clerk` starts the tasks, and the three with the role finance decide them. */
export const CREDENTIALS = {
  operator: { token: tokenOf('operator') },
  clerk: person('clerk', []),
  lead: person('lead', ['finance']),
  deputy: person('deputy', ['finance']),
  controller: person('controller', ['finance']),
  graph: { token: tokenOf('graph'), may_ask: ['finance'] },
  sre: person('sre', ['sre']),
  reader: person('reader', ['finance'], { scopes: ['GetTask'] }),
};

/** Waits until the look gives something. */
export function until<T>(look: () => T | Promise<T>): Promise<NonNullable<T>> {
  return vi.waitUntil(look, { timeout: 60_000, interval: 25 }) as Promise<NonNullable<T>>;
}

/** A workspace that fails the test, or the file, if it was sent anything that Slack would refuse. */
export async function slackWorkspace() {
  const slack = await startSlack();
  cleanUp(async () => {
    await slack.close();
    expect(slack.violations).toEqual([]);
  });
  return Object.assign(slack, {
    overHttp: {
      api_url: slack.apiUrl,
      bot_token: slack.botToken,
      signing_secret: slack.signingSecret,
    },
    overSocket: { api_url: slack.apiUrl, bot_token: slack.botToken, app_token: slack.appToken },
    /** Wait for this before answering elsewhere: a request that closes first is never posted. */
    messageOf: ({ id }, index = 0) => until(() => slack.requestsOf(id)[index]),
    /** What `user` alone was told about the task. */
    toldTo: (user: string, { id }) =>
      until(() =>
        slack.messages.findLast(
          (each) => each.ephemeral && each.to === user && each.reads.includes(id),
        ),
      ),
    rewritten: (message: SlackMessage, text: string) => until(() => message.reads.includes(text)),
    open: (message: SlackMessage, label: string, user: string) =>
      openDialog(slack, message, label, user),
  });
}

/** A busy machine may miss Slack's three seconds. A person would click again. */
async function openDialog(slack: Slack, message: SlackMessage, label: string, user: string) {
  const before = slack.dialogs.length;
  const opened = () => slack.dialogs.slice(before).find((dialog) => dialog.user === user);
  await until(async () => {
    if (!opened()) await slack.click(message, label, user);
    return opened();
  });
  return until(() => (opened().view.submit ? opened() : undefined));
}

export async function mailServer() {
  const smtp = await startSmtp();
  cleanUp(smtp.close);
  return Object.assign(smtp, {
    receiver: { smtp_url: smtp.url, from: 'Holdpoint <holdpoint@example.com>' },
    mailTo: (name: string, { id }, index = 0) =>
      until(() => smtp.about(id, `${name}@example.com`)[index]),
  });
}

/** Calls the routes that a link's page does. */
export function holderOf({ link }: { link: string }, base = new URL(link).origin) {
  const token = new URL(link).hash.slice(1);
  const [taskId] = token.split('.');
  async function send(path: string, body?: object) {
    const response = await fetch(`${base}/email/api${path}`, {
      method: body ? 'POST' : 'GET',
      headers: {
        authorization: `Bearer ${token}`,
        ...(body && { 'content-type': 'application/json' }),
      },
      body: body && JSON.stringify({ idempotencyKey: randomUUID(), ...body }),
    });
    return { status: response.status, body: await response.json() };
  }
  return {
    token,
    send,
    read: () => send(`/tasks/${taskId}`),
    reply: (responses: object, more = {}) =>
      send(`/tasks/${taskId}/replies`, { roundId: 'rnd_1', responses, ...more }),
  };
}

/** An agent with the tools of tools.mjs. It is not started yet. */
export async function createOffice(manifest: Record<string, unknown>, options: AgentOptions = {}) {
  const source = await readFile(new URL('tools.mjs', import.meta.url), 'utf8');
  const artifacts = [{ name: 'shop', runtime: 'tool', source: './shop.mjs' }];
  const whole = (more: object) => ({
    artifacts,
    network: { authentication: { credentials: CREDENTIALS } },
    ...manifest,
    ...more,
  });
  const agent = await createShop({
    ...options,
    manifest: whole({}),
    files: { 'shop.mjs': source, ...options.files },
  });
  const as = (name: string) => agent.with({ authorization: `Bearer ${tokenOf(name)}` });

  /** With `inbox`, as the inbox's page would. */
  async function api(name: string, path: string, body?: object, { inbox = false } = {}) {
    const response = await fetch(`${agent.url}/api${path}`, {
      method: body ? 'POST' : 'GET',
      headers: {
        authorization: `Bearer ${tokenOf(name)}`,
        ...(body && { 'content-type': 'application/json' }),
        ...(inbox && { [INBOX_HEADER]: '1' }),
      },
      body: body && JSON.stringify({ idempotencyKey: randomUUID(), ...body }),
    });
    return { status: response.status, body: await response.json() };
  }
  const detail = async ({ id }) => (await api('operator', `/tasks/${id}`)).body;

  return Object.assign(agent, {
    as,
    api,
    detail,
    redeploy: (more: object) => agent.writeManifest(whole(more)),
    /** Starts a task whose model makes these turns of calls, and then says "Done." */
    async play(...turns: object[][]) {
      const chat = agent.provider.script([...turns.map((calls) => ({ calls })), { text: 'Done.' }]);
      const task = await as('clerk').send(chat.cue);
      return Object.assign(task, { results: () => chat.requests.at(-1).results });
    },
    ends: (task) => as('clerk').reaches(task, 'COMPLETED'),
    /** Each answer that counted, as `actor channel action`. */
    async answers(task) {
      const answered = (await detail(task)).trail.filter(({ type }) => type === 'input.answered');
      return answered.map(
        ({ actor, channel, response }) => `${actor} ${channel} ${response.action}`,
      );
    },
  });
}
