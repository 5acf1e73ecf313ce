/** What the adapters share: asking about a framework's calls, and reporting what came of them. */

import { createHash } from 'node:crypto';
import { type AgentClient, connect } from '../client/agent.js';
import { HoldpointError } from '../client/errors.js';
import type { ConnectOptions } from '../client/link.js';
import { answersOf } from '../client/outside.js';
import type { OutsideRequest } from '../core/api.js';
import { messageOf } from '../core/errors.js';
import { canonical, isObject, type JsonObject, jsonBytes } from '../core/json.js';
import { LIMITS } from '../core/limits.js';
import type { OutsideResponse, ReportedMessage } from '../core/outside.js';
import { freeKey } from '../core/round.js';
import type { CallFate } from '../core/snapshot.js';
import { oneLine } from '../core/text.js';

const MAX_MESSAGE_LENGTH = 8000;
const REPORT_MS = 10_000;

type Approval = Extract<OutsideRequest, { kind: 'approval' }>;

/** What may be said of one call, beyond what the framework knows. */
export type Terms = Pick<
  Approval,
  'prompt' | 'preview' | 'onApprove' | 'onReject' | 'roles' | 'quorum' | 'timeoutSecs'
>;

export interface ApprovalsOptions extends Partial<ConnectOptions> {
  /** Who may decide. By default all the roles of the credential's `may_ask`. */
  roles?: string[];
  quorum?: number;
  timeoutSecs?: number;
  /** The terms of one call. They win over those above, and must be the same after a restart. */
  describe?(call: { tool: string; args: JsonObject }): Terms | undefined;
  /** `false` keeps the agent's conversation from those who decide. */
  conversation?: boolean;
  metadata?: JsonObject;
  /** Told of each task as the wait for it begins. */
  onWait?(taskId: string): unknown;
}

export interface WaitOptions {
  /** Requests that share it are shown as one timeline. */
  contextId?: string;
  /** Aborting it ends the wait, and leaves the request open for a later one. */
  signal?: AbortSignal;
}

/** One thing that a framework has stopped for. */
export interface Stop {
  /** It must differ for each stop of each run, or an old approval would count again. */
  id: string;
  request: Keyless<OutsideRequest>;
  /** The framework's id of the tool call, by which its outcome is found. */
  callId?: string;
}

type Keyless<T> = T extends unknown ? Omit<T, 'key'> : never;

export type Decision = OutsideResponse | { action: 'canceled' };

export interface Decided {
  taskId: string;
  /** One for each stop, in order. */
  decisions: Decision[];
  /** Tells the trail what came of each call. It never throws: the agent's work is done either way. */
  report(fateOf: (callId: string) => CallFate | undefined): Promise<void>;
}

export class People {
  readonly #client: AgentClient;
  readonly #options: ApprovalsOptions;

  constructor(options: ApprovalsOptions) {
    const { env } = process;
    const { url = env.HOLDPOINT_URL, token = env.HOLDPOINT_TOKEN, ...others } = options;
    if (!url) throw new TypeError('Give approvals() the url of Holdpoint, or set HOLDPOINT_URL.');
    const { agent, headers, retryForMs, onRetry } = others;
    this.#client = connect({ url, token, agent, headers, retryForMs, onRetry });
    this.#options = options;
  }

  /** The same stops give the same key in any process, so a restart finds the task and asks no one again. */
  async decide(
    stops: Stop[],
    { conversation, contextId, signal }: WaitOptions & { conversation: ReportedMessage[] },
  ): Promise<Decided> {
    const { timeoutSecs, metadata, onWait } = this.#options;
    const requests = this.#requestsFor(stops);
    const asked = conversation.findLast(({ role, text }) => role === 'user' && text.trim());
    const shares = this.#options.conversation !== false;
    const content = {
      title: shares && asked ? oneLine(asked.text, 200) : undefined,
      requests,
      timeoutSecs,
      metadata,
      contextId,
      conversation: shares ? withinLimit(conversation) : undefined,
    };
    const identity = canonical([stops.map(({ id }) => id), content]);
    const idempotencyKey = createHash('sha256').update(identity).digest('hex');
    const task = await this.#client.submitRequests({ ...content, idempotencyKey, signal });
    await onWait?.(task.id);
    const result = await task.result({ signal });
    const responses = result.state === 'canceled' ? {} : answersOf(task.id, result).responses;
    const decisions = requests.map(
      ({ key }): Decision =>
        Object.hasOwn(responses, key) ? (responses[key] as Decision) : { action: 'canceled' },
    );

    const report: Decided['report'] = async (fateOf) => {
      const options = { signal: AbortSignal.timeout(REPORT_MS) };
      try {
        for (const [at, { callId }] of stops.entries()) {
          if (callId === undefined) continue;
          const fate = isConsent(decisions[at]) ? (fateOf(callId) ?? 'unknown') : 'not-run';
          await task.report((requests[at] as OutsideRequest).key, fate, options);
        }
      } catch (error) {
        const warning = `The outcomes of ${task.id} were not reported: ${messageOf(error)}`;
        process.emitWarning(warning, 'HoldpointWarning');
      }
    };
    return { taskId: task.id, decisions, report };
  }

