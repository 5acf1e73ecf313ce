import { execFileSync } from 'node:child_process';
import { readdir, readFile, realpath, rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { component, pack, SCHEMA } from '../artifacts/pack.js';
import { createProject } from '../artifacts/project.js';
import { roundOf, stateOf, textOf } from '../support/a2a.js';
import { writeFiles } from '../support/agent.js';
import { callTools } from '../support/calls.js';
import { serve } from '../support/http.js';

const MiB = 2 ** 20;
const hits = { granted: 0, other: 0 };
const hosts = {};
const held: (() => void)[] = [];
let agent: Awaited<ReturnType<typeof createProject>>;
let worker: { pid: number };

beforeAll(async () => {
  for (const name of Object.keys(hits)) {
    const url = await serve((_, response) => response.end(String(++hits[name])));
    hosts[name] = new URL(url).host;
  }
  hosts.slow = new URL(await serve((_, response) => held.push(() => response.end()))).host;
  const small = { capabilities: { limits: { memory_bytes: 16 * MiB } } };
  const granted = {
    network: { allow: [hosts.granted, hosts.slow] },
    env: { allow: ['REGION', 'UNSET'] },
  };
  const tools = {
    echo: ['echo', { max_result_bytes: 20 }],
    gated: ['echo', { approval: true }],
    steady: ['ask-twice', { capabilities: { env: { allow: ['REGION'] } } }],
    fickle: ['ask-twice', { capabilities: { env: { allow: ['QUESTION'] } } }],
    spin: ['spin', {}],
    brief: ['spin', { capabilities: { limits: { deadline_seconds: 1 } } }],
    hog: ['hog', small],
    'host-hog': ['host-hog', small],
    'table-hog': ['table-hog', {}],
    'no-files': ['files', {}],
    files: ['files', { capabilities: { filesystem: { scope: 'own' } } }],
    'no-reach': ['reach', {}],
    reach: ['reach', { capabilities: granted }],
  };
  const assets = {};
  for (const [name, [source]] of Object.entries(tools)) {
    // What an artifact's own manifest grants must count for nothing.
    const capabilities = { filesystem: { scope: '.' }, network: { allow: ['127.0.0.1'] } };
    const own = { name, description: `The ${name} tool.`, capabilities };
    assets[`${name}-1.0.0.mur.zip`] = pack(await component(source), own);
  }
  agent = await createProject({
    repositories: { 'acme/tools': { releases: [{ tag: 'v1', assets }] } },
    manifest: {
      artifacts: Object.entries(tools).map(([name, [, more]]) => ({
        name: `acme/${name}`,
        ...structuredClone(more),
      })),
    },
    env: { REGION: 'Which region?', QUESTION: 'Pay 10?' },
  });
  const installed = await agent.install();
  expect(installed.code, installed.stderr).toBe(0);
  worker = await agent.start();
});

/** The result of each call, with "!" in front of an error. */
async function results(tool: string, ...args: string[]) {
  const { task, results } = await callTools(
    agent,
    args.map((x) => [tool, { x }]),
  );
  expect(stateOf(task)).toBe('COMPLETED');
  return results().map(({ text, isError }) => (isError ? `!${text}` : text));
}

/** The sandbox processes that are running, by their parent. */
function sandboxes() {
  return execFileSync('ps', ['-A', '-ww', '-o', 'pid=,ppid=,args='], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.includes('wasm/supervisor.js'))
    .map((line) => line.trim().split(/\s+/, 2).map(Number))
    .map(([pid, parent]) => ({ pid, parent }));
}

async function startSpinning() {
  const own = () => sandboxes().filter(({ parent }) => parent === worker.pid);
  await expect.poll(own).toEqual([]);
  const call = await callTools(agent, [['spin', { x: '' }]], { returnImmediately: true });
  await expect.poll(own).toHaveLength(1);
  const [{ pid }] = own();
  return { ...call, pid, isRunning: () => sandboxes().some((each) => each.pid === pid) };
}

test('a tool is listed from its own manifest, and validated, cut and gated like any other', async () => {
  const { task, requests, results } = await callTools(agent, [
    ['gated', { x: 'größe' }],
    ['echo', { x: 7 }],
    ['echo', { x: 'long '.repeat(9) }],
  ]);
  expect(requests[0].tools).toContainEqual({
    name: 'echo',
    description: 'The echo tool.',
    parameters: SCHEMA,
  });
  expect(roundOf(task).requests).toMatchObject([{ kind: 'approval', args: { x: 'größe' } }]);
  await agent.reply(task, 'yes');
  expect(results().map(({ text }) => text)).toEqual([
    'größe',
    expect.stringContaining('x must be string'),
    expect.stringMatching(/^(long ){4}\n\[The result was cut/),
  ]);
});

test('a loop ends at its deadline or with its task, and other tasks go on meanwhile', async () => {
  const { task, isRunning } = await startSpinning();
  expect(await results('echo', 'on')).toEqual(['on']);
  expect(await results('brief', '')).toEqual([expect.stringMatching(/^!.*timed out/)]);
  expect(isRunning()).toBe(true);
  await agent.cancel(task.id);
  await expect.poll(isRunning).toBe(false);
});

test('a result keeps every digit', async () => {
  expect(await results('echo', '9007199254740993')).toEqual(['9007199254740993']);
});

test('a call whose process is killed is not repeated unasked', async () => {
  const { task, pid } = await startSpinning();
  process.kill(pid, 'SIGKILL');
  const { requests } = roundOf(await agent.reaches(task, 'INPUT_REQUIRED'));
  expect(requests).toMatchObject([{ reason: 'outcome-unknown' }]);
});

test('memory is limited, however it is taken', async () => {
  expect(await results('hog', '')).toEqual([expect.stringMatching(/^!.*crashed.*of 16 MiB/)]);
  expect(await results('host-hog', '')).toEqual([expect.stringMatching(/^!.*stopped.*of 16 MiB/)]);
  expect(await results('table-hog', '')).toEqual(['!refused']);
});

test('a scope that has become a link is not followed', async () => {
  const own = join(agent.dir, 'workdir/own');
  await rm(own, { recursive: true });
  await symlink(agent.dir, own);
  onTestFinished(() => rm(own));
  expect(await results('files', 'r murmur.yaml')).toEqual([
    expect.stringContaining(`${await realpath(agent.dir)}/workdir/own is a symbolic link`),
  ]);
});

test('a tool sees no file but those in its scope', async () => {
  const own = join(agent.dir, 'workdir/own');
  await writeFiles(agent.dir, { 'workdir/own/a.txt': 'mine', 'workdir/own/deep/b.txt': 'deep' });
  await writeFiles(agent.dir, { 'workdir/secret.txt': 'secret' });
  await symlink('../secret.txt', join(own, 'relative'));
  await symlink(agent.dir, join(own, 'absolute'));
  await symlink('../../planted', join(own, 'deep/dangling'));
  await symlink('deep', join(own, 'inside'));

  expect(await results('no-files', 'r murmur.yaml')).toEqual(['!no folder']);
  const refused = [
    'r ../secret.txt',
    'r deep/../../secret.txt',
    `r ${agent.dir}/murmur.yaml`,
    'r relative',
    'r absolute/murmur.yaml',
    'w deep/dangling',
    'l a.txt',
    'm relative',
    'm deep',
  ];
  expect(await results('files', ...refused)).toEqual(refused.map(() => '!not permitted'));
  expect((await readdir(join(agent.dir, 'workdir'))).sort()).toEqual(['own', 'secret.txt']);

  const done = await results('files', 'r a.txt', 'r inside/b.txt', 'w made', 'm made');
  expect(done.slice(0, 2)).toEqual(['mine', 'deep']);
  expect(await readFile(join(own, 'new'), 'utf8')).toBe('new');
});

test('a tool reaches only the hosts and variables that it was granted, and no socket', async () => {
  const tries = ['env', 'socket', hosts.granted, hosts.other];
  expect(await results('no-reach', ...tries)).toEqual(['/', '!denied', '!denied', '!denied']);
  expect(await results('reach', ...tries)).toEqual(['/REGION/', '!denied', 'done', '!denied']);
  expect(hits).toEqual({ granted: 1, other: 0 });
});

test('eight calls run at once, and the rest wait their turn', async () => {
  const start = () => callTools(agent, [['reach', { x: hosts.slow }]], { returnImmediately: true });
  const calls = await Promise.all(Array.from({ length: 9 }, start));
  await expect.poll(() => held.length).toBe(8);
  expect(sandboxes().filter(({ parent }) => parent === worker.pid)).toHaveLength(8);
  expect(await results('brief', '')).toEqual([expect.stringMatching(/^!.*not run.*its turn/)]);
  for (const release of held.splice(0)) release();
  await expect.poll(() => held.length).toBe(1);
  held[0]();
  for (const { task } of calls) await agent.reaches(task, 'COMPLETED');
});

test('a declined question ends the call with an error', async () => {
  const { task, results } = await callTools(agent, [['steady', { x: '' }]]);
  await agent.respond(task, { question: { action: 'decline' } });
  expect(results()).toMatchObject([{ isError: true, text: expect.stringContaining('declined') }]);
});

test('two questions are answered across kill -9, and a changed one gets no old answer', async () => {
  const steady = await callTools(agent, [['steady', { x: '' }]]);
  const fickle = await callTools(agent, [['fickle', { x: '' }]]);
  expect([textOf(steady.task), textOf(fickle.task)]).toEqual(['Which region?', 'Pay 10?']);
  expect(textOf(await agent.reply(steady.task, 'eu-west, '))).toBe('Sure?');
  expect(textOf(await agent.reply(fickle.task, 'pay 10, '))).toBe('Sure?');
  const spinning = await startSpinning();

  agent.env.QUESTION = 'Pay 900?';
  await agent.restart();

  await expect.poll(spinning.isRunning).toBe(false);
  expect(stateOf(await agent.reply(steady.task, 'sure'))).toBe('COMPLETED');
  expect(steady.results()[0].text).toBe('eu-west, sure');

  expect(textOf(await agent.reply(fickle.task, 'sure of 10'))).toBe('Pay 900?');
  expect(textOf(await agent.reply(fickle.task, 'do not, '))).toBe('Sure?');
  await agent.reply(fickle.task, 'quite');
  expect(fickle.results()[0].text).toBe('do not, quite');
});
