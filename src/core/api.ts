/** The operator API under `/api`: what the inbox, the commands and the client library exchange. */

import type { AuditEntry } from './audit.js';
import type { Caller, Channel } from './caller.js';
import type { FileRef } from './files.js';
import type { JsonObject } from './json.js';
import type { OutsideResponses, ReportedMessage } from './outside.js';
import type { Schedule } from './protocol.js';
import type { Decision, RoundRequest, RoundResponse } from './round.js';
import type { Task, TaskState, TaskUpdate } from './task.js';
import type { AssistantEntry, ToolEntry, Usage } from './transcript.js';

/** `GET /api/session` */
export interface Session {
  /** The service. Under `/agents/NAME`, it is that agent. */
  agent: { name: string; version: string; description?: string };
  caller: Caller;
  /** False if the agent has no `authentication`. */
  authenticated: boolean;
}

/** `GET /api/agents`: the agents that the caller may reach. */
export interface AgentList {
  agents: AgentSummary[];
}

export interface AgentSummary {
  name: string;
  version: string;
  description?: string;
  /** Whether a new task can be sent to it. */
  acceptsTasks: boolean;
  /** It has no model, and only serves agents that run elsewhere. */
  outsideOnly?: true;
}

export const TASK_ORDERS = ['newest', 'oldest', 'deadline'] as const;

/** `GET /api/tasks`, which gives a `TaskPage`. A task is listed if it passes every filter. */
export interface TaskQuery {
  agent?: string;
  state?: TaskState | 'live' | 'ended';
  assignee?: string;
  idPrefix?: string;
  /** Words, each of which is part of the task's id or text, in any letter case and with any accents. */
  q?: string;
  /** A tool that the task called, or asked to call. */
  tool?: string;
  /** The id of whoever started it. */
  caller?: string;
  contextId?: string;
  /** The kind of a request that is open. For a task that does not wait, of any that it made. */
  kind?: RoundRequest['kind'];
  /** Only tasks with an open request that the caller may answer, and has not approved already. */
  answerable?: boolean;
  /** When it started, as ISO times. Both are included. */
  from?: string;
  to?: string;
  /**
   * `newest`, the default, and `oldest` go by the time of a task's status. `deadline` puts the task that
   * expires first at the top, and then those with no deadline, the oldest first.
   */
  sort?: (typeof TASK_ORDERS)[number];
  /** 50 by default, and at most 100. */
  pageSize?: number;
  /** A page's `nextPageToken` or `previousPageToken`, with the same `sort`. */
  pageToken?: string;
}

/** `GET /api/tasks/:id` */
export interface TaskDetail extends Task {
  /** The first message as text. */
  message: string;
  trail: AuditEntry[];
  /** By key: why the caller may not answer an open request. */
  forbidden: Record<string, string>;
  /** Whether the caller may read the transcript and assign the task. Starting it is not enough. */
  oversees: boolean;
  /** The caller sees the task only as an auditor, and can change nothing about it. */
  readOnly?: boolean;
  /** The run in the Temporal UI, if its address is known and the caller is an operator. */
  runUrl?: string;
  /** Temporal has dropped the task. This is the record's copy, and nothing can be added to it. */
  archived?: boolean;
}

/** `GET /api/tasks/:id/people`: the known people who can see the task, to assign it to. */
export interface PeopleList {
  people: Person[];
}

export interface Person extends Pick<Caller, 'id' | 'name' | 'email'> {
  /** Whether they may answer one of the requests that are open. */
  mayAnswer: boolean;
}

/** `GET /api/tasks/:id/transcript?from=N`. Of all the routes, only this one needs a worker. */
export interface TranscriptPage {
  entries: TranscriptEntry[];
  /** The `from` of the next page. More is there already if it is below `length`. */
  next: number;
  length: number;
  turns: number;
  usage: Usage;
}

export type TranscriptEntry =
  | { role: 'user'; text: string }
  /** With `summary`, it is no turn: from there on, the model was sent it in place of the earlier turns. */
  | (AssistantEntry & { summary?: true })
  | ToolEntry;

