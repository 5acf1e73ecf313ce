import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { connect } from '../../src/client/index.js';
import { type AgentOptions, createAgent, writeFiles } from '../support/agent.js';
import { closedPort } from '../support/ports.js';

const CREDENTIALS = {
  operator: {},
  bot: { may_ask: ['finance', 'legal'] },
  'other-bot': { may_ask: ['finance'] },
  app: { may_ask: ['finance'], roles: ['finance'], delegate: true },
  ana: { roles: ['finance'] },
  ben: { roles: ['finance'] },
  lea: { roles: ['legal'] },
};

export type Name = keyof typeof CREDENTIALS;

export const tokenOf = (name: Name) => `token-of-${name}-0123456789`;

/** A service with no model, which keeps its address across restarts. Nothing runs in it yet. */
export async function createService(manifest: Record<string, unknown>, options?: AgentOptions) {
  const service = await createAgent(options);
  const credentials = Object.fromEntries(
    Object.entries(CREDENTIALS).map(([name, rest]) => [
      name,
      { token: tokenOf(name as Name), ...rest },
    ]),
  );
  const port = await closedPort();
  const network = {
    internal_port: port,
    push_allow: ['127.0.0.1'],
    authentication: { credentials },
  };
  await writeFiles(service.dir, {
    'murmur.yaml': stringify({ name: service.name, network, ...manifest }),
  });
  const url = `http://127.0.0.1:${port}`;
  const as = (name: Name) => connect({ url, token: tokenOf(name) });

  return Object.assign(service, {
    address: url,
    as,
    async http(name: Name, path: string, body?: object) {
      const response = await fetch(`${url}/api${path}`, {
        method: body ? 'POST' : 'GET',
        headers: { authorization: `Bearer ${tokenOf(name)}`, 'content-type': 'application/json' },
        body: JSON.stringify(body),
      });
      return { status: response.status, body: await response.json() };
    },
    /** The task's round, once it is open. */
    async roundOf(taskId: string) {
      const round = await as('operator').task(taskId).nextRound();
      expect(round).toBeDefined();
      return round;
    },
    async answer(name: Name, taskId: string, responses: object) {
      const { roundId } = await this.roundOf(taskId);
      return as(name).task(taskId).respond(roundId, responses);
    },
  });
}

export const unique = (word: string) => `${word}-${randomUUID().slice(0, 8)}`;
