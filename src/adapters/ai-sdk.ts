/** `holdpoint/ai-sdk`: people in Holdpoint's inbox decide the calls of tools that have `needsApproval`. */

import type { ReportedMessage } from '../core/outside.js';
import type { CallFate } from '../core/snapshot.js';
import {
  type ApprovalsOptions,
  argsOf,
  callText,
  People,
  reasonFor,
  reporting,
  type Stop,
  textOf,
  type WaitOptions,
} from './people.js';

export type { ApprovalsOptions, Terms } from './people.js';

/** As much of the SDK's `ModelMessage` as is read here. */
interface Message {
  role: ReportedMessage['role'];
  content: unknown;
}

interface Part {
  type: string;
  approvalId: string;
  toolCallId: string;
  toolName: string;
  input?: unknown;
  providerExecuted?: boolean;
  output?: { type: string; value?: unknown; reason?: string };
}

type Responded<M> = { response: { messages: M[] } | PromiseLike<{ messages: M[] }> };

export interface ApprovalMessage {
  role: 'tool';
  content: {
    type: 'tool-approval-response';
    approvalId: string;
    approved: boolean;
    reason?: string;
    providerExecuted?: boolean;
  }[];
}

export interface RunOptions<M> extends WaitOptions {
  /** Called before each wait. To outlive a restart, save the messages here, and later run with them. */
  onPause?(messages: M[]): unknown;
}

export interface Approvals {
  /** Calls `generate` until no call waits, and gives its last result. All that is said is added to `messages`. */
  run<M extends Message, Result extends Responded<NoInfer<M>>>(
    messages: M[],
    generate: (messages: M[]) => Result | PromiseLike<Result>,
    options?: RunOptions<M>,
  ): Promise<Result>;
  /** For a loop of your own: the message to go on with, or `undefined` if no call waits. */
  decide(
    messages: Message[],
    options?: WaitOptions,
  ): Promise<{ message: ApprovalMessage; report(after?: Message[]): Promise<void> } | undefined>;
}

export function approvals(options: ApprovalsOptions = {}): Approvals {
  const people = new People(options);

  const decide: Approvals['decide'] = async (messages, waitOptions) => {
    const waiting = waitingIn(messages);
    if (waiting.length === 0) return undefined;
    const stops = waiting.map(
      ({ approvalId: id, toolCallId: callId, toolName: tool, input }): Stop => ({
        id,
        callId,
        request: { kind: 'approval', tool, args: argsOf(input), decisions: ['approve', 'reject'] },
      }),
    );
    const conversation = messages.map(reported);
    const { decisions, report } = await people.decide(stops, { ...waitOptions, conversation });
    const content = decisions.map((decision, at): ApprovalMessage['content'][number] => {
      const { approvalId, providerExecuted } = waiting[at] as Part;
      const approved = decision.action === 'approve';
      return {
        type: 'tool-approval-response',
        approvalId,
        approved,
        ...(!approved && { reason: reasonFor(decision) }),
        ...(providerExecuted && { providerExecuted }),
      };
    });
    return {
      message: { role: 'tool', content },
      report: (after = []) => report((callId) => fateIn(after, callId)),
    };
  };

  return {
    decide,
    async run(messages, generate, { onPause, ...waitOptions } = {}) {
      for (;;) {
        if (waitingIn(messages).length > 0) await onPause?.(messages);
        const decided = await decide(messages, waitOptions);
        if (decided) messages.push(decided.message as (typeof messages)[number]);
        const { result, added } = await reporting(
          async (turn?: { added: Message[] }) => decided?.report(turn?.added),
          async () => {
            const result = await generate(messages);
            return { result, added: (await result.response).messages };
          },
        );
        messages.push(...added);
        if (waitingIn(messages).length === 0) return result;
      }
    },
  };
}

function partsOf({ content }: Message): Part[] {
  return Array.isArray(content) ? content : [];
}

/** The calls of the latest turn that have asked and have had no answer, in the model's order. */
function waitingIn(messages: Message[]): Part[] {
  const turn = messages.slice(messages.findLastIndex(({ role }) => role !== 'tool'));
  const parts = turn.flatMap(partsOf);
  const ofType = (wanted: string): Part[] => parts.filter(({ type }) => type === wanted);
  const answered = new Set(ofType('tool-approval-response').map(({ approvalId }) => approvalId));
  const open = ofType('tool-approval-request').filter(
    ({ approvalId }) => !answered.has(approvalId),
  );
  return ofType('tool-call').flatMap((call) =>
    open
      .filter(({ toolCallId }) => toolCallId === call.toolCallId)
      .map(({ approvalId }) => ({ ...call, approvalId })),
  );
}

function fateIn(messages: Message[], callId: string): CallFate | undefined {
  const { output } =
    messages
      .flatMap(partsOf)
      .find(({ type, toolCallId }) => type === 'tool-result' && toolCallId === callId) ?? {};
  if (output?.type === 'execution-denied') return 'not-run';
  return output && (output.type.startsWith('error') ? 'failed' : 'succeeded');
}

function reported(message: Message): ReportedMessage {
  const lines = partsOf(message).flatMap(({ type, toolName, input, output }) => {
    if (type === 'tool-call') return callText(toolName, input);
    const said = output?.value ?? output?.reason;
    return said === undefined ? [] : textOf(said) || JSON.stringify(said);
  });
  return { role: message.role, text: [textOf(message.content), ...lines].join('\n').trim() };
}
