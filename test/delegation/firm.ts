import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { call, createOffice } from '../long/office.js';
import { a2a } from '../support/a2a.js';
import { REQUEST_INPUT, writeFiles } from '../support/agent.js';
import { bearer } from '../support/identity-provider.js';
import { continueAsNew, temporalClient } from '../support/temporal.js';

export const temporal = temporalClient();

const OFFICE = { name: 'office', runtime: 'tool', source: '../office.mjs' };

/**
 * A service whose own agent lists `members`, each laid over a manifest with the tools of office.mjs. Every
 * agent may delegate to every member, under its short name, and behind its entry in `gates`. Nothing runs yet.
 */
export async function createFirm(
  members: Record<string, object>,
  { env = {}, manifest = {}, gates = {} } = {},
) {
  const office = await createOffice({ env });
  const nameOf = (member: string) => `${office.name}-${member}`;
  const delegates = Object.keys(members).map((each) => ({
    name: `firm/${each}`,
    agent: nameOf(each),
    approval: gates[each],
  }));
  const driver = 'murmur/driver-anthropic';
  const gateway = { endpoint: office.provider.url, api_key: office.provider.apiKey };
  for (const [member, { artifacts = delegates, ...own }] of Object.entries<{ artifacts? }>(
    members,
  )) {
    const text = stringify({
      name: nameOf(member),
      description: `Does the ${member}.`,
      artifacts: [
        { name: driver, runtime: 'driver', gateway },
        REQUEST_INPUT,
        OFFICE,
        ...artifacts,
      ],
      inference: { model: 'claude-sonnet-5', driver: { artifact: driver } },
      ...own,
    });
    await writeFiles(office.dir, { [`${member}/murmur.yaml`]: text });
  }
  const { network, artifacts } = office.base;
  const confined = {
    token: 'confined-token',
    roles: ['operator', 'finance'],
    agents: [office.name],
  };
  const below = members.payments && {
    below: { token: 'below-token', roles: ['finance'], agents: [nameOf('payments')] },
  };
  const credentials = { ...network.authentication.credentials, confined, ...below };
  const { artifacts: more = [], ...own } = manifest as { artifacts? };
  await office.writeManifest({
    ...office.base,
    ...(delegates.length > 0 && { agents: Object.keys(members).map((each) => `./${each}`) }),
    network: { ...network, authentication: { credentials } },
    artifacts: [...artifacts, ...delegates, ...more],
    ...own,
  });
  const { operator } = office.people;

  /** A call that delegates to `tool`, whose model plays these turns and then repeats its last results. */
  function to(tool: string, ...turns) {
    const steps = turns.map((turn) => (Array.isArray(turn) ? { calls: turn } : turn));
    const repeat = ({ results }) => ({
      text: `${tool}: ${results.map(({ text }) => text).join(' + ')}`,
    });
    const chat = office.provider.script([...steps, repeat]);
    return Object.defineProperty(call(tool, { message: chat.cue }), 'chat', { value: chat });
  }

  return Object.assign(office, {
    nameOf,
    to,
    at: (member: string, person = 'caller') =>
      a2a(() => `${office.url}/agents/${nameOf(member)}`, bearer(`${person}-token`)),
    treeOf: async ({ id }, as = operator) => (await as.api('GET', `/tasks/${id}/tree`)).tasks,
    /** Waits until the task has this many open requests, and gives its round. */
    async asks({ id }, count: number) {
      const roundOf = async () => (await operator.detail({ id })).status.round;
      await expect.poll(async () => (await roundOf())?.requests.length).toBe(count);
      return roundOf();
    },
    /** Replies through the operator API. */
    answer: (person, { id }, { roundId }, responses: object, idempotencyKey = randomUUID()) =>
      person.post({ id }, 'replies', { roundId, responses, idempotencyKey }),
    /** The tools that ran in a task of a member, whose working directory is the service's. */
    ran: async ({ id }) => (await office.effects({ id })).map(({ tool }) => tool),
  });
}

/** The task that a risen request is from, as the helpers take it. */
export const askerOf = ({ from }) => ({ id: from.taskId });

export const nextRun = (task) => continueAsNew(temporal, task, 150);
