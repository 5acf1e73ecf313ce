import {
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  isCancellation,
  proxySinks,
  workflowInfo,
} from '@temporalio/workflow';
import type { AgentSetup } from '../../activities/types.js';
import { credentialOf } from '../../src/core/caller.js';
import { FAILURE_TYPES } from '../../src/core/protocol.js';
import type { WorkerSinks } from '../../src/core/sinks.js';
import {
  contextOf,
  type Outcome,
  type TaskInput,
  type TaskResponse,
  textOfParts,
} from '../../src/core/task.js';
import type { Entry, SystemEntry } from '../../src/core/transcript.js';
import { awaitPlace } from '../admission/workflow.js';
import { CourierHandle } from '../delivery/courier-handle.js';
import { rulesOf } from '../rules.js';
import { loadAgent, loadOutsideAgent, loadRunEvents, orElse } from './activities.js';
import { type Run, runAgent } from './agent-loop.js';
import { Continuation, continueWith } from './continuation.js';
import { Conversation } from './conversation.js';
import { Mirror } from './delegation/mirror.js';
import { Outbox } from './delegation/outbox.js';
import { Parent } from './delegation/parent.js';
import { RemoteFollower } from './delegation/remote.js';
import { SubTasks } from './delegation/sub-tasks.js';
import { WatcherHandle } from './delegation/watcher.js';
import { Grants } from './grants.js';
import { HistoryLimit, isCanceled, stopIfCanceled } from './guards.js';
import { handleContextQuery, handleQueries, handleSignals } from './handlers.js';
import { Hooks } from './hooks.js';
import { runWithoutModel } from './outside.js';
import { Publisher } from './publisher.js';
import { LastStep, loadRetry } from './retry.js';
import { Rounds } from './rounds.js';
import { initialState, trimmed, type WorkflowState } from './state.js';
import { Steering } from './steering.js';
import { Waits } from './waits.js';

const { activities } = proxySinks<WorkerSinks>();

/** The parts of a run that exist before its agent's setup is known. */
export type Parts = Omit<Run, 'agent' | 'hooks'> & {
  courier: CourierHandle;
  watcher: WatcherHandle;
  outbox: Outbox;
};

/**
 * One run of a task: from its first message, or from where the run before left off, to its end or to the
 * next run. The loop is in agent-loop.ts, a turn in turn.ts.
 */
export async function task(input: TaskInput<WorkflowState>): Promise<TaskResponse> {
  const { continued, retry } = input;
  // A heartbeat would tell a running call only seconds later, and it is usually in this very worker.
  CancellationScope.current().cancelRequested.catch(() => activities.stop());
  let state = continued?.state ?? initialState(workflowInfo().startTime, input.push);
  let opening: Entry[] = [];
  if (retry && !continued) {
    const { lastStep: _, ...meanwhile } = assemble(input, state);
    handleQueries(input, meanwhile);
    const loaded = await orElse(
      loadRetry(retry, state, () => loadSetup(input)),
      (message): Outcome => ({ state: 'failed', message }),
    );
    if (!('opening' in loaded)) return close(loaded, meanwhile.publisher);
    ({ state, opening } = loaded);
  }

  const parts = assemble(input, state);
  const { courier, conversation, continuation, publisher, rules } = parts;
  for (const entry of opening) conversation.add(entry);
  if (state.hasCourier) courier.start();
  if (state.hasWatcher) void parts.watcher.start();
  if (!continued) parts.parent.tell();
  handleSignals(parts);
  handleQueries(input, parts);

  if (!state.agent) {
    const loaded = await CancellationScope.nonCancellable(() => loadSetup(input));
    const { system, ...setup } = asDelegated(loaded, input);
    state.agent = setup;
    conversation.add(system);
    conversation.add(firstMessage(input));
  } else if (continued) {
    state.agent.runEvents = await CancellationScope.nonCancellable(loadRunEvents);
  }
  const agent = { ...state.agent, system: state.conversation.context[0] as SystemEntry };
  if (agent.notifies || input.push) courier.start();
  continuation.runEvents = agent.runEvents;
  const hooks = new Hooks(state, { task: parts.task, agent, publisher, rules });
  const run = { ...parts, agent, hooks };
  handleContextQuery(run);

  const playing = admitAndRun(run, input).catch(async (error: unknown) => {
    const stopped = interruption(error);
    run.steering.close();
    await CancellationScope.nonCancellable(() => hooks.taskEnded(stopped));
    return stopped;
  });
  const outcome = await Promise.race([playing, continuation.next]);
  if ('format' in outcome) return continueWith(outcome);
  run.steering.close();
  parts.parent.tell();
  await settled(parts);
  return close(outcome, publisher);
}

/** The setup of an outside agent's task bars that agent's credential from its approvals. */
function loadSetup({ outside, caller }: TaskInput): Promise<AgentSetup> {
  return outside ? loadOutsideAgent(outside, credentialOf(caller)) : loadAgent();
}

