import {
  CancellationScope,
  ChildWorkflowFailure,
  condition,
  log,
  startChild,
  TerminatedFailure,
  workflowInfo,
} from '@temporalio/workflow';
import { userTag } from '../../../src/core/access.js';
import type { Attribution } from '../../../src/core/caller.js';
import {
  type Delegation,
  type Ending,
  failedEnding,
  isReport,
  type Notice,
} from '../../../src/core/delegation.js';
import { TASK_FORMAT } from '../../../src/core/format.js';
import { LIMITS } from '../../../src/core/limits.js';
import { ATTRIBUTES, agentOf, TASK_WORKFLOW, taskQueueOf } from '../../../src/core/protocol.js';
import { mustStay, originOf, rising } from '../../../src/core/risen.js';
import type { RoundRequest } from '../../../src/core/round.js';
import type { Snapshot } from '../../../src/core/snapshot.js';
import { addSpend, NOTHING_SPENT, type Spend } from '../../../src/core/spending.js';
import {
  contextOf,
  type LiveStatus,
  type TaskContext,
  type TaskInput,
  textOfParts,
} from '../../../src/core/task.js';
import { markdownLine, oneLine } from '../../../src/core/text.js';
import { type DoneCall, type ProposedCall, type ReadyCall, refused } from '../call.js';
import type { Continuation } from '../continuation.js';
import type { Grants } from '../grants.js';
import { isCanceled, pace, stopIfCanceled } from '../guards.js';
import { overtaken } from '../inquiries.js';
import type { Publisher } from '../publisher.js';
import type { WorkflowState } from '../state.js';
import type { Steering } from '../steering.js';
import { NO_BUDGET } from '../turn.js';
import { checkBudget } from './budget.js';
import type { Mirror } from './mirror.js';
import type { Outbox } from './outbox.js';
import type { Parent } from './parent.js';
import type { WatcherHandle } from './watcher.js';

const WITHDRAWN = 'A new message came while this waited for a person, so it was withdrawn.';
const CROSSED =
  'A new message came just as a person answered, so this was canceled. What they approved may have taken effect.';

/** A call that delegates, from when it has passed its gate until it has its result. */
export interface SubTask {
  call: ReadyCall;
  delegation: Delegation;
  started?: true;
  /** As of its last report. */
  status?: LiveStatus;
  spent?: Spend;
  /** The tasks at or below it whose check of a budget has come through it. */
  below?: string[];
  /** It has been asked to cancel, if for a steering message then `by` its sender. `crossed`: an answer got there first. */
  canceled?: { by?: Attribution; crossed?: true };
  ending?: Ending;
}

/** A delegation that is off the list. Its call is proposed anew if its standing approval ended before it began. */
interface Left {
  call: DoneCall | ProposedCall;
  ending?: Ending;
}

interface Dependencies {
  task: TaskContext;
  publisher: Publisher;
  continuation: Continuation;
  steering: Steering;
  grants: Grants;
  mirror: Mirror;
  outbox: Outbox;
  parent: Parent;
  watcher: WatcherHandle;
}

/**
 * Runs the delegations of a turn as child workflows. They report by signal and are canceled by id, so
 * a later run of this task takes them over. Meanwhile the task opens no round of its own.
 */
export class SubTasks {
  readonly #state: WorkflowState;
  readonly #deps: Dependencies;
  /** The tasks further down that have been asked to cancel in this run. */
  readonly #canceledBelow = new Set<string>();

  constructor(state: WorkflowState, deps: Dependencies) {
    this.#state = state;
    this.#deps = deps;
  }

