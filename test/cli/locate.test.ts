import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, test } from 'vitest';
import { createAgent } from '../support/agent.js';
import { cleanUp } from '../support/cleanup.js';

test("a program that has taken the agent's port is not sent its token", async () => {
  const heard = [];
  const stranger = createServer(({ headers }, response) => {
    heard.push(headers.authorization);
    response.end('Hello.');
  }).listen(0, '127.0.0.1');
  cleanUp(() => stranger.close());
  await once(stranger, 'listening');

  const network = { internal_port: stranger.address().port, authentication: { scheme: 'bearer' } };
  const agent = await createAgent({ manifest: { network } });
  expect(await agent.command('inbox')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('but another program serves at'),
  });
  expect(heard).toEqual([undefined]);
});