/** `POST /api/tasks` */
export interface NewTask {
  text: string;
  /** Needed only if the service has no agent of its own, and the caller may reach several. */
  agent?: string;
  /** A request that is repeated with the same key and content is applied once. */
  idempotencyKey: string;
  contextId?: string;
  metadata?: JsonObject;
  /** As `POST /api/files` gave them to the same caller. */
  files?: (Pick<FileRef, 'id'> & Partial<FileRef>)[];
}

/** `POST /api/requests`: an agent that runs elsewhere asks people. Its caller and key name the task. */
export interface NewRequests extends Omit<NewTask, 'text'> {
  /** By default the first request's prompt. */
  title?: string;
  requests: OutsideRequest[];
  /** For each request that has none of its own. By default the lifecycle's. */
  timeoutSecs?: number;
  conversation?: ReportedMessage[];
  /** Gets the task's updates, as an A2A push config does. */
  webhook?: { url: string; token?: string };
  /** Holds the call for up to this long, until the task has ended. */
  waitSecs?: number;
}

export type OutsideRequest = {
  key: string;
  /** By default all those of the credential's `may_ask`. */
  roles?: string[];
  /** Where it may be answered. By default anywhere. */
  channels?: Channel[];
  timeoutSecs?: number;
} & (
  | {
      kind: 'approval';
      tool: string;
      args?: JsonObject;
      prompt?: string;
      /** By default approve, edit and reject. */
      decisions?: Decision[];
      /** What an edit must satisfy. */
      schema?: JsonObject;
      quorum?: number;
      preview?: OutsidePreview;
      onApprove?: string;
      onReject?: string;
    }
  | { kind: 'question'; prompt: string; options?: string[]; preview?: OutsidePreview }
  /** A field with `writeOnly` or the format `password` is a secret. */
  | { kind: 'form'; prompt: string; schema: JsonObject }
  | { kind: 'url'; prompt: string; url: string }
);

/** `file` is the id or the name of one of the request's `files`. */
export type OutsidePreview = string | { text: string; mediaType?: string } | { file: string };

export interface RequestsAcknowledgement extends Acknowledgement {
  /** Set once the task has completed. */
  responses?: OutsideResponses;
}

/** `POST /api/tasks/:id/outcomes`: what the caller of an outside request did about one answer. */
export interface NewOutcome {
  key: string;
  /** `succeeded`, `failed`, `unknown` or `not-run`, or words of its own. */
  outcome: string;
  idempotencyKey?: string;
}

/** `GET /api/tasks/:id/tree` */
export interface TaskTree {
  /** The task, and then those below it that the caller may see: each after its parent, oldest first. */
  tasks: Task[];
  /** There are more than are shown. */
  isCut?: true;
}

/** `POST /api/tasks/:id/replies` */
export interface NewReply {
  roundId: string;
  responses: Record<string, RoundResponse>;
  idempotencyKey: string;
}

export interface NewMessage {
  text: string;
  idempotencyKey: string;
}

/** `POST /api/tasks/:id/comments`, and `POST /api/tasks/:id/messages`, which steers the task. */
export interface NewComment extends NewMessage {
  /** Has the agent explain what it waits for. Its answer comes as a comment whose `explains` is this one's id. */
  ask?: boolean;
  /** With `ask`: the one request to explain, and the round that it was seen in. */
  key?: string;
  roundId?: string;
}

export interface SteeringAcknowledgement extends Acknowledgement {
  /** The tool whose call had begun when the message came, and was not stopped. */
  running?: string;
}

export interface CommentAcknowledgement extends Acknowledgement {
  /** The `id` of the comment's entry in the trail. */
  commentId: string;
}

/** `GET /api/schedules`, which takes `agent`. For operators and auditors. */
export interface ScheduleList {
  schedules: ScheduleSummary[];
}

export interface ScheduleSummary extends Schedule {
  agent: string;
  /** Its next three times. Empty while it is paused, and until a worker has started with it. */
  next: string[];
  /** When it was last due. */
  last?: string;
  /** Someone has paused it in Temporal. */
  paused?: boolean;
}

/** `POST /api/schedules/:name/runs` starts a schedule's task now. For operators. */
export interface NewScheduledRun {
  /** Needed only if several agents have a schedule of that name. */
  agent?: string;
  idempotencyKey: string;
}

