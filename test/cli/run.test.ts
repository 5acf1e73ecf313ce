import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findRunning } from '../../src/temporal/embedded/lock.js';
import { refusal, textOf } from '../support/a2a.js';
import { createAgent, embeddedServer, scratchFolder, startAgent } from '../support/agent.js';
import { startCommand } from '../support/command.js';
import { gate } from '../support/gate.js';
import { closedPort, takePort } from '../support/ports.js';
import { groupOf, isRunning, writeProgram } from '../support/processes.js';
import { ask } from '../support/provider/index.js';

const echo = ({ results }) => ({ text: results[0].text });
const pause = (agent) => agent.send(agent.provider.script([ask('Which?'), echo]).cue);

async function expectNothingLeft({ dir }) {
  const server = await embeddedServer(dir).catch(() => undefined);
  if (server) expect(isRunning(server.pid)).toBe(false);
  expect(existsSync(join(dir, '.holdpoint/lock'))).toBe(false);
}

describe('with embedded Temporal', () => {
  test('Ctrl-C lets a model call finish, and then stops everything', async () => {
    const agent = await createAgent({ embedded: true });
    const run = await agent.start();
    const server = await embeddedServer(agent.dir);
    expect(groupOf(server.pid)).not.toBe(groupOf(run.pid));
    expect(run.output()).toContain(server.uiUrl);

    const model = gate();
    const { cue, requests } = agent.provider.script([{ chunks: [model.opened, 'Done.'] }]);
    const task = await agent.send(cue, { returnImmediately: true });
    await expect.poll(() => requests.length).toBe(1);
    const exited = run.kill('SIGINT');
    await expect
      .poll(() =>
        fetch(run.url).then(
          () => 'open',
          () => 'closed',
        ),
      )
      .toBe('closed');
    model.open();
    expect(await exited).toMatchObject({ code: 0, stderr: '' });
    await expectNothingLeft(agent);

    await agent.start();
    expect(textOf(await agent.reaches(task, 'COMPLETED'))).toBe('Done.');
    expect(requests).toHaveLength(1);
  });

  test('Ctrl-C while the server is starting stops everything', async () => {
    const TEMPORAL_CLI = writeProgram(join(await scratchFolder(), 'temporal'), 'sleep 600');
    const agent = await createAgent({ embedded: true, env: { TEMPORAL_CLI } });
    const run = startCommand(['run'], { cwd: agent.dir, env: agent.env });
    await expect.poll(() => embeddedServer(agent.dir)).toBeDefined();
    expect(await run.kill('SIGINT')).toEqual({ code: 0, stdout: '', stderr: '' });
    await expectNothingLeft(agent);
  });

  test('a second run in a folder is refused until the first is killed, and then replaces its server', async () => {
    const agent = await createAgent({ embedded: true });
    const first = await agent.start();
    const paused = await pause(agent);
    const leftover = await embeddedServer(agent.dir);
    expect(await agent.command('run')).toEqual({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining(`(pid ${first.pid}, ${first.url})`),
    });
    expect(await findRunning(join(agent.dir, '.holdpoint'))).toEqual({
      pid: first.pid,
      url: first.url,
    });

    await first.kill();
    expect(isRunning(leftover.pid)).toBe(true);

    const second = await agent.start();
    expect(second.output()).toContain(`left behind (pid ${leftover.pid})`);
    expect(isRunning(leftover.pid)).toBe(false);
    expect((await embeddedServer(agent.dir)).uiUrl).toBe(leftover.uiUrl);
    expect(textOf(await agent.reply(paused, 'west'))).toBe('west');
  });

  test('agents of one name in two folders run side by side, and apart', async () => {
    const options = { embedded: true, manifest: { name: 'twin' } };
    const [one, other] = await Promise.all([startAgent(options), startAgent(options)]);
    const [first, second] = await Promise.all([pause(one), pause(other)]);
    expect((await refusal(other.get(first.id))).code).toBe(-32001);
    expect(textOf(await one.reply(first, 'east'))).toBe('east');
    expect(textOf(await other.reply(second, 'west'))).toBe('west');
  });

  test('if the server dies, run starts it again and no task or held request is lost', async () => {
    const agent = await startAgent({ embedded: true });
    const paused = await pause(agent);
    const model = gate();
    const { cue, requests } = agent.provider.script([{ chunks: [model.opened, 'Done.'] }]);
    const held = agent.send(cue);
    await expect.poll(() => requests.length).toBe(1);

    const { pid, address } = await embeddedServer(agent.dir);
    process.kill(pid, 'SIGKILL');
    await expect.poll(async () => (await embeddedServer(agent.dir)).pid).not.toBe(pid);
    model.open();
    await expect.poll(() => agent.get(paused.id)).toEqual(paused);
    expect(textOf(await agent.reply(paused, 'west'))).toBe('west');
    expect(textOf(await held)).toBe('Done.');
    expect((await embeddedServer(agent.dir)).address).toBe(address);
    expect(agent.output()).toContain('Starting it again');
  });
});

test.each([
  [
    'a missing key',
    /murmur\.yaml:\d+: .*MODEL_KEY, which is not set/,
    () => ({ env: { MODEL_KEY: undefined } }),
  ],
  [
    'a mistyped key',
    /murmur\.yaml:\d+: .*Did you mean lifecycle\?/,
    () => ({ manifest: { lifecyle: {} } }),
  ],
  [
    'bad YAML',
    /murmur\.yaml:2: Bad YAML/,
    () => ({ files: { 'murmur.yaml': 'name: a\n\tversion: 1' } }),
  ],
  [
    'a taken port',
    /Port \d+ is already in use/,
    async () => ({ manifest: { network: { internal_port: await takePort() } } }),
  ],
  [
    'an unreachable Temporal, named in .env',
    /Cannot reach Temporal at 127\.0\.0\.1:\d+: connect ECONNREFUSED/,
    async () => ({
      env: { TEMPORAL_ADDRESS: undefined },
      files: { '.env': `TEMPORAL_ADDRESS=127.0.0.1:${await closedPort()}` },
    }),
  ],
  [
    'no Temporal program',
    /no temporal program.*Install the Temporal CLI/s,
    async () => {
      const empty = await scratchFolder();
      return {
        env: {
          TEMPORAL_CLI: undefined,
          PATH: empty,
          XDG_CACHE_HOME: empty,
          HOLDPOINT_NO_DOWNLOAD: '1',
        },
      };
    },
  ],
])('%s gets one clear message, and leaves nothing running', async (_name, message, options) => {
  const agent = await createAgent({ embedded: true, ...(await options()) });
  const { code, stdout, stderr } = await agent.command('run');
  expect(stderr).toMatch(message);
  expect(stderr).toMatch(/^holdpoint: /);
  expect(stderr).not.toMatch(/\n(holdpoint: |\{|\s+at )/);
  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  await expectNothingLeft(agent);
});
