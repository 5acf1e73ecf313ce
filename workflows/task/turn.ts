import type { Prepared, Proposal, RunOutcome, Waiting } from '../../src/core/call.js';
import type { Json } from '../../src/core/json.js';
import type { Inquiry, PauseResult } from '../../src/core/pause.js';
import type { CallFate } from '../../src/core/snapshot.js';
import type { Rules } from '../rules.js';
import {
  type AskingCall,
  asking,
  type Call,
  type CallBase,
  type DoneCall,
  fateSoFar,
  type ProposedCall,
  type ReadyCall,
  refused,
} from './call.js';
import type { CallMemory } from './call-memory.js';
import type { SubTask } from './delegation/sub-tasks.js';
import type { Grants } from './grants.js';
import * as inquire from './inquiries.js';
import type { AskOptions } from './rounds.js';

/** All that a turn does to the world. */
export interface Effects {
  prepare(calls: CallBase[]): Promise<Prepared[]>;
  pause<T>(inquiries: Inquiry<T>[], options?: AskOptions<T>): Promise<PauseResult<T>>;
  /** Throws if the task must stop, so that a call is known not to have begun. */
  proceed(): void;
  run(call: ReadyCall): Promise<RunOutcome>;
  /** Waits until the tool is to be called again. It gives `undefined` if the call's time ran out. */
  wait(call: ReadyCall, waiting: Waiting): Promise<{ callback?: Json } | undefined>;
  /** Runs the turn's delegations until one of them has its result, or must pass its gate again. */
  delegate(): Promise<DoneCall | ProposedCall>;
  /** Records the fate of a call that was approved, even if the task stops before its result. */
  report(call: Call, fate: CallFate): void;
  /** Called exactly once for each call, in the order in which they ran. */
  finish(call: DoneCall): Promise<void>;
  /** How many steering messages the model has yet to read. */
  unread(): number;
}

/** How far a turn has got. Whenever it waits, a new run can play on from this alone. */
export interface TurnState {
  pending: Call[];
  /** The call that is being run, and what its tool last gave. */
  current?: { call: ReadyCall; outcome?: RunOutcome };
  /** The delegations that have passed their gates, and have no result yet. They run at once. */
  delegated?: SubTask[];
  done: DoneCall[];
  /** A request expired under `fail`. The calls that had not run by then never will. */
  timedOut: boolean;
  /** Set if a sub-agent asked for more of this task's budget in vain: the message that this task fails with. */
  failure?: string;
}

export interface TurnContext {
  memory: CallMemory;
  grants: Grants;
  effects: Effects;
  rules: Rules;
}

interface Turn extends TurnContext {
  state: TurnState;
  /** The latest call waited or was held back, so the rest must be prepared again. */
  interrupted: boolean;
}

const TIMED_OUT = 'A request of this turn was not answered in time, so this call did not run.';
export const NO_BUDGET = 'The budget is spent, so this call did not run.';
const REPEATED = 'This very call was just rejected, so no one was asked again. Do not repeat it.';
const UNANSWERED = 'No one answered a request of this tool in time.';
const PREMATURE =
  'This call ends the task, so it did not run: first read the results of the other calls of this turn. Then make it alone, if it is still right.';

export function newTurn(proposed: Call[]): TurnState {
  return { pending: proposed, done: [], timedOut: false };
}

/**
 * Takes the calls of one model turn to their results. No call runs while another still waits for a
 * person, so an action never overtakes the question about it.
 */
export async function playTurn(state: TurnState, context: TurnContext): Promise<void> {
  const turn: Turn = { ...context, state, interrupted: false };
  const asks = (): boolean => state.pending.some(isAsking);
  try {
    while (state.pending.length > 0 || state.current || state.delegated?.length) {
      if (state.delegated?.length && !state.current) {
        await awaitDelegated(turn);
        continue;
      }
      // 1. Prepare: each call becomes ready, done, or one that asks a person.
      if (!state.timedOut && !state.current && !asks()) await prepare(turn);
      // 2. Pause for all the requests at once. Answers may lead to more, so prepare again.
      if (asks()) await pause(turn);
      // 3. Run, in the model's order.
      else await runPending(turn);
    }
  } finally {
    for (const { call, started } of state.delegated ?? [])
      turn.effects.report(call, started ? 'failed' : 'not-run');
    for (const call of state.pending) turn.effects.report(call, fateSoFar(call));
  }
}

/**
 * A call that needed no approval is prepared again after every wait, since its tool may have gained a
 * gate. An approved one is checked as it runs, and comes back here only if a deploy has outdated it.
 */