/** The answer to a `POST`. None waits for the task to pause or end. */
export interface Acknowledgement {
  task: Task;
  repeat?: boolean;
  /** The reply is stored, and no worker has judged it yet. */
  queued?: boolean;
}

/** `GET /api/tasks/:id/events`: the task as it stands, then all that follows until it ends. */
export type TaskEvent = { type: 'task'; task: Task } | TaskUpdate;

/** `GET /api/changes`: one at once, and another soon after any task's status has changed. */
export interface ChangeEvent {
  type: 'changed';
}

/** `GET /api/audit`, which gives an `AuditPage`. */
export interface AuditQuery {
  agent?: string;
  /** ISO times. Both are included. */
  from?: string;
  to?: string;
  /** Words, each of which is part of the entry's text or of its task's id. */
  q?: string;
  /** The id of whoever acted. */
  actor?: string;
  tool?: string;
  type?: AuditEntry['type'];
  /** `oldest` by default. */
  sort?: 'newest' | 'oldest';
  /** 200 by default, and at most 1,000. */
  pageSize?: number;
  pageToken?: string;
}

/** Entries in time order. A page may be short and still not be the last. */
export interface AuditPage {
  entries: AuditRow[];
  nextPageToken?: string;
}

/** `title` is the task's, and is empty once that has been erased. */
export type AuditRow = AuditEntry & { taskId: string; agent: string; title?: string };

/** `GET /api/insights`. The span is the last 30 days by default. */
export interface InsightsQuery {
  agent?: string;
  from?: string;
  to?: string;
}

/** Figures of the tasks that the caller may see. Each list has its largest row first. */
export interface Insights {
  from: string;
  to: string;
  /** The requests that were closed in the span. One with no tool counts under its kind alone. */
  requests: RequestFigures[];
  /** From a request's opening to each answer in the span. A role counts the requests that named it. */
  timeToAnswer: {
    byPerson: ({ person: string; name?: string } & Durations)[];
    byRole: ({ role: string } & Durations)[];
  };
  /** What is open now, whatever the span, and for how long it has been. */
  waiting: ({
    agent: string;
    kind: RoundRequest['kind'];
    tool?: string;
    roles: string[];
  } & Durations)[];
  /** Of the tasks that started in the span. */
  usage: AgentUsage[];
}

export const REQUEST_OUTCOMES = [
  'approved',
  'edited',
  'rejected',
  'answered',
  'expired',
  'withdrawn',
] as const;

export type RequestOutcome = (typeof REQUEST_OUTCOMES)[number];

/** `withdrawn` also counts a request whose task ended first. */
export interface RequestFigures extends Record<RequestOutcome, number> {
  agent: string;
  kind: RoundRequest['kind'];
  tool?: string;
  total: number;
  /** Of those that a person closed. */
  medianSecs?: number;
}

export interface Durations {
  count: number;
  medianSecs: number;
  p90Secs: number;
  longestSecs: number;
}

export interface AgentUsage extends Required<Usage> {
  agent: string;
  tasks: number;
  /** Of the tasks whose cost is known. Absent if none's is. */
  costUsd?: number;
  /** How many of the tasks used a model whose price is not known. */
  unpriced: number;
}

/** `POST /api/erasures`, with one of the three ways to name tasks. For operators. */
export interface NewErasure {
  taskIds?: string[];
  caller?: string;
  contextId?: string;
  /** Only says what would be erased. */
  dryRun?: boolean;
  idempotencyKey?: string;
}

export interface Erasure {
  erased: string[];
  /** Tasks of that caller or context that have not ended, and were left as they are. */
  live: string[];
  /** One call erases a limited number. Call again for the rest. */
  remaining: number;
}

/** The body of every failure, and the last event of a stream that failed. */
export interface ApiError {
  error: {
    code:
      | 'invalid'
      | 'unauthenticated'
      | 'forbidden'
      | 'not-found'
      | 'closed'
      | 'not-cancelable'
      | 'not-accepting'
      | 'too-large'
      | 'rate-limited'
      | 'unavailable'
      | 'internal';
    message: string;
  };
}
