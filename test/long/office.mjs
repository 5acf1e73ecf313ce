// Tools for the tests of long tasks. Each appends what it did to a file named after the task.
import { appendFileSync } from 'node:fs';
import { inputRequired } from 'holdpoint';

function record(tool, args, { taskId, idempotencyKey: key }) {
  appendFileSync(taskId, `${JSON.stringify({ tool, ...args, key })}\n`);
  return `${tool} done`;
}

const tool = (name, fields) => ({
  name,
  description: name,
  parameters: { type: 'object' },
  run: (args, context) => record(name, args, context),
  ...fields,
});
const finance = { roles: ['finance'] };
const question = { kind: 'question', prompt: 'Go on?' };

export default [
  tool('note'),
  tool('pay', { approval: finance }),
  tool('break', { run: () => Promise.reject(new Error('Broken.')) }),
  tool('hang', { timeoutSecs: 1, run: () => new Promise(() => {}) }),
  tool('sign_in', {
    parameters: { type: 'object', properties: { pin: { type: 'string' } }, required: ['pin'] },
    ask: { pin: { prompt: 'PIN?', secret: true } },
  }),
  tool('consult', {
    run: (_, context) =>
      context.responses
        ? record('consult', context.responses.more, context)
        : inputRequired({ requests: { more: question } }),
  }),
];