async function prepare(turn: Turn): Promise<void> {
  const { state, effects } = turn;
  const due = state.pending.filter(
    ({ stage, approval }) => stage === 'proposed' || (stage === 'ready' && !approval),
  );
  if (due.length === 0) return;
  const outcomes = await effects.prepare(due);
  state.pending = state.pending.map((call) => {
    const outcome = outcomes[due.indexOf(call)];
    if (!outcome) return call;
    if (state.failure) return refused(call, NO_BUDGET);
    if (effects.unread() > 0) return inquire.overtaken(call);
    const next = nextStep({ ...call, heard: false }, outcome, turn);
    // An approval that is asked for again is spent, whatever comes of the new one.
    if (isAsking(next)) effects.report(call, fateSoFar(call));
    return next;
  });
}

function nextStep(call: CallBase, outcome: Prepared, { memory, grants }: Turn): Call {
  if ('reason' in outcome) return refused(call, outcome.reason);
  if (outcome.type === 'ready' && call.approval && !outcome.gate) {
    return { ...call, stage: 'ready', action: outcome.action };
  }

  const unapproved = { ...call, approval: undefined };
  if (outcome.type === 'asks') return asking(unapproved, { for: 'input', draft: outcome.request });

  const { action, gate } = outcome;
  if (memory.wasRejected({ ...call, action })) return refused({ ...call, action }, REPEATED);
  const ready: ReadyCall = { ...unapproved, stage: 'ready', action };
  const doubt = memory.doubtAbout(ready);
  if (!doubt) {
    if (!gate) return ready;
    const approval = grants.approvalFor(ready, gate);
    return approval ? { ...ready, approval } : asking(ready, { for: 'approval', gate });
  }

  const repeat: ReadyCall = { ...ready, key: doubt.key };
  if (!gate && action.idempotent) return repeat;
  return asking(repeat, { for: 'rerun', cause: doubt.cause, gate, fate: fateSoFar(repeat) });
}

async function pause(turn: Turn): Promise<void> {
  const { state, memory, grants, effects, rules } = turn;
  const takeIn = ([...values]: Call[]): void => {
    state.pending = state.pending.map((call) => (isAsking(call) ? (values.shift() as Call) : call));
  };
  const inquiries = state.pending.filter(isAsking).map((call) => inquiryOf(call, turn));
  const { values, timedOut } = await effects.pause(inquiries, {
    onSettled: (call) => grants.give(call),
    onStop: rules.settlesCallsOnCancel ? takeIn : undefined,
  });
  memory.keepRejections(values);
  takeIn(values);
  state.timedOut = timedOut;
}

function inquiryOf(call: AskingCall, { effects }: Turn): Inquiry<Call> {
  const prepareOne = async (proposal: Proposal): Promise<Prepared> =>
    (await effects.prepare([{ ...call, proposal, resumption: undefined }]))[0] as Prepared;
  return inquire.inquiryOf(call, { prepare: prepareOne, unread: effects.unread });
}

async function runPending(turn: Turn): Promise<void> {
  const { state, effects } = turn;
  turn.interrupted = false;
  do {
    let call: Call | undefined = state.current?.call ?? takeNext(turn);
    while (call?.stage === 'ready' && !state.timedOut) {
      const ready: ReadyCall = call;
      try {
        call = await run(ready, turn);
      } catch (error) {
        effects.report(ready, 'unknown');
        throw error;
      }
      state.current = undefined;
    }
    if (call?.stage === 'proposed' && !state.timedOut) {
      // The deploy that outdated this call may have outdated the others, so all are asked for at once.
      state.pending = [call, ...state.pending.map(unready)];
      return;
    }
    if (call) await finish(call.stage === 'done' ? call : refused(call, TIMED_OUT), turn);
    const [next] = state.pending;
    const joins = next?.stage === 'done' || (next?.stage === 'ready' && next.action.delegates);
    if (state.delegated?.length && !joins) return;
  } while (state.pending.length > 0 && !turn.interrupted);
}

async function finish(call: DoneCall, { state, memory, effects }: Turn): Promise<void> {
  memory.keepResult(call);
  effects.report(call, call.fate);
  state.done.push(call);
  await effects.finish(call);
}

/** The calls after them wait, and are prepared again as after any wait. */
async function awaitDelegated(turn: Turn): Promise<void> {
  const { state, effects } = turn;
  while (state.delegated?.length) {
    const call = await effects.delegate();
    if (call.stage === 'done') await finish(call, turn);
    else state.pending = [...state.pending, call].sort((a, b) => a.position - b.position);
  }
}

