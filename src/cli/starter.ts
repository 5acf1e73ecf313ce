/** The project that `init` writes. */

export const IGNORED = ['.holdpoint/', '.env', 'node_modules/'];

export function starterFiles(name: string): Record<string, string> {
  return { 'murmur.yaml': manifest(name), 'script.yaml': SCRIPT, 'refund.ts': TOOL };
}

const manifest = (name: string): string => `name: "${name}"
version: "0.1.0"
description: Refunds an order, once a person has approved it.

artifacts:
  # Plays the model's turns from a file, so that no key is needed.
  - name: holdpoint/driver-scripted
    runtime: driver
    config: { script: ./script.yaml }

  # Its key is needed only once the driver is in use.
  - name: murmur/driver-anthropic
    runtime: driver
    gateway:
      endpoint: https://api.anthropic.com
      api_key: \${ANTHROPIC_API_KEY}

  # Lets the model ask a person a question.
  - name: murmur/tool-request-input
    runtime: tool

  - name: shop/refund
    runtime: tool
    source: ./refund.ts

inference:
  # For a real model, put ANTHROPIC_API_KEY=your-key in a file named .env,
  # and replace the next line with the two after it.
  driver: { artifact: holdpoint/driver-scripted }
  # driver: { artifact: murmur/driver-anthropic }
  # model: claude-sonnet-5
  system_prompt: |
    You handle refunds for a shop. Ask for the order and the amount if you lack them,
    then call refund. Say plainly whether the refund was made.
`;

const SCRIPT = `# The model's turns, in order. {{result}} is the last tool's result.
turns:
  - calls:
      - tool: tool-request-input
        args: { prompt: Which order should I refund? }
  - calls:
      - tool: refund
        args: { order: "{{result}}", amount: 25 }
  - text: "{{result}}"
`;

const TOOL = `// Holdpoint supplies both imports. Install them only if your editor wants their types.
import { defineTool } from 'holdpoint';
import { z } from 'zod';

export default defineTool({
  name: 'refund',
  description: 'Pay an order back to the customer.',
  parameters: z.object({
    order: z.string().min(1),
    amount: z.number().positive().describe('In euros'),
  }),
  // The gate: no call runs until a person has approved it, whatever the model says.
  approval: {
    describe: ({ order, amount }) => ({
      prompt: \`Refund \${amount} EUR for order \${order}?\`,
      onApprove: 'The money goes back to the customer.',
      onReject: 'No money moves.',
    }),
  },
  // This moves no money. Call your payment provider here.
  run: ({ order, amount }) => \`Refunded \${amount} EUR for order \${order}.\`,
});
`;
