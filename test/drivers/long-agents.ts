import { randomUUID } from 'node:crypto';
import { afterEach, expect } from 'vitest';
import { stringify } from 'yaml';
import { a2a } from '../support/a2a.js';
import { createAgent, REQUEST_INPUT, writeFiles } from '../support/agent.js';
import { bearer } from '../support/identity-provider.js';

const TOOLS = `import { appendFileSync } from 'node:fs';
  const number = { type: 'number' };
  export default [
    { name: 'read', description: 'Reads.', idempotent: true,
      parameters: { type: 'object', properties: { page: number, bytes: number } },
      run: ({ page, bytes }) => ('page ' + page + ' ').padEnd(bytes, 'lorem ipsum ') + ' end of ' + page },
    { name: 'quote', description: 'Quotes.', run: () => 42 },
    { name: 'order', description: 'Orders.', needs: { price: 'quote' },
      parameters: { type: 'object', properties: { price: number } },
      run: ({ price }) => 'ordered at ' + price },
    { name: 'pay', description: 'Pays.', approval: { roles: ['finance'] },
      parameters: { type: 'object', properties: { amount: number } },
      run({ amount }, { taskId }) { appendFileSync(taskId, amount + '\\n'); return 'paid ' + amount; } },
  ];`;

const ROLES = { operator: [], clerk: [], 'finance-lead': ['finance'] };

interface Member {
  driver?: string;
  config?: object;
  inference?: object;
  [key: string]: unknown;
}

/** One service with an agent for each key, all with the same tools. Nothing runs in it yet. */
export async function longAgents(members: Record<string, Member>, files = {}) {
  const service = await createAgent({ files });
  const { provider } = service;
  const nameOf = (key: string) => `${service.name}-${key}`;
  const credentials = Object.entries(ROLES).map(([name, roles]) => [
    name,
    { token: `${name}-token`, roles },
  ]);

  async function write(all: Record<string, Member>) {
    await writeFiles(service.dir, {
      'tools.mjs': TOOLS,
      'murmur.yaml': stringify({
        name: service.name,
        network: { authentication: { credentials: Object.fromEntries(credentials) } },
        agents: Object.keys(all).map((key) => `./${key}.yaml`),
      }),
    });
    for (const [key, member] of Object.entries(all)) {
      const { driver = 'murmur/driver-anthropic', config, inference, ...rest } = member;
      const gateway = { endpoint: `${provider.url}/v1`, api_key: `\${MODEL_KEY}` };
      const manifest = {
        name: nameOf(key),
        artifacts: [
          { name: driver, runtime: 'driver', config, ...(!config?.script && { gateway }) },
          REQUEST_INPUT,
          { name: 'acme/tools', source: './tools.mjs' },
        ],
        inference: { model: 'claude-sonnet-5', driver: { artifact: driver }, ...inference },
        ...rest,
      };
      await writeFiles(service.dir, { [`${key}.yaml`]: stringify(manifest) });
    }
  }
  await write(members);
  afterEach(() => expect(provider.violations.splice(0).map(({ reason }) => reason)).toEqual([]));

  /** The operator API's answer, with its `status`. A body makes it a POST. */
  async function api(path: string, { as = 'operator', body = undefined } = {}) {
    const response = await fetch(`${service.url}/api${path}`, {
      method: body ? 'POST' : 'GET',
      headers: { ...bearer(`${as}-token`), ...(body && { 'content-type': 'application/json' }) },
      body: body && JSON.stringify({ idempotencyKey: randomUUID(), ...body }),
    });
    return { ...(await response.json()), http: response.status };
  }

  return Object.assign(service, {
    api,
    write,
    nameOf,
    on: (key: string, as = 'clerk') =>
      a2a(() => `${service.url}/agents/${nameOf(key)}`, bearer(`${as}-token`)),
    detail: ({ id }: { id: string }) => api(`/tasks/${id}`),
  });
}

export const call = (tool: string, args = {}) => ({ calls: [{ tool, args }] });

/**
 * Steps for the provider that go on across a compaction, which it cannot tell from the conversation.
 * A request with no tools gets `prose`.
 */
export function inOrder(turns: unknown[], prose: unknown = { text: 'The summary.' }) {
  let next = 0;
  return (request) => {
    const step = request.tools.length > 0 ? turns[next++] : prose;
    return typeof step === 'function' ? step(request) : step;
  };
}
