import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  configOf,
  dir,
  edited,
  errorsOf,
  KEY,
  load,
  MANIFEST,
  withArtifact,
  write,
} from './support.js';

const PROMPT = 'You deploy builds.\nAsk before a destructive step.';
const WITH_PROMPT_FILE = MANIFEST.replace(/system_prompt: .*/s, 'system_prompt_file: prompt.md\n');
const GATEWAY = MANIFEST.match(/ {4}gateway:\n.*\n.*\n/)[0];

const withDriver = (name, endpoint) =>
  edited('https://api.anthropic.com', endpoint).replaceAll('driver-anthropic', name);
const driverOf = async (manifest) => (await configOf(manifest)).inference.driver;

test('a manifest becomes a configuration, with its defaults', async () => {
  expect(await load(MANIFEST)).toEqual({
    service: expect.objectContaining({ name: 'my-agent', stateDir: join(dir, '.holdpoint') }),
    warnings: [],
    config: {
      name: 'my-agent',
      version: '0.1.0',
      dir,
      stateDir: join(dir, '.holdpoint'),
      fingerprint: expect.stringMatching(/^[\da-f]{64}$/),
      network: {
        port: 52222,
        pushAllow: [],
        limits: { requestsPerMinute: 60_000, failedSignInsPerMinute: 300, openStreams: 10_000 },
      },
      inference: {
        driver: {
          artifact: 'murmur/driver-anthropic',
          api: 'anthropic',
          model: 'claude-sonnet-5',
          endpoint: 'https://api.anthropic.com',
          apiKey: KEY,
        },
        systemPrompt: PROMPT,
        maxTurns: 100,
      },
      tools: [{ type: 'request-input', name: 'murmur/tool-request-input', options: false }],
      hooks: [],
      lifecycle: {
        taskAcceptance: 'concurrent',
        queueDepth: 1,
        afterTask: 'sleep',
        conversation: 'stateless',
        onInputTimeout: 'fail',
        maxTaskReopens: 1,
      },
      notifications: [],
    },
  });
});

describe('a file as people save it', () => {
  test.each([
    ['CRLF', MANIFEST.replaceAll('\n', '\r\n')],
    ['a BOM', `\uFEFF${MANIFEST}`],
    ['comments and blank lines', `# agent\n\n${edited('52222', '52222 # fixed\n\n')}`],
    ['a document marker', `---\n${MANIFEST}`],
    ['an unquoted version', edited('"0.1.0"', '0.1.0')],
    ['a quoted number', edited('52222', '"52222"')],
    [
      'anchors and a merge key',
      `x-base: &base { endpoint: 'https://api.anthropic.com', api_key: other }\n${edited(
        'endpoint: https://api.anthropic.com',
        '<<: *base',
      )}`,
    ],
  ])('with %s reads as the clean one, down to its fingerprint', async (_name, manifest) => {
    expect(await configOf(manifest)).toEqual(await configOf(MANIFEST));
  });

  test.each([
    [
      'another letter case',
      edited('runtime: driver', 'runtime: Driver').replace(': http\n', ': HTTP\n'),
    ],
    ['an empty section', `${MANIFEST}lifecycle:\n  # input_timeout_secs: 5\n`],
    ['a trailing slash', edited('anthropic.com', 'anthropic.com/')],
    ['no runtime', MANIFEST.replace(/ +runtime: .*\n/g, '')],
    ['older names', MANIFEST.replaceAll('murmur/', 'murmur-')],
    ['provider for driver', edited('  driver:', '  provider:')],
    [
      'the endpoint and key under inference',
      `${edited(GATEWAY, '')}  endpoint: https://api.anthropic.com\n  api_key: ${KEY}\n`,
    ],
  ])('with %s means the same', async (_name, manifest) => {
    const clean = await configOf(MANIFEST);
    expect(await configOf(manifest)).toEqual({ ...clean, fingerprint: expect.any(String) });
  });

  test('keeps text that looks like a number, and the types of provider options', async () => {
    const config = await configOf(
      withArtifact(
        '{ name: acme/mcp, mcp: { command: node, args: [1.10, 0x1f], env: { DEBUG: True } } }',
        edited('"0.1.0"', '1.10').replace(
          '  driver:\n',
          '  driver:\n    config: { provider_options: { budget: 1024, echo: false, id: "7" } }\n',
        ),
      ),
    );
    expect(config.version).toBe('1.10');
    expect(config.tools[1].server).toEqual({
      command: 'node',
      args: ['1.10', '0x1f'],
      env: { DEBUG: 'True' },
    });
    expect(config.inference.driver.providerOptions).toEqual({
      budget: 1024,
      echo: false,
      id: '7',
    });
  });

  test('a prompt file with a BOM and CRLF reads as a clean one', async () => {
    write('prompt.md', PROMPT);
    const clean = await configOf(WITH_PROMPT_FILE);
    write('prompt.md', `\uFEFF${PROMPT.replace('\n', '\r\n')}\r\n`);
    expect(await configOf(WITH_PROMPT_FILE)).toEqual(clean);
    expect(clean.inference.systemPrompt).toBe(PROMPT);
  });
});

