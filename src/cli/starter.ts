/** The projects that `init` writes. */

export const IGNORED = ['.holdpoint/', '.env', 'node_modules/'];

const PORT = 8700;

export interface Starter {
  files: Record<string, string>;
  /** What to do next. It goes on from "Start" or "In FOLDER, start". */
  steps: string;
}

interface Project {
  name: string;
  /** The path of its manifest. */
  path: string;
  /** What to type in its folder to run Holdpoint. */
  holdpoint: string;
  /** The path of Holdpoint's script. */
  cli: string;
}

export const STARTERS = {
  agent: ({ name, holdpoint }) => ({
    files: { 'murmur.yaml': manifest(name), 'script.yaml': SCRIPT, 'refund.ts': TOOL },
    steps: `the agent. It needs no key:
  ${holdpoint} run

Then give it a task, from a second terminal in the same folder:
  ${holdpoint} send "I would like a refund."

murmur.yaml has the lines that switch it to a real model.`,
  }),

  inbox: ({ name, holdpoint }) => ({
    files: { 'murmur.yaml': inbox(name) },
    steps: `the inbox:
  ${holdpoint} run

Then ask as an agent would, from a second terminal in the same folder:
  export HOLDPOINT_URL=http://localhost:${PORT} HOLDPOINT_TOKEN=$(${holdpoint} token my-agent)
  curl $HOLDPOINT_URL/api/requests -H "Authorization: Bearer $HOLDPOINT_TOKEN" \\
    -H 'Content-Type: application/json' -d '{ "idempotencyKey": "first", "waitSecs": 300,
    "requests": [{ "key": "refund", "kind": "approval", "tool": "refund", "args": { "euros": 40 } }] }'

${decide(holdpoint)}

holdpoint/langchain, holdpoint/openai-agents and holdpoint/ai-sdk read the same two variables.`,
  }),

  // An MCP client has a PATH and a folder of its own, so it gets whole paths.
  gate: ({ name, path, holdpoint, cli }) => ({
    files: { 'murmur.yaml': gate(name), 'files/hello.txt': 'The assistant can read this file.\n' },
    steps: `the gate. The first time, npx fetches the MCP server:
  ${holdpoint} run

Then add it to the servers of your MCP client:
  ${JSON.stringify({ command: process.execPath, args: [cli, 'mcp', '--as', 'assistant', '--manifest', path] })}

Ask the assistant to write a file. ${decide(holdpoint)}`,
  }),
} satisfies Record<string, (project: Project) => Starter>;

const decide = (holdpoint: string): string =>
  `Decide at http://localhost:${PORT}/inbox, signed in with the token that this prints:
  ${holdpoint} token operator`;

const inbox = (name: string): string => `name: "${name}"
description: Where agents that run elsewhere ask people.

network:
  internal_port: ${PORT}
  authentication:
    # \`holdpoint token NAME\` prints the token of each.
    credentials:
      # It has no role, so it decides nothing. Give each agent a credential of its own.
      my-agent: { may_ask: [reviewer] }
      # You. Give the role to more credentials, or connect your sign-in provider.
      operator: { roles: [reviewer] }

lifecycle:
  # A request that no one answers in a day expires, which is a no.
  input_timeout_secs: 86400
`;

const gate = (name: string): string => `name: "${name}"
description: Files that an assistant may read freely, and change once a person has approved.

network:
  internal_port: ${PORT}
  authentication:
    # \`holdpoint token NAME\` prints the token of each.
    credentials:
      # The MCP client. It has no role, so it decides nothing.
      assistant: {}
      # You. Give the role to more credentials, or connect your sign-in provider.
      operator: { roles: [reviewer] }

artifacts:
  - name: files
    # Any MCP server can stand here: a command, or a url.
    mcp:
      command: npx
      args: [--yes, "@modelcontextprotocol/server-filesystem", ./files]
    expose: true
    # Every other tool needs an approval, also one that the server gains later.
    approval:
      roles: [reviewer]
      except: [read_text_file, list_directory, search_files, list_allowed_directories]

lifecycle:
  # A call that no one decides in a day does not run.
  input_timeout_secs: 86400
`;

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
