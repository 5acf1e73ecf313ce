// `npm start`: runs the example agent, and says what to try.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { parseArgs } from 'node:util';

const { values } = parseArgs({ options: { anthropic: { type: 'boolean' } } });
const manifest = `examples/deploy/${values.anthropic ? 'anthropic' : 'murmur'}.yaml`;
const agent = spawn(process.execPath, ['dist/src/cli/main.js', 'run', '--manifest', manifest], {
  stdio: ['ignore', 'pipe', 'inherit'],
});

const MODEL = values.anthropic
  ? "This agent calls Anthropic's API with your key."
  : `This agent uses the scripted driver: it calls no model and spends no key. For a real model:
  ANTHROPIC_API_KEY=your-key npm start -- --anthropic`;

function whatToTry(url) {
  const message = {
    messageId: '1',
    role: 'ROLE_USER',
    parts: [{ text: 'Deploy the latest build.' }],
  };
  const call = { jsonrpc: '2.0', id: 1, method: 'SendMessage', params: { message } };
  return `
Give it a task in the inbox at ${url}/inbox, or from another terminal:
  npx holdpoint send --url ${url} "Deploy the latest build."
or over A2A:
  curl -s ${url} -H 'Content-Type: application/json' -H 'A2A-Version: 1.0' -d '${JSON.stringify(call)}'

While it waits for your answer, stop it with Ctrl-C or kill -9 and start it again. The task still waits.

${MODEL}`;
}

createInterface({ input: agent.stdout }).on('line', (line) => {
  console.log(line);
  const [, address] = /^holdpoint: url (\S+)/.exec(line) ?? [];
  // The lines that follow the address come with it, and go first.
  if (address) setImmediate(() => console.log(whatToTry(`http://${address}`)));
});
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => agent.kill(signal));
agent.on('close', (code) => process.exit(code ?? 1));
