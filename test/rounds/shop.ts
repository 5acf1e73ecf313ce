import { readFile } from 'node:fs/promises';
import { type AgentOptions, createAgent } from '../support/agent.js';

export const APPROVE = { action: 'approve' };
export const REJECT = { action: 'reject' };

export const call = (tool: string, args = {}) => ({ tool, args });
export const question = (prompt: string, more = {}) =>
  call('tool-request-input', { prompt, ...more });

/** An agent with the tools of fixtures/shop.mjs. */
export async function startShop(options: AgentOptions = {}) {
  const shop = await createShop(options);
  await shop.start();
  return shop;
}

export async function createShop(options: AgentOptions = {}) {
  const source = await readFile(new URL('fixtures/shop.mjs', import.meta.url), 'utf8');
  const artifacts = [{ name: 'shop', runtime: 'tool', source: './shop.mjs' }];
  const agent = await createAgent({
    ...options,
    manifest: { artifacts, ...options.manifest },
    files: { 'shop.mjs': source, ...options.files },
  });
  return Object.assign(agent, {
    /** Starts a task whose model makes these turns of calls, and then says "Done." */
    async play(...turns: object[][]) {
      const chat = agent.provider.script([...turns.map((calls) => ({ calls })), { text: 'Done.' }]);
      const task = await agent.send(chat.cue);
      return { task, chat, results: () => chat.requests.at(-1).results };
    },
    /** What the task's tools did, in order. */
    async effects({ id }: { id: string }) {
      const lines = await agent.lines('effects.log');
      return lines.filter((line) => line.startsWith(id)).map((line) => line.slice(id.length + 1));
    },
  });
}
