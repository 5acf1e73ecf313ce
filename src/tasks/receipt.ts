import type { Client } from '@temporalio/client';
import type { FileRef } from '../core/files.js';
import { withSpend } from '../core/spending.js';
import {
  hasEnded,
  isAtRest,
  type Status,
  type Task,
  type TaskResponse,
  type TaskUpdate,
} from '../core/task.js';
import type { Follower } from './history/follower.js';
import type { TaskLog } from './history/log.js';
import { ModelText } from './history/model-text.js';

/** What came of a message. */
export interface Receipt {
  task: Task;
  /** The message had been received before, and changed nothing this time. */
  repeat?: boolean;
  /** The reply is stored, but no worker has judged it yet. */
  queued?: boolean;
  /** For a queued reply: waits for its verdict, and throws if that is a refusal. */
  judged?(signal: AbortSignal): Promise<Receipt>;
  /** Whatever follows `task.status` is in the follower's log, from `next` on. */
  follower: Follower;
  next: number;
}

/** A receipt with the status at `index` of the follower's log, by default the latest. */
export function receiptAt(
  task: Task,
  follower: Follower,
  index = follower.log.updates.length - 1,
): Receipt {
  const status = follower.log.updates[index] ?? task.status;
  const { spent, grants, files } = follower.log;
  const { grants: _, ...rest } = withSpend(task, spent);
  const standing = grants.length > 0 && !hasEnded(status) && !hasEnded(task.status);
  return {
    task: { ...rest, ...(files && { files }), ...(standing && { grants }), status },
    follower,
    next: index + 1,
  };
}

/** A receipt with the task as it stands. */
export function latestReceipt(task: Task, follower: Follower): Receipt {
  const receipt = receiptAt(task, follower);
  // While a worker is in mid-step, a cancel shows in a task's description before its history.
  // The reason why the model is being tried again shows only there.
  const { state, at } = receipt.task.status;
  const stillWorks = state === 'working' && task.status.state === state && task.status.at === at;
  if (!hasEnded(task.status) && !stillWorks) return receipt;
  return { ...receipt, task: { ...receipt.task, status: task.status } };
}

/** Holds until the task next pauses or ends. If `signal` aborts first, gives it as it stands. */
export function untilRest(receipt: Receipt, signal: AbortSignal): Promise<Receipt> {
  return untilStatus(receipt, isAtRest, signal);
}

/** The same, for the first status from the receipt's on that is `wanted`. */
export async function untilStatus(
  receipt: Receipt,
  wanted: (status: Status) => boolean,
  signal: AbortSignal,
): Promise<Receipt> {
  const { task, follower, next } = receipt;
  if (wanted(task.status)) return receipt;
  const restIn = (log: TaskLog): number =>
    log.updates.findIndex(
      (status, at) => at >= (log === follower.log ? next : 1) && wanted(status),
    );
  const last = await follower.across('until', (log) => restIn(log) >= 0, signal);
  const rest = restIn(last.log);
  return { ...receipt, ...receiptAt(task, last, rest >= 0 ? rest : undefined) };
}

export interface WatchOptions {
  signal: AbortSignal;
  /** For a live view: tells of `progress` too, and goes on through pauses until the task ends. */
  live?: boolean;
  /** The reader may read the transcript, so a comment is progress too. */
  oversees?: boolean;
}

/**
 * All that follows a receipt, with no gap. A reader holds only its place in the shared log, so a
 * slow one costs no memory: it gets its text in fewer, longer pieces.
 */
export async function* watch(
  client: Client,
  receipt: Receipt,
  options: WatchOptions,
): AsyncGenerator<TaskUpdate, void, undefined> {
  const seen = { status: receipt.task.status, written: '', files: receipt.task.files?.length ?? 0 };
  let from: Pick<Receipt, 'follower' | 'next'> & { told?: number } = receipt;
  while (yield* watchRun(client, from, seen, options)) {
    const follower = await from.follower.successor(options.signal);
    if (!follower) return;
    from = { follower, next: 1, told: 0 };
  }
}

/** What follows within one run. It gives false if the reader has had all that it came for. */
async function* watchRun(
  client: Client,
  { follower, next, told: toldBefore }: Pick<Receipt, 'follower' | 'next'> & { told?: number },
  seen: { status: Status; written: string; files: number },
  { signal, live, oversees }: WatchOptions,
): AsyncGenerator<TaskUpdate, boolean, undefined> {
  const { log } = follower;
  const modelText = ModelText.of(client, follower);
  const progress = (): number =>
    live ? log.steps + (oversees ? log.entries : log.trail).length : 0;
  let { status, written } = seen;
  let told = toldBefore ?? progress();
  const hasNewText = (): boolean => modelText.current !== '' && modelText.current !== written;
  const hasNewTrouble = (): boolean =>
    live === true &&
    status.state === 'working' &&
    !status.waiting &&
    status.message !== modelText.trouble;
  const newFile = (): FileRef | undefined => log.files?.[seen.files];
  const hasNews = (): boolean =>
    next < log.updates.length ||
    newFile() !== undefined ||
    progress() > told ||
    hasNewText() ||
    hasNewTrouble();

  const stopListening = modelText.listen(status.state === 'working' ? status.message : undefined);
  try {
    while (!hasEnded(status) && (await follower.until(hasNews, signal))) {
      const update = log.updates[next];
      const file = newFile();
      // A reader may stop at a status, so the files go first.
      if (file) {
        seen.files++;
        yield { type: 'file', file };
      } else if (update) {
        next++;
        if (update.state === 'completed') yield lastPiece(written, update.response);
        yield { type: 'status', status: update };
        if (!live && entersPause(status, update)) return false;
        status = update;
      } else if (progress() > told) {
        told = progress();
        yield { type: 'progress' };
      } else if (hasNewText()) {
        const piece = continuation(written, modelText.current);
        written = modelText.current;
        yield { type: 'text', ...piece };
      } else if (hasNewTrouble() && status.state === 'working') {
        status = { ...status, message: modelText.trouble };
        yield { type: 'status', status };
      }
    }
  } finally {
    stopListening();
  }
  Object.assign(seen, { status, written });
  return !hasEnded(status);
}

function lastPiece(sent: string, response: TaskResponse): TaskUpdate {
  if (!('text' in response)) return { type: 'response', response, append: false };
  const { text, append } = continuation(sent, response.text);
  return { type: 'response', response: { text }, append };
}

/** A retry, or a new turn, writes other text than was sent, and so starts over. */
function continuation(sent: string, text: string): { text: string; append: boolean } {
  const append = sent !== '' && text.startsWith(sent);
  return { text: append ? text.slice(sent.length) : text, append };
}

/** An answer to part of a round changes the status too, but the pause is the same. */
function entersPause(before: Status, after: Status): boolean {
  return after.state === 'input-required' && before.state !== 'input-required';
}
