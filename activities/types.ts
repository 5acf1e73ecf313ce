import type { Prepared, Proposal, RunOutcome, RunRequest } from '../src/core/call.js';
import type { Cursor, Delivery, Progress, Survey } from '../src/core/courier.js';
import type { WatcherInput } from '../src/core/delegation.js';
import type { HookCall, HookName, HookReport } from '../src/core/hooks.js';
import type { ExplanationInput } from '../src/core/notes.js';
import type { ExposedTool, OutsideKind } from '../src/core/outside.js';
import type { Piece, Schedule } from '../src/core/protocol.js';
import type { RemoteAnswers, RemoteCall, RemoteTask, RemoteView } from '../src/core/remote.js';
import type { WaitPolicy } from '../src/core/round.js';
import type { Budget, Spend } from '../src/core/spending.js';
import type { Retry, TaskContext } from '../src/core/task.js';
import type { Compaction, ModelRequest, ModelTurn, SystemEntry } from '../src/core/transcript.js';

/** The part of the configuration that a task keeps from its start. It holds no credential. */
export interface AgentSetup {
  system: SystemEntry;
  maxTurns: number;
  maxReopens: number;
  /** Histories hold it under this name. */
  patience: WaitPolicy;
  /** How many tasks may wait for the agent's one place. Absent: tasks run side by side. */
  queueDepth?: number;
  /** The hooks that some module has. */
  hooks: HookName[];
  /** The manifest has `notifications`. */
  notifies: boolean;
  /** After how many events a run continues as new. Absent: only near Temporal's limits. */
  runEvents?: number;
  budget?: Budget;
}

export interface SetupActivities {
  loadAgent(): Promise<AgentSetup>;
  loadOutsideAgent(kind: OutsideKind, credential: string): Promise<AgentSetup>;
  listExposedTools(): Promise<ExposedTool[]>;
  /** The one setting that each run of a task asks for anew. */
  loadRunEvents(): Promise<AgentSetup['runEvents']>;
  /** Fails for good, with a message that is fit to be the retry's status, if there is nothing to go on from. */
  readLastStep(retry: Retry, from: number): Promise<Piece>;
}

export interface ModelActivities {
  /**
   * Fails with an `ApplicationFailure` whose message is fit to be the task's status, and which is
   * retryable only if trying again can help. Its details say what was spent.
   */
  callModel(request: ModelRequest): Promise<ModelTurn | Compaction>;
  /** Adds the agent's answer to a comment that asked why. It fails as `callModel` does. */
  explain(input: ExplanationInput): Promise<void>;
  /** Adds a comment that says why there is no explanation. */
  declineToExplain(input: ExplanationInput, cause: string, spent?: Spend): Promise<void>;
}

export interface ToolActivities {
  /**
   * One outcome for each proposal, in order. It has no side effect, does not throw, and returns
   * within seconds whatever users' gates do. Proposals that would take the turn past
   * `LIMITS.roundBytes` or `LIMITS.turnArgumentBytes` are refused.
   */
  prepareCalls(task: TaskContext, proposals: Proposal[]): Promise<Prepared[]>;
  /**
   * Checks the call against its tool as it now is, and runs it. A tool's error is a result. The
   * activity itself fails only when it is stopped, or when an idempotent call should be tried again.
   */
  runCall(request: RunRequest): Promise<RunOutcome>;
}

export interface HookActivities {
  /** A hook that throws or hangs is reported, and does not fail the activity. */
  runHooks(call: HookCall): Promise<HookReport>;
}

export interface AdmissionActivities {
  /** Asks the agent's admission workflow for a place. Asking twice is harmless. */
  applyForPlace(taskId: string, queueDepth: number): Promise<void>;
  /** Those of the tasks that have not ended, in the same order. */
  keepLive(taskIds: string[]): Promise<string[]>;
  awaitEnd(taskId: string): Promise<void>;
}

export interface DelegationActivities {
  /**
   * Once the task has ended: cancels what is live below it, and tells its parent. It gives the remote task
   * that it leaves unfinished, if any.
   */
  passOnEnd(input: WatcherInput): Promise<RemoteTask | undefined>;
}

/** None but the last fails for the remote agent's sake. */
export interface RemoteActivities {
  findRemote(call: RemoteCall): Promise<{ type: 'found'; dropsRepeats: boolean } | RemoteView>;
  startRemote(call: RemoteCall, task: TaskContext, message: string): Promise<RemoteView>;
  /** It first delivers the answers, if the agent still asks for them. */
  lookAtRemote(call: RemoteCall, task: RemoteTask, answers?: RemoteAnswers): Promise<RemoteView>;
  cancelRemote(call: RemoteCall, task: RemoteTask): Promise<void>;
}

export type ScheduledStart = { taskId: string } | { skippedFor: string } | { removed: true };

export interface ScheduleActivities {
  /** Starts the schedule's task for one time. Doing so again for the same `id` starts nothing. */
  startScheduled(schedule: Schedule, time: { id: string; at: string }): Promise<ScheduledStart>;
}

export interface CourierActivities {
  /** Finds the next delivery of each receiver that is not `busy` with one. It sends nothing. */
  survey(taskId: string, progress: Progress, busy: string[]): Promise<Survey>;
  /** One attempt. Gives the receiver's new place, or fails if it should be tried again. */
  deliver(delivery: Delivery): Promise<Cursor>;
}

export type Activities = SetupActivities &
  ModelActivities &
  ToolActivities &
  HookActivities &
  AdmissionActivities &
  DelegationActivities &
  RemoteActivities &
  ScheduleActivities &
  CourierActivities & {
    /**
     * `runCall`, under a name that only workers know which send a heartbeat before they call a tool
     * that is not idempotent. So if it times out with no heartbeat, the tool was never called.
     */
    runTool: ToolActivities['runCall'];
  };
