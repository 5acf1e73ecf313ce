/** The ways in which `answer`, `approve` and `reject` send a reply. Each names its round and key. */

import { HoldpointError } from '../../client/errors.js';
import { statusIn } from '../../client/link.js';
import { type Answer, responseTo, whyClosed } from '../../client/requests.js';
import { describeAlways } from '../../client/task-text.js';
import { printableJson, printableLine } from '../../client/terminal/printable.js';
import { describeReceipt } from '../../client/terminal/receipt.js';
import { viewRequest, viewRows } from '../../client/terminal/request-view.js';
import type { Acknowledgement } from '../../core/api.js';
import { UserError } from '../../core/errors.js';
import type { RoundResponse } from '../../core/round.js';
import { EXIT, type Exit } from './exit.js';
import { unlessLeft } from './follow.js';
import { print, printJson, withScreen } from './screen.js';
import { ambiguous, type Target } from './target.js';
import { viewOpenRequest, withNames } from './views.js';

/** A yes is sent only for a request that the person has seen: here, or by naming its round. */
export async function reply(target: Target, response: RoundResponse): Promise<Exit> {
  const { connection, roundId, request, options } = target;
  const isConsent =
    ['approve', 'edit'].includes(response.action) ||
    (request.kind === 'url' && response.action === 'accept');
  if (isConsent && connection.interactive) {
    const sure = await whileOpen(target, (signal) => confirm(target, response, signal));
    if (sure === undefined) return EXIT.interrupted;
    if (!sure) return nothingSent();
  } else if (isConsent) checkPinned(target);

  const receipt = await post(target, response);
  if (options.json) printJson(receipt);
  else print(printableLine(describeReceipt(receipt, { roundId, request, response })));
  return EXIT.done;
}

/** Asks on the terminal, as `send` does. */
export async function askHere(target: Target): Promise<Exit> {
  const { askAndReply } = await import('../../client/terminal/ask.js');
  const { task, roundId, request } = target;
  const respond = (answer: Answer): Promise<Acknowledgement> =>
    post(target, responseTo(request, answer));
  const exit = await whileOpen(target, async (signal) => {
    const receipt = await askAndReply(request, { taskId: task.id, roundId, signal, respond });
    return receipt ? EXIT.done : nothingSent();
  });
  return exit ?? EXIT.interrupted;
}

function post(
  { task, roundId, request }: Target,
  response: RoundResponse,
): Promise<Acknowledgement> {
  return task.respond(roundId, { [request.key]: response });
}

async function confirm(
  { request, detail }: Target,
  response: RoundResponse,
  signal: AbortSignal,
): Promise<boolean> {
  const { Prompter } = await import('../../client/terminal/prompter.js');
  const prompter = new Prompter(signal);
  prompter.show(viewRequest(withNames(request, detail.trail)));
  if (response.action === 'edit') {
    prompter.show(viewRows([['Your edit', printableJson(response.args)]]));
    return prompter.confirm('Approve it as edited?');
  }
  if (response.action === 'approve' && response.always && request.kind === 'approval') {
    prompter.show(viewRows([['Always', printableLine(`${describeAlways(request)}.`)]]));
    return prompter.confirm('Approve it, and later calls too?');
  }
  return prompter.confirm(request.kind === 'url' ? 'Agree to go there?' : 'Approve it?');
}

function checkPinned({ connection, detail, roundId, request, options }: Target): void {
  if (options.round === undefined) {
    print(
      `${viewOpenRequest(connection, { task: detail, roundId, trail: detail.trail }, request)}\n`,
      process.stderr,
    );
    throw new UserError(
      `Off a terminal this needs --round, so that a yes never lands on a request that you have not seen. The one above is in ${roundId}.`,
    );
  }
  if (options.key !== undefined) return;
  // The request that was seen may have been answered or edited since, leaving another in its round.
  const others = detail.trail.flatMap((entry) =>
    entry.type === 'input.requested' && entry.roundId === roundId ? entry.request : [],
  );
  const rivals = others.filter(
    ({ key, kind }) => key !== request.key && ['approval', 'url'].includes(kind),
  );
  if (rivals.length > 0) throw ambiguous([...rivals, request]);
}

/** Runs a prompt, and abandons it with `closed` if the request closes meanwhile. */
function whileOpen<T>(
  { connection, task, roundId, request }: Target,
  prompt: (signal: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
  return unlessLeft(connection, task, async (interrupted) => {
    const over = new AbortController();
    const signal = AbortSignal.any([interrupted, over.signal]);
    const watch = async (): Promise<void> => {
      for await (const event of task.events({ signal })) {
        const status = statusIn(event);
        const why = status && whyClosed(status, roundId, request.key);
        if (why) throw new HoldpointError('closed', 0, why);
      }
    };
    watch().catch((error: unknown) => over.abort(error));
    return withScreen(() => prompt(signal)).finally(() => over.abort());
  });
}

function nothingSent(): Exit {
  print('Nothing was sent. The request still waits.');
  return EXIT.stillWaiting;
}
