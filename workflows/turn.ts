import type { Prepared, Proposal, Resumption, RunOutcome } from '../src/core/call.js';
import type { Inquiry, PauseResult } from '../src/core/pause.js';
import type { CallFate } from '../src/core/snapshot.js';
import { type Call, type DoneCall, type ReadyCall, refused } from './call.js';
import * as inquire from './inquiries.js';
import type { CallMemory } from './memory.js';

/** All that a turn does to the world. */
export interface Effects {
  prepare(proposals: Proposal[]): Promise<Prepared[]>;
  pause<T>(inquiries: Inquiry<T>[]): Promise<PauseResult<T>>;
  /** Throws if the task must stop, so that a call is known not to have begun. */
  proceed(): void;
  run(call: ReadyCall, resumption?: Resumption): Promise<RunOutcome>;
  /** Records the fate of a call that was approved, even if the task stops before its result. */
  report(call: Call, fate: CallFate): void;
  /** Called exactly once for each call, in the model's order. */
  finish(call: DoneCall): Promise<void>;
}

export interface TurnResult {
  calls: DoneCall[];
  /** A request expired under `fail`. The calls that had not run by then never will. */
  timedOut: boolean;
}

interface Turn {
  pending: Call[];
  done: DoneCall[];
  timedOut: boolean;
}

const TIMED_OUT = 'A request of this turn was not answered in time, so this call did not run.';
const REPEATED = 'This very call was just rejected, so no one was asked again. Do not repeat it.';
const PREMATURE =
  'This call ends the task, so it did not run: first read the results of the other calls of this turn. Then make it alone, if it is still right.';

/**
 * Takes the calls of one model turn to their results. No call runs while another still waits for a
 * person, so an action never overtakes the question about it.
 */
export async function playTurn(
  proposed: Call[],
  memory: CallMemory,
  effects: Effects,
): Promise<TurnResult> {
  const turn: Turn = { pending: proposed, done: [], timedOut: false };
  try {
    while (turn.pending.length > 0) {
      // 1. Prepare: each call becomes ready, done, or an inquiry.
      const prepared = turn.timedOut ? turn.pending : await prepare(turn.pending, memory, effects);
      const inquiries = prepared.filter((each) => 'draft' in each);
      if (inquiries.length > 0) {
        // 2. Pause for all the inquiries at once. Answers may lead to more, so prepare again.
        const { values, timedOut } = await effects.pause(inquiries);
        memory.keepRejections(values);
        turn.pending = prepared.map((each) => ('draft' in each ? (values.shift() as Call) : each));
        turn.timedOut = timedOut;
      } else {
        // 3. Run, in the model's order.
        turn.pending = prepared.filter((each) => 'stage' in each);
        await runPending(turn, memory, effects);
      }
    }
    return { calls: turn.done, timedOut: turn.timedOut };
  } finally {
    for (const call of turn.pending) effects.report(call, 'not-run');
  }
}

/** Stops after a call that waited for a person, so that the rest are prepared again. */
async function runPending(turn: Turn, memory: CallMemory, effects: Effects): Promise<void> {
  for (let waited = false; turn.pending.length > 0 && !waited; ) {
    effects.proceed();
    let call = turn.pending.shift() as Call;
    if (!turn.timedOut && isPremature(call, turn)) call = refused(call, PREMATURE);
    while (call.stage === 'ready' && !turn.timedOut) {
      try {
        const step = await run(call, memory, effects);
        call = step.call;
        turn.timedOut = step.timedOut;
        waited ||= step.waited;
      } catch (error) {
        effects.report(call, 'unknown');
        throw error;
      }
    }
    if (call.stage !== 'done') call = refused(call, TIMED_OUT);
    memory.keepResult(call);
    effects.report(call, call.fate);
    await effects.finish(call);
    turn.done.push(call);
  }
}

/** A final call ends the task, so the model would never read what came of the others. */
function isPremature(call: Call, { done, pending }: Turn): boolean {
  const setBack = (other: Call): boolean => other.stage === 'done' && other.fate !== 'succeeded';
  return call.stage === 'ready' && call.action.final && [...done, ...pending].some(setBack);
}

/**
 * An approved call is never prepared again: what was approved is what runs. A call that needed no
 * approval is, since its tool may have gained a gate while the task waited.
 */
async function prepare(
  calls: Call[],
  memory: CallMemory,
  effects: Effects,
): Promise<(Call | Inquiry<Call>)[]> {
  const due = calls.filter((call) => call.stage !== 'done' && !call.approval);
  if (due.length === 0) return calls;
  const outcomes = await effects.prepare(due.map(({ proposal }) => proposal));
  const prepareOne: inquire.Prepare = async (one) => (await effects.prepare([one]))[0] as Prepared;

  return calls.map((before) => {
    const outcome = outcomes[(due as Call[]).indexOf(before)];
    if (!outcome) return before;
    const call = { ...before, heard: false };
    if (outcome.type === 'asks') {
      const { request } = outcome;
      return request.kind === 'form'
        ? inquire.form(call, request, prepareOne)
        : inquire.question(call, request);
    }
    if (outcome.type !== 'ready') return refused(call, outcome.reason);

    const ready: ReadyCall = { ...call, stage: 'ready', action: outcome.action };
    if (memory.wasRejected(ready)) return refused(ready, REPEATED);
    return outcome.gate ? inquire.approval(ready, outcome.gate, prepareOne) : ready;
  });
}

/** Runs a call once, through the rounds that it opens. Only a person can make it ready again. */
async function run(
  ready: ReadyCall,
  memory: CallMemory,
  effects: Effects,
): Promise<{ call: Call; timedOut: boolean; waited: boolean }> {
  const call = { ...ready };
  let outcome = await effects.run(call);
  const waited = outcome.type !== 'result';

  while (outcome.type === 'asks') {
    const { requests, state, heldOn } = outcome;
    const { values, timedOut } = await effects.pause(requests.map(inquire.relayed));
    if (values.includes(undefined)) {
      call.note = `${ready.note ?? ''} No one answered a request of this tool in time.`.trim();
    }
    if (timedOut) {
      return {
        call: { ...refused(call, 'The call did not finish.'), fate: 'failed' },
        timedOut,
        waited,
      };
    }
    const responses = requests.map(({ key }, at) => [key, values[at] ?? { action: 'cancel' }]);
    outcome = await effects.run(call, { responses: Object.fromEntries(responses), state, heldOn });
  }

  if (outcome.type === 'unknown') {
    const { values, timedOut } = await effects.pause([inquire.rerun(call, outcome.cause)]);
    memory.keepRejections(values);
    const next = values[0] as Call;
    // The next run has an approval of its own.
    if (next.stage === 'ready') effects.report(call, 'unknown');
    return { call: next, timedOut, waited };
  }
  const { result } = outcome;
  const fate = result.isError ? 'failed' : 'succeeded';
  return { call: { ...call, stage: 'done', result, fate }, timedOut: false, waited };
}
