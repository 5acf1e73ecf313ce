import { useMutation } from '@tanstack/react-query';
import { RotateCw } from 'lucide-react';
import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import { describeCause, textOfCall } from '../../client/task-text.js';
import type { TaskDetail } from '../../core/api.js';
import { hasEnded } from '../../core/task.js';
import { addressOf, Link, useFilters } from '../data/address.js';
import { api, refresh } from '../data/client.js';
import { Markdown } from '../text/markdown.js';
import { Text, Verbatim } from '../text/text.js';
import { Value } from '../text/values.js';
import { Notice } from '../ui/notice.js';
import { Moment } from '../ui/time.js';
import { useOwns } from './use-task.js';

const ENDINGS = { failed: 'failed', rejected: 'was not accepted', canceled: 'was canceled' };

export function Outcome({ task }: { task: TaskDetail }): ReactNode {
  const { status } = task;
  if (status.state === 'submitted') {
    return <Notice>The task is stored. It starts when a worker is free to take it.</Notice>;
  }
  if (status.state === 'working' && status.waiting) {
    const { tool, label, since, expiresAt } = status.waiting;
    return (
      <Notice>
        <p>
          <strong>
            <Text>{label}</Text>
          </strong>
        </p>
        <p>
          <Text>{tool}</Text> has waited for this since <Moment at={since} brief />
          {expiresAt && (
            <>
              , and gives up on <Moment at={expiresAt} brief />
            </>
          )}
          . No one needs to answer here.
        </p>
      </Notice>
    );
  }
  if (status.state === 'working' && status.message) {
    return (
      <Notice tone="warn">
        <Text>{status.message}</Text>
      </Notice>
    );
  }
  if (!hasEnded(status)) return null;
  if (status.state !== 'completed') {
    const { state, message = '' } = status;
    return (
      <Notice tone={state === 'canceled' ? 'info' : 'bad'}>
        <strong>The task {ENDINGS[state]}.</strong> <Text>{describeCause(message)}</Text>
        {state === 'failed' && !task.parentId && <Retry task={task} />}
      </Notice>
    );
  }
  // The timeline has the answers to an outside request.
  if (task.outside === 'request') return null;
  const { response } = status;
  // A stranger's text gets no links and no headings.
  const Words = task.remote ? Verbatim : Markdown;
  return (
    <section className="card padded" aria-labelledby="response">
      <h2 id="response" className="caption">
        {task.remote ? (
          <Text>{`Response of the remote agent ${task.remote.name}`}</Text>
        ) : (
          'Response'
        )}
      </h2>
      {'text' in response ? (
        <Words>{response.text}</Words>
      ) : task.outside === 'call' ? (
        <Verbatim>{textOfCall(response.data)}</Verbatim>
      ) : (
        <Value value={response.data} />
      )}
    </section>
  );
}

function Retry({ task }: { task: TaskDetail }): ReactNode {
  const owns = useOwns(task);
  const [[, navigate], [filters]] = [useLocation(), useFilters()];
  const retry = useMutation({
    mutationFn: () => api.retry(task.taskId),
    onSuccess({ task: next }) {
      void refresh(['tasks']);
      navigate(addressOf(`/tasks/${next.taskId}`, filters));
    },
  });
  const retried = task.trail.find((entry) => entry.type === 'task.retried');
  if (retried) {
    return (
      <p>
        It was retried. <Link href={`/tasks/${retried.retryId}`}>Open the retry</Link>
      </p>
    );
  }
  if (!owns) return null;
  return (
    <>
      <p>A retry goes on from the last finished step, so finished calls do not run again.</p>
      {retry.error && (
        <p className="problem">
          <Text>{retry.error.message}</Text>
        </p>
      )}
      <button
        type="button"
        className="small"
        disabled={retry.isPending}
        onClick={() => retry.mutate()}
      >
        <RotateCw /> Retry
      </button>
    </>
  );
}
