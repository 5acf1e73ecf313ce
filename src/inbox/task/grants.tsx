import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { describeGrant } from '../../client/task-text.js';
import type { TaskDetail } from '../../core/api.js';
import { type Grant, hasEnded } from '../../core/task.js';
import { api, refreshTask } from '../data/client.js';
import { Text } from '../text/text.js';
import { Notice } from '../ui/notice.js';
import { isChangeable } from './use-task.js';

/** The standing approvals, while they hold. */
export function Grants({ task }: { task: TaskDetail }): ReactNode {
  if (hasEnded(task.status)) return null;
  return task.grants?.map((grant) => (
    <GrantNotice key={`${grant.tool} ${grant.at}`} task={task} grant={grant} />
  ));
}

function GrantNotice({ task, grant }: { task: TaskDetail; grant: Grant }): ReactNode {
  const { data, error, isPending, mutate } = useMutation({
    mutationFn: () => api.revoke(task.taskId, grant.tool),
    onSettled: () => refreshTask(task.taskId),
  });
  return (
    <Notice>
      <p>
        <strong>Standing approval.</strong> <Text>{describeGrant(grant, task)}</Text>
      </p>
      {error && <p className="problem">It was not revoked. {error.message}</p>}
      {data?.queued && <p>Your revocation is saved, and takes effect when a worker runs.</p>}
      {isChangeable(task) && !data && (
        <button
          type="button"
          className="small"
          aria-label={`Revoke the standing approval of ${grant.tool}`}
          disabled={isPending}
          onClick={() => mutate()}
        >
          Revoke
        </button>
      )}
    </Notice>
  );
}
