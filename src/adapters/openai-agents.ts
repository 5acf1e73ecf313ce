/** `holdpoint/openai-agents`: people in Holdpoint's inbox decide a run's `interruptions`. */

import type { JsonObject } from '../core/json.js';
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

/** As much of the SDK's `RunState` as is used here. */
interface State {
  history: object[];
  getInterruptions(): Interruption[];
  approve(item: never): void;
  reject(item: never, options: { message: string }): void;
}

interface Interruption {
  name?: string;
  arguments?: string;
  rawItem: object;
}

interface Item {
  type?: string;
  role?: ReportedMessage['role'];
  id?: string;
  callId?: string;
  name?: string;
  arguments?: string;
  status?: string;
  content?: unknown;
  output?: unknown;
  action?: unknown;
  actions?: unknown;
  operation?: unknown;
}

/** The SDK gives the model this in place of what a tool threw, and marks the result in no other way. */
const TOOL_ERROR = 'An error occurred while running the tool.';

export interface DecideOptions extends WaitOptions {
  /** Names the run: the same after a restart, and never that of another. Not every provider's call ids are unique. */
  runId: string;
}

export interface RunOptions<S> extends DecideOptions {
  /** Called before each wait. To outlive a restart, save `state.toString()` here. */
  onPause?(state: S): unknown;
}

export interface Approvals {
  /** From a run's result, calls `goOn` until no call waits, and gives the last result. */
  finish<Result extends { state: State }>(
    from: Result,
    goOn: (state: Result['state']) => PromiseLike<NoInfer<Result>>,
    options: RunOptions<Result['state']>,
  ): Promise<Result>;
  /** For a loop of your own: approves or rejects each interruption of the state. `undefined` if it has none. */
  decide(
    state: State,
    options: DecideOptions,
  ): Promise<{ report(after?: State): Promise<void> } | undefined>;
}

export function approvals(options: ApprovalsOptions = {}): Approvals {
  const people = new People(options);

  const decide: Approvals['decide'] = async (state, { runId, contextId = runId, signal }) => {
    if (!runId)
      throw new TypeError('Give a runId: the same after a restart, and new for each run.');
    const interruptions = state.getInterruptions();
    if (interruptions.length === 0) return undefined;
    const history: Item[] = state.history;
    const stops = interruptions.map((interruption): Stop => {
      const { type = 'tool', id, callId = id, name = type }: Item = interruption.rawItem;
      const [tool, args] = [interruption.name ?? name, argumentsOf(interruption)];
      return {
        id: `${runId} ${history.length} ${callId}`,
        callId,
        request: { kind: 'approval', tool, args, decisions: ['approve', 'reject'] },
      };
    });
    const conversation = history.flatMap(reported);
    const { decisions, report } = await people.decide(stops, { contextId, signal, conversation });
    for (const [at, decision] of decisions.entries()) {
      const item = interruptions[at] as never;
      if (decision.action === 'approve') state.approve(item);
      else state.reject(item, { message: reasonFor(decision) });
    }
    return { report: (after) => report((callId) => fateIn(after?.history ?? [], callId)) };
  };

  return {
    decide,
    async finish(from, goOn, { onPause, ...decideOptions }) {
      let result = from;
      while (result.state.getInterruptions().length > 0) {
        const { state } = result;
        await onPause?.(state);
        const decided = await decide(state, decideOptions);
        const report = async (after?: typeof from) => decided?.report(after?.state);
        result = await reporting(report, () => goOn(state));
      }
      return result;
    },
  };
}

/** A shell, a computer and a patch have an action in place of arguments. */
function argumentsOf({ arguments: text, rawItem }: Interruption): JsonObject {
  const { action, actions, operation }: Item = rawItem;
  if (!text) return argsOf(actions ?? action ?? operation);
  try {
    return argsOf(JSON.parse(text));
  } catch {
    return argsOf(text);
  }
}

function fateIn(history: Item[], callId: string): CallFate | undefined {
  const result = history.findLast((item) => item.callId === callId && 'output' in item);
  if (!result) return undefined;
  const failed = result.status === 'failed' || textOf(result.output).startsWith(TOOL_ERROR);
  return failed ? 'failed' : 'succeeded';
}

function reported(item: Item): ReportedMessage[] {
  if (item.type === 'function_call') {
    return [{ role: 'assistant', text: callText(item.name ?? '', item.arguments) }];
  }
  if (item.type === 'function_call_result') return [{ role: 'tool', text: textOf(item.output) }];
  return item.role ? [{ role: item.role, text: textOf(item.content) }] : [];
}
