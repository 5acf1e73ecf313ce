/** What each kind of answer does to the call that waits for it. */

import type { Action, Prepared, Proposal } from '../../src/core/call.js';
import { OPERATOR_ROLE } from '../../src/core/caller.js';
import { isObject, type Json } from '../../src/core/json.js';
import type { Inquiry, Meaning } from '../../src/core/pause.js';
import type {
  ApprovalRequest,
  Draft,
  FormRequest,
  QuestionRequest,
  RoundResponse,
  Settlement,
} from '../../src/core/round.js';
import {
  type AskingCall,
  answered,
  asking,
  type Call,
  type CallBase,
  type DoneCall,
  type Rerun,
  refused,
} from './call.js';

interface Helpers {
  prepare(proposal: Proposal): Promise<Prepared>;
  /** How many steering messages the model has yet to read. */
  unread(): number;
}

type ValidCall = CallBase & { action: Action };

const UNCONFIRMED =
  "This call needs several people's approval. One of them wrote the following in place of its result.";

export function inquiryOf(source: AskingCall, helpers: Helpers): Inquiry<Call> {
  const { asks, ...call } = source;
  const restore = (saved: unknown): Inquiry<Call> => inquiryOf(saved as AskingCall, helpers);
  if (asks.for === 'rerun') return rerun(call as ValidCall, asks, helpers);
  const withdrawn = overtaken(call);
  if (asks.for === 'approval') {
    return { ...approval(call as ValidCall, asks.gate, helpers), withdrawn, source, restore };
  }
  const { draft } = asks;
  return {
    ...(draft.kind === 'form' ? form(call, draft, helpers) : question(call, draft)),
    withdrawn,
  };
}

/** A steering message came before the call could go on. That is no rejection. */
export function overtaken(call: CallBase): DoneCall {
  const what = call.resumption ? 'was stopped before it had finished' : 'did not run';
  return refused(call, `This call ${what}, because a new message came. Read that first.`);
}

function question(call: CallBase, draft: Draft<QuestionRequest>): Inquiry<Call> {
  return {
    draft,
    unanswered: refused(call, 'No one answered in time.'),
    interpret: (response) => ({
      value:
        response.action === 'respond'
          ? standIn(call, response.text)
          : refused(call, 'The person declined to answer.'),
    }),
  };
}

/** Asks for the arguments that only a person may give. The call is then prepared again. */
function form(call: CallBase, draft: Draft<FormRequest>, { prepare }: Helpers): Inquiry<Call> {
  return {
    draft,
    unanswered: refused(call, 'No one answered the form in time, so this call did not run.'),
    async interpret(response) {
      if (response.action !== 'accept') {
        const verb = response.action === 'cancel' ? 'canceled' : 'declined';
        return { value: refused(call, `The person ${verb} the form, so this call did not run.`) };
      }
      const proposal = { ...call.proposal, supplied: response.content ?? {} };
      const prepared = await prepare(proposal);
      if (prepared.type === 'invalid') return { problem: prepared.reason };
      return { value: { ...call, stage: 'proposed', proposal, heard: true } };
    },
  };
}

function approval(call: ValidCall, gate: Draft<ApprovalRequest>, helpers: Helpers): Inquiry<Call> {
  return {
    draft: gate,
    unanswered: rejected(
      call,
      'No one answered in time, so this call was rejected and did not run.',
    ),
    interpret(response, settlement) {
      switch (response.action) {
        case 'approve':
          return { value: { ...call, stage: 'ready', approval: { gate, settlement } } };
        case 'edit':
          return edit(call, { gate, settlement, input: response.args }, helpers);
        case 'respond':
          return { value: standIn(call, response.text, gate.quorum) };
        default:
          return {
            value: rejected(call, 'A person rejected this call. It did not run.', response),
          };
      }
    },
  };
}

/**
 * Asks whether to repeat a call that may have taken effect. Those who could allow it once, by the
 * terms of its `gate`, decide whether it may happen twice. With no gate, an operator decides.
 */
export function outcomeUnknownRequest(
  gate: Partial<Draft<ApprovalRequest>> | undefined,
  question: Pick<
    ApprovalRequest,
    'tool' | 'args' | 'prompt' | 'decisions' | 'onApprove' | 'onReject'
  >,
): Draft<ApprovalRequest> {
  return {
    roles: [OPERATOR_ROLE],
    quorum: 1,
    ...gate,
    kind: 'approval',
    key: question.tool,
    reason: 'outcome-unknown',
    standing: undefined,
    schema: { type: 'object' },
    ...question,
  };
}

