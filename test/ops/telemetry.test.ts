import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { createAgent } from '../support/agent.js';
import { serve } from '../support/http.js';
import { ask } from '../support/provider/index.js';

const spans = [];
const collector = await serve(async (request, response) => {
  const { resourceSpans } = await json(request);
  spans.push(
    ...resourceSpans.flatMap(({ scopeSpans }) => scopeSpans.flatMap((scope) => scope.spans)),
  );
  response.end('{}');
});

const credentials = {
  ci: { token: 'ci-token-0123456789' },
  scraper: { token: 'scraper-token-0123456789', roles: ['operator'], scopes: [] },
};
const bearer = (name: string) => ({ authorization: `Bearer ${credentials[name].token}` });
const tool = `export default { name: 'pay', description: 'Pays.', parameters: {}, run: () => 'Paid.' };`;
const approval = { timeout_secs: 1, on_timeout: 'continue' };

const agent = await createAgent({
  files: { 'pay.mjs': tool },
  manifest: {
    artifacts: [{ name: 'pay', runtime: 'tool', source: './pay.mjs', approval }],
    network: { authentication: { scheme: 'bearer', credentials } },
  },
  env: {
    HOLDPOINT_LOG_LEVEL: 'info',
    OTEL_EXPORTER_OTLP_ENDPOINT: collector,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_BSP_SCHEDULE_DELAY: '50',
  },
});
const [worker] = await Promise.all([agent.start('worker', '--port', '0'), agent.start('gateway')]);
const workerUrl = `http://127.0.0.1:${(await worker.prints(/probes on port (\d+)/))[1]}`;

const [START_TRACE, REPLY_TRACE] = ['a', 'b'].map((digit) => digit.repeat(32));
const tracedAs = (traceId: string) =>
  agent.with({ ...bearer('ci'), traceparent: `00-${traceId}-${'1'.repeat(16)}-01` });
const chat = agent.provider.script([
  ask('PRIVATE question'),
  { calls: [{ tool: 'pay' }] },
  { text: 'Done.' },
]);
const asked = await tracedAs(START_TRACE).send(`PRIVATE ${chat.cue}`);
await tracedAs(REPLY_TRACE).reply(asked, 'PRIVATE answer');
await agent.with(bearer('ci')).reaches(asked, 'COMPLETED');

test('both halves answer probes with no token', async () => {
  for (const url of [agent.url, workerUrl]) {
    for (const path of ['/healthz', '/readyz']) expect((await fetch(url + path)).status).toBe(200);
  }
});

test("a worker's metrics count decisions, expiries, waits, model calls and tokens", async () => {
  const lines = (await (await fetch(`${workerUrl}/metrics`)).text())
    .replace(/,?agent="[^"]*",?/g, '')
    .split('\n');
  expect(lines).toEqual(
    expect.arrayContaining([
      'holdpoint_decisions_total{kind="question",action="respond"} 1',
      'holdpoint_expiries_total{kind="approval"} 1',
      'holdpoint_wait_seconds_count{kind="approval"} 1',
      'holdpoint_model_call_seconds_count{outcome="succeeded"} 3',
      'holdpoint_model_tokens_total{type="output"} 30',
    ]),
  );
});

test("a gateway's metrics count tasks by state, for operators alone", async () => {
  const scrape = (headers = {}) => fetch(`${agent.url}/metrics`, { headers });
  expect([(await scrape()).status, (await scrape(bearer('ci'))).status]).toEqual([401, 403]);
  await expect
    .poll(async () => (await scrape(bearer('scraper'))).text())
    .toContain(`holdpoint_tasks{state="completed",agent="${agent.name}"} 1`);
});

test('a trace runs from each request to the model call that it sets off, and holds no text', async () => {
  function ancestry(span) {
    const parent = span && spans.find(({ spanId }) => spanId === span.parentSpanId);
    return parent ? [...ancestry(parent), span.name] : [span?.name];
  }
  const modelCall = (traceId) => () =>
    ancestry(spans.find((span) => span.traceId === traceId && span.name === 'callModel'));
  await expect.poll(modelCall(START_TRACE)).toEqual(['POST /', 'start task', 'callModel']);
  await expect.poll(modelCall(REPLY_TRACE)).toEqual(['POST /', 'signal reply', 'callModel']);
  expect(JSON.stringify(spans)).not.toContain('PRIVATE');
});

test('logs are JSON, name the task, and hold no text or token', () => {
  const lines = agent
    .output()
    .split('\n')
    .filter((line) => line && !line.startsWith('holdpoint: '));
  expect(lines.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({
      level: 'info',
      taskId: asked.id,
      kind: 'question',
      action: 'respond',
    }),
  );
  expect(agent.output()).not.toMatch(/PRIVATE|-token-/);
});