  /** The handler of the `report` signal. */
  receive(report: unknown): void {
    if (!isReport(report)) {
      log.warn('Ignored a malformed report signal.');
      return;
    }
    const sub = this.#live().find(({ delegation }) => delegation.taskId === report.taskId);
    if (!sub) return;
    if ('ending' in report) {
      this.#end(sub, report.ending);
      return;
    }
    const { status, spent, notices } = report;
    const below = new Set(sub.below);
    for (const { type, taskId } of notices) {
      if (type === 'budget.check') below.add(taskId);
      if (type === 'ended') below.delete(taskId);
      if (type === 'answered' && sub.canceled) sub.canceled.crossed = true;
    }
    Object.assign(sub, { status, spent, below: [...below] });
    const { by } = sub.canceled ?? {};
    this.#update(
      notices.map((each) => (each.type === 'withdrawn' ? { ...each, by: each.by ?? by } : each)),
    );
  }

  /** Waits until one of the turn's delegations has its result, and takes it off the list. */
  async next(): Promise<Left> {
    const { continuation } = this.#deps;
    try {
      for (;;) {
        stopIfCanceled();
        const done = this.#takeDone();
        if (done) return done;
        for (const { taskId, sub, by } of this.#unwanted()) this.#cancel(taskId, sub, by);
        const startable = this.#startable();
        if (startable) {
          await this.#start(startable);
          continue;
        }
        this.#show([]);
        // Until a child has reported, only the run that started it would hear of its termination.
        const allReported = (): boolean => this.#live().every(({ status }) => status);
        if (allReported()) await continuation.until(() => this.#hasWork());
        else await condition(() => this.#hasWork() || allReported());
      }
    } catch (error) {
      if (isCanceled()) await this.stop();
      throw error;
    }
  }

  /** Cancels them all, and waits to learn of the answers that they had acted on, and of what they spent. */
  async stop(): Promise<void> {
    if (this.#live().length === 0) return;
    for (const sub of this.#live()) this.#cancel(sub.delegation.taskId, sub);
    await CancellationScope.nonCancellable(() => condition(() => this.#live().length === 0));
  }

  #all(): SubTask[] {
    return this.#state.turn?.delegated ?? [];
  }

  #live(): SubTask[] {
    return this.#all().filter(({ started, ending }) => started && !ending);
  }

  #hasWork(): boolean {
    return Boolean(this.#findDone() ?? this.#startable() ?? this.#unwanted()[0]);
  }

  #findDone(): SubTask | undefined {
    return this.#all().find((sub) => sub.ending ?? (!sub.started && this.#stopped(sub)));
  }

  /** What becomes of a delegation that has not begun, if it may no longer begin. */
  #stopped({ call }: SubTask): Left['call'] | undefined {
    const { steering, grants } = this.#deps;
    if (this.#state.turn?.failure) return refused(call, NO_BUDGET);
    if (steering.unread().length > (call.approval?.unread ?? 0)) return overtaken(call);
    if (!grants.wasRevoked(call)) return undefined;
    return { ...call, stage: 'proposed', approval: undefined, delegated: undefined };
  }

  #takeDone(): Left | undefined {
    const sub = this.#findDone();
    if (!sub) return undefined;
    const { call, ending, canceled, spent = NOTHING_SPENT } = sub;
    const { conversation } = this.#state;
    this.#all().splice(this.#all().indexOf(sub), 1);
    if (!ending) return { call: this.#stopped(sub) as Left['call'] };

    conversation.spentBelow = addSpend(conversation.spentBelow ?? NOTHING_SPENT, spent);
    const { state, result } = ending;
    const steered = canceled?.crossed ? CROSSED : WITHDRAWN;
    const why = canceled?.by && state === 'canceled' ? steered : '';
    const note = [call.note, why, ending.note].filter(Boolean).join(' ') || undefined;
    const fate = state === 'completed' ? 'succeeded' : 'failed';
    return { call: { ...call, stage: 'done', result, fate, note }, ending };
  }

  #startable(): SubTask | undefined {
    const live = this.#live();
    if (live.length >= LIMITS.subAgents) return undefined;
    const isBusy = (agent: string): boolean =>
      live.some(({ delegation }) => delegation.oneAtATime && delegation.agent === agent);
    return this.#all().find(
      ({ started, delegation }) => !started && !(delegation.oneAtATime && isBusy(delegation.agent)),
    );
  }

  /**
   * The tasks that are to be canceled. A steering message withdraws a delegation that waits for a person.
   * Where one of its requests must stay open, only the tasks that asked the others go for now.
   */
  #unwanted(): { taskId: string; sub?: SubTask; by?: Attribution }[] {
    const by = this.#deps.steering.unread()[0]?.by;
    return this.#live().flatMap((sub) => {
      const { taskId } = sub.delegation;
      if (sub.canceled) return [];
      if (this.#state.turn?.failure) return [{ taskId, sub }];
      const requests = by ? requestsOf(sub) : [];
      const staying = new Set(requests.filter(mustStay).map((each) => originOf(each).taskId));
      if (requests.length > 0 && staying.size === 0) return [{ taskId, sub, by }];
      return [...new Set(requests.map((each) => originOf(each).taskId))]
        .filter((id) => !staying.has(id) && !this.#canceledBelow.has(id))
        .map((id) => ({ taskId: id }));
    });
  }

  #cancel(taskId: string, sub?: SubTask, by?: Attribution): void {
    if (sub?.canceled) return;
    if (sub) sub.canceled = { by };
    else this.#canceledBelow.add(taskId);
    this.#deps.outbox.cancel(taskId);
  }

  async #start(sub: SubTask): Promise<void> {
    const { publisher, watcher } = this.#deps;
    await watcher.start();
    if (isCanceled() || this.#stopped(sub)) return;
    const { taskId, agent, remote } = sub.delegation;
    const name = remote?.name ?? agent;
    const input = this.#inputOf(sub);
    sub.started = true;
    const fact = { type: 'task.delegated', to: name, subTaskId: taskId } as const;
    publisher.publish(undefined, { facts: [fact] }, { subTasks: this.#liveIds() });
    try {
      const child = await CancellationScope.nonCancellable(() => startTask(input, agent));
      // This is only the quickest word of it. The child's watcher tells of every end.
      child.result().catch((error: unknown) => {
        const cause = error instanceof ChildWorkflowFailure ? error.cause : undefined;
        if (!(cause instanceof TerminatedFailure) || sub.ending) return;
        this.#end(sub, failedEnding(name, { state: 'canceled', message: 'terminated' }));
      });
    } catch {
      const message = `it was started before, as ${taskId}, and this task has lost track of it`;
      this.#end(sub, failedEnding(name, { state: 'failed', message }));
    }
    await pace(input);
  }

  #inputOf({ call, delegation }: SubTask): TaskInput {
    const { task, parent } = this.#deps;
    const { taskId, message, remote, maxResultBytes, admission, sending } = delegation;
    const { contextId, caller, metadata, retriedBy, chain = [] } = task;
    const budgeted = Boolean(this.#state.agent?.budget ?? parent.terms?.budgeted);
    return {
      format: TASK_FORMAT,
      taskId,
      contextId,
      caller,
      metadata,
      retriedBy,
      parentId: task.taskId,
      chain: [...chain, agentOf(workflowInfo().taskQueue)],
      remote,
      // An outside agent decides no approval of a task that it began, however far down.
      outside: task.outside && 'message',
      messageId: taskId,
      parts: [{ text: message }],
      parent: {
        taskId: task.taskId,
        tool: call.proposal.tool,
        budgeted,
        maxResultBytes,
        admission,
        sending: sending && { ...sending, gate: call.approval?.gate },
      },
    };
  }

  #end(sub: SubTask, ending: Ending): void {
    const { by } = sub.canceled ?? {};
    const withdrawn = requestsOf(sub).map(
      (request): Notice => ({ type: 'withdrawn', ...originOf(request), by }),
    );
    const gone = (sub.below ?? []).map((taskId): Notice => ({ type: 'ended', taskId }));
    Object.assign(sub, { ending, status: undefined });
    this.#deps.publisher.publish(undefined, undefined, { subTasks: this.#liveIds() });
    this.#update([...withdrawn, ...gone]);
  }

  #liveIds(): string[] {
    return this.#live().map(({ delegation }) => delegation.taskId);
  }

  #update(notices: Notice[]): void {
    this.#show(notices);
    this.#deps.parent.tell(...checkBudget(this.#state, notices, this.#deps));
  }

  #show(notices: Notice[]): void {
    const live = this.#live();
    const [waiting] = live.flatMap(({ call, status }) =>
      status?.state === 'working' && status.waiting
        ? { ...status.waiting, tool: call.proposal.tool }
        : [],
    );
    const otherwise = { state: 'working', message: waiting?.label, waiting } as const;
    this.#deps.mirror.show(live.flatMap(requestsOf), notices, otherwise);
  }
}