/** Asks whether to run again a call whose outcome is unknown. Only a yes makes it ready. */
function rerun(
  call: ValidCall,
  { cause, gate: own, fate }: Rerun,
  { unread }: Helpers,
): Inquiry<Call> {
  const { tool } = call.proposal;
  const gate = outcomeUnknownRequest(own, {
    prompt: `${tool} was cut off (${cause}), and may or may not have taken effect. Run it again?`,
    tool,
    args: call.action.args,
    decisions: ['approve', 'reject', 'respond'],
    onApprove: `${tool} runs again. If the first run took effect, it happens twice.`,
    onReject: `${tool} does not run again, and the agent is told that its outcome is unknown.`,
  });
  const leftAlone = (why: string, response?: RoundResponse): DoneCall => ({
    ...rejected(call, `This call was cut off, and its outcome is unknown. ${why}`, response),
    fate,
  });
  return {
    draft: gate,
    unanswered: leftAlone('No one said in time whether to run it again, so it was not.'),
    interpret(response, settlement) {
      switch (response.action) {
        case 'approve':
          return {
            value: { ...call, stage: 'ready', approval: { gate, settlement, unread: unread() } },
          };
        case 'respond':
          return { value: { ...standIn(call, response.text, gate.quorum), fate } };
        default:
          return { value: leftAlone('A person chose not to run it again.', response) };
      }
    },
  };
}

/** A request that a tool made in mid-run. The tool itself reads the response. */
export function relayed(draft: Draft): Inquiry<RoundResponse | 'withdrawn' | undefined> {
  return {
    draft,
    unanswered: undefined,
    withdrawn: 'withdrawn',
    interpret: (response) => ({ value: response }),
  };
}

interface Edit {
  gate: Draft<ApprovalRequest>;
  settlement: Settlement;
  input: Json;
}

/**
 * An edit is validated like the model's own call. It counts as its author's approval only if
 * validation left what they wrote as it was; otherwise they have not seen what would run.
 */
async function edit(
  call: CallBase,
  { gate: shown, settlement, input }: Edit,
  helpers: Helpers,
): Promise<Meaning<Call>> {
  const proposal = { ...call.proposal, input, gated: true };
  const prepared = await helpers.prepare(proposal);
  if (prepared.type === 'asks') return { problem: 'The tool has changed, and takes no edit now.' };
  if (prepared.type !== 'ready') return { problem: prepared.reason };

  const { action } = prepared;
  const note = `An approver edited the arguments of this call to ${JSON.stringify(input)}.`;
  const edited = { ...call, proposal, action, note };
  // Only the description is new. The terms stay as they were shown, whatever a deploy has changed.
  const { prompt = `Run ${proposal.tool}?`, preview, onApprove, onReject } = prepared.gate ?? {};
  const gate = { ...shown, prompt, preview, onApprove, onReject, args: action.args };

  const approvedBy = survives(input, action.args) && !prepared.altered ? settlement.by : [];
  if (approvedBy.length < gate.quorum) {
    const { askedAgain } = prepared.gate ?? {};
    const again = asking(edited, { for: 'approval', gate: { ...gate, approvedBy, askedAgain } });
    return { next: inquiryOf(again, helpers) };
  }
  return { value: { ...edited, stage: 'ready', approval: { gate, settlement } } };
}

/** Whether `final` holds all that `written` does. Defaults may have been added. */
function survives(written: Json | undefined, final: Json | undefined): boolean {
  if (Array.isArray(written)) {
    return (
      Array.isArray(final) &&
      final.length === written.length &&
      written.every((item, index) => survives(item, final[index]))
    );
  }
  if (!isObject(written)) return written === final;
  return isObject(final) && Object.keys(written).every((key) => survives(written[key], final[key]));
}

/** A person's text in place of the tool's result. */
function standIn(call: CallBase, text: string, quorum = 1): DoneCall {
  const note = quorum > 1 ? UNCONFIRMED : undefined;
  return { ...answered({ ...call, note, heard: true }, { output: text }), madeUp: { quorum } };
}

function rejected(call: CallBase, why: string, response?: RoundResponse): DoneCall {
  const reason = response?.action === 'reject' && response.text ? ` Reason: ${response.text}` : '';
  return { ...refused(call, why + reason), rejected: true };
}
