import { ArrowLeft, ArrowUpRight } from 'lucide-react';
import type { ReactNode } from 'react';
import { describeCost } from '../../client/task-text.js';
import type { TaskDetail } from '../../core/api.js';
import { displayName } from '../../core/caller.js';
import { describeChain } from '../../core/delegation.js';
import { hasEnded } from '../../core/task.js';
import { Link } from '../data/address.js';
import { Text } from '../text/text.js';
import { AgentName, StateBadge } from '../ui/badges.js';
import { focusOnMount } from '../ui/keyboard.js';
import { Ago } from '../ui/time.js';
import { Assign } from './assign.js';
import { Cancel } from './cancel.js';
import { isChangeable } from './use-task.js';

const STARTED = {
  own: 'Started by',
  request: 'Asked by the outside agent',
  call: 'Called over MCP by',
  message: 'Sent over MCP by',
};

export function TaskHeader({ task }: { task: TaskDetail }): ReactNode {
  const live = !hasEnded(task.status);
  const cost = describeCost(task);
  return (
    <header className="task-head">
      <Link href="/" className="back">
        <ArrowLeft /> Inbox
      </Link>
      <h1 tabIndex={-1} ref={focusOnMount}>
        <Text>{task.title}</Text>
      </h1>
      <div className="task-facts">
        <p className="facts">
          <span role="status">
            <StateBadge state={task.status.state} />
          </span>
          <AgentName name={task.agent} chain={describeChain(task)} />
          <span>
            {STARTED[task.outside ?? 'own']} <Text>{displayName(task.caller)}</Text>{' '}
            <Ago at={task.createdAt} />
          </span>
          {task.parentId && <Link href={`/tasks/${task.parentId}`}>Parent task</Link>}
          {task.retryOf && <Link href={`/tasks/${task.retryOf}`}>Retry of a failed task</Link>}
          {cost && <span>Cost {cost}</span>}
        </p>
        <div className="tools">
          {live && <Assign task={task} />}
          {task.runUrl && (
            <a className="button small quiet" href={task.runUrl} target="_blank" rel="noreferrer">
              Temporal UI <ArrowUpRight />
            </a>
          )}
          {live && isChangeable(task) && <Cancel taskId={task.taskId} />}
        </div>
      </div>
    </header>
  );
}
