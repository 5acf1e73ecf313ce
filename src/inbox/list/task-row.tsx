import { Plug, UserRound } from 'lucide-react';
import type { ReactNode } from 'react';
import { useRoute } from 'wouter';
import { displayName } from '../../core/caller.js';
import { describeChain } from '../../core/delegation.js';
import { hasRisen } from '../../core/round.js';
import type { Task } from '../../core/task.js';
import { oneLine } from '../../core/text.js';
import { Link } from '../data/address.js';
import { Text } from '../text/text.js';
import { AgentName, Kind, StateBadge } from '../ui/badges.js';
import { Ago, TimeLeft } from '../ui/time.js';

export interface TaskRowProps {
  task: Task;
  checked: boolean;
  /** Absent if the task cannot be selected. */
  onToggle?: () => void;
}

export function TaskRow({ task, checked, onToggle }: TaskRowProps): ReactNode {
  const { taskId, title, status } = task;
  const assignee = task.assigneeName ?? task.assignee;
  const href = `/tasks/${taskId}`;
  const [isOpen] = useRoute(href);
  // A request that has risen has a row of its own, with the task that asks it.
  const round =
    status.state === 'input-required' && !hasRisen(status.round) ? status.round : undefined;
  const waiting = status.state === 'working' ? status.waiting : undefined;
  const [request, ...others] = round?.requests ?? [];
  return (
    <li>
      <Link href={href} className="row" aria-current={isOpen ? 'page' : undefined}>
        <span className="facts">
          {request ? <Kind kind={request.kind} /> : <StateBadge state={status.state} />}
          {others.length > 0 && <span>and {others.length} more</span>}
          {task.outside && (
            <span className="agent-name one-line">
              <Plug aria-label="Outside agent" /> <Text>{displayName(task.caller)}</Text>
            </span>
          )}
          {task.outside !== 'request' && (
            <AgentName name={task.agent} chain={describeChain(task)} />
          )}
          <Ago at={status.at} />
        </span>
        <strong>
          <Text>{request ? oneLine(request.prompt, 200) : title}</Text>
        </strong>
        {(request || waiting) && (
          <span className="one-line muted">
            <Text>{waiting?.label ?? title}</Text>
          </span>
        )}
        {(round?.expiresAt || assignee) && (
          <span className="facts">
            {round?.expiresAt && <TimeLeft until={round.expiresAt} />}
            {assignee && (
              <span className="one-line">
                <UserRound aria-label="Assigned to" /> <Text>{assignee}</Text>
              </span>
            )}
          </span>
        )}
      </Link>
      {onToggle && (
        <label className="pick">
          <input
            type="checkbox"
            aria-label={`Select: ${oneLine(request?.prompt ?? title, 80)}`}
            checked={checked}
            onChange={onToggle}
          />
        </label>
      )}
    </li>
  );
}
