import { resolve } from 'node:path';
import { createAnthropic } from '@ai-sdk/anthropic';
import fc from 'fast-check';
import { pino } from 'pino';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { loadHooks } from '../../activities/hooks/index.js';
import { runsUsersCode } from '../../src/agents/config.js';
import { buildService } from '../../src/agents/service.js';
import { UserError } from '../../src/core/errors.js';
import { defineAgent, defineTool } from '../../src/index.js';
import { folder, workbenchFor } from '../activities/tools/workbench.js';
import { stdioDesk } from '../support/desk.js';

const SECRET = 'made-up-secret-7f3a';
const anthropic = createAnthropic({ apiKey: SECRET, baseURL: 'http://127.0.0.1:1' });
const model = anthropic('claude-sonnet-5');

const pay = defineTool({
  name: 'pay',
  description: 'Pay.',
  parameters: z.object({ euros: z.number() }),
  approval: { roles: ['finance'] },
  run: ({ euros }) => `Paid ${euros}.`,
});
const quote = defineTool({ name: 'quote', description: 'Quote.', run: () => 40 });

const payer = (more = {}) => defineAgent({ name: 'payer', model, ...more });
const serviceOf = async (options) => (await buildService(options, 'all')).service;
const configOf = async (more) => (await serviceOf({ agents: [payer(more)] })).root;

async function errorsOf(options) {
  const error = await buildService(options, 'all').catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UserError);
  expect(error.message).not.toContain(SECRET);
  return error.message.split('\n');
}

test('a lone agent names the service, and has the defaults of a manifest', async () => {
  const service = await serviceOf({ agents: [payer({ version: '1.2.0', maxTokens: undefined })] });
  expect(service).toMatchObject({
    name: 'payer',
    version: '1.2.0',
    stateDir: resolve('.holdpoint'),
  });
  expect(service.root).toBe(service.agents[0]);
  expect(service.root).toMatchObject({
    inference: { maxTurns: 100, maxTokens: undefined },
    lifecycle: { taskAcceptance: 'concurrent', onInputTimeout: 'fail', maxTaskReopens: 1 },
    tools: [],
  });
  expect(await service.root.inference.driver.load()).toBe(model);
});

test('keys are in camel case, and names that the user chose are kept', async () => {
  const service = await serviceOf({
    agents: [
      payer({
        instructions: `Pay \${IN_FULL}.\n`,
        requestInput: { options: true },
        maxTurns: 7,
        lifecycle: { inputTimeoutSecs: 60, escalate: { afterSecs: 30, roles: ['on_call'] } },
        providerOptions: { anthropic: { top_k: 3, effort: undefined } },
      }),
      payer({ name: 'deployer' }),
    ],
    stateDir: 'state',
    publicUrl: 'https://desk.example.com/',
    limits: { openStreams: 5 },
    authentication: {
      credentials: { on_call: { roles: ['sre'], agents: ['deployer'] }, financeLead: {} },
      oidc: { issuer: 'https://id.example.com', audience: 'desk', rolesClaim: 'realm_roles' },
    },
    notifications: [{ slack: { webhookUrl: 'https://slack.example.com/hook' } }],
  });
  expect(service).toMatchObject({ name: 'holdpoint', root: undefined, stateDir: resolve('state') });
  expect(service.network).toMatchObject({
    publicUrl: 'https://desk.example.com',
    limits: { openStreams: 5, requestsPerMinute: 60_000 },
    authentication: {
      credentials: [{ name: 'on_call', agents: ['deployer'] }, { name: 'financeLead' }],
      oidc: { rolesClaim: 'realm_roles' },
    },
  });
  const [first] = service.agents;
  expect(first).toMatchObject({
    network: service.network,
    notifications: [{ target: { type: 'slack', url: 'https://slack.example.com/hook' } }],
    inference: { systemPrompt: `Pay \${IN_FULL}.`, maxTurns: 7 },
    tools: [{ type: 'request-input', options: true }],
    lifecycle: { inputTimeoutSecs: 60, escalate: { afterSecs: 30, roles: ['on_call'] } },
  });
  expect(first.inference.driver.providerOptions).toStrictEqual({ anthropic: { top_k: 3 } });
});

test('a call that waited runs after the tools were reordered, and a server joined them', async () => {
  const before = await workbenchFor(await configOf({ tools: [pay, quote] }));
  const call = await before.prepare('pay', { euros: 40 });
  // Waiting tasks have stored this origin.
  expect(call).toMatchObject({
    action: { origin: 'the definition#pay' },
    gate: { roles: ['finance'] },
  });

  const mcp = stdioDesk('current');
  const desk = { name: 'desk', mcp, approval: { excludeRequester: true }, timeoutSecs: 9 };
  const config = await configOf({ tools: [desk, quote, pay] });
  const after = await workbenchFor({ ...config, dir: folder() });
  expect(await after.run(call)).toMatchObject({ result: { output: 'Paid 40.' } });
  expect(after.summaries.at(-1)).toMatchObject({
    artifact: 'desk',
    gate: { excludeRequester: true },
  });
  expect(runsUsersCode(config)).toBe(true);
});

