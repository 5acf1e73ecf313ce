import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { expect } from 'vitest';
import { startReceiver } from '../notifications/receiver.js';
import { createAgent } from '../support/agent.js';
import { bearer } from '../support/identity-provider.js';

const ROLES = {
  operator: [],
  caller: [],
  stranger: ['sre'],
  lead: ['finance'],
  deputy: ['finance'],
  chief: ['operator', 'finance'],
};
const secret = `whsec_${Buffer.from('made-up-signing-secret').toString('base64')}`;

export const APPROVE = { action: 'approve' };
export const ALWAYS = { action: 'approve', always: true };

export const times = <T>(count: number, make: (n: number) => T) =>
  Array.from({ length: count }, (_, n) => make(n));
export const call = (tool: string, args = {}) => ({ tool, args });
export const types = (entries) => entries.map(({ type }) => type);

/** Calls a waiting tool back. */
export async function post(url: string, body: object) {
  const headers = { 'content-type': 'application/json' };
  const response = await fetch(url, { method: 'POST', headers, body: JSON.stringify(body) });
  return { ...(await response.json()), http: response.status };
}

/** An agent with the tools of office.mjs, people with roles, and two receivers. Nothing runs yet. */
export async function createOffice({ env = {}, manifest = {} } = {}) {
  const receiver = await startReceiver();
  const webhook = (path: string) => ({ webhook: { url: receiver.at(path).url, secret } });
  const credentials = Object.fromEntries(
    Object.entries(ROLES).map(([name, roles]) => [name, { token: `${name}-token`, roles }]),
  );
  const base = {
    network: { authentication: { credentials }, push_allow: ['127.0.0.1'] },
    artifacts: [{ name: 'office', runtime: 'tool', source: './office.mjs' }],
    notifications: [
      webhook('/all'),
      { ...webhook('/comments'), events: ['comment.added', 'input.requested', 'task.ended'] },
    ],
    ...manifest,
  };
  const source = await readFile(new URL('office.mjs', import.meta.url), 'utf8');
  const agent = await createAgent({ env, manifest: base, files: { 'office.mjs': source } });

  function as(name: string) {
    const headers = bearer(`${name}-token`);
    /** The body of the answer, with its `status` as `http`. */
    async function api(method: string, path: string, body?: object) {
      const response = await fetch(`${agent.url}/api${path}`, {
        method,
        headers: { ...headers, ...(body && { 'content-type': 'application/json' }) },
        body: body && JSON.stringify(body),
      });
      return { ...(await response.json()), http: response.status };
    }
    const post = ({ id }, what: string, body = {}) =>
      api('POST', `/tasks/${id}/${what}`, { idempotencyKey: randomUUID(), ...body });
    const detail = ({ id }) => api('GET', `/tasks/${id}`);
    return {
      ...agent.with(headers),
      api,
      post,
      detail,
      /** The trail, or its entries of one type. */
      trail: async (task, type?: string) =>
        (await detail(task)).trail.filter((entry) => !type || entry.type === type),
    };
  }

  const people = Object.fromEntries(Object.keys(ROLES).map((name) => [name, as(name)]));
  return Object.assign(agent, {
    people,
    receiver,
    base,
    source,
    /** The caller starts a task whose model plays these turns, and then says "Done." A list is of calls. */
    async play(turns, options = {}) {
      const steps = turns.map((turn) => (Array.isArray(turn) ? { calls: turn } : turn));
      const chat = agent.provider.script([...steps, { text: 'Done.' }]);
      const task = await people.caller.send(chat.cue, options);
      return { task, chat, results: () => chat.requests.at(-1).results.map(({ text }) => text) };
    },
    /** What the task's tools did, in order. */
    effects: async ({ id }) => (await agent.lines(id)).map((line) => JSON.parse(line)),
    /** Waits until the task has these fields in the operator API, and gives it. */
    async shows(task, fields: object) {
      await expect.poll(() => people.operator.detail(task)).toMatchObject(fields);
      return people.operator.detail(task);
    },
  });
}
