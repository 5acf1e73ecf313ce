import { useQuery } from '@tanstack/react-query';
import { Bot, Globe } from 'lucide-react';
import type { ReactNode } from 'react';
import { describeCost, describeTreeCost, hasSubTasks } from '../../client/task-text.js';
import type { TaskDetail } from '../../core/api.js';
import { nameOfAgent } from '../../core/delegation.js';
import type { Task } from '../../core/task.js';
import { Link } from '../data/address.js';
import { api, refetchInterval } from '../data/client.js';
import { Text } from '../text/text.js';
import { StateBadge } from '../ui/badges.js';
import { Notice } from '../ui/notice.js';

/** The task and all that it has delegated to, as far as this person may see them. */
export function Tree({ task }: { task: TaskDetail }): ReactNode {
  const { taskId, status } = task;
  const { data, error } = useQuery({
    // It is read again whenever the lists are. What a task has cost changes in between.
    queryKey: ['tasks', 'tree', taskId],
    queryFn: ({ signal }) => api.tree(taskId, { signal }),
    refetchInterval: ({ state }) => refetchInterval(state, status.state === 'working'),
    enabled: hasSubTasks(task),
  });
  if (!data)
    return error && <Notice tone="warn">Its sub-agents cannot be shown. {error.message}</Notice>;
  if (data.tasks.length < 2) return null;
  const cost = describeTreeCost(data.tasks);
  return (
    <section aria-labelledby="tree">
      <header className="section-head">
        <h2 id="tree">Delegations</h2>
        {cost && <p className="hint">Total cost {cost}</p>}
      </header>
      <ul className="tree framed">
        {data.tasks.map((each) => (
          <Branch key={each.taskId} task={each} top={task} />
        ))}
      </ul>
      {data.isCut && <p className="hint">There are more, which the pages of these tasks show.</p>}
    </section>
  );
}

function Branch({ task, top }: { task: Task; top: Task }): ReactNode {
  const { taskId, title, remote, status, chain = [] } = task;
  const depth = chain.length - (top.chain?.length ?? 0);
  const cost = describeCost(task);
  const name = <Text>{nameOfAgent(task)}</Text>;
  return (
    <li style={{ marginInlineStart: `${depth * 1.25}rem` }}>
      <p className="facts">
        {remote ? <Globe aria-label="Remote agent" /> : <Bot aria-label="Agent" />}
        <strong>{depth > 0 ? <Link href={`/tasks/${taskId}`}>{name}</Link> : name}</strong>
        <StateBadge state={status.state} />
        {cost && <span>Cost {cost}</span>}
      </p>
      <p className="one-line muted">
        <Text>{(status.state === 'working' && status.message) || title}</Text>
      </p>
    </li>
  );
}