test('a mistake that only loading can find names the agent too', async () => {
  const config = await configOf({ tools: [{ ...pay, needs: { euros: 'quote' } }] });
  await expect(workbenchFor(config)).rejects.toThrow(
    /^agent payer: the tool "pay" .* needs "quote"/,
  );
});

test('hooks in code run, and one that throws is named', async () => {
  const hooks = [
    { onTaskEnd: () => Promise.reject(new Error('Down.')) },
    { onTaskEnd: ({ state }) => ({ reopen: `Not ${state}.` }) },
  ];
  const { activities } = await loadHooks({
    config: await configOf({ hooks }),
    log: pino({ level: 'silent' }),
  });
  expect(await activities.runHooks({ name: 'onTaskEnd', event: { state: 'completed' } })).toEqual({
    reopen: 'Not completed.',
    failures: [{ artifact: 'hooks[0]', message: 'Down.' }],
  });
});

const server = (more) => ({ tools: [{ name: 'desk', mcp: { command: 'desk' }, ...more }] });
const circle = { google: {} };
circle.google.again = circle;

test.each([
  [{ model: SECRET }, /model is text.* google\('gemini-3-pro'\)/],
  [{ model: anthropic }, /model is a provider.*Call it with a model's id/],
  [{ model: Promise.resolve(model) }, /model is a promise/],
  [{ model: { doEmbed() {} } }, /model must be a language model/],
  [{ model: undefined }, /model is missing/],
  [{ model: undefined, modle: model }, /"modle" in the definition\. Did you mean model\?/],
  [{ max_turns: 5 }, /"max_turns".*Did you mean maxTurns\?/],
  [{ systemPrompt: 'Pay.' }, /"systemPrompt".*instructions/],
  [{ inputTimeoutSecs: 5 }, /It belongs in lifecycle\.$/],
  [{ lifecycle: { inputTimeout: 5 } }, /in lifecycle\. Did you mean inputTimeoutSecs\?/],
  [{ lifecycle: { escalate: { roles: ['sre'] } } }, /lifecycle\.escalate\.afterSecs is missing/],
  [{ lifecycle: 'single' }, /must be an object, with keys such as taskAcceptance/],
  [{ maxTurns: Number.NaN }, /maxTurns must be a whole number/],
  [
    { providerOptions: { temperature: 0 } },
    /providerOptions\.temperature must hold the options of a provider/,
  ],
  [{ providerOptions: circle }, /providerOptions must hold only what JSON can/],
  [{ tools: { pay } }, /tools must be an array\.$/],
  [{ tools: [undefined] }, /tools\[0] must be a tool/],
  [{ tools: [[pay]] }, /tools\[0] is an array/],
  [{ tools: [payer({ name: 'clerk' })] }, /delegates to clerk, which is no agent of this service/],
  [{ tools: [{ agent: 'payr' }] }, /Did you mean payer\?/],
  [{ tools: [{ agent: undefined, name: 'clerk' }] }, /needs an agent, its name, or a url/],
  [{ tools: [{ agent: { url: 'https://courier.example' } }] }, /tools\[0]\.name/],
  [{ tools: [{ agent: 'payer', idempotent: ['payer'] }] }, /idempotent does not apply/],
  [{ tools: [{ agent: 'payer' }], lifecycle: { taskAcceptance: 'none' } }, /takes no tasks/],
  [{ tools: [{ inputSchema: {}, execute() {} }] }, /tools\[0] is another library's tool/],
  [{ tools: [pay, quote, pay] }, /tools\[2]\.name is the same as tools\[0]\.name/],
  [
    { tools: [{ ...quote, aproval: true }] },
    /tools\[0] \(quote\).*"aproval" \(did you mean approval\?\)/,
  ],
  [server({ aproval: true }), /in tools\[0]\. Did you mean approval\?/],
  [server({ approval: { exclude_requester: true } }), /Did you mean excludeRequester\?/],
  [
    server({ approval: { only: ['a'], except: [] } }),
    /except cannot go with tools\[0]\.approval\.only\. Keep/,
  ],
  [server({ maxResultBytes: 0 }), /tools\[0]\.maxResultBytes must be/],
  [server({ mcp: undefined }), /tools\[0]\.mcp needs either command or url/],
  [server({ mcp: undefined, command: undefined }), /"command".*It belongs in tools\[0]\.mcp/, 2],
  [
    server({ mcp: { url: `https://a:${SECRET}@mcp.example.com` } }),
    /mcp\.url must be a URL with no user/,
  ],
  [
    server({ mcp: { command: 'desk', env: { API_KEY: undefined } } }),
    /mcp\.env\.API_KEY is missing/,
  ],
  [
    server({ mcp: { url: 'https://mcp.example.com', headers: { [`Bearer ${SECRET}`]: '' } } }),
    /tools\[0]\.mcp\.headers has a name/,
  ],
  [{ hooks: { onTaskEnded() {} } }, /hooks is not valid.*did you mean onTaskEnd\?/],
  [{ hooks: [{}] }, /hooks\[0] is not valid: it has none of/],
])('mistake %# in a definition is named', async (more, expected, count = 1) => {
  const errors = await errorsOf({ agents: [payer(more)] });
  expect(errors).toHaveLength(count);
  expect(errors[0]).toMatch(/^agent payer: /);
  expect(errors[0]).toMatch(expected);
});

const credentials = (given) => ({ authentication: { credentials: given } });

test.each([
  [{ agents: [] }, /agents must be an array of at least one/],
  [{ agents: payer() }, /agents must be an array\.$/],
  [{ agents: [undefined] }, /agents\[0] must be an agent/],
  [{ agents: [new URL('https://agent.example.com')] }, /agents\[0] is an address/],
  [{ agents: [payer(), payer()] }, /agents\[1] is named payer, as agents\[0] is/],
  [{ agents: [payer({ name: 'payer/eu' }), payer()] }, /routes under \/agents would overlap/],
  [{ agents: [payer({ name: 'a/../b' })] }, /cannot be part of an address/],
  [{ authentiction: {} }, /in the options\. Did you mean authentication\?/],
  [{ authentication: null }, /authentication is empty/],
  [{ temporl: {} }, /Did you mean temporal\?/],
  [{ publicURL: 'https://desk.example.com' }, /Did you mean publicUrl\?/],
  [credentials({ ci: { token: undefined } }), /credentials\.ci\.token is undefined/],
  [credentials({ ci: { token: `\${CI_TOKEN}` } }), /token must be the value itself.*process\.env/],
  [
    credentials({ a: { token: SECRET }, b: { token: SECRET } }),
    /b\.token is the same as .*a\.token/,
  ],
  [credentials({ ci: SECRET }), /credentials\.ci must be an object/],
  [credentials({ requester: {} }), /reserved name/],
  [
    credentials({ on_call: { agents: [] } }),
    /credentials\.on_call\.agents must be an array of at least one/,
  ],
  [credentials({ ci: { agents: ['payor'] } }), /agents\[0] is no agent.*Did you mean payer\?/],
  [{ notifications: [{ slack: {} }] }, /notifications\[0]\.slack\.webhookUrl is missing/],
  [{ notifications: [{}] }, /needs either webhook or slack/],
])('mistake %# in the options is named', async (more, expected) => {
  const errors = await errorsOf({ agents: [payer()], ...more });
  expect(errors).toEqual([expect.stringMatching(expected)]);
  expect(errors[0]).toMatch(/^createHoldpoint: /);
});

test('the mistakes of the options and of every agent come at once', async () => {
  const errors = await errorsOf({
    agents: [payer({ model: 'gpt-5', maxTurns: 0 }), payer({ name: 'no name' }), payer()],
    limits: { openStream: 5 },
    ...credentials({ ci: { agents: ['deployer'] } }),
  });
  expect(errors.map((line) => line.split(' ', 4).join(' '))).toEqual([
    'createHoldpoint: Unknown key "openStream"',
    'agent payer: maxTurns must',
    'agent payer: model is',
    'agents[1]: name must be',
  ]);
});

test('whatever a key is given, the service is built or the error is for the user', async () => {
  const anything = fc.oneof(
    fc.anything({ maxDepth: 2, withBigInt: true, withMap: true }),
    fc.constantFrom(pay, model, anthropic),
  );
  const some = (...keys: string[]) =>
    fc.dictionary(fc.constantFrom(...keys), anything, { maxKeys: 2 });
  const property = fc.asyncProperty(
    some(
      'name',
      'model',
      'instructions',
      'tools',
      'hooks',
      'requestInput',
      'lifecycle',
      'providerOptions',
    ),
    some('agents', 'stateDir', 'authentication', 'notifications', 'limits', 'pushAllow'),
    async (definition, options) => {
      await buildService({ agents: [payer(definition)], ...options }, 'all').catch((error) =>
        expect(error).toBeInstanceOf(UserError),
      );
    },
  );
  await fc.assert(property, { seed: 14, numRuns: 500 });
});
