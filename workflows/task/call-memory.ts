import type { ToolSpec } from '../../src/core/call.js';
import { canonical } from '../../src/core/json.js';
import type { ModelTurn } from '../../src/core/transcript.js';
import { type Call, type CallBase, type DoneCall, refused } from './call.js';
import type { CallsState, Doubt } from './state.js';

/**
 * What earlier calls of a task mean for later ones: results that they need, rejections, and outcomes
 * that are unknown.
 */
export class CallMemory {
  readonly #needs: Map<string, string[]>;
  readonly #state: CallsState;

  constructor(tools: ToolSpec[], state: CallsState) {
    this.#needs = new Map(tools.map(({ name, needs = [] }) => [name, needs]));
    this.#state = state;
  }

  /**
   * The calls of a model turn, each with the results that it needs, or refused for lack of them. Their
   * own results will stand in the transcript from `firstPosition` on, and their keys begin with `keyPrefix`.
   */
  propose(
    { entry, malformed = {} }: Omit<ModelTurn, 'usage'>,
    firstPosition: number,
    keyPrefix: string,
  ): Call[] {
    const parts = entry.content.filter((part) => part.type === 'tool-call');
    const inTurn = new Set(parts.map(({ toolName }) => toolName));
    return parts.map(({ toolCallId: id, toolName: tool, input }, at) => {
      const position = firstPosition + at;
      const call = { id, position, key: `${keyPrefix}-${position}`, proposal: { tool, input } };
      if (Object.hasOwn(malformed, id)) return refused(call, `Invalid arguments: ${malformed[id]}`);

      const needs = this.#needs.get(tool);
      if (!needs?.length) return { ...call, stage: 'proposed' };
      const results = this.#state.results.filter((result) => needs.includes(result.tool));
      const has = (name: string): boolean => results.some((result) => result.tool === name);
      const lacking = needs.find((name) => inTurn.has(name) || !has(name));
      if (lacking) {
        return refused(
          call,
          `${tool} needs the result of ${lacking}. Wait for that, then call ${tool} in a later turn.`,
        );
      }
      const needed = Object.fromEntries(results.map(({ tool, output }) => [tool, output]));
      const madeUp = results.flatMap(({ tool, madeUp }) => (madeUp ? { tool, ...madeUp } : []));
      const proposal = { tool, input, needed, ...(madeUp.length > 0 && { madeUp }) };
      return { ...call, stage: 'proposed', proposal };
    });
  }

  keepResult(call: DoneCall): void {
    const { proposal, result, madeUp } = call;
    if (result.isError) return;
    const state = this.#state;
    const doubt = this.doubtAbout(call);
    state.doubts = state.doubts.filter((each) => each !== doubt);
    // A cut result is no argument, and it makes the one before it stale.
    state.results = state.results.filter(({ tool }) => tool !== proposal.tool);
    if (!result.cut) state.results.push({ tool: proposal.tool, output: result.output, madeUp });
  }

  /**
   * Takes in the calls as a round left them. A rejection stands until a person next gives the task
   * something new, such as the answer to "may I try again?".
   */
  keepRejections(calls: Call[]): void {
    if (calls.some(({ heard }) => heard)) this.forgetRejections();
    const rejected = calls.filter((call) => call.stage === 'done' && call.rejected);
    this.#state.rejected.push(...rejected.flatMap(signatures));
  }

  forgetRejections(): void {
    this.#state.rejected = [];
  }

  wasRejected(call: CallBase): boolean {
    const { rejected } = this.#state;
    return rejected.length > 0 && signatures(call).some((each) => rejected.includes(each));
  }

  /** A doubt stands until the same call succeeds, or a person supplies its result. */
  keepDoubt(call: CallBase, cause: string): void {
    const earlier = this.doubtAbout(call);
    const doubt = { signatures: signatures(call), cause, key: call.key };
    this.#state.doubts = [...this.#state.doubts.filter((each) => each !== earlier), doubt];
  }

  doubtAbout(call: CallBase): Doubt | undefined {
    const { doubts } = this.#state;
    const own = doubts.length > 0 ? signatures(call) : [];
    return doubts.find((doubt) => doubt.signatures.some((each) => own.includes(each)));
  }
}

/** A repeat has the same final arguments or, where a default is a fresh id, the same proposal. */
function signatures({ proposal: { tool, input, needed }, action }: CallBase): string[] {
  return [canonical([tool, action?.args]), canonical([tool, input, needed])];
}
