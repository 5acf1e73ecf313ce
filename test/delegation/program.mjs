// A program whose agents are in code, for in-code.test.ts. It prints what came of one task.
import { anthropic } from '@ai-sdk/anthropic';
import { defineAgent, defineTool } from 'holdpoint';
import { createHoldpoint } from 'holdpoint/runtime';

const [name, url, message] = process.argv.slice(2);

const bill = defineTool({
  name: 'bill',
  description: 'Write a bill.',
  parameters: { type: 'object' },
  approval: true,
  async run(_, { attach }) {
    await attach({ name: 'bill.txt', bytes: '900 euros' });
    return 'Billed.';
  },
});

function serve(billingModel) {
  const billing = defineAgent({ name, model: anthropic(billingModel), tools: [bill] });
  const desk = defineAgent({
    name: `desk-of-${name}`,
    model: anthropic('claude-sonnet-5'),
    tools: [billing, { name: 'courier', agent: { url }, approval: true }],
    budget: { usd: 5 },
  });
  return createHoldpoint({ agents: [desk, billing] });
}

const unpriced = await serve('a-model-of-our-own').catch((error) => error.message);
const holdpoint = await serve('claude-sonnet-5');
const task = await holdpoint.agent(`desk-of-${name}`).submit(message);
const asked = [];
const { response } = await task.result({
  onInput({ tool, from }) {
    asked.push(from ? [tool, from.agent] : [tool]);
    return 'yes';
  },
});
const file = String(await task.download('bill.txt'));
console.log(JSON.stringify({ unpriced, asked, response: response.text, file }));
await holdpoint.close();
