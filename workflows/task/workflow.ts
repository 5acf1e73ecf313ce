import {
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  defineQuery,
  defineSignal,
  isCancellation,
  proxySinks,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { Note } from '../../src/core/notes.js';
import {
  ASSIGN_SIGNAL,
  type Assignment,
  CONTEXT_QUERY,
  FAILURE_TYPES,
  REPLY_SIGNAL,
  TASK_QUERY,
  TRANSCRIPT_QUERY,
} from '../../src/core/protocol.js';
import type { WorkerSinks } from '../../src/core/sinks.js';
import { spendFields } from '../../src/core/spending.js';
import type { Outcome, Part, TaskInput, TaskResponse, WholeTask } from '../../src/core/task.js';
import type { ContextState, Entry } from '../../src/core/transcript.js';
import { awaitPlace } from '../admission/workflow.js';
import { CourierHandle } from '../delivery/courier-handle.js';
import { noteSignal } from '../delivery/late-notes.js';
import { rulesOf } from '../rules.js';
import { loadAgent } from './activities.js';
import { type Run, runAgent } from './agent-loop.js';
import { Conversation } from './conversation.js';
import { counted, HistoryLimit, isCanceled, stopIfCanceled } from './guards.js';
import { Hooks } from './hooks.js';
import { isOverBudget } from './model-turn.js';
import { Publisher } from './publisher.js';
import { Rounds } from './rounds.js';
import { initialState } from './state.js';

const { activities } = proxySinks<WorkerSinks>();

const replySignal = defineSignal<[unknown]>(REPLY_SIGNAL);
const assignSignal = defineSignal<[Assignment]>(ASSIGN_SIGNAL);
const taskQuery = defineQuery<WholeTask, [number?]>(TASK_QUERY);
const contextQuery = defineQuery<ContextState>(CONTEXT_QUERY);
const transcriptQuery = defineQuery<Entry[], [number, number?]>(TRANSCRIPT_QUERY);

/** One task, from its first message to its end. The loop is in agent-loop.ts, a turn in turn.ts. */
export async function task(input: TaskInput): Promise<TaskResponse> {
  const { format, messageId: _, parts, thread, push, ...context } = input;
  const rules = rulesOf(format);
  // A heartbeat would tell a running call only seconds later, and it is usually in this very worker.
  CancellationScope.current().cancelRequested.catch(() => activities.stop());
  const state = initialState(workflowInfo().startTime);
  const courier = new CourierHandle();
  const publisher = new Publisher(state.published, courier, rules);
  const conversation = new Conversation(state.conversation);
  const rounds = new Rounds(state.rounds, { publisher, requester: context.caller.id, rules });

  const onReply = (payload: unknown): void => rounds.receive(payload);
  const onAssign = (assignment: Assignment): void => publisher.assign(assignment);
  const onNote = (note: Note): void => {
    if (note?.type === 'push.set') courier.start();
    conversation.payFor(note);
  };
  setHandler(replySignal, counted(onReply), {
    description: 'Answers the first open question. Send a JSON string.',
  });
  setHandler(assignSignal, counted(onAssign));
  setHandler(noteSignal, counted(onNote));
  setHandler(transcriptQuery, (from = 0, compactions) => conversation.page(from, compactions));
  setHandler(taskQuery, (from = 0) => ({
    ...context,
    status: state.published.status,
    turns: state.conversation.turns,
    usage: spendFields(state.conversation.spent).usage,
    transcript: conversation.page(from),
    threaded: thread !== undefined,
    transcriptLength: state.conversation.nextPosition,
  }));

  const agent = await CancellationScope.nonCancellable(loadAgent);
  if (agent.notifies || push) courier.start();
  conversation.add(agent.system);
  conversation.add(
    thread
      ? { role: 'user', parts: [{ text: thread }, ...parts], threaded: true }
      : { role: 'user', parts },
  );
  const hooks = new Hooks(state, { task: context, agent, publisher, rules });
  const run = { task: context, rules, state, agent, conversation, rounds, hooks, publisher };
  setHandler(contextQuery, () => ({ ...conversation.extent(), overBudget: isOverBudget(run) }));

  const outcome = await admitAndRun(run, parts).catch(async (error: unknown) => {
    const stopped = interruption(error);
    await CancellationScope.nonCancellable(() => hooks.taskEnded(stopped));
    return stopped;
  });
  await courier.untilStarted();
  // Readers have shown the task as canceled since the request, so nothing else may end it.
  return close(isCanceled() ? { state: 'canceled' } : outcome, publisher);
}

async function admitAndRun(run: Run, parts: Part[]): Promise<Outcome> {
  const { agent, hooks, publisher } = run;
  stopIfCanceled();
  if (agent.queueDepth !== undefined && !(await awaitPlace(agent.queueDepth))) {
    const full = agent.queueDepth > 0 ? `, and its queue of ${agent.queueDepth} is full` : '';
    return { state: 'rejected', message: `The agent is busy with another task${full}.` };
  }
  publisher.publish({ state: 'working' });
  await hooks.taskStarted(parts);
  return runAgent(run);
}

/** Any other error is a bug. Temporal then holds the task until a mended worker takes it up. */
function interruption(error: unknown): Outcome {
  if (isCancellation(error)) return { state: 'canceled' };
  if (error instanceof HistoryLimit) return { state: 'failed', message: error.message };
  throw error;
}

/** A failed task is a failed workflow, and a canceled task a canceled one. */
function close(outcome: Outcome, publisher: Publisher): TaskResponse {
  publisher.close(outcome);
  if (outcome.state === 'completed') return outcome.response;
  if (outcome.state === 'canceled') throw new CancelledFailure('canceled');
  const type = FAILURE_TYPES[outcome.state];
  // A stack would make an outcome look like a bug, in the log and in the Temporal UI.
  throw Object.assign(ApplicationFailure.nonRetryable(outcome.message, type), { stack: '' });
}
