import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { browserTest, button, expectAccessible, sees, visitAs } from '../inbox/browser.js';
import { scratchFolder, writeFiles } from '../support/agent.js';
import { runCommand, startCommand } from '../support/command.js';
import { unique } from './service.js';

const env = { TEMPORAL_ADDRESS: inject('temporalAddress') };

async function init(template: string) {
  const [parent, name] = [await scratchFolder(), unique(template)];
  const { stdout } = await runCommand(['init', name, '--template', template], { cwd: parent });
  return { cwd: join(parent, name), stdout };
}

browserTest("in init's inbox, a caller's requests in one context are one timeline", async () => {
  const { cwd } = await init('inbox');
  const [, address] = await startCommand(['run', '--port', '0'], { cwd, env }).prints(
    /url (\S+)\n/,
  );
  const [token, operator] = await Promise.all(
    ['my-agent', 'operator'].map(async (name) =>
      (await runCommand(['token', name], { cwd })).stdout.trim(),
    ),
  );
  const agent = connect({ url: address, token });
  const opening = [{ role: 'user' as const, text: 'It arrived <b>broken</b>.' }];
  const refund = { key: 'refund', kind: 'approval' as const, tool: 'refund', args: { euros: 40 } };
  await agent.submitRequests({ title: 'Another run', contextId: 'run-8', requests: [refund] });
  const asking = { title: 'Refund A-17', contextId: 'run-9', conversation: opening };
  const first = await agent.submitRequests({ ...asking, requests: [refund] });

  const page = await visitAs(operator, `http://${address}/inbox/tasks/${first.id}`);
  await sees(page, 'Asked by the outside agent my-agent');
  expect(await button(page, 'Ask the agent').count()).toBe(0);
  expect(await page.getByText('New task').count()).toBe(0);
  await button(page, 'Approve').click();
  await first.result();
  await first.report('refund', 'succeeded');
  const second = await agent.submitRequests({
    title: 'Write to the customer',
    contextId: 'run-9',
    conversation: [...opening, { role: 'tool', text: 'Refunded 40 euros.' }],
    requests: [{ key: 'why', kind: 'question', prompt: 'Which reason shall I give?' }],
  });
  await second.nextRound();

  await page.goto(`http://${address}/inbox/tasks/${second.id}`);
  const timeline = page.getByRole('region', { name: 'Timeline' });
  await sees(timeline, 'my-agent reported, on its own word, that refund ran and succeeded.');
  expect(await timeline.getByRole('listitem').allInnerTexts()).toEqual([
    expect.stringMatching(/^Refund A-17.*own word.*<b>broken<\/b>.*operator approved refund/s),
    expect.stringMatching(/^Write to the customer(?!.*broken).*Refunded 40 euros/s),
  ]);
  await expectAccessible(page);
});

test("init's gate holds every tool of its server that changes something", async () => {
  const { cwd, stdout } = await init('gate');
  const manifest = join(cwd, 'murmur.yaml');
  expect(JSON.parse(/{"command".*/.exec(stdout)[0]).args).toContain(manifest);
  // In place of npx, which would fetch the same server.
  const server = join(import.meta.dirname, '../../node_modules/.bin/mcp-server-filesystem');
  const written = await readFile(manifest, 'utf8');
  await writeFiles(cwd, {
    'murmur.yaml': written.replace(/npx\n(.*)--yes, "[^"]+", /, `${server}\n$1`),
  });
  const doctor = await runCommand(['doctor', '--json'], { cwd, env });
  const { findings, tools } = JSON.parse(doctor.stdout);
  expect(findings.filter(({ level }) => level === 'error')).toEqual([]);
  const free = tools.filter(({ gate }) => !gate).map(({ name }) => name);
  expect(free.sort()).toEqual([
    'list_allowed_directories',
    'list_directory',
    'read_text_file',
    'search_files',
  ]);
  expect(tools.find(({ name }) => name === 'write_file').gate.roles).toEqual(['reviewer']);
});
