import type { ToolSpec } from '../src/core/call.js';
import { canonical, type Json } from '../src/core/json.js';
import type { ModelTurn } from '../src/core/transcript.js';
import { type Call, type CallBase, type DoneCall, refused } from './call.js';

/** What earlier calls of a task mean for later ones: results that they need, and rejections. */
export class CallMemory {
  readonly #needs: Map<string, string[]>;
  readonly #results = new Map<string, Json>();
  readonly #rejected = new Set<string>();

  constructor(tools: ToolSpec[]) {
    this.#needs = new Map(tools.map(({ name, needs = [] }) => [name, needs]));
  }

  /** The calls of a model turn, each with the results that it needs, or refused for lack of them. */
  propose({ entry, malformed = {} }: ModelTurn): Call[] {
    const parts = entry.content.filter((part) => part.type === 'tool-call');
    const inTurn = new Set(parts.map(({ toolName }) => toolName));
    return parts.map(({ toolCallId: id, toolName: tool, input }) => {
      const call = { id, proposal: { tool, input } };
      if (Object.hasOwn(malformed, id)) return refused(call, `Invalid arguments: ${malformed[id]}`);

      const needs = this.#needs.get(tool);
      if (!needs?.length) return { ...call, stage: 'proposed' };
      const lacking = needs.find((name) => inTurn.has(name) || !this.#results.has(name));
      if (lacking) {
        return refused(
          call,
          `${tool} needs the result of ${lacking}. Wait for that, then call ${tool} in a later turn.`,
        );
      }
      const needed = Object.fromEntries(
        needs.map((name) => [name, this.#results.get(name) ?? null]),
      );
      return { id, stage: 'proposed', proposal: { tool, input, needed } };
    });
  }

  keepResult({ proposal: { tool }, result }: DoneCall): void {
    if (result.isError) return;
    // A cut result is no argument, and it makes the one before it stale.
    if (result.cut) this.#results.delete(tool);
    else this.#results.set(tool, result.output);
  }

  /**
   * Takes in the calls as a round left them. A rejection stands until a person next gives the task
   * something new, such as the answer to "may I try again?".
   */
  keepRejections(calls: Call[]): void {
    if (calls.some(({ heard }) => heard)) this.forgetRejections();
    const rejected = calls.filter((call) => call.stage === 'done' && call.rejected);
    for (const signature of rejected.flatMap(signatures)) this.#rejected.add(signature);
  }

  forgetRejections(): void {
    this.#rejected.clear();
  }

  wasRejected(call: CallBase): boolean {
    return this.#rejected.size > 0 && signatures(call).some((each) => this.#rejected.has(each));
  }
}

/** A repeat has the same final arguments or, where a default is a fresh id, the same proposal. */
function signatures({ proposal: { tool, input, needed }, action }: CallBase): string[] {
  return [canonical([tool, action?.args]), canonical([tool, input, needed])];
}