function assemble(input: TaskInput<WorkflowState>, state: WorkflowState): Parts {
  const task = contextOf(input);
  const requester = task.caller.id;
  const rules = rulesOf(input.format);
  const courier = new CourierHandle(state, input.continued?.runNumber ?? 0);
  const watcher = new WatcherHandle(state, input);
  const parent = new Parent(input, state, watcher);
  const publisher = new Publisher(state.published, { courier, parent, rules });
  const outbox = new Outbox();
  const mirror = new Mirror(state, { publisher, outbox });
  const conversation = new Conversation(state.conversation);
  const snapshot = (): WorkflowState =>
    trimmed({ ...state, conversation: conversation.carried(), rounds: rounds.carried() });
  const lastStep = new LastStep(snapshot);
  const senders = { courier, watcher, parent, outbox };
  const continuation = new Continuation({
    input,
    rules,
    snapshot,
    hasBacklog: () => rounds.hasBacklog() || isSending(senders),
    settled: () => settled(senders),
  });
  const steering = new Steering(state, { conversation, publisher, requester, rules });
  const shared = { publisher, continuation, steering, lastStep, rules, parent };
  const rounds: Rounds = new Rounds(state, { ...shared, mirror, requester });
  const grants = new Grants(state, publisher);
  const waits = new Waits(state, shared);
  const subTasks = new SubTasks(state, { ...shared, task, grants, mirror, outbox, watcher });
  return {
    ...shared,
    task,
    state,
    courier,
    watcher,
    outbox,
    conversation,
    rounds,
    grants,
    waits,
    subTasks,
  };
}

type Senders = Pick<Parts, 'courier' | 'watcher' | 'parent' | 'outbox'>;

/** Temporal drops a child that has not started, and a signal that has not left, when the run closes. */
async function settled(senders: Senders): Promise<void> {
  const { courier, watcher, parent, outbox } = senders;
  do {
    await Promise.all([
      courier.untilStarted(),
      watcher.untilStarted(),
      parent.untilTold(),
      outbox.untilEmpty(),
    ]);
  } while (isSending(senders));
}

/** A signal's handler may set any of these going at any time. */
function isSending({ courier, parent, outbox }: Senders): boolean {
  return courier.isStarting || parent.isBehind || !outbox.isEmpty;
}

/** A sub-agent may not queue as other tasks do, and a task that follows a remote agent does none of its own agent's work. */
function asDelegated(setup: AgentSetup, { parent, remote }: TaskInput): AgentSetup {
  if (remote) {
    const system = { role: 'system' as const, tools: [] };
    return { ...setup, system, hooks: [], queueDepth: undefined, budget: undefined };
  }
  if (!parent?.admission) return setup;
  return { ...setup, queueDepth: parent.admission === 'shared' ? undefined : 0 };
}

function firstMessage({ parts, thread }: TaskInput): Entry {
  if (!thread) return { role: 'user', parts };
  return { role: 'user', parts: [{ text: thread }, ...parts], threaded: true };
}

async function admitAndRun(run: Run, { parts, work }: TaskInput): Promise<Outcome> {
  const play = (): Promise<Outcome> => {
    if (run.task.remote) return new RemoteFollower(run, textOfParts(parts)).follow();
    return work ? runWithoutModel(run, work) : runAgent(run);
  };
  const { state, agent, hooks, publisher, steering, continuation } = run;
  stopIfCanceled();
  steering.open(agent.maxTurns);
  // An outside request opens its round at once, so it is never working before that.
  if (state.published.status.state !== 'submitted' || run.task.outside === 'request') {
    publisher.showDetails();
    return play();
  }
  const { queueDepth } = agent;
  if (queueDepth !== undefined && !(await awaitPlace(queueDepth, (is) => continuation.until(is)))) {
    const full = queueDepth > 0 ? `, and its queue of ${queueDepth} is full` : '';
    return { state: 'rejected', message: `The agent is busy with another task${full}.` };
  }
  publisher.publish({ state: 'working' });
  await hooks.taskStarted(parts);
  return play();
}

/** Any other error is a bug. Temporal then holds the task until a mended worker takes it up. */
function interruption(error: unknown): Outcome {
  if (isCancellation(error)) return { state: 'canceled' };
  if (error instanceof HistoryLimit) return { state: 'failed', message: error.message };
  throw error;
}

/** A failed task is a failed workflow, and a canceled task a canceled one. */
function close(reached: Outcome, publisher: Publisher): TaskResponse {
  // Readers have shown the task as canceled since the request, so nothing else may end it.
  const outcome: Outcome = isCanceled() ? { state: 'canceled' } : reached;
  publisher.close(outcome);
  if (outcome.state === 'completed') return outcome.response;
  if (outcome.state === 'canceled') throw new CancelledFailure('canceled');
  const type = FAILURE_TYPES[outcome.state];
  // A stack would make an outcome look like a bug, in the log and in the Temporal UI.
  throw Object.assign(ApplicationFailure.nonRetryable(outcome.message, type), { stack: '' });
}
