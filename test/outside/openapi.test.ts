import { readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import { expect, test } from 'vitest';
import { scratchFolder, startAgent } from '../support/agent.js';

const token = 'a-made-up-operator-token';
const agent = await startAgent({
  env: { HOLDPOINT_DATABASE_URL: `file:${await scratchFolder()}/record.db` },
  manifest: {
    network: { authentication: { credentials: { operator: { token, may_ask: ['finance'] } } } },
    artifacts: [
      { name: 'bank', source: './pay.mjs', approval: { standing: true, timeout_secs: 600 } },
    ],
    schedules: [{ name: 'yearly', cron: '0 0 1 1 *', message: 'Close the books.' }],
    inference: { max_turns: 2 },
  },
  files: { 'pay.mjs': "export default { name: 'pay', description: 'Pays.', run: () => 'Paid.' };" },
});
const document = await (await fetch(`${agent.url}/api/openapi.json`)).json();
const operations = Object.entries(document.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ path, method, ...operation })),
);

/** The document lets later releases add fields. Here a field that it lacks is a fault. */
function closed(schema: unknown) {
  const close = (_, part) =>
    part?.type === 'object' && part.properties ? { additionalProperties: false, ...part } : part;
  return JSON.parse(JSON.stringify(schema, close));
}

const ajv = formats.default(new Ajv2020({ strict: false, allErrors: true }));
const called = new Set<string>();

function expectToFit(value: unknown, schema: object) {
  ajv.validate(closed({ ...schema, components: document.components }), value);
  expect(ajv.errors, JSON.stringify(value)).toBeNull();
}

/** Calls a route by what the document says alone, and holds the request and the answer to it. */
async function call(id: string, parameters = {}, body?: object | string, status = 200) {
  const { path, method, requestBody, responses, ...operation } = operations.find(
    ({ operationId }) => operationId === id,
  );
  const url = new URL(
    document.servers[0].url + path.replace(/{(\w+)}/g, (_, name) => parameters[name]),
    agent.url,
  );
  for (const [name, value] of Object.entries(parameters)) {
    const parameter = operation.parameters.find((each) => each.name === name);
    expectToFit(value, parameter.schema);
    if (parameter.in === 'query') url.searchParams.set(name, `${value}`);
  }
  const [[sentAs, { schema: taken }] = ['', {}]] = Object.entries(requestBody?.content ?? {});
  if (taken && status === 200) expectToFit(body, taken);
  const response = await fetch(url, {
    method: method.toUpperCase(),
    headers: { authorization: `Bearer ${token}`, ...(body && { 'content-type': sentAs }) },
    body: taken ? JSON.stringify(body) : body,
  });
  expect(response.status, id).toBe(status);
  called.add(id);

  const [[type, { schema }]] = Object.entries((responses[status] ?? responses.default).content);
  if (type !== '*/*') expect(response.headers.get('content-type')).toContain(type);
  if (!schema) return response.text();
  let text = '';
  for await (const piece of response.body.pipeThrough(new TextDecoderStream())) {
    text += piece;
    if (type === 'text/event-stream' && /^data: .*\n/m.test(text)) break;
  }
  const answer = JSON.parse(/^data: (.*)/m.exec(text)?.[1] ?? text);
  expectToFit(answer, schema);
  return answer;
}

const until = (id: string, wanted: object) =>
  expect.poll(async () => (await call('getTask', { id })).status).toMatchObject(wanted);

test('every route does as the document says', async () => {
  const once = { idempotencyKey: 'k' };
  await call('getSession');
  await call('listAgents');
  const file = await call('uploadFile', { name: 'a.txt' }, 'Forty euros');
  const ask = { tool: 'tool-request-input', args: { prompt: 'More?' } };
  const { cue } = agent.provider.script([{ calls: [{ tool: 'pay', args: {} }] }, { calls: [ask] }]);
  const { taskId: id } = (
    await call('startTask', {}, { ...once, text: cue, files: [{ id: file.id }] })
  ).task;
  expect(await call('downloadFile', { id, fileId: file.id })).toBe('Forty euros');
  await until(id, { state: 'input-required' });
  await call('followTask', { id });
  await call('listPeople', { id });
  await call('assign', { id }, { assignee: 'operator' });
  await call('comment', { id }, { ...once, text: 'Looks right.' });
  const always = { pay: { action: 'approve', always: true } };
  await call('reply', { id }, { ...once, roundId: 'rnd_1', responses: always });
  await until(id, { round: { roundId: 'rnd_2' } });
  await call('revokeGrant', { id, tool: 'pay' });
  const { round } = (await call('getTask', { id })).status;
  await call(
    'reply',
    { id },
    {
      ...once,
      roundId: 'rnd_2',
      responses: { [round.requests[0].key]: { action: 'decline' } },
    },
  );
  await until(id, { state: 'failed' });
  await call('getTranscript', { id, from: 0 });
  await call('getTree', { id });
  await call('retry', { id }, {});

  const waits = agent.provider.script(() => ({ calls: [ask] }));
  const { taskId: other } = (await call('startTask', {}, { ...once, text: waits.cue })).task;
  await until(other, { state: 'input-required' });
  await call('steer', { id: other }, { ...once, text: 'Stop.' });
  await call('cancel', { id: other });

  const requests = [
    { key: 'a', kind: 'form', prompt: 'Who?', schema: { type: 'object' }, timeoutSecs: 1 },
    { key: 'b', kind: 'url', prompt: 'Sign.', url: 'https://example.com', timeoutSecs: 1 },
  ];
  const asking = { ...once, requests, conversation: [{ role: 'user', text: 'Hello.' }] };
  const { taskId: asked } = (await call('ask', {}, asking)).task;
  await call('getTask', { id: asked });
  expect((await call('ask', {}, { ...asking, waitSecs: 120 })).responses.a.action).toBe('expired');
  await call('reportOutcome', { id: asked }, { key: 'a', outcome: 'not-run' });

  await call('listSchedules');
  await call('runSchedule', { name: 'yearly' }, once);
  await call('followChanges');
  await expect
    .poll(async () => (await call('listTasks', { pageSize: 2, answerable: false })).total)
    .toBe(5);
  expect((await call('listAudit', { sort: 'newest' })).entries.length).toBeGreaterThan(10);
  await call('getInsights');
  await call('exportRecord');
  await call('erase', {}, { taskIds: [asked], dryRun: true });
  await call('getTask', { id: 'tsk_0' }, undefined, 404);
  await call('ask', {}, {}, 400);

  expect([...called].sort()).toEqual(operations.map(({ operationId }) => operationId).sort());
});

test("the manual's list of routes has each of them", () => {
  const manual = readFileSync(new URL('../../docs/api.md', import.meta.url), 'utf8');
  const missing = operations.filter(({ method, path }) => {
    const pattern = `\`${method.toUpperCase()} ${path.replace(/{\w+}/g, '[A-Z]+')}[\`?]`;
    return !new RegExp(pattern).test(manual);
  });
  expect(missing.map(({ path }) => path)).toEqual([]);
});
