import type { AgentSetup } from '../../activities/types.js';
import type { Caller } from '../../src/core/caller.js';
import type { CarriedState } from '../../src/core/carried.js';
import type { Permit } from '../../src/core/delegation.js';
import type { FileRef } from '../../src/core/files.js';
import type { Json } from '../../src/core/json.js';
import { firstNotes, type StoredPushConfig } from '../../src/core/notes.js';
import type { SavedSlot } from '../../src/core/pause.js';
import type { Callback, SteeringMessage } from '../../src/core/protocol.js';
import type { Refusal } from '../../src/core/reply.js';
import type { Status } from '../../src/core/task.js';
import type { Call } from './call.js';
import { type ConversationState, emptyConversation } from './conversation.js';
import type { PassedReply } from './delegation/mirror.js';
import type { RemoteState } from './delegation/remote.js';
import type { HeldGrant } from './grants.js';
import type { TurnState } from './turn.js';

/** How many replies, and how many other signals, a new run still knows for repeats. */
const IDS_CARRIED = 2000;
const REFUSALS_CARRIED = 100;

/** All that a task knows whenever it waits. It is plain JSON, so a run can hand it to the next. */
export interface WorkflowState extends CarriedState {
  /** Absent until it has been loaded. The prompt and the tools are the conversation's first entry. */
  agent?: Omit<AgentSetup, 'system'>;
  conversation: ConversationState;
  /** The turn whose calls are being played. `surplus` are those past the limit of a turn. */
  turn?: TurnState & { surplus: Call[] };
  calls: CallsState;
  rounds: RoundsState;
  published: PublishedState;
  grants: HeldGrant[];
  steering: { unread: SteeringMessage[]; count: number };
  /** In milliseconds: when the open call first waited, and when its tool is next to be called. */
  wait?: { since: number; wakeAt?: number };
  /** What has been posted for the open call, and its tool has yet to get. */
  callbacks: Callback[];
  /** In place of the files that the task began with, once a tool has given one. */
  files?: FileRef[];
  hasCourier: boolean;
  hasWatcher?: true;
  /** The replies to risen requests that wait for their verdicts. */
  passed?: PassedReply[];
  /** The tasks below that wait for more of this task's budget. One of them `asks` for it. */
  held?: { taskId: string; asks?: true }[];
  /** In a sub-agent under a budget: the answer to its check before the next model call. */
  permit?: Permit | 'awaited';
  /** In a task that follows a remote agent's. */
  remote?: RemoteState;
  /** How often a hook has reopened the task. */
  reopens: number;
}

export interface CallsState {
  /** The latest result of each tool. `madeUp` is set if one person gave it, under a gate of that quorum. */
  results: { tool: string; output: Json; madeUp?: { quorum: number } }[];
  /** The signatures of the calls that stand rejected. */
  rejected: string[];
  doubts: Doubt[];
}

/** A call that may or may not have taken effect. */
export interface Doubt {
  signatures: string[];
  cause: string;
  /** Its idempotency key, which a repeat of it takes. */
  key: string;
}

export interface RoundsState {
  /** How many rounds have been opened. Round ids come from it. */
  opened: number;
  /** How many `reply` signals have come. The ids of bare replies come from it. */
  signals: number;
  /** The id of every reply that has come, so that a repeat counts once. */
  replyIds: string[];
  /** Everyone whose answer has counted, with the roles that they last had. */
  people: Caller[];
  /** By round id: the further roles that it was escalated to. */
  escalations: Record<string, string[]>;
  /** Only on the way to a new run: how far the open round has got. The status holds the round itself. */
  open?: { openedAt: number; slots: SavedSlot[] };
}

export interface PublishedState {
  status: Status;
  /** How many changes the memo holds beside its status, and how many bytes of further ones may join. */
  changes: { count: number; room: number };
  /** The latest answers, as lines for the Temporal UI. */
  answers: string[];
  /** The signals that were refused, by id. */
  refusals: [string, Refusal][];
}

export function initialState(startedAt: Date, push?: StoredPushConfig): WorkflowState {
  const status = { state: 'submitted', at: startedAt.toISOString() } as const;
  return {
    conversation: emptyConversation(),
    calls: { results: [], rejected: [], doubts: [] },
    rounds: { opened: 0, signals: 0, replyIds: [], people: [], escalations: {} },
    published: { status, changes: { count: 0, room: 0 }, answers: [], refusals: [] },
    grants: [],
    steering: { unread: [], count: 0 },
    callbacks: [],
    notes: firstNotes(push),
    commandIds: [],
    hasCourier: false,
    reopens: 0,
  };
}

/** The state without what would otherwise grow with the task's age, or is of no further use. */
export function trimmed(state: WorkflowState): WorkflowState {
  const { conversation, calls, rounds, published, commandIds } = state;
  const [system] = conversation.context;
  const needed = system?.role === 'system' ? system.tools.flatMap(({ needs = [] }) => needs) : [];
  // An id that was kept without its refusal would pass for one that had counted.
  const forgotten = new Set(published.refusals.slice(0, -REFUSALS_CARRIED).map(([id]) => id));
  const latest = (ids: string[]): string[] =>
    ids.filter((id) => !forgotten.has(id)).slice(-IDS_CARRIED);
  return {
    ...state,
    calls: { ...calls, results: calls.results.filter(({ tool }) => needed.includes(tool)) },
    rounds: { ...rounds, replyIds: latest(rounds.replyIds) },
    published: { ...published, refusals: published.refusals.slice(-REFUSALS_CARRIED) },
    commandIds: latest(commandIds),
  };
}