/** The next call, as it may go on now. */
function takeNext(turn: Turn): Call {
  const { state, grants, effects, rules } = turn;
  effects.proceed();
  const first = rules.finalCallsLast ? state.pending.findIndex((call) => !isFinal(call)) : 0;
  const call = state.pending.splice(Math.max(first, 0), 1)[0] as Call;
  if (state.timedOut || call.stage === 'done') return call;
  if (state.failure) return refused(call, NO_BUDGET);
  if (effects.unread() > (call.approval?.unread ?? 0)) return inquire.overtaken(call);
  if (isPremature(call, state)) return refused(call, PREMATURE);
  return grants.wasRevoked(call) ? { ...unready(call), approval: undefined } : call;
}

/** A final call ends the task, so the model would never read what came of the others. */
function isPremature(call: Call, { done, pending }: TurnState): boolean {
  const setBack = (other: Call): boolean => other.stage === 'done' && other.fate !== 'succeeded';
  return isFinal(call) && [...done, ...pending].some(setBack);
}

function isFinal(call: Call): boolean {
  return call.stage === 'ready' && call.action.final;
}

function isAsking(call: Call): call is AskingCall {
  return call.stage === 'asking';
}

function unready(call: Call): Call {
  return call.stage === 'ready' ? { ...call, stage: 'proposed' } : call;
}

/** Runs a call until it ends or has waited. It comes back ready only if it may go on, and not at all if it delegates. */
async function run(call: ReadyCall, turn: Turn): Promise<Call | undefined> {
  turn.state.current ??= { call };
  const { current } = turn.state;
  current.outcome ??= await turn.effects.run(call);
  const { outcome } = current;
  turn.interrupted ||= !['result', 'not-run', 'delegates'].includes(outcome.type);
  switch (outcome.type) {
    case 'result': {
      const { result } = outcome;
      return { ...call, stage: 'done', result, fate: result.isError ? 'failed' : 'succeeded' };
    }
    case 'not-run':
      return refused(call, outcome.reason);
    case 'held-back':
      return unready(call);
    case 'timed-out':
      return timedOut(call, call.action.timeoutSecs, turn);
    case 'asks':
      return relayRequests(call, outcome, turn);
    case 'waits': {
      const woken = await turn.effects.wait(call, outcome);
      if (!woken) return timedOut(call, outcome.timeoutSecs as number, turn);
      return { ...call, resumption: { state: outcome.state, ...woken } };
    }
    case 'delegates':
      turn.state.delegated = [
        ...(turn.state.delegated ?? []),
        { call: { ...call, delegated: true }, delegation: outcome.delegation },
      ];
      return undefined;
    case 'unknown':
      return askToRerun(call, outcome.cause, turn);
  }
}

function timedOut(call: ReadyCall, secs: number, { memory, grants }: Turn): DoneCall {
  memory.keepDoubt(call, `it timed out after ${secs} s`);
  grants.end(call.proposal.tool, { reason: 'outcome-unknown' });
  const told = `The call timed out after ${secs} s. It may have taken effect: find out before you repeat it.`;
  return { ...refused(call, told), fate: 'unknown' };
}

async function relayRequests(
  call: ReadyCall,
  { requests, state, heldOn }: Extract<RunOutcome, { type: 'asks' }>,
  turn: Turn,
): Promise<Call> {
  const { values, timedOut } = await turn.effects.pause(requests.map(inquire.relayed));
  turn.state.timedOut = timedOut;
  const responses = requests.map(({ key }, at) => [key, values[at] ?? { action: 'cancel' }]);
  const resumption = { responses: Object.fromEntries(responses), state, heldOn };
  const resumed = { ...call, resumption };
  if (values.includes('withdrawn')) return inquire.overtaken(resumed);
  if (values.includes(undefined) && !call.note?.endsWith(UNANSWERED)) {
    resumed.note = `${call.note ?? ''} ${UNANSWERED}`.trim();
  }
  return timedOut ? refused(resumed, 'The call did not finish.') : resumed;
}

async function askToRerun(cutOff: ReadyCall, cause: string, turn: Turn): Promise<Call> {
  const { memory, grants, effects, rules } = turn;
  const call = { ...cutOff, resumption: undefined };
  if (rules.remembersCutOffCalls) memory.keepDoubt(call, cause);
  grants.end(call.proposal.tool, { reason: 'outcome-unknown' });
  const gate = call.approval && {
    ...call.approval.gate,
    approvedBy: undefined,
    askedAgain: undefined,
  };
  const { values, timedOut } = await effects.pause([
    inquiryOf(asking(call, { for: 'rerun', cause, gate, fate: 'unknown' }), turn),
  ]);
  turn.state.timedOut = timedOut;
  memory.keepRejections(values);
  const next = values[0] as Call;
  // The next run has an approval of its own.
  if (next.stage === 'ready') effects.report(call, 'unknown');
  return next;
}
