import type { JsonObject } from './json.js';
import type { Note } from './notes.js';
import type { Refusal } from './reply.js';
import type { CallFate } from './snapshot.js';
import type { Spend } from './spending.js';
import type { Grant, Status } from './task.js';

/**
 * The part of what a run hands to the next that readers of the new run go by. With it, they can judge
 * a reply and tell a repeat without the earlier runs, which Temporal may have deleted.
 */
export interface CarriedState {
  published: { status: Status; refusals: [id: string, Refusal][] };
  rounds: { signals: number; replyIds: string[]; open?: { openedAt: number } };
  /** `nextPosition` is where the new run's entries begin in the transcript. */
  conversation: { nextPosition: number; spent: Spend };
  grants: Grant[];
  /** Every note so far, in order, as `carriedNote` leaves it. */
  notes: Note[];
  /** The replies that have been passed down to sub-agents, and have no verdict yet. */
  passed?: { id: string }[];
  /** The ids of the latest steering messages, revocations and callbacks. */
  commandIds: string[];
  /**
   * The call that has begun and has no result yet, by its idempotency key. `ungated` is set if it
   * needed no approval, and has yet to get its entry in the trail. Its `outcome` holds if it goes no further.
   */
  openCall?: { key: string; ungated?: { tool: string; args: JsonObject; outcome: CallFate } };
}
