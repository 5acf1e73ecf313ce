import { expect, test } from 'vitest';
import { stateOf, statusText, textOf } from '../support/a2a.js';
import { createAgent, writeFiles } from '../support/agent.js';
import { ask } from '../support/provider/index.js';

const DRIVERS = [
  { driver: 'anthropic', model: 'claude-sonnet-5', path: '', api: 'anthropic' },
  { driver: 'openai', model: 'o3-mini-high', path: '/v1', api: 'openai-chat' },
  { driver: 'deepseek', model: 'deepseek-r1', path: '', api: 'deepseek' },
];

function manifest({ driver, model, path }, endpoint: string) {
  return `name: from-murmur
version: "0.1.0"
artifacts:
  - name: murmur/driver-${driver}
    version: "0.19.0"
    runtime: driver
    gateway: { endpoint: "${endpoint}${path}", api_key: "\${MODEL_KEY}" }
  - { name: murmur/tool-request-input, version: "0.7.0", runtime: tool }
inference:
  transport: http
  model: ${model}
  driver: { artifact: murmur/driver-${driver} }
  system_prompt: Ask before you deploy.
`;
}

test('one folder runs a Murmur manifest for each provider in turn, with message ids reused by hand', async () => {
  const agent = await createAgent();
  const chat = agent.provider.script([
    ask('Where to?'),
    ({ results }) => ({ text: `To ${results[0].text}.` }),
  ]);
  const send = () => agent.send(chat.cue, { messageId: 'msg-001', returnImmediately: true });

  for (const each of DRIVERS) {
    await writeFiles(agent.dir, { 'murmur.yaml': manifest(each, agent.provider.url) });
    const installed = await agent.command('install');
    expect(installed).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`${each.driver}: built in`),
    });
    const run = await agent.start();
    await run.prints(/^holdpoint: url localhost:\d+\nsession: ses_[0-9a-f]{32}\n/);

    const task = await send();
    expect(stateOf(task)).toBe('SUBMITTED');
    expect(textOf(await agent.reaches(task, 'INPUT_REQUIRED'))).toBe('Where to?');
    await agent.reply(task, 'staging', { messageId: 'reply-001', returnImmediately: true });
    expect(textOf(await agent.reaches(task, 'COMPLETED'))).toBe('To staging.');
    expect(chat.requests.at(-1).api).toBe(each.api);
    expect(await run.kill('SIGINT')).toMatchObject({ code: 0, stderr: '' });
  }

  const lifecycle = 'lifecycle: { task_acceptance: single, input_timeout_secs: 1 }\n';
  await writeFiles(agent.dir, {
    'murmur.yaml': manifest(DRIVERS[2], agent.provider.url) + lifecycle,
  });
  await agent.start();
  expect(statusText(await agent.reaches(await send(), 'FAILED'))).toBe('input-timeout');
});
