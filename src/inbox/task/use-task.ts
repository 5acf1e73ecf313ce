import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import { commentsOf } from '../../client/task-text.js';
import type { TaskDetail, TranscriptPage } from '../../core/api.js';
import { OPERATOR_ROLE } from '../../core/caller.js';
import { hasModel } from '../../core/outside.js';
import { hasEnded } from '../../core/task.js';
import { api, queries, REFETCH_MS, refetchInterval, refresh } from '../data/client.js';
import { useSession } from '../data/session.js';
import { useStream } from '../data/use-stream.js';

export interface LiveTask {
  detail: UseQueryResult<TaskDetail>;
  transcript: UseQueryResult<TranscriptPage>;
  /** What the model has written of its latest turn. */
  writing: string;
}

/** False for an auditor, and for a task that only the record still has. */
export function isChangeable({ readOnly, archived }: TaskDetail): boolean {
  return !readOnly && !archived;
}

/** Steering and retrying are for whoever started the task, and for operators. Both need a model. */
export function useOwns(task: TaskDetail): boolean {
  const { id, roles } = useSession().caller;
  return (
    isChangeable(task) && hasModel(task) && (id === task.caller.id || roles.includes(OPERATOR_ROLE))
  );
}

export function useTask(taskId: string): LiveTask {
  const [writing, setWriting] = useState('');
  const detail = useQuery({
    queryKey: ['task', taskId],
    queryFn: ({ signal }) => api.getTask(taskId, { signal }),
    refetchInterval: ({ state }) =>
      refetchInterval(state, state.data && awaitsExplanation(state.data)),
    // A request as it stood on an earlier visit is not one to show, even for a moment.
    gcTime: 0,
  });
  const task = detail.data;
  const transcript = useQuery({
    queryKey: ['transcript', taskId],
    queryFn: ({ signal }) => readOn(taskId, signal),
    enabled: task?.oversees === true && task.outside !== 'request',
    refetchInterval: ({ state }) => (state.error ? REFETCH_MS : false),
  });

  // The end may be seen, and the stream closed, before that has told of the last step.
  const ended = task !== undefined && hasEnded(task.status);
  useEffect(() => {
    if (ended) void refresh(['transcript', taskId]);
  }, [ended, taskId]);

  useStream({
    enabled: task !== undefined && !ended,
    open: (signal) => api.taskEvents(taskId, { signal }),
    onEvent(event) {
      if (event.type === 'text') {
        setWriting((before) => (event.append ? before : '') + event.text);
      } else if (event.type !== 'response') {
        if (event.type === 'status' && event.status.state !== 'working') setWriting('');
        void refresh(['task', taskId]);
        void refresh(['transcript', taskId]);
      }
    },
  });
  return { detail, transcript, writing };
}

/** An explanation may come after its task has ended, when no stream would tell of it. */
function awaitsExplanation(task: TaskDetail): boolean {
  const comments = commentsOf(task);
  const isUnanswered = (id: string): boolean => !comments.some(({ explains }) => explains === id);
  return (
    !task.archived &&
    hasEnded(task.status) &&
    comments.some(({ id, ask }) => ask && isUnanswered(id))
  );
}

/** A transcript only grows, so only what is new is fetched. */
async function readOn(taskId: string, signal: AbortSignal): Promise<TranscriptPage> {
  let known = queries.getQueryData<TranscriptPage>(['transcript', taskId]);
  do {
    const page = await api.transcript(taskId, known?.next, { signal });
    known = { ...page, entries: [...(known?.entries ?? []), ...page.entries] };
  } while (known.next < known.length);
  return known;
}
