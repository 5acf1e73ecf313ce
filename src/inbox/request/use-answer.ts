import { useMutation } from '@tanstack/react-query';
import { useRef } from 'react';
import type { TaskDetail } from '../../core/api.js';
import type { RoundResponse } from '../../core/round.js';
import { api, hasCode, isTransient, newKey, refreshTask } from '../data/client.js';
import { useSession } from '../data/session.js';
import type { Refusal } from '../form/problems.js';
import { closes, type Shown } from './trail.js';

/** What became of the last answer that was sent from this card. */
export type Progress =
  | { step: 'none' | 'sending' | 'queued' | 'applied' }
  | { step: 'refused' | 'unsure'; message: string };

/** What a card's controls are given. */
export interface Answering {
  /** What the names of the card's drafts begin with. */
  draftName: string;
  open: boolean;
  /** Whether buttons may send. */
  ready: boolean;
  /** What was typed can still be read and copied, but not changed. */
  frozen: boolean;
  /** The last edit or form was refused for what was in it. */
  refusal?: Refusal;
  send(response: RoundResponse): void;
}

export function useAnswer(
  task: TaskDetail,
  shown: Shown,
): { progress: Progress } & Pick<Answering, 'refusal' | 'send'> {
  const { taskId, trail } = task;
  const { caller } = useSession();
  const key = useRef(newKey());
  const reply = useMutation({
    mutationFn: ({ response }: { response: RoundResponse; known: number }) =>
      api.reply(taskId, {
        roundId: shown.roundId,
        responses: { [shown.request.key]: response },
        idempotencyKey: key.current,
      }),
    onSettled(_, error) {
      // Only an answer that may or may not have arrived is sent again under the same key.
      if (!isTransient(error)) key.current = newKey();
      return refreshTask(taskId);
    },
    // It holds the answer, which may hold a secret.
    gcTime: 0,
  });

  function progressOf(): Progress {
    const { data, error, variables } = reply;
    if (reply.isPending) return { step: 'sending' };
    if (error) return { step: isTransient(error) ? 'unsure' : 'refused', message: error.message };
    if (!data) return { step: 'none' };
    if (!data.queued) return { step: 'applied' };
    const mine = trail.slice(variables?.known).filter(({ actor }) => actor === caller.id);
    if (mine.some((entry) => entry.type === 'input.answered' && closes(entry, shown)))
      return { step: 'applied' };
    const refusal = mine.find((entry) => entry.type === 'input.refused');
    return refusal ? { step: 'refused', message: refusal.message } : { step: 'queued' };
  }

  const progress = progressOf();
  const response = reply.variables?.response;
  const sent =
    response?.action === 'edit' ? response.args : response?.action === 'accept' && response.content;
  const isInvalid =
    progress.step === 'refused' && (!reply.error || hasCode(reply.error, 'invalid'));
  return {
    progress,
    refusal: isInvalid && sent ? { sent, message: progress.message } : undefined,
    send: (response) => reply.mutate({ response, known: trail.length }),
  };
}
