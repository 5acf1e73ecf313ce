import type { Client } from '@temporalio/client';
import { hasEnded, type Status, type TaskUpdate } from '../core/task.js';
import { ModelText } from './model-text.js';
import type { Receipt } from './receipt.js';

export interface WatchOptions {
  signal: AbortSignal;
  /** Go on when the task enters a pause, and stop only at its end. */
  throughPauses?: boolean;
}

/**
 * All that follows a receipt, with no gap. A reader holds only its place in the shared log, so a
 * slow one costs no memory: it gets its text in fewer, longer pieces.
 */
export async function* watch(
  client: Client,
  { task, follower, next }: Receipt,
  { signal, throughPauses }: WatchOptions,
): AsyncGenerator<TaskUpdate, void, undefined> {
  const { updates } = follower.log;
  const modelText = ModelText.of(client, follower);
  const hasNewText = (): boolean => modelText.current !== '' && modelText.current !== written;
  let status = task.status;
  let written = '';

  const stopListening = modelText.listen();
  try {
    while (
      !hasEnded(status) &&
      (await follower.until(() => next < updates.length || hasNewText(), signal))
    ) {
      const update = updates[next];
      if (!update) {
        const text = modelText.current;
        if (text) yield { type: 'text', ...continuation(written, text) };
        written = text || written;
        continue;
      }
      next++;
      if (update.state === 'completed') {
        const { response } = update;
        const { text, append } = 'text' in response ? continuation(written, response.text) : {};
        yield {
          type: 'response',
          response: text === undefined ? response : { text },
          append: append ?? false,
        };
      }
      yield { type: 'status', status: update };
      if (!throughPauses && entersPause(status, update)) return;
      status = update;
    }
  } finally {
    stopListening();
  }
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
