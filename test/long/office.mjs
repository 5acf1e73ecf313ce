// Tools for the tests of long tasks. Each appends what it did to a file named after the task.
import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { inputRequired, waiting } from 'holdpoint';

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
const finance = { roles: ['finance'], timeoutSecs: 3600 };
const question = { kind: 'question', prompt: 'Go on?' };

/** With `crash`, it is cut off after it has taken effect. */
function tip(args, context) {
  const done = record('tip', args, context);
  if (!args.crash) return done;
  setTimeout(() => {
    throw new Error('The line went dead.');
  });
  return new Promise(() => {});
}

/** It asks in mid-run, unless its task is a retry. */
function stall(args, context) {
  const done = record('stall', args, context);
  return context.retryOf ? done : inputRequired({ requests: { more: question } });
}

/** It ends once the test has made the file TASK.go. */
async function slow(args, context) {
  record('slow', args, context);
  while (!existsSync(`${context.taskId}.go`)) await sleep(20);
  return 'slow done';
}

/** It waits until a callback says `done`, or it has been woken `wakes` times. With `early`, it calls itself back. */
async function build({ early, wakes, ...times }, context) {
  const { state: woken = -1, callback, callbackUrl: url } = context;
  record('build', { url, callback }, context);
  if (callback?.done || woken + 1 === wakes) return callback ?? 'woken';
  const headers = { 'content-type': 'application/json' };
  if (early) await fetch(url, { method: 'POST', headers, body: '{"done":"early"}' });
  return waiting({ state: woken + 1, label: 'Build 412 is running', ...times });
}

export default [
  tool('note'),
  tool('pay', { approval: finance }),
  tool('refund', { approval: { ...finance, excludeRequester: true } }),
  tool('tip', { approval: { ...finance, standing: true }, run: tip }),
  tool('wire', { approval: { ...finance, standing: true, quorum: 2 } }),
  tool('hurry', { approval: { ...finance, timeoutSecs: 4, onTimeout: 'fail' } }),
  tool('sum_up', { final: true }),
  tool('file_away', {
    approval: { ...finance, describe: ({ show }) => ({ preview: { file: show } }) },
    run: async (_, { files, attach }) =>
      (await attach({ name: '../copy.txt', bytes: await files[0].bytes() })).name,
  }),
  tool('quote', { run: () => 42 }),
  tool('order', {
    parameters: { type: 'object', properties: { price: { type: 'number' } }, required: ['price'] },
    needs: { price: 'quote' },
  }),
  tool('stall', { approval: finance, run: stall }),
  tool('slow', { run: slow }),
  tool('build', { run: build }),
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
