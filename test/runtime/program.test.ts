// Programs that use `holdpoint/runtime`, each in a process of its own, with the package as npm packs it.
import { execFile } from 'node:child_process';
import { mkdir, readFile, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, inject, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { isAlive } from '../../src/temporal/embedded/owner.js';
import { blocksOf } from '../manual/pages.js';
import { embeddedServer, scratchFolder, writeFiles } from '../support/agent.js';
import { cleanUp } from '../support/cleanup.js';
import { runCommand, startCommand } from '../support/command.js';
import { startProvider } from '../support/provider/index.js';

const ROOT = join(import.meta.dirname, '../..');
const run = promisify(execFile);
const provider = await startProvider();
cleanUp(() => provider.close());

/** The tarball, unpacked where npm would. Beside it are only the packages that it says it needs. */
async function install() {
  const dir = await scratchFolder();
  const home = join(dir, 'node_modules/holdpoint');
  await mkdir(home, { recursive: true });
  const pack = ['pack', '--ignore-scripts', '--silent', '--pack-destination', dir];
  const tarball = (await run('npm', pack, { cwd: ROOT })).stdout.trim();
  await run('tar', ['-xzf', join(dir, tarball), '-C', home, '--strip-components=1']);
  const { dependencies } = JSON.parse(await readFile(join(home, 'package.json'), 'utf8'));
  for (const name of Object.keys(dependencies)) {
    await mkdir(dirname(join(dir, 'node_modules', name)), { recursive: true });
    await symlink(join(ROOT, 'node_modules', name), join(dir, 'node_modules', name));
  }
  return dir;
}

const project = await install();

async function start(name: string, source: string) {
  await writeFiles(project, { [`${name}/main.mjs`]: source });
  const env = { ANTHROPIC_API_KEY: provider.apiKey, ANTHROPIC_BASE_URL: `${provider.url}/v1` };
  return startCommand([], { cwd: join(project, name), env, cli: 'main.mjs' });
}

test("the README's agent waits for approval, pays, and lets its process end", async () => {
  const readme = await readFile(join(ROOT, 'README.md'), 'utf8');
  const [, source] = /```js\n(\/\/ payer\.mjs\n.*?)```/s.exec(readme);
  provider.script(
    [
      { calls: [{ tool: 'pay', args: { invoice: 'A-17', euros: 900 } }] },
      ({ results }) => ({ text: results[0].text }),
    ],
    { cue: 'invoice A-17' },
  );
  const program = await start('readme', source);
  const [link, url, id] = await program.prints(/(http:\S+)\/inbox\/tasks\/(\w+)(?=\n)/);
  expect((await fetch(link)).headers.get('content-type')).toContain('text/html');

  const task = connect({ url }).task(id);
  const round = await task.nextRound();
  expect(round.requests).toMatchObject([{ kind: 'approval', args: { euros: 900 } }]);
  await task.respond(round.roundId, { pay: { action: 'approve' } });
  expect(await program.exited).toEqual({
    code: 0,
    stdout: expect.stringContaining('Paid 900 for A-17.'),
    stderr: '',
  });
});

test("init points editors at the installed schema, and its project passes the manual's test", async () => {
  const cli = join(project, 'node_modules/holdpoint/dist/src/cli/main.js');
  await runCommand(['init', 'starter'], { cwd: project, cli });
  const cwd = join(project, 'starter');
  const [, path] = /\$schema=(\S+)/.exec(await readFile(join(cwd, 'murmur.yaml'), 'utf8'));
  expect(path).toBe('../node_modules/holdpoint/dist/murmur.schema.json');
  expect(JSON.parse(await readFile(join(cwd, path), 'utf8')).title).toBe('Holdpoint manifest');

  await writeFiles(cwd, { 'refund.test.mjs': blocksOf('docs/testing.md')[0].text });
  const env = { TEMPORAL_ADDRESS: inject('temporalAddress') };
  expect(await runCommand([], { cwd, env, cli: 'refund.test.mjs' })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('pass 1'),
  });
});