test('the fingerprint follows values and the prompt file, and not variables', async () => {
  const fingerprintOf = async (manifest) => (await configOf(manifest)).fingerprint;
  write('prompt.md', 'One.');
  const first = await fingerprintOf(WITH_PROMPT_FILE);
  process.env.MODEL_KEY = 'rotated';
  expect(await fingerprintOf(WITH_PROMPT_FILE)).toBe(first);
  expect(await fingerprintOf(`${WITH_PROMPT_FILE}  max_turns: 3\n`)).not.toBe(first);
  write('prompt.md', 'Two.');
  expect(await fingerprintOf(WITH_PROMPT_FILE)).not.toBe(first);
});

describe('drivers', () => {
  test.each([
    ['driver-openai', 'https://api.openai.com/v1', 'openai-responses'],
    ['driver-openai', 'http://localhost:11434/v1', 'openai-chat'],
    ['driver-openai', 'https://api.openai.com.example/v1', 'openai-chat'],
    ['driver-deepseek', 'http://[::1]:9000', 'deepseek'],
  ])('%s at %s speaks %s', async (name, endpoint, api) => {
    expect(await driverOf(withDriver(name, endpoint))).toMatchObject({ api, endpoint });
  });

  test("inference.driver.config wins over the artifact's", async () => {
    const openai = withDriver('driver-openai', 'https://api.openai.com/v1');
    const chat = edited('    gateway:', '    config: { api: chat }\n    gateway:', openai);
    expect((await driverOf(chat)).api).toBe('openai-chat');
    const both = edited('  driver:\n', '  driver:\n    config: { api: Responses }\n', chat);
    expect((await driverOf(both)).api).toBe('openai-responses');
  });

  test('a keyless endpoint has no key', async () => {
    expect((await driverOf(MANIFEST.replace(/api_key.*/, 'keyless: true'))).apiKey).toBeUndefined();
  });

  test.each([
    [', config: { script: turns.yaml }', ''],
    ['', ', config: { script: turns.yaml }'],
  ])('the scripted driver needs a script and no more', async (onArtifact, onDriver) => {
    const manifest = `name: demo
artifacts: [{ name: holdpoint/driver-scripted${onArtifact} }]
inference: { driver: { artifact: holdpoint/driver-scripted${onDriver} } }`;
    expect(await driverOf(manifest)).toEqual({
      artifact: 'holdpoint/driver-scripted',
      api: 'scripted',
      script: join(dir, 'turns.yaml'),
    });
  });

  test('a driver that is not in use needs no key', async () => {
    const manifest = withArtifact(
      `{ name: murmur/driver-openai, gateway: { api_key: "\${OTHER}" } }`,
    );
    expect((await driverOf(manifest)).api).toBe('anthropic');
  });
});

describe('variables', () => {
  test('fill numbers, parts of text and defaults, once', async () => {
    Object.assign(process.env, { PORT: '8080', TEAM: `a: \${PORT}` });
    const config = await configOf(
      `${edited('52222', `\${PORT}`)}description: For \${TEAM} in \${ZONE:-eu}, at $5 and $\${PORT}`,
    );
    expect(config.network.port).toBe(8080);
    expect(config.description).toBe(`For a: \${PORT} in eu, at $5 and \${PORT}`);
  });

  test('never reach the prompt', async () => {
    const { config, warnings } = await load(edited('builds', `\${MODEL_KEY}`));
    expect(config.inference.systemPrompt).toContain(`\${MODEL_KEY}`);
    expect(warnings).toEqual([expect.stringMatching(/^murmur.yaml:20: .* is not expanded/)]);
  });

  test('come from .env, where the real environment lacks them', async () => {
    write(
      '.env',
      '\uFEFFPORT=8081\r\n \r\n  # note\r\nexport MODEL_KEY=loses\r\nFOR_TOOLS = "a b"\r\n',
    );
    const config = await configOf(edited('52222', `\${PORT}`));
    expect(config.network.port).toBe(8081);
    expect(process.env).toEqual({ MODEL_KEY: KEY, PORT: '8081', FOR_TOOLS: 'a b' });
  });

  test('a folder named .env is passed over', async () => {
    mkdirSync(join(dir, '.env'));
    expect((await configOf(MANIFEST)).name).toBe('my-agent');
  });

  test('each role needs only its own', async () => {
    process.env.MODEL_KEY = '';
    const manifest = withArtifact(
      `{ name: acme/mcp, mcp: { url: "\${MCP_URL}/mcp" } }`,
      edited('52222', `\${PORT}`),
    );
    const lacking = async (role) =>
      (await errorsOf(manifest, role)).map((line) => line.match(/variable (.*?)\./)[1]);
    const [port, key, url] = [
      'PORT, which is not set',
      'MODEL_KEY, which is empty',
      'MCP_URL, which is not set',
    ];
    expect(await lacking('all')).toEqual([port, key, url]);
    expect(await lacking('worker')).toEqual([key, url]);
    expect(await lacking('gateway')).toEqual([port]);
    expect((await configOf(manifest, 'install')).inference.driver.apiKey).toBeUndefined();
  });
});

test("Murmur's other keys are warned of", async () => {
  const { warnings } = await load(
    `${edited('runtime: tool', 'on_overflow: drop')}  compaction: { dump_summaries: "\${NONE}" }\ncapabilities: { shell: { allow: [jq] } }`,
  );
  expect(warnings.map((line) => line.split(' is a Murmur key that Holdpoint ignores')[0])).toEqual([
    'murmur.yaml:14: artifacts[1].on_overflow',
    expect.stringMatching(/^murmur.yaml:23: inference.compaction.dump_summaries has no effect/),
    'murmur.yaml:24: capabilities',
  ]);
});
