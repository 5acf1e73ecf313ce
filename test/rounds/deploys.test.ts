import { expect, test } from 'vitest';
import { roundOf, stateOf } from '../support/a2a.js';
import { startAgent, writeFiles } from '../support/agent.js';
import { APPROVE, call, question, REJECT } from './shop.js';

const artifacts = [{ name: 'tools', runtime: 'tool', source: './tools.mjs' }];

/** A module with these tools. Each logs its name and arguments, and then returns `after`. */
function toolsModule(tools: Record<string, { fields?: object; after?: string; unit?: string }>) {
  const sources = Object.entries(tools).map(
    ([name, { fields = {}, after = "'ok'", unit = 'EUR' }]) => `{
      name: '${name}', description: '${name}', ...${JSON.stringify(fields)},
      parameters: { type: 'object', properties: { unit: { type: 'string', default: '${unit}' } } },
      run(args, { idempotencyKey }) {
        appendFileSync('effects.log', ['${name}', args.unit, idempotencyKey].join(' ') + '\\n');
        return ${after};
      },
    }`,
  );
  return { 'tools.mjs': `import { appendFileSync } from 'node:fs';\nexport default [${sources}];` };
}

test('a deploy strands no waiting task, and lets no call past a gate', async () => {
  const gated = { fields: { approval: true } };
  const agent = await startAgent({
    manifest: { artifacts, inference: { system_prompt: 'Old prompt.' } },
    files: toolsModule({ removed: gated, ungated: gated, gated: {}, redefaulted: gated }),
  });
  async function play(...calls: object[]) {
    const chat = agent.provider.script([
      { calls, reasoning: 'Bound to the prompt.' },
      { text: 'Done.' },
    ]);
    return { chat, task: await agent.send(chat.cue) };
  }
  const removed = await play(call('removed'));
  const ungated = await play(call('ungated'));
  const newlyGated = await play(call('gated'), question('Go on?'));
  const redefaulted = await play(call('redefaulted'));

  await agent.writeManifest({
    artifacts,
    inference: { system_prompt: 'New prompt.', model: 'claude-opus-5' },
  });
  await writeFiles(
    agent.dir,
    toolsModule({ ungated: {}, gated, redefaulted: { ...gated, unit: 'USD' } }),
  );
  await agent.restart();

  expect(stateOf(await agent.respond(removed.task, { removed: APPROVE }))).toBe('COMPLETED');
  const [before, after] = removed.chat.requests;
  expect(after).toMatchObject({
    system: 'Old prompt.',
    tools: before.tools,
    results: [{ isError: true }],
  });

  expect(stateOf(await agent.respond(ungated.task, { ungated: REJECT }))).toBe('COMPLETED');
  const gate = await agent.reply(newlyGated.task, 'Yes.');
  expect(roundOf(gate).requests).toMatchObject([{ kind: 'approval', tool: 'gated' }]);
  expect(await agent.lines('effects.log')).toEqual([]);

  await agent.respond(redefaulted.task, { redefaulted: APPROVE });
  expect(await agent.lines('effects.log')).toEqual([expect.stringMatching(/^redefaulted EUR /)]);
  expect(agent.provider.violations).toEqual([]);
});

test('a call that is cut off is repeated only if it is idempotent, or a person says so', async () => {
  const tools = (after?: string) =>
    toolsModule({
      pay: { after, fields: { approval: true } },
      mail: { after },
      fetch: { after, fields: { idempotent: true } },
    });
  const agent = await startAgent({
    manifest: { artifacts },
    files: tools('new Promise(() => {})'),
  });
  const now = { returnImmediately: true };
  const [pay, mail, fetch] = ['pay', 'mail', 'fetch'].map((tool) =>
    agent.provider.script([{ calls: [call(tool)] }, { text: 'Done.' }]),
  );
  const paying = await agent.reply(await agent.send(pay.cue), 'yes', now);
  const [mailing, fetching] = await Promise.all(
    [mail, fetch].map(({ cue }) => agent.send(cue, now)),
  );
  const runsOf = async (tool: string) =>
    (await agent.lines('effects.log')).filter((line) => line.startsWith(tool));
  await expect.poll(() => agent.lines('effects.log')).toHaveLength(3);

  await writeFiles(agent.dir, tools());
  await agent.restart();

  await agent.reaches(fetching, 'COMPLETED');
  const [first, ...retries] = await runsOf('fetch');
  expect(retries).toEqual([first]);

  const doubt = await agent.reaches(paying, 'INPUT_REQUIRED');
  expect(roundOf(doubt).requests).toMatchObject([
    { kind: 'approval', reason: 'outcome-unknown', tool: 'pay' },
  ]);
  await agent.reply(doubt, 'no');
  expect(await runsOf('pay')).toHaveLength(1);
  expect(pay.requests[1].results).toMatchObject([
    { isError: true, text: expect.stringContaining('unknown') },
  ]);

  await agent.reaches(mailing, 'INPUT_REQUIRED');
  expect(await runsOf('mail')).toHaveLength(1);
  expect(stateOf(await agent.reply(mailing, 'yes'))).toBe('COMPLETED');
  expect(await runsOf('mail')).toHaveLength(2);
});
