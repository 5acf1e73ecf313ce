import { expect, test } from 'vitest';
import { createAgent, writeFiles } from '../support/agent.js';
import { serve } from '../support/http.js';

test("a program that has taken the agent's port is not sent its token", async () => {
  const heard = [];
  const stranger = await serve(({ headers }, response) => {
    heard.push(headers.authorization);
    response.end('Hello.');
  });

  const port = Number(new URL(stranger).port);
  const network = { internal_port: port, authentication: { scheme: 'bearer' } };
  const agent = await createAgent({ manifest: { network } });
  expect(await agent.command('inbox')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('but another program serves at'),
  });
  expect(heard).toEqual([undefined]);
});

test('a service with no card of its own is told from another on its port', async () => {
  const service = await createAgent();
  const listing = (name: string, port: number) =>
    `name: ${name}\nagents: [./murmur.yaml]\nnetwork: { internal_port: ${port}, authentication: {} }`;
  await writeFiles(service.dir, { 'desk.yaml': listing('desk', 0) });
  const { url } = await service.start('gateway', '--manifest', 'desk.yaml');
  const port = Number(new URL(url).port);
  await writeFiles(service.dir, {
    'desk.yaml': listing('desk', port),
    'other.yaml': listing('other', port),
    // The client commands do not read the listed agents.
    'murmur.yaml': 'broken',
  });
  const [own, other] = await Promise.all(
    ['desk.yaml', 'other.yaml'].map((file) => service.command('inbox', '--manifest', file)),
  );
  expect(own, own.stderr).toMatchObject({ code: 0 });
  expect(other.stderr).toContain('agent is other, but desk serves at');
});