test('in a project that has the package, init prints commands that need no holdpoint on PATH', async () => {
  const cli = join(project, 'node_modules/holdpoint/dist/src/cli/main.js');
  const init = async (template: string, cwd = project) =>
    (await runCommand(['init', template, '--template', template], { cwd, cli })).stdout;
  const printed = await Promise.all(['agent', 'inbox', 'gate'].map((template) => init(template)));
  for (const steps of printed) {
    expect(steps).toContain('\n  npx holdpoint run\n');
    expect(steps).not.toMatch(/(?<!npx )holdpoint (run|send|token)/);
  }
  expect(await init('agent', await scratchFolder())).toContain('\n  holdpoint run\n');

  const { command, args } = JSON.parse(/{"command".*/.exec(printed[2])[0]);
  const bridge = await run(command, [...args, '--help'], { cwd: '/', env: { PATH: '' } });
  expect(bridge.stdout).toContain('Usage: holdpoint mcp');
});

test('two runtimes run side by side, print nothing, handle no signal, and leave nothing open', async () => {
  provider.script([{ calls: [{ tool: 'whoami' }] }, ({ results }) => ({ text: results[0].text })], {
    cue: 'Who are you?',
  });
  const program = await start(
    'two',
    `import { anthropic } from '@ai-sdk/anthropic';
    import { defineAgent } from 'holdpoint';
    import { createHoldpoint } from 'holdpoint/runtime';

    const variables = JSON.stringify(process.env);
    const tools = (side) => [{ name: 'whoami', description: 'Says who.', approval: true, run: () => side }];
    const create = (side, more) => createHoldpoint({
      agents: [defineAgent({ name: 'twin', model: anthropic('claude-sonnet-5'), tools: tools(side), ...more })],
      stateDir: side,
      // Longer than the test may take, so a close that waited for a connection would fail it.
      drainSecs: 3600,
    });
    const ask = (holdpoint) => holdpoint.agent('twin').submit('Who are you?', { idempotencyKey: 'same' });
    const finish = async (task) => (await task.result({ onInput: () => ({ action: 'approve' }) })).response.text;

    // A start that fails gives its folder back.
    const seen = { failed: await create('left', { tools: [...tools('a'), ...tools('b')] }).catch(({ name }) => name) };
    const [left, right] = await Promise.all([create('left'), create('right')]);
    const urls = await Promise.all([left.listen(), right.listen()]);
    const tasks = await Promise.all([ask(left), ask(right)]);
    await Promise.all(tasks.map((task) => task.nextRound()));
    seen.handlers = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR2'].flatMap((name) => process.listeners(name));
    seen.left = await finish(tasks[0]);

    // An open stream holds up no close, and the other runtime goes on.
    await fetch(urls[0].url + '/api/changes');
    await Promise.all([left.close(), left.close()]);
    seen.closed = await ask(left).catch(({ message }) => message);
    seen.right = await finish(tasks[1]);
    await right.close();
    seen.sameVariables = variables === JSON.stringify(process.env);
    console.log(JSON.stringify(seen));`,
  );
  const { code, stdout, stderr } = await program.exited;
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(JSON.parse(stdout)).toEqual({
    failed: 'UserError',
    handlers: [],
    left: 'left',
    closed: 'Holdpoint has been closed.',
    right: 'right',
    sameVariables: true,
  });
});

test('a program that dies of Ctrl-C takes its embedded server with it', async () => {
  const program = await start(
    'interrupted',
    `import { anthropic } from '@ai-sdk/anthropic';
    import { defineAgent } from 'holdpoint';
    import { createHoldpoint } from 'holdpoint/runtime';

    const agents = [defineAgent({ name: 'idle', model: anthropic('claude-sonnet-5') })];
    await createHoldpoint({ agents, worker: [], gateway: false });
    console.log('ready');`,
  );
  await program.prints(/ready/);
  const folder = join(project, 'interrupted');
  const server = await embeddedServer(folder);
  const runs = () => isAlive(server, join(folder, '.holdpoint'));
  expect(runs()).toBe(true);
  expect((await program.kill('SIGINT')).code).toBeNull();
  await expect.poll(runs).toBe(false);
});