  #requestsFor(stops: Stop[]): OutsideRequest[] {
    const { roles, quorum, describe } = this.#options;
    const taken = new Set(['__proto__']);
    return stops.map(({ request }) => {
      const key = freeKey(request.kind === 'approval' ? request.tool : request.kind, taken);
      taken.add(key);
      if (request.kind !== 'approval') return { roles, ...request, key };
      const { tool, args = {} } = request;
      const terms = Object.entries(describe?.({ tool, args }) ?? {});
      const given = Object.fromEntries(terms.filter(([, value]) => value !== undefined));
      return { roles, quorum, ...request, ...given, key };
    });
  }
}

/** Lets the framework go on, and then reports. If it throws, nothing is known of its calls. */
export async function reporting<T>(
  report: (result?: T) => Promise<void>,
  goOn: () => PromiseLike<T> | T,
): Promise<T> {
  let result: T | undefined;
  try {
    result = await goOn();
    return result;
  } finally {
    await report(result);
  }
}

export function isConsent(decision: Decision | undefined): boolean {
  return decision?.action === 'approve' || decision?.action === 'edit';
}

/** Why a call does not run, in words for the model. */
export function reasonFor(decision: Decision): string {
  if (decision.action === 'expired') return 'No one approved this call in time, so it did not run.';
  if (decision.action === 'canceled') return 'The request was canceled, so this call did not run.';
  const reason = 'text' in decision && decision.text ? ` Reason: ${decision.text}` : '';
  return `A person rejected this call. It did not run.${reason}`;
}

/** For a stop that has no way to be told no. The run then stays where it is. */
export function unanswered(taskId: string, what: string, { action }: Decision): HoldpointError {
  const fate = action === 'expired' || action === 'canceled' ? action : 'refused';
  const message = `${what} got no answer that the agent can go on with (${fate}, in ${taskId}).`;
  return new HoldpointError('closed', 0, message);
}

/** A call's arguments as an approver is shown them. */
export function argsOf(input: unknown): JsonObject {
  const json = JSON.parse(JSON.stringify(input ?? {}));
  return isObject(json) ? json : { input: json };
}

/** The words of a message's content, which every framework gives as text or as a list of parts. */
export function textOf(content: unknown): string {
  if (typeof content === 'string') return content;
  const parts = [content].flat().map((part) => Object(part));
  const spoken = parts.filter(({ type, text }) => typeof text === 'string' && type !== 'reasoning');
  return spoken.map(({ text }) => text).join('\n');
}

export function callText(tool: string, args: unknown): string {
  return `Calls ${tool} with ${typeof args === 'string' ? args : JSON.stringify(args)}`;
}

/** The latest messages that fit, each cut to a length that a person would read. */
export function withinLimit(conversation: ReportedMessage[]): ReportedMessage[] {
  const kept: ReportedMessage[] = [];
  let bytes = 2;
  for (const { role, text } of conversation.toReversed()) {
    if (!text.trim()) continue;
    const isLong = text.length > MAX_MESSAGE_LENGTH;
    const message = { role, text: isLong ? `${text.slice(0, MAX_MESSAGE_LENGTH)}… (cut)` : text };
    message.text = message.text.toWellFormed();
    bytes += jsonBytes(message) + 1;
    if (bytes > LIMITS.conversationBytes) break;
    kept.push(message);
  }
  return kept.reverse();
}