function requestsOf({ status, delegation: { taskId, agent, remote } }: SubTask): RoundRequest[] {
  if (status?.state !== 'input-required') return [];
  return rising(status.round, { agent, taskId }, remote?.name);
}

/** The child looks to readers like a task that a gateway has started. */
function startTask(input: TaskInput, agent: string) {
  const at = new Date();
  const title = oneLine(textOfParts(input.parts), 200);
  const snapshot: Snapshot = {
    format: input.format,
    task: { ...contextOf(input), title, createdAt: at.toISOString() },
    status: { state: 'submitted', at: at.toISOString() },
  };
  const context = workflowInfo().typedSearchAttributes.get(ATTRIBUTES.context) ?? '';
  return startChild(TASK_WORKFLOW, {
    workflowId: input.taskId,
    workflowIdReusePolicy: 'REJECT_DUPLICATE',
    parentClosePolicy: 'ABANDON',
    taskQueue: taskQueueOf(agent),
    args: [input],
    memo: { ...snapshot },
    staticSummary: markdownLine(`${input.remote?.name ?? agent}: ${title}`, 90),
    typedSearchAttributes: [
      { key: ATTRIBUTES.agent, value: agent },
      { key: ATTRIBUTES.state, value: snapshot.status.state },
      { key: ATTRIBUTES.context, value: context },
      { key: ATTRIBUTES.statusTime, value: at },
      { key: ATTRIBUTES.viewers, value: [userTag(input.caller.id)] },
    ],
  });
}
