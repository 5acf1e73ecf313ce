import { execFile } from 'node:child_process';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { refusal, statusText, textOf } from '../support/a2a.js';
import { createAgent, embeddedServer } from '../support/agent.js';
import { ask } from '../support/provider/index.js';
import { temporalClient } from '../support/temporal.js';

const OLD_KEY = 'an-old-key-0123456789';
const NEW_KEY = 'a-new-key-0123456789';
const credentials = {
  operator: { token: 'operator-token-0123456789' },
  ci: { token: 'ci-token-0123456789' },
};
const bearer = (name: string) => ({ authorization: `Bearer ${credentials[name].token}` });

const TOOL = `export default {
  name: 'unlock', description: 'PRIVATE description',
  parameters: { type: 'object', properties: { door: { type: 'string' }, pin: { type: 'string' } } },
  ask: { pin: { prompt: 'PRIVATE pin?', secret: true } },
  run: ({ pin }) => 'PRIVATE result ' + pin.length,
};`;

test('with a key, storage holds no task text, keys rotate, and a missing key harms nothing', async () => {
  const agent = await createAgent({
    embedded: true,
    env: { HOLDPOINT_ENCRYPTION_KEY: OLD_KEY },
    files: { 'unlock.mjs': TOOL },
    manifest: {
      artifacts: [{ name: 'unlock', runtime: 'tool', source: './unlock.mjs' }],
      inference: { system_prompt: 'PRIVATE prompt' },
      lifecycle: { input_timeout_secs: 3600 },
      network: { authentication: { scheme: 'bearer', credentials } },
    },
  });
  await agent.start();
  const operator = agent.with(bearer('operator'));
  const chat = agent.provider.script([
    { calls: [{ tool: 'unlock', args: { door: 'PRIVATE door' } }] },
    ask('PRIVATE question'),
    ({ results }) => ({ text: results.map(({ text }) => text).join('|') }),
  ]);
  const options = { contextId: 'PRIVATE-context', metadata: { note: 'PRIVATE metadata' } };
  const task = await operator.reply(
    await operator.send(`PRIVATE message ${chat.cue}`, options),
    'SECRET-pin',
  );
  const failing = agent.provider.script([{ error: { status: 400, message: 'PRIVATE failure' } }]);
  expect(statusText(await operator.send(failing.cue))).toContain('PRIVATE failure');

  // Temporal's own CLI reads the run through the gateway's codec, and only with an operator's token.
  const { program, address, uiUrl } = await embeddedServer(agent.dir);
  const show = (name: string) =>
    promisify(execFile)(program, [
      ...['workflow', 'show', '--address', address, '--workflow-id', task.id, '--detailed'],
      ...['--codec-endpoint', `${agent.url}/codec`, '--codec-auth', bearer(name).authorization],
    ]).then(({ stdout }) => stdout, String);
  const shown = await show('operator');
  expect(shown).toContain('PRIVATE question');
  expect(shown).toContain('sealed:');
  expect(shown).not.toContain('SECRET');
  expect(await show('ci')).not.toContain('PRIVATE');
  const preflight = (origin: string) =>
    fetch(`${agent.url}/codec/decode`, {
      method: 'OPTIONS',
      headers: { origin, 'access-control-request-method': 'POST' },
    }).then(({ headers }) => headers.get('access-control-allow-origin'));
  expect([await preflight(uiUrl), await preflight('http://localhost:1')]).toEqual([uiUrl, null]);

  await agent.kill();
  agent.env.HOLDPOINT_ENCRYPTION_KEY = NEW_KEY;
  expect(await agent.command('run')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(
      /^holdpoint: This agent has tasks that are encrypted with key \w+, which HOLDPOINT_ENCRYPTION_KEY does not hold[^\n]*\n$/,
    ),
  });

  agent.env.HOLDPOINT_ENCRYPTION_KEY = `${NEW_KEY},${OLD_KEY}`;
  await agent.start();
  expect(textOf(await operator.reply(task, 'PRIVATE answer'))).toBe(
    'PRIVATE result 10|PRIVATE answer',
  );
  const listed = async () =>
    (await operator.rpc('ListTasks', { contextId: options.contextId })).tasks;
  await expect.poll(listed).toMatchObject([{ id: task.id }]);

  await agent.kill();
  const stateDir = join(agent.dir, '.holdpoint');
  const files = (await readdir(stateDir)).filter((name) => /\.(db|log)/.test(name));
  const stored = (
    await Promise.all(files.map((name) => readFile(join(stateDir, name), 'latin1')))
  ).join('');
  expect(stored).toContain(task.id);
  expect(stored.match(/(PRIVATE|SECRET).{0,20}/g)).toBeNull();
});

test('processes that lack the key hold a task up, say why, and leave it whole', async () => {
  const agent = await createAgent();
  const [keyless, blind] = await Promise.all([agent.start('worker'), agent.start('gateway')]);
  agent.env.HOLDPOINT_ENCRYPTION_KEY = NEW_KEY;
  await agent.start('gateway');
  const task = await agent.send(agent.provider.script([ask('Which?'), { text: 'Done.' }]).cue, {
    returnImmediately: true,
  });

  await keyless.prints(/HOLDPOINT_ENCRYPTION_KEY does not hold/);
  expect(await refusal(blind.get(task.id))).toMatchObject({
    status: 503,
    message: expect.stringContaining('HOLDPOINT_ENCRYPTION_KEY'),
  });
  await keyless.kill();
  await agent.start('worker');
  await agent.reaches(task, 'INPUT_REQUIRED');
  await temporalClient().workflow.getHandle(task.id).signal('reply', 'Plain signals still work.');
  expect(textOf(await agent.reaches(task, 'COMPLETED'))).toBe('Done.');
});
