import { readFile } from 'node:fs/promises';
import { defineTool, type RunContext, waiting } from 'holdpoint';
import { z } from 'zod';

/** The invoice that came with the task. A scheduled task has none, and takes the one in this folder. */
async function invoiceOf({ files, attach }: RunContext): Promise<string> {
  const file =
    files[0] ??
    (await attach({
      name: 'invoice.csv',
      bytes: await readFile(new URL('invoice.csv', import.meta.url)),
    }));
  return file.text();
}

const readInvoice = defineTool({
  name: 'read_invoice',
  description: "Read the invoice's lines.",
  idempotent: true,
  run: (_args, context) => invoiceOf(context),
});

const askBank = defineTool({
  name: 'ask_bank',
  description: 'Have the bank confirm that the invoice was paid. This can take days.',
  run(_args, { callback, callbackUrl }) {
    if (callback) return callback;
    // A real tool would hand the address to the bank. Here, you are the bank.
    console.log(
      `To answer as the bank: curl ${callbackUrl} -H content-type:application/json -d '{"paid":true}'`,
    );
    return waiting({ label: 'The bank is checking the payment', timeoutSecs: 3 * 86_400 });
  },
});

const writeReport = defineTool({
  name: 'write_report',
  description:
    "Write the invoice's lines to report.csv, without the items that are to be left out.",
  parameters: z.object({ leaveOut: z.array(z.string()) }),
  idempotent: true,
  async run({ leaveOut }, context) {
    const [header, ...lines] = (await invoiceOf(context)).split(/\r?\n/).filter(Boolean);
    const kept = lines.filter((line) => !leaveOut.some((item) => line.startsWith(`${item},`)));
    await context.attach({ name: 'report.csv', bytes: `${[header, ...kept].join('\n')}\n` });
    return `Booked ${kept.length} of ${lines.length} lines. They are in report.csv.`;
  },
});

export default [readInvoice, askBank, writeReport];
