// Tools for the tests of Slack and email. Each appends what it did to effects.log.
import { appendFileSync } from 'node:fs';
import { inputRequired } from 'holdpoint';
import { z } from 'zod';

function record(tool, args, { taskId }) {
  appendFileSync('effects.log', `${taskId} ${tool} ${JSON.stringify(args)}\n`);
  return `${tool} done`;
}

const payment = z
  .object({ amount: z.number().positive(), memo: z.string().optional() })
  .refine(({ amount }) => amount !== 13, 'Never 13');

const gated = (name, approval) => ({
  name,
  description: name,
  parameters: payment,
  approval: { roles: ['finance'], ...approval },
  run: (args, context) => record(name, args, context),
});

const asking = (name, request) => ({
  name,
  description: name,
  parameters: z.object({}),
  run: (_, context) =>
    context.responses
      ? record(name, context.responses.it, context)
      : inputRequired({ requests: { it: request } }),
});

export default [
  gated('pay', {
    decisions: ['approve', 'edit', 'reject', 'respond'],
    timeoutSecs: 3600,
    describe: ({ amount }) => ({
      prompt: `Pay ${amount} EUR?`,
      preview: { mediaType: 'text/x-diff', text: `-balance\n+balance - ${amount}` },
      onApprove: 'The money leaves.',
      onReject: 'The money stays.',
    }),
  }),
  gated('pay_two', { quorum: 2 }),
  gated('pay_three', { quorum: 3 }),
  gated('pay_often', { standing: true }),
  gated('pay_quickly', { timeoutSecs: 4, onTimeout: 'continue' }),
  gated('pay_carefully', { channels: ['inbox'] }),
  gated('pay_invoice', {
    describe: () => ({ preview: { file: 'invoice.txt' } }),
  }),
  asking('book', {
    kind: 'form',
    prompt: 'Where to?',
    schema: {
      type: 'object',
      required: ['city', 'nights'],
      properties: {
        city: { type: 'string', minLength: 2, title: 'City' },
        nights: { type: 'integer', minimum: 1 },
        room: { type: 'string', enum: ['single', 'double'], default: 'single' },
        breakfast: { type: 'boolean' },
        extras: { type: 'array', items: { enum: ['parking', 'cot'] } },
      },
    },
  }),
  {
    name: 'choose',
    description: 'choose',
    parameters: z.object({ questions: z.array(z.any()) }),
    run({ questions }, { responses }) {
      if (responses) return questions.map((_, index) => responses[`q${index}`].text);
      const requests = questions.map((each, index) => [`q${index}`, { kind: 'question', ...each }]);
      return inputRequired({ requests: Object.fromEntries(requests) });
    },
  },
  {
    name: 'unlock',
    description: 'unlock',
    parameters: z.object({ pin: z.string() }),
    ask: { pin: { prompt: 'What is the PIN?', secret: true } },
    run: (_, context) => record('unlock', {}, context),
  },
];
