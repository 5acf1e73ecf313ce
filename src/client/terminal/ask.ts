/** Puts one request to the person at the terminal, until they have answered it or let it be. */

import type { Acknowledgement } from '../../core/api.js';
import { messageOf } from '../../core/errors.js';
import { fieldsOf } from '../../core/plain-text.js';
import type {
  ApprovalRequest,
  Decision,
  FormRequest,
  QuestionRequest,
  RoundRequest,
  RoundResponse,
} from '../../core/round.js';
import type { InputContext } from '../answerer.js';
import { hasCode } from '../errors.js';
import { editableArgs } from '../requests.js';
import { describeAlways } from '../task-text.js';
import { printableJson } from './printable.js';
import { Prompter } from './prompter.js';
import { describeReceipt } from './receipt.js';
import { viewRequest, viewRows } from './request-view.js';

const SLOW = 'The agent has not acknowledged your reply yet. Still trying…';
/** Longer than a gateway waits for a worker. */
const SLOW_MS = 4000;

/** First in every menu of consent, so that an Enter meant for another prompt decides nothing. */
const LATER = { value: 'later', label: 'Decide later' } as const;

const DECISIONS: Record<Decision, string> = {
  approve: 'Approve',
  edit: 'Edit the arguments',
  reject: 'Reject',
  respond: 'Answer in place of the tool',
};

/** `undefined` if they let it be. Throws `closed` if they were too late, and `LeftWaiting`. */
export async function askAndReply(
  request: RoundRequest,
  { roundId, signal, respond }: InputContext,
): Promise<Acknowledgement | undefined> {
  const prompter = new Prompter(signal);
  prompter.show(viewRequest(request, { brief: true }));
  for (let refused: RoundResponse | undefined; ; ) {
    const response = await ask(prompter, request, refused);
    if (!response) return undefined;
    try {
      const slow = setTimeout(() => prompter.tell('warn', SLOW), SLOW_MS);
      const receipt = await respond(response).finally(() => clearTimeout(slow));
      const told = describeReceipt(receipt, { roundId, request, response });
      prompter.tell(receipt.queued ? 'warn' : 'success', told);
      return receipt;
    } catch (error) {
      if (!hasCode(error, 'invalid')) throw error;
      prompter.tell('error', messageOf(error));
      refused = response;
    }
  }
}

function ask(
  prompter: Prompter,
  request: RoundRequest,
  refused: RoundResponse | undefined,
): Promise<RoundResponse | undefined> {
  switch (request.kind) {
    case 'question':
      return askQuestion(prompter, request);
    case 'approval':
      return askApproval(prompter, request, refused);
    case 'form':
      return askForm(prompter, request, refused);
    case 'url':
      return prompter.choose<RoundResponse | undefined>(
        'Open the address yourself, if you trust it.',
        [
          { ...LATER, value: undefined },
          { value: { action: 'accept' }, label: 'I agree to go there' },
          { value: { action: 'decline' }, label: 'Decline' },
        ],
      );
  }
}

async function askQuestion(
  prompter: Prompter,
  { options = [] }: QuestionRequest,
): Promise<RoundResponse | undefined> {
  for (let menu = options.length > 0; ; menu = true) {
    if (menu) {
      const choice = await prompter.choose<RoundResponse | 'type' | undefined>('Your answer', [
        ...options.map((text) => ({ value: { action: 'respond' as const, text }, label: text })),
        { value: 'type', label: options.length > 0 ? 'Something else…' : 'Type an answer…' },
        { value: { action: 'decline' }, label: 'Decline to answer' },
        { value: undefined, label: 'Answer later' },
      ]);
      if (choice !== 'type') return choice;
    }
    const text = await prompter.text('Your answer', {
      placeholder: 'Leave empty for other choices',
    });
    if (text.trim()) return { action: 'respond', text };
  }
}

async function askApproval(
  prompter: Prompter,
  request: ApprovalRequest,
  refused: RoundResponse | undefined,
): Promise<RoundResponse | undefined> {
  const decisions = request.decisions.map((value) => ({ value, label: DECISIONS[value] }));
  const always = { value: 'always', label: 'Approve this and later calls…' } as const;
  for (;;) {
    const action = await prompter.choose<Decision | 'later' | 'always'>('Your decision', [
      LATER,
      ...decisions,
      ...(request.standing ? [always] : []),
    ]);
    if (action === 'later') return undefined;
    if (action === 'approve') return { action };
    if (action === 'reject') {
      const text = (await prompter.text('Why? The agent is told. (optional)')).trim();
      return { action, ...(text && { text }) };
    }
    if (action === 'always') {
      if (await prompter.confirm(`${describeAlways(request)}?`))
        return { action: 'approve', always: true };
    } else if (action === 'respond') {
      const text = await prompter.text(`What the agent is told that ${request.tool} returned`);
      if (text.trim()) return { action, text };
    } else {
      const edit = await askEdit(prompter, request, refused);
      if (edit) return edit;
    }
  }
}

async function askEdit(
  prompter: Prompter,
  request: ApprovalRequest,
  refused: RoundResponse | undefined,
): Promise<RoundResponse | undefined> {
  const { fillForm } = await import('./form.js');
  const { schema } = request;
  const names = fieldsOf(schema).map(([name]) => ({ value: name, label: name }));
  const only = names.length > 1 ? await prompter.chooseSome('Change which?', names) : undefined;
  if (only?.length === 0) return undefined;
  const values = refused?.action === 'edit' ? refused.args : editableArgs(request);
  const args = await fillForm(prompter, { schema, values, only });
  prompter.show(viewRows([['Arguments', printableJson(args)]]));
  const sure = await prompter.confirm(`Approve ${request.tool} with these arguments?`);
  return sure ? { action: 'edit', args } : undefined;
}

async function askForm(
  prompter: Prompter,
  { schema, secrets }: FormRequest,
  refused: RoundResponse | undefined,
): Promise<RoundResponse | undefined> {
  const accept = { value: 'accept', label: 'Fill it in' } as const;
  const others = [{ value: 'decline', label: 'Decline' }, LATER] as const;
  // With no fields, a form is a bare request for consent.
  const menu =
    fieldsOf(schema).length > 0
      ? [accept, ...others]
      : [LATER, { ...accept, label: 'Agree' }, others[0]];
  const action = await prompter.choose<'accept' | 'decline' | 'later'>('Your answer', menu);
  if (action !== 'accept') return action === 'later' ? undefined : { action };
  const { fillForm } = await import('./form.js');
  const values = refused?.action === 'accept' ? refused.content : undefined;
  return { action, content: await fillForm(prompter, { schema, secrets, values }) };
}
