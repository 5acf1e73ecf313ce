/** `holdpoint/langchain`: people in Holdpoint's inbox answer the interrupts of a LangChain agent or a LangGraph graph. */

import type { ReportedMessage } from '../core/outside.js';
import type { CallFate } from '../core/snapshot.js';
import { type Interrupt, type Reading, readInterrupt, type ToolCall } from './interrupts.js';
import { type ApprovalsOptions, callText, People, reporting, textOf } from './people.js';

export type { Terms } from './people.js';

export interface LangChainOptions extends ApprovalsOptions {
  /** LangGraph's own class, which `invoke` resumes with. It takes nothing else for a command. */
  Command?: new (command: {
    resume: unknown;
  }) => unknown;
  /**
   * What a bare `interrupt()` with no `responseSchema` is. A `question` resumes with the answer's text, and an
   * `approval` with true or false. By default text is a question, and any other value is an error.
   */
  bare?: 'question' | 'approval';
}

interface Config {
  configurable?: { thread_id?: unknown };
  signal?: AbortSignal;
}

/** As much of LangChain's messages as is read here. */
interface Message {
  type?: string;
  role?: string;
  content?: unknown;
  tool_calls?: ToolCall[];
  tool_call_id?: string;
  status?: string;
}

const ROLES: Record<string, ReportedMessage['role']> = {
  system: 'system',
  human: 'user',
  user: 'user',
  ai: 'assistant',
  assistant: 'assistant',
  tool: 'tool',
};

export interface Approvals {
  /**
   * As `graph.invoke`, but it waits for people at each interrupt, and goes on. After a restart, give it `null`
   * as the input, with the same thread.
   */
  invoke<Graph extends { invoke(input: never, config: never): Promise<unknown> }>(
    graph: Graph,
    input: Parameters<Graph['invoke']>[0],
    config: Parameters<Graph['invoke']>[1] & Config,
  ): Promise<Awaited<ReturnType<Graph['invoke']>>>;
  /** For a loop of your own: the value for `new Command({ resume })`, or `undefined` if the result has no interrupt. */
  decide(
    result: unknown,
    config: Config,
  ): Promise<
    { resume: Record<string, unknown>; report(after?: unknown): Promise<void> } | undefined
  >;
}

export function approvals({ Command, bare, ...options }: LangChainOptions = {}): Approvals {
  const people = new People(options);

  const decide: Approvals['decide'] = async (result, { configurable, signal }) => {
    const interrupts = interruptsIn(result);
    if (interrupts.length === 0) return undefined;
    const all = messagesIn(result);
    // The results of a turn's other calls may or may not be in the state yet, as after a restart.
    const messages = all.slice(0, all.findLastIndex((each) => roleOf(each) !== 'tool') + 1);
    const calls = messages.at(-1)?.tool_calls ?? [];
    const place = ({ stops }: Reading): number =>
      calls.findIndex(({ id }) => id === stops[0]?.callId);
    const readings = interrupts
      .map((interrupt) => readInterrupt(interrupt, { calls, bare }))
      .sort((a, b) => place(a) - place(b) || (a.id < b.id ? -1 : 1));

    const thread = configurable?.thread_id;
    const { taskId, decisions, report } = await people.decide(
      readings.flatMap(({ stops }) => stops),
      {
        contextId: thread === undefined ? undefined : String(thread),
        signal,
        conversation: messages.flatMap(reported),
      },
    );
    const left = [...decisions];
    const values = readings.map(({ id, stops, resume }) => [
      id,
      resume(left.splice(0, stops.length), taskId),
    ]);
    return {
      resume: Object.fromEntries(values),
      report: (after) => report((callId) => fateIn(after, callId)),
    };
  };

  return {
    decide,
    async invoke(graph, input, config) {
      if (!Command) {
        throw new TypeError(
          "Import Command from '@langchain/langgraph', and give it to approvals().",
        );
      }
      const invoke = (given: unknown) => graph.invoke(given as never, config as never);
      let result = await invoke(input);
      for (;;) {
        const decided = await decide(result, config);
        if (!decided) return result as never;
        const command = new Command({ resume: decided.resume });
        result = await reporting(decided.report, () => invoke(command));
        if (interruptsIn(result).some(({ id = '' }) => Object.hasOwn(decided.resume, id))) {
          throw new Error(
            'An interrupt has the id of one that was just answered, so one answer could count for both. Use @langchain/langgraph 1.7.5 or later, which gives each its own.',
          );
        }
      }
    },
  };
}

function interruptsIn(result: unknown): Interrupt[] {
  return Object(result).__interrupt__ ?? [];
}

function messagesIn(result: unknown): Message[] {
  const { messages } = Object(result);
  return Array.isArray(messages) ? messages.map((message) => Object(message)) : [];
}

function roleOf({ type, role }: Message): ReportedMessage['role'] | undefined {
  return ROLES[role ?? type ?? ''];
}

function fateIn(result: unknown, callId: string): CallFate | undefined {
  const message = messagesIn(result).findLast(({ tool_call_id: id }) => id === callId);
  return message && (message.status === 'error' ? 'failed' : 'succeeded');
}

function reported(message: Message): ReportedMessage[] {
  const role = roleOf(message);
  const calls = (message.tool_calls ?? []).map(({ name, args }) => callText(name, args));
  return role ? [{ role, text: [textOf(message.content), ...calls].join('\n').trim() }] : [];
}
