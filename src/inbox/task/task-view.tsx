import { SearchX } from 'lucide-react';
import type { ReactNode } from 'react';
import { Downloads } from '../audit/downloads.js';
import { Trail } from '../audit/trail.js';
import { hasCode } from '../data/client.js';
import { Link } from '../data/address.js';
import { Requests } from '../request/requests.js';
import { Notice } from '../ui/notice.js';
import { Empty, Failure, Loading } from '../ui/states.js';
import { Conversation } from './conversation.js';
import { Outcome } from './outcome.js';
import { TaskHeader } from './task-header.js';
import { useTask } from './use-task.js';

/** What needs an answer comes first, then what led to it. */
export function TaskView({ taskId }: { taskId: string }): ReactNode {
  const { detail, transcript, writing } = useTask(taskId);
  const task = detail.data;
  if (!task && hasCode(detail.error, 'not-found')) {
    const back = (
      <Link href="/" className="button">
        Back to the inbox
      </Link>
    );
    return (
      <Empty icon={SearchX} title="Task not found" action={back}>
        It does not exist, is no longer kept, or is not yours to see.
      </Empty>
    );
  }
  if (!task) {
    return detail.error ? <Failure title="Cannot open the task" query={detail} /> : <Loading />;
  }

  const entries = task.trail.map((entry) => ({ taskId, agent: task.agent, ...entry }));
  return (
    <div className="page">
      <TaskHeader task={task} />
      <Requests task={task} />
      {detail.error && (
        <Notice tone="warn">This task may be out of date. {detail.error.message}</Notice>
      )}
      <Outcome status={task.status} />
      <Conversation task={task} transcript={transcript} writing={writing} />
      <section aria-labelledby="trail">
        <header className="section-head">
          <h2 id="trail">Audit trail</h2>
          <Downloads name={taskId} read={async () => entries} />
        </header>
        <Trail entries={entries} />
      </section>
    </div>
  );
}
